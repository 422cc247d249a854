"""The output folder of `pie infer` or `pie ids`.

Its summary.json lists the files that the run wrote. The next run replaces or removes those, and no others.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from pie_dist.errors import InputError
from pie_dist.files.output import make_folder, write_csv
from pie_dist.report.page import Chart, Section, write_report

MOST_DETAILED_GROUPS = 12
Blocks = list[str | pd.DataFrame | Chart]
_PAGE = ("report.html", "summary.json")


@dataclass(frozen=True)
class Output:
    """What a command writes: a CSV file for each of its result's `tables`, and files that fit `patterns`."""

    tables: tuple[str, ...]
    patterns: tuple[str, ...]

    def prepare(self, folder: Path, inputs: Iterable[Path] = ()) -> None:
        """Make the folder, or refuse one in which an input or a file of the user's could be lost."""
        earlier, needed = self._earlier_files(folder), {path.resolve() for path in inputs}
        for path in self._files_at_risk(folder):
            if path not in earlier or path.resolve() in needed:
                raise InputError(f"The results could overwrite {path}. Move it, or choose another folder.")
        make_folder(folder)

    def write(
        self,
        result: object,
        folder: Path,
        title: str,
        sections: Sequence[Section],
        summary: Mapping[str, Any],
        texts: Mapping[str, str],
    ) -> Path:
        """Write the page under the summary's `verdict`, the tables, and `texts` by file name."""
        self.prepare(folder)
        charts = [block.name for section in sections for block in section.blocks if isinstance(block, Chart)]
        figures = [f"figures/{name}.{suffix}" for name in charts for suffix in ("png", "pdf")]
        files = [*_PAGE, *self._csv_files, *texts, *figures]
        stale = self._earlier_files(folder) - {folder / name for name in files}
        page = write_report(folder, title, summary["verdict"], sections, {**summary, "files": files})
        for path in stale:
            path.unlink(missing_ok=True)
        for table, name in zip(self.tables, self._csv_files, strict=True):
            write_csv(getattr(result, table), folder / name)
        for name, text in texts.items():
            (folder / name).write_text(text, encoding="utf-8", newline="\n")
        return page

    @property
    def _csv_files(self) -> list[str]:
        return [f"{table}.csv" for table in self.tables]

    def _files_at_risk(self, folder: Path) -> list[Path]:
        return [path for name in (*self._csv_files, *_PAGE, *self.patterns) for path in folder.glob(name)]

    def _earlier_files(self, folder: Path) -> set[Path]:
        """Those that the same command wrote here last."""
        try:
            listed = set(json.loads((folder / "summary.json").read_bytes())["files"])
        except (OSError, ValueError, KeyError, TypeError):
            return set()
        if not listed.issuperset(self._csv_files):
            return set()
        return {path for path in self._files_at_risk(folder) if path.relative_to(folder).as_posix() in listed}
