"""The saved view in which MLflow's pages compare a sweep's cells, and the links that open it."""

import json
from collections.abc import Sequence

VIEW_TAG = "mlflow.sharedViewState.cells"
_CLASSIC = "workflowType=machine_learning"  # Without it, the pages open in their GenAI layout.


def link(server: str, experiment_id: str | None = None) -> str:
    """The page that compares an experiment's cells, or else the list of experiments."""
    if not experiment_id:
        return f"{server}/#/experiments?{_CLASSIC}"
    return f"{server}/#/experiments/{experiment_id}/runs?viewStateShareKey=cells&{_CLASSIC}"


def view(metrics: Sequence[str], params: Sequence[str]) -> str:
    """The cells without their trials, with these metrics' medians as columns and as bar charts."""
    medians = [f"{name}_median" for name in metrics]
    section = {
        "uuid": "medians",
        "name": "Medians",
        "display": True,
        "isReordered": True,
        "isGenerated": False,
    }
    bar = {"type": "BAR", "metricSectionId": "medians", "isGenerated": False, "deleted": False}
    return json.dumps(
        {
            "searchFilter": "tags.`pie.kind` = 'cell'",
            "selectedColumns": [*(f"metrics.`{k}`" for k in medians), *(f"params.`{k}`" for k in params)],
            "runsHiddenMode": "FIRST_20_RUNS",
            "compareRunSections": [section],
            "compareRunCharts": [bar | {"uuid": key, "metricKey": key} for key in medians],
            "isAccordionReordered": True,
            "hideEmptyCharts": False,
        }
    )
