"""`pie infer`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer


def _columns(text: str) -> Any:
    return typer.Option(metavar="COLS", help=text)


def _column(text: str) -> Any:
    return typer.Option(metavar="COL", help=text)


def infer(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="A table: CSV, TSV, a workbook, Parquet or Stata.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the report and the tables.")],
    players: Annotated[
        list[str] | None, _columns("A column for each player, as A,B or as NAME=COL+COL,NAME=COL+COL.")
    ] = None,
    actor: Annotated[str | None, _column("Who acted, in a table with a row for each event.")] = None,
    subject: Annotated[list[str] | None, _columns("Who decided, in a table of rematched subjects.")] = None,
    group: Annotated[list[str] | None, _columns("What the subjects who met each other share.")] = None,
    action: Annotated[list[str] | None, _columns("What the actor or subject did.")] = None,
    target: Annotated[str | None, _column("Count only the events whose target is a player.")] = None,
    time: Annotated[list[str] | None, _columns("Dates or numbers that order the rows.")] = None,
    period: Annotated[
        str | None, typer.Option(help="One step: hour, day, week, month, quarter, year, or a number.")
    ] = None,
    episode: Annotated[list[str] | None, _columns("What tells separate runs of the game apart.")] = None,
    environment: Annotated[list[str] | None, _columns("Variables that the players respond to.")] = None,
    given: Annotated[list[str] | None, _columns("The state itself, in the place of the past.")] = None,
    bins: Annotated[
        str | None, typer.Option(metavar="N|EDGES", help="Cut numeric actions at quantiles, or at edges.")
    ] = None,
    where: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COL=VALUE", help="Keep these rows. Also COL=A,B, COL=LOW..HIGH and COL!=VALUE."
        ),
    ] = None,
    missing: Annotated[
        list[str] | None,
        typer.Option(metavar="CODES", help="What stands for a missing value, such as -99,NA."),
    ] = None,
    by: Annotated[list[str] | None, _columns("Analyse each group of rows separately.")] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The workbook's sheet.")] = None,
    state: Annotated[
        str | None, typer.Option(metavar="beliefs|history", help="What the players are taken to respond to.")
    ] = None,
    learner: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="logit, svm, svm-rbf, sca, cbs, icel or module:Class. By default all."
        ),
    ] = None,
    alpha: Annotated[float | None, typer.Option(help="The discount of the past. By default tuned.")] = None,
    truth: Annotated[Path | None, typer.Option(metavar="FILE", help="True payoffs to score against.")] = None,
    draws: Annotated[int, typer.Option(help="Bootstrap samples for the intervals; 0 for none.")] = 200,
    seed: Annotated[int, typer.Option(help="The same seed gives the same intervals.")] = 0,
) -> None:
    """Learn the players' payoffs from a table of who did what.

    Say how the table is laid out: --players; or --actor and --action; or --subject, --group and --action.
    """
    from pie_dist.files.options import HistoryOptions
    from pie_dist.files.source import existing

    own = ("file", "out", "learner", "alpha", "truth", "draws", "seed")
    options = HistoryOptions.checked({k: v for k, v in context.params.items() if k not in own}, "--")
    existing(file)

    from rich.console import Console
    from rich.progress import track

    from pie_dist.analysis.infer import Plan, analyse_all, gather
    from pie_dist.files.histories import read_groups
    from pie_dist.files.output import make_folder
    from pie_dist.report.payoffs import check_apart, digest, write_inference

    sys.path.append(str(Path.cwd()))
    names = [name.strip() for each in learner or () for name in each.split(",")]
    plan = Plan.checked(names, alpha, draws, seed, options)
    check_apart([file, truth or file], out)
    groups = read_groups(file, options, truth)
    make_folder(out)
    console = Console(stderr=True)
    result = gather(
        track(
            analyse_all(groups, plan),
            "Learning",
            len(groups),
            console=console,
            transient=True,
            disable=not console.is_terminal,
        )
    )
    page = write_inference(result, out, f"Payoffs in {file.name}")
    print(f"{digest(result)}\n\nReport: {page}\nPayoffs: {out / 'payoffs.csv'}")
