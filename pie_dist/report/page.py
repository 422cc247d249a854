"""One HTML page that needs no network, with its figures and its numbers saved beside it."""

import base64
import json
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd
from jinja2 import Environment, PackageLoader
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from pie_dist import __version__

MAX_ROWS = 400
# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#7F7F7F", "#B8A800")
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A label such as $x$ is the user's text.
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=COLOURS),
    "legend.frameon": False,
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    "savefig.dpi": 160,
}


@dataclass(frozen=True)
class Chart:
    """A figure that `draw` fills in. `name` is its file name, so it never holds users' text."""

    name: str
    caption: str
    draw: Callable[[Figure], None]
    size: tuple[float, float] = (7.0, 3.2)


@dataclass(frozen=True)
class Point:
    """A paragraph about one thing, such as a player or a term."""

    head: str
    text: str


Block = str | Point | pd.DataFrame | Chart


@dataclass(frozen=True)
class Section:
    """A heading over paragraphs, tables and charts."""

    title: str
    blocks: Sequence[Block]


def write_report(
    folder: Path, title: str, lead: str, sections: Sequence[Section], summary: Mapping[str, Any]
) -> None:
    """Write `report.html`, `summary.json` and `figures/`. DataFrames in `summary` become lists of records."""
    figures = folder / "figures"
    figures.mkdir(exist_ok=True)
    rendered = [(s.title, [_render(block, figures) for block in s.blocks]) for s in sections if s.blocks]
    templates = Environment(loader=PackageLoader("pie_dist.report"), autoescape=True, trim_blocks=True)
    page = templates.get_template("page.html").render(
        title=title, lead=lead, sections=rendered, version=__version__
    )
    text = json.dumps(summary, indent=1, ensure_ascii=False, allow_nan=False, default=_records)
    (folder / "summary.json").write_text(text + "\n", encoding="utf-8")
    (folder / "report.html").write_text(page, encoding="utf-8")


def cell_text(value: Any) -> str:
    """A table's entry as a reader wants it: three decimals at most, and a dash for what is missing."""
    if pd.isna(value):
        return "–"
    if isinstance(value, float):
        return f"{value:.3g}" if abs(value) < 0.01 else f"{value:,.3f}".rstrip("0").rstrip(".")
    return str(value)


def _records(table: pd.DataFrame) -> Any:
    return json.loads(table.to_json(orient="records", date_format="iso", double_precision=15))


def _render(block: Block, figures: Path) -> dict[str, Any]:
    if isinstance(block, str):
        return {"text": block}
    if isinstance(block, Point):
        return {"head": block.head, "text": block.text}
    if isinstance(block, Chart):
        return {"png": _save(block, figures), "caption": block.caption, "name": block.name}
    return {
        "columns": list(block.columns),
        "numeric": [dtype.kind in "iuf" for dtype in block.dtypes],
        "rows": [list(map(cell_text, row)) for row in block.head(MAX_ROWS).itertuples(index=False)],
        "more": max(len(block) - MAX_ROWS, 0),
    }


def _save(chart: Chart, figures: Path) -> str:
    png = figures / f"{chart.name}.png"
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = Figure(figsize=chart.size, layout="constrained")
        chart.draw(figure)
        figure.savefig(png)
        figure.set_layout_engine("none")  # Laying out again would double the time.
        figure.savefig(png.with_suffix(".pdf"), metadata={"CreationDate": None})
    return base64.b64encode(png.read_bytes()).decode()
