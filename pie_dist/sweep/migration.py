"""Bringing a folder of format 1 to format 2. Every step can be interrupted and repeated."""

import re
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pie_dist.sweep.sealed import Damaged, part_name, part_number, read_json, write_json

FIRST_SEEN = "first-seen"
_SET_ASIDE = "outputs-of-format-1"


def from_format_1(folder: Path) -> None:
    """Give each file of the store its checksum. Parts keep their bytes, and only change their names."""
    root = folder / "store"
    if (header := root / "format.json").exists():
        # This tells the folder from a later copy of it, since no way of copying can keep a file's `ctime`.
        (root / FIRST_SEEN).write_text(f"{root.stat().st_ino} {header.stat().st_ctime_ns // 10**6}")
    for part in sorted(root.glob(f"*/*/{'[0-9]' * 6}.parquet")):
        content = part.read_bytes()
        try:
            pq.ParquetFile(pa.BufferReader(content)).read().validate(full=True)
        except (pa.ArrowException, OSError, ValueError):
            raise Damaged(part) from None
        part.rename(part.with_name(part_name(part_number(part), content)))
    for path in (*root.glob("plan.json"), *root.glob("fits/*/cell.json")):
        write_json(path, read_json(path, sealed=False))
    # Format 1 kept no hashes, so nothing shows that the user has left its tables and its report unchanged.
    for path in _outputs(folder):
        kept = folder / _SET_ASIDE / path.relative_to(folder)
        if path.is_file() and not kept.exists():
            kept.parent.mkdir(parents=True, exist_ok=True)
            path.rename(kept)


def _outputs(folder: Path) -> list[Path]:
    page = folder / "report.html"
    text = page.read_text("utf-8", "replace") if page.is_file() else ""
    charts = re.findall(r"\(figures/([\w-]+)\.pdf\)</figcaption>", text)
    figures = [folder / f"figures/{name}.{suffix}" for name in charts for suffix in ("png", "pdf")]
    tables = [folder / f"{name}.parquet" for name in ("results", "trials", "payoffs", "stale")]
    return [*figures, *filter(_lists_cells, tables), folder / "summary.json", page]


def _lists_cells(table: Path) -> bool:
    try:
        return {"cell", "learner"} <= set(pq.read_schema(table).names)
    except (pa.ArrowException, OSError):
        return False
