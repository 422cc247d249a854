"""The output folder of `pie infer` or `pie ids`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pie_dist.report.page import Block, Chart, Section, write_report
from pie_dist.tables.guard import Guard
from pie_dist.tables.output import write_csv

MAX_DETAILED_GROUPS = 12
Blocks = list[Block]
_PAGE = ("report.html", "summary.json")


@dataclass(frozen=True)
class Output:
    """What `command` writes: a CSV file for each of its result's `tables`, and files that fit `patterns`."""

    command: str
    tables: tuple[str, ...]
    patterns: tuple[str, ...]

    def prepare(self, folder: Path, inputs: Iterable[Path] = ()) -> Guard:
        """Make the folder, or refuse one in which an input or a file of the user's could be lost."""
        guard = Guard(folder, self.command)
        guard.check([*self._csv_files, *_PAGE, *self.patterns], inputs)
        guard.make_folder()
        return guard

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
        charts = [block.name for section in sections for block in section.blocks if isinstance(block, Chart)]
        figures = [f"figures/{name}.{suffix}" for name in charts for suffix in ("png", "pdf")]
        files = [*_PAGE, *self._csv_files, *texts, *figures]
        with self.prepare(folder).replacing() as staging:
            write_report(staging, title, summary["verdict"], sections, {**summary, "files": files})
            for table, name in zip(self.tables, self._csv_files, strict=True):
                write_csv(getattr(result, table), staging / name)
            for name, text in texts.items():
                (staging / name).write_text(text, encoding="utf-8", newline="\n")
        return folder / "report.html"

    @property
    def _csv_files(self) -> list[str]:
        return [f"{table}.csv" for table in self.tables]
