"""Recording which files go into the results of a user's code."""

import multiprocessing
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

from pie_dist.registry import BUILT_IN
from pie_dist.sweep.own_code.events import Act, listening
from pie_dist.sweep.own_code.modules import OwnModules, places_of
from pie_dist.sweep.own_code.places import is_own, normalised
from pie_dist.sweep.own_code.source import files_named, read_source
from pie_dist.sweep.own_code.workspace import CHANGED, WRITTEN, Inputs, Workspace, content_digest

# Libraries open these in compiled code, unheard. One counts if the code or a setting names it.
_READ_UNHEARD = (".arrow", ".duckdb", ".feather", ".h5", ".hdf5", ".nc", ".onnx", ".parquet", ".safetensors")
_CLOCK_LAG_NS = 20_000_000


@dataclass
class _File:
    """`named_by` holds the settings that chose it. If there are none, it counts for every fit."""

    path: Path
    stamp: object
    state: str
    named_by: frozenset[str]


class Recording:
    """A copy of the user's modules, and all that it has used.

    A module is imported, and may read its files, once for all later fits. So each class has modules of its
    own: shared ones would hide their inputs from the second class to use them.
    """

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.modules = workspace, OwnModules(workspace)
        self._is_own = lru_cache(maxsize=4096)(partial(is_own, folder=workspace.folder))
        self._files: dict[str, _File] = {}
        self._others: Inputs = {}
        self._written: set[Path] = set()
        self._updated: set[Path] = set()
        self._listed: set[Path] = set()
        self._full_paths: set[Path] = set()
        self._settings = frozenset[str]()
        self._started, self._spawns = 0, False

    @contextmanager
    def running(self, settings: frozenset[str]) -> Iterator[None]:
        """`settings` are the texts among the settings of the fits that are to run."""
        self._settings, self._started, before = (
            settings,
            time.time_ns() - _CLOCK_LAG_NS,
            set(self.modules.loaded),
        )
        self._note_named(settings, self.workspace.folder)
        with self.modules.visible(), listening(self._hear):
            yield
        for name in self.modules.loaded.keys() - before:
            if file := vars(self.modules.loaded[name]).get("__file__"):
                self._note_module(name, normalised(file))
        self._written |= {
            f.path for f in self._files.values() if f.path in self._updated and f.stamp != _stamp(f.path)
        }
        if self._spawns or multiprocessing.active_children():
            # Nothing is heard from another process, so all that the code mentions must count.
            for path in self.mentioned():
                self._note(path)

    def inputs(self) -> Inputs:
        """What the latest fits may have used."""
        files = {k: f for k, f in self._files.items() if not f.named_by or f.named_by & self._settings}
        for folder in self._listed:
            for suffix in {file.path.suffix for file in files.values() if file.path.parent == folder} or {""}:
                self._note_other(f"list:{self.workspace.name(folder)}/*{suffix}")
        return self._others | {k: WRITTEN if self._was_written(f.path) else f.state for k, f in files.items()}

    def tops(self) -> list[Path]:
        """The files and packages that have been imported."""
        loaded = self.modules.loaded.items()
        return [
            normalised(place) for name, module in loaded if "." not in name for place in places_of(module)
        ]

    def mentioned(self) -> dict[Path, Path | None]:
        """The files that the code or its settings spell out, each with its top module or package if it has one."""
        workspace = replace(
            self.workspace, roots=(*self.workspace.roots, *(top.parent for top in self.tops()))
        )
        found: dict[Path, Path | None] = dict.fromkeys(
            _spelt_out(self._settings, workspace.folder, workspace.cwd)
        )
        unread = [file.path for file in self._files.values() if file.path.suffix == ".py" and file.state]
        while unread:
            source = read_source(module := unread.pop())
            found = dict.fromkeys(_spelt_out(source.strings, module.parent, workspace.cwd)) | found
            files = (file for name in source.imports if (file := workspace.path(f"import:{name}")))
            for top in (
                file.parent if file.stem == "__init__" else file for file in files if self._is_own(file)
            ):
                new = [
                    each
                    for each in (sorted(top.rglob("*.py")) if top.is_dir() else [top])
                    if not found.get(each)
                ]
                found |= dict.fromkeys(new, top)
                unread += new
        return {
            path: top for path, top in found.items() if self._is_own(path) and not self._was_written(path)
        }

    def _hear(self, act: Act, given: Path) -> None:
        path = normalised(given)
        if act == "spawn":
            self._spawns = True
        elif act == "import":
            self._others.setdefault(f"import:{given}", "")
        elif not self._is_own(path):
            return
        elif act == "glob":
            self._note_other(f"list:{self.workspace.name(path)}")
        elif act == "list":
            self._listed.add(path)
        elif act == "write" or (self._spawns and path.is_file() and path.stat().st_ctime_ns > self._started):
            self._written.add(path)
        else:
            if act == "update":
                self._updated.add(path)
            from_cwd = not given.is_absolute() and path == normalised(self.workspace.cwd / given)
            self._note(path, f"cwd:{given.as_posix()}" if from_cwd else "")

    def _note(self, path: Path, name: str = "") -> str:
        """Take a file's hash as it is about to be read, and return that."""
        name, stamp = name or self._name(path), _stamp(path)
        # A module stays loaded for the fits of other settings, which would not be heard to use it.
        chosen = (
            text for text in self._settings if text == path.stem or path.as_posix().endswith(f"/{text}")
        )
        named_by = frozenset(() if path.suffix == ".py" else chosen)
        if (known := self._files.get(name)) is not None:
            known.named_by = known.named_by and named_by and known.named_by | named_by
            if known.stamp != stamp and path in self._updated:
                self._written.add(path)
            elif known.stamp != stamp and content_digest(path) != known.state:
                known.state = CHANGED
            known.stamp = stamp
            return known.state
        if self._was_written(path):
            return WRITTEN
        self._files[name] = file = _File(path, stamp, content_digest(path), named_by)
        if file.state and path.suffix == ".py":
            source = read_source(path)
            for word in source.words & BUILT_IN:
                self._note_other(f"revision:{word}")
            self._note_named(source.strings | self._settings, path.parent)
        return file.state

    def _note_other(self, name: str) -> None:
        if name not in self._others:
            self._others[name] = self.workspace.state(name)

    def _note_named(self, strings: frozenset[str], folder: Path) -> None:
        self._full_paths |= {
            Path(text) for text in strings if Path(text).is_absolute() and Path(text).parts[1:]
        }
        if any(text.endswith(_READ_UNHEARD) for text in strings):
            for path in files_named(strings, {folder, self.workspace.folder, self.workspace.cwd}):
                if (
                    path.suffix in _READ_UNHEARD
                    and self._is_own(path)
                    and not (path.parent / "store").is_dir()
                ):
                    self._note(path)

    def _note_module(self, name: str, path: Path) -> None:
        """A compiled module is loaded unheard, and another file may later take a module's name."""
        known = next((file.state for file in self._files.values() if file.path == path), None)
        state = known or self._note(path)
        if "." not in name:
            shadowed = self.workspace.path(by_name := f"import:{name}") not in (None, path)
            self._others[by_name] = self.workspace.state(by_name) if shadowed else state

    def _name(self, path: Path) -> str:
        """A path that the code spells in full stays what it is when the project is copied."""
        in_full = not self._full_paths.isdisjoint([path, *path.parents])
        return f"full:{path.as_posix()}" if in_full else f"file:{self.workspace.name(path)}"

    def _was_written(self, path: Path) -> bool:
        return bool(self._written) and not self._written.isdisjoint([path, *path.parents])


def _stamp(path: Path) -> object:
    with suppress(OSError):
        status = path.stat()
        return status.st_ctime_ns, status.st_size, status.st_ino
    return None


def _spelt_out(strings: frozenset[str], *folders: Path) -> Iterator[Path]:
    relative = (text for text in strings if not Path(text).is_absolute())
    return (path for path in files_named(relative, folders) if not path.name.startswith("."))
