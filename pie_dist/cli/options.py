"""Arguments that several sweep commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

SpecFile = Annotated[Path, Argument(metavar="SPEC", help="A sweep file.")]
_TRACKING_HELP = "MLflow's server or SQLite file. Default: MLFLOW_TRACKING_URI, or a file of your own."
TrackingUri = Annotated[str | None, Option(metavar="URI", help=_TRACKING_HELP)]
