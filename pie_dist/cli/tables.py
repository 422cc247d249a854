"""What `pie infer` and `pie ids` share: the options that apply to any table, and progress."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from typer import Argument, Context, Option

if TYPE_CHECKING:
    from pie_dist.layouts.options import TableOptions

Texts = list[str] | None
Result = TypeVar("Result")
Options = TypeVar("Options", bound="TableOptions")


def column(text: str) -> Any:
    return Option(metavar="COL", help=text)


def columns(text: str) -> Any:
    return Option(metavar="COLS", help=text)


File = Annotated[Path, Argument(help="A table: CSV, TSV, a workbook, Parquet or Stata.")]
Out = Annotated[Path, Option(metavar="DIR", help="The folder for the report and the tables.")]
Time = Annotated[Texts, columns("Dates or numbers that order the rows, coarsest first.")]
Where = Annotated[
    Texts, Option(metavar="COL=VALUE", help="Keep these rows. Also COL=A,B, COL=LOW..HIGH and COL!=VALUE.")
]
Missing = Annotated[Texts, Option(metavar="CODES", help="What stands for a missing value, such as -99,NA.")]
By = Annotated[Texts, columns("Analyse each group of rows separately.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The workbook's sheet.")]
Seed = Annotated[int, Option(help="The same seed gives the same results.")]


def table_options(kind: type[Options], context: Context) -> Options:
    """Those of the command's options that describe its table. The file is only checked to exist."""
    from pie_dist.tables.text import existing

    options = kind.checked({name: context.params[name] for name in kind.names()}, "--")
    existing(Path(context.params["file"]))
    return options


def with_progress(results: Iterable[Result], name: str, total: int) -> Iterator[Result]:
    from pie_dist.sweep.progress import Display

    with Display(quiet=False).stage(name, 0, total) as stage:
        for result in results:
            stage.advance(1)
            yield result
