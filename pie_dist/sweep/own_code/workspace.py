"""Where a user's code runs, and what state its inputs are in.

An *input* has a name that means the same on a laptop and in a job's copy:

    file:PATH           from the spec's folder
    cwd:PATH            from the working directory
    full:PATH           as the code spells it
    list:PATTERN        the names of the files that fit
    import:MODULE       the file that an import finds
    revision:CLASS      a built-in class
"""

import glob
import json
import os
import sys
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Self

from pie_dist.registry import revision
from pie_dist.sweep.fingerprints import digest
from pie_dist.sweep.own_code.places import is_library, normalised
from pie_dist.sweep.own_code.source import read_source
from pie_dist.tables.guard import file_digest

Inputs = dict[str, str]
"""The hash of each input, which is empty for one that does not exist."""
CHANGED = "changed"
"""In the place of a hash, for a file that was read in two states."""
WRITTEN = "written"
"""In the place of a hash, for a file that the code writes too, such as a cache. It is no input."""
LAYOUT = "pie-workspace.json"


@dataclass(frozen=True)
class Workspace:
    """`folder` is the spec's, and `roots` are where the user's imports look.

    Files under `base` are named from `folder`, so that a project can be moved or copied as a whole.
    """

    folder: Path
    cwd: Path
    roots: tuple[Path, ...]
    base: Path

    @classmethod
    def of(cls, folder: Path) -> Self:
        """This process's, for a spec in `folder`; or the one that a job brought along in that folder."""
        if (folder / LAYOUT).is_file():
            spec, cwd, *roots = (folder / each for each in json.loads((folder / LAYOUT).read_bytes()))
            return cls(spec, cwd, tuple(roots), folder)
        on_path = (Path(entry).resolve() for entry in sys.path)
        others = [root for root in on_path if root.is_dir() and not is_library(root)]
        return cls(folder, Path.cwd(), tuple(dict.fromkeys([folder, *others])), Path(*folder.parts[:2]))

    def name(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.folder) if path.is_relative_to(self.base) else path).as_posix()

    def path(self, name: str) -> Path | None:
        """The file behind an input, if it is one."""
        kind, _, place = name.partition(":")
        if kind == "import":
            found = PathFinder.find_spec(place, list(map(str, self.roots)))
            return Path(found.origin) if found and found.origin else None
        start = {"file": self.folder, "full": self.folder, "cwd": self.cwd}.get(kind)
        return start and normalised(start / place)

    def state(self, name: str) -> str:
        """An input's hash as things stand."""
        kind, _, place = name.partition(":")
        if kind == "revision":
            return str(revision(place))
        if kind == "list":
            return digest(list(map(self.name, self.listed(name))))
        return content_digest(self.path(name))

    def listed(self, name: str) -> list[Path]:
        found = glob.glob(name.removeprefix("list:"), root_dir=self.folder, recursive=True)  # noqa: PTH207
        matches = (normalised(self.folder / each) for each in found)
        return sorted(each for each in matches if each.is_file() and "__pycache__" not in each.parts)


def content_digest(path: Path | None) -> str:
    try:
        if path is None or not path.is_file():
            return ""
        return read_source(path).digest if path.suffix == ".py" else file_digest(path)[:20]
    except OSError:
        return ""
