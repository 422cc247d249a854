"""`pie ids`."""

from typing import Annotated

from typer import Context, Option

from pie_dist.cli import tables
from pie_dist.cli.tables import Texts, column, columns


def ids(
    context: Context,
    file: tables.File,
    out: tables.Out,
    actor: Annotated[str | None, column("Whose rate each row holds.")] = None,
    rate: Annotated[Texts, columns("The rates. By default every numeric column.")] = None,
    time: tables.Time = None,
    error: Annotated[Texts, columns("Standard errors or 95% intervals.")] = None,
    fix: Annotated[Texts, Option(metavar="PLAYER=RATE", help="A what-if. A=0.9,B=0.1 fixes two.")] = None,
    where: tables.Where = None,
    missing: tables.Missing = None,
    by: tables.By = None,
    sheet: tables.Sheet = None,
    lam: Annotated[float | None, Option(help="The L1 weight on edges. By default chosen.")] = None,
    epsilon: Annotated[
        float | None, Option(help="The regret that players tolerate. By default chosen.")
    ] = None,
    draws: Annotated[int | None, Option(help="Profiles to draw with --error. By default 2000.")] = None,
    seed: tables.Seed = 0,
) -> None:
    """Learn who transfers risk to whom from the players' rates of investing.

    The table has a column for each player, or with --actor and --rate a row for each rate.
    """
    from pie_dist.layouts.options import RateOptions
    from pie_dist.learners.ids import IDS
    from pie_dist.settings import check_settings

    options = tables.table_options(RateOptions, context)
    learner = IDS(**check_settings(IDS, {"lam": lam, "epsilon": epsilon}, "ids"), random_state=seed)

    from pie_dist.analysis.network import analyse_groups, checked_what_ifs, gather
    from pie_dist.layouts.rates import read_rates
    from pie_dist.report.network import OUTPUT, write_networks
    from pie_dist.report.network_summary import digest

    groups = read_rates(file, options)
    asked = checked_what_ifs(fix, groups, "--")
    OUTPUT.prepare(out, [file])
    result = gather(tables.with_progress(analyse_groups(groups, learner, asked), "Learning", len(groups)))
    page = write_networks(result, out, f"Transfers of risk in {file.name}")
    print(f"{digest(result)}\n\nReport: {page}\nEdges: {out / 'edges.csv'}\nTies: {out / 'ties.csv'}")
