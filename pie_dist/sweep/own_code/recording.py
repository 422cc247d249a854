"""Recording which files go into the results of a user's code."""

import glob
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
        self._settings, self._started = settings, time.time_ns() - _CLOCK_LAG_NS
        before = set(self.modules.loaded)
        self._note_named(settings, self.workspace.folder)
        with self.modules.visible(), listening(self._hear):
            yield
        for name in self.modules.loaded.keys() - before:
            if file := vars(self.modules.loaded[name]).get("__file__"):
                self._note_module(name, normalised(file))
        updated = (file for file in self._files.values() if file.path in self._updated)
        self._written |= {file.path for file in updated if file.stamp != _stamp(file.path)}
        if self._spawns or multiprocessing.active_children():
            # Nothing is heard from another process, so all that the code mentions must count.
            for path in self.mentioned():
                self._note(path)

    def inputs(self) -> Inputs:
        """What the latest fits may have used."""
        files = {k: f for k, f in self._files.items() if not f.named_by or f.named_by & self._settings}
        for folder in self._listed:
            for suffix in {file.path.suffix for file in files.values() if file.path.parent == folder} or {""}:
                self._note_other(f"list:{glob.escape(self.workspace.name(folder))}/*{suffix}")
        return self._others | {k: WRITTEN if self._was_written(f.path) else f.state for k, f in files.items()}

    def tops(self) -> list[Path]:
        """The files and packages that have been imported."""
        modules = (module for name, module in self.modules.loaded.items() if "." not in name)
        return [normalised(place) for module in modules for place in places_of(module)]

    def mentioned(self) -> dict[Path, Path | None]:
        """The files that the code or its settings spell out, each with its top module or package if it has one."""
        roots = (*self.workspace.roots, *(top.parent for top in self.tops()))
        workspace = replace(self.workspace, roots=roots)
        named, imported = set(_spelt_out(self._settings, workspace.folder, workspace.cwd)), dict[Path, Path]()
        unread = [file.path for file in self._files.values() if file.path.suffix == ".py" and file.state]
        while unread:
            source = read_source(module := unread.pop())
            named.update(_spelt_out(source.strings, module.parent, workspace.cwd))
            for file in filter(None, (workspace.path(f"import:{name}") for name in source.imports)):
                top = file.parent if file.stem == "__init__" else file
                new = {file, *top.rglob("*.py")} - imported.keys() if self._is_own(file) else set()
                imported |= dict.fromkeys(new, top)
                unread += [each for each in new if each.suffix == ".py"]
        found = dict.fromkeys(named) | imported
        return {path: found[path] for path in found if self._is_own(path) and not self._was_written(path)}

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
        elif act == "write" or self._is_a_childs_output(path):
            self._written.add(path)
        else:
            if act == "update":
                self._updated.add(path)
            from_cwd = not given.is_absolute() and path == normalised(self.workspace.cwd / given)
            self._note(path, f"cwd:{given.as_posix()}" if from_cwd else None)

    def _note(self, path: Path, name: str | None = None) -> str:
        """Take a file's hash as it is about to be read, and return that."""
        states = [self._note_as(each, path) for each in ([name] if name else self._names(path))]
        return states[0]

    def _note_as(self, name: str, path: Path) -> str:
        # A module stays loaded for the fits of other settings, which would not be heard to use it.
        texts = () if path.suffix == ".py" else self._settings
        named_by = frozenset(each for each in texts if each == path.stem or str(path).endswith(f"/{each}"))
        stamp = _stamp(path)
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
        self._full_paths |= {path for path in map(Path, strings) if path.is_absolute() and path.name}
        if any(text.endswith(_READ_UNHEARD) for text in strings):
            for path in files_named(strings, {folder, self.workspace.folder, self.workspace.cwd}):
                is_a_sweeps_output = (path.parent / "store").is_dir()
                if path.suffix in _READ_UNHEARD and self._is_own(path) and not is_a_sweeps_output:
                    self._note(path)

    def _note_module(self, name: str, path: Path) -> None:
        """A compiled module is loaded unheard, and another file may later take a module's name."""
        known = next((file.state for file in self._files.values() if file.path == path), None)
        state = known or self._note(path)
        if "." not in name:
            shadowed = self.workspace.path(by_name := f"import:{name}") not in (None, path)
            self._others[by_name] = self.workspace.state(by_name) if shadowed else state

    def _names(self, path: Path) -> list[str]:
        """A path that the code spells in full stays what it is when the project is copied.

        If the code spells only a folder above it, there is no telling, and both readings count.
        """
        full, relative = f"full:{path.as_posix()}", f"file:{self.workspace.name(path)}"
        if path in self._full_paths:
            return [full]
        return [relative] if self._full_paths.isdisjoint(path.parents) else [relative, full]

    def _is_a_childs_output(self, path: Path) -> bool:
        if not (self._spawns and path.is_file()) or path.stat().st_ctime_ns < self._started:
            return False
        return not any(file.path == path and file.state for file in self._files.values())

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
