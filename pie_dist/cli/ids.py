"""`pie ids`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

Texts = list[str] | None


def ids(
    context: Context,
    file: Annotated[Path, Argument(help="A table of rates: CSV, TSV, a workbook, Parquet or Stata.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the report and the tables.")],
    actor: Annotated[str | None, Option(metavar="COL", help="Whose rate each row holds.")] = None,
    rate: Annotated[Texts, Option(metavar="COLS", help="The rates. By default every numeric column.")] = None,
    time: Annotated[Texts, Option(metavar="COLS", help="Dates or numbers, one for each profile.")] = None,
    error: Annotated[Texts, Option(metavar="COLS", help="Standard errors or 95% intervals.")] = None,
    fix: Annotated[Texts, Option(metavar="PLAYER=RATE", help="A what-if. A=0.9,B=0.1 fixes two.")] = None,
    where: Annotated[Texts, Option(metavar="COL=VALUE", help="Keep these rows, as in pie infer.")] = None,
    missing: Annotated[Texts, Option(metavar="CODES", help="What stands for a missing rate.")] = None,
    by: Annotated[Texts, Option(metavar="COLS", help="Learn a network for each group of rows.")] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="The workbook's sheet.")] = None,
    lam: Annotated[float | None, Option(help="The L1 weight on edges. By default chosen.")] = None,
    epsilon: Annotated[
        float | None, Option(help="The regret that players tolerate. By default chosen.")
    ] = None,
    draws: Annotated[int | None, Option(help="Profiles to draw with --error. By default 2000.")] = None,
    seed: Annotated[int, Option(help="The same seed gives the same results.")] = 0,
) -> None:
    """Learn who transfers risk to whom from the players' rates of investing.

    The table has a column for each player, or with --actor and --rate a row for each rate.
    """
    from pie_dist.files.rate_options import RateOptions
    from pie_dist.files.source import existing
    from pie_dist.learners.ids import IDS
    from pie_dist.settings import check_settings

    own = ("file", "out", "fix", "lam", "epsilon")
    options = RateOptions.checked({k: v for k, v in context.params.items() if k not in own}, "--")
    learner = IDS(**check_settings(IDS, {"lam": lam, "epsilon": epsilon}, "ids"), random_state=seed)
    existing(file)

    from rich.console import Console
    from rich.progress import track

    from pie_dist.analysis.network import analyse, checked_scenarios, gather
    from pie_dist.files.output import make_folder
    from pie_dist.files.rates import read_rates
    from pie_dist.report.network import digest, write_networks

    groups = read_rates(file, options)
    scenarios = checked_scenarios(fix, groups, "--")
    make_folder(out)
    console = Console(stderr=True)
    steps = track(groups, "Learning", console=console, transient=True, disable=not console.is_terminal)
    result = gather(analyse(each, learner, scenarios) for each in steps)
    page = write_networks(result, out, f"Transfers of risk in {file.name}")
    print(digest(result))
    print(f"\nReport: {page}\nEdges: {out / 'edges.csv'}")
