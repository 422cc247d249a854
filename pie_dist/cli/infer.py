"""`pie infer`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Context, Option

from pie_dist.cli import tables
from pie_dist.cli.tables import Texts, column, columns


def infer(
    context: Context,
    file: tables.File,
    out: tables.Out,
    players: Annotated[
        Texts, columns("A column for each player, as A,B or as NAME=COL+COL,NAME=COL+COL.")
    ] = None,
    actor: Annotated[str | None, column("Who acted, in a table with a row for each event.")] = None,
    subject: Annotated[Texts, columns("Who decided, in a table of rematched subjects.")] = None,
    group: Annotated[Texts, columns("What the subjects who met each other share.")] = None,
    role: Annotated[
        str | None, column("The subject's role in its group. Each role gets its payoffs.")
    ] = None,
    action: Annotated[Texts, columns("What the actor or subject did.")] = None,
    target: Annotated[str | None, column("Count only the events whose target is a player.")] = None,
    time: tables.Time = None,
    period: Annotated[
        str | None, Option(help="One step: hour, day, week, month, quarter, year, or a number.")
    ] = None,
    order: Annotated[
        Texts, Option(metavar="A,B", help="Players or roles who move in turn; later ones see earlier moves.")
    ] = None,
    episode: Annotated[Texts, columns("What tells separate runs of the game apart.")] = None,
    environment: Annotated[Texts, columns("Variables that the players respond to.")] = None,
    given: Annotated[Texts, columns("The state itself, in the place of the past.")] = None,
    bins: Annotated[
        str | None, Option(metavar="N|EDGES", help="Cut numeric actions at quantiles, or at edges.")
    ] = None,
    where: tables.Where = None,
    missing: tables.Missing = None,
    by: tables.By = None,
    sheet: tables.Sheet = None,
    state: Annotated[
        str | None, Option(metavar="beliefs|history", help="What the players are taken to respond to.")
    ] = None,
    learner: Annotated[
        Texts,
        Option(
            metavar="NAMES",
            help=(
                "ewa, foresight, logit, svm, svm-rbf, sca, cbs, icel or module:Class. By default the payoffs are "
                "averaged over behaviours."
            ),
        ),
    ] = None,
    alpha: Annotated[float | None, Option(help="The discount of the past. By default fitted.")] = None,
    truth: Annotated[Path | None, Option(metavar="FILE", help="True payoffs to score against.")] = None,
    metric: Annotated[Texts, Option(metavar="[NAME=]module:function", help="A score of your own.")] = None,
    draws: Annotated[int, Option(help="Draws behind the intervals; 0 for no intervals.")] = 400,
    seed: tables.Seed = 0,
) -> None:
    """Learn the players' payoffs from a table of who did what.

    Say how the table is laid out: --players; or --actor and --action; or --subject, --group and --action.
    """
    from pie_dist.layouts.options import HistoryOptions

    options = tables.table_options(HistoryOptions, context)

    from pie_dist.analysis.infer import Procedure, analyse
    from pie_dist.layouts.histories import read_groups
    from pie_dist.report.payoff_summary import digest
    from pie_dist.report.payoffs import OUTPUT, write_inference

    sys.path.append(str(Path.cwd()))
    # Without NAME=, a metric goes by its function's name.
    metrics = {each.partition("=")[0].rpartition(":")[2]: each.rpartition("=")[2] for each in metric or ()}
    procedure = Procedure.checked(learner, alpha, draws, seed, metrics, options.prefix)
    groups = read_groups(file, options, truth)
    OUTPUT.prepare(out, [file, truth or file])
    result = analyse(groups, procedure, tables.with_progress)
    page = write_inference(result, out, f"Revealed payoffs in {file.name}")
    print(f"{digest(result)}\n\nReport: {page}\nPayoffs: {out / 'payoffs.csv'}")
