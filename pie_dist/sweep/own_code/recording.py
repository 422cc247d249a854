"""Recording what a user's code imports and opens, from Python's audit events."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache, partial
from pathlib import Path
from types import FrameType
from typing import Any

from pie_dist.registry import BUILT_IN
from pie_dist.sweep.own_code.modules import OwnModules
from pie_dist.sweep.own_code.places import is_library, is_own
from pie_dist.sweep.own_code.source import files_named, read_source
from pie_dist.sweep.own_code.workspace import CHANGED, Inputs, Workspace, content_digest, normalised

# Libraries open these in compiled code, which raises no event. One counts if the code or a setting names it.
_READ_UNSEEN = (".arrow", ".duckdb", ".feather", ".h5", ".hdf5", ".nc", ".onnx", ".parquet", ".safetensors")
_READS = {"open", "sqlite3.connect", "ctypes.dlopen"}
_LISTS = {"os.listdir", "os.scandir"}
_WRITES = {"os.rename", "tempfile.mkdtemp"}
_EVENTS = _READS | _LISTS | _WRITES

_active: list["Recording"] = []
_thread = threading.local()


class Recording:
    """A copy of the user's modules, and all that it has used. `strings` are the texts in its settings.

    A module is imported, and may read its files, once for all later fits. So each learner has modules of its
    own: shared ones would hide their inputs from the second learner to use them.
    """

    def __init__(self, workspace: Workspace, strings: frozenset[str]) -> None:
        self.workspace, self.strings, self.modules = workspace, strings, OwnModules(workspace)
        self._is_own = lru_cache(maxsize=4096)(partial(is_own, folder=workspace.folder))
        self._states: Inputs = {}
        self._files: dict[str, tuple[Path, object]] = {}
        self._written: set[Path] = set()
        self._listed: set[Path] = set()
        self._note_named(strings, workspace.folder)
        _listen()

    @contextmanager
    def running(self) -> Iterator[None]:
        before = set(self.modules.loaded)
        with self.modules.visible():
            _active.append(self)
            try:
                yield
            finally:
                _active.pop()
        for name in self.modules.loaded.keys() - before:
            if file := vars(self.modules.loaded[name]).get("__file__"):
                self._note_module(name, normalised(file))

    def inputs(self) -> Inputs:
        """What has been used so far. A file that the code also writes, such as a log or a cache, is no input."""
        workspace, inputs = self.workspace, dict(self._states)
        for name, (path, _) in self._files.items():
            if self._was_written(path):
                del inputs[name]
            elif path.parent in self._listed and path.suffix != ".py":
                listing = f"list:{workspace.name(path.parent)}/*{path.suffix}"
                inputs[listing] = self._states[listing] = inputs.get(listing) or workspace.state(listing)
        return inputs

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        target = arguments[1] if event == "os.rename" else arguments[0]
        if event in _LISTS and target is None:
            target = "."
        if not isinstance(target, str | bytes | os.PathLike):
            return
        given = Path(os.fsdecode(target))
        path = normalised(given)
        if not self._is_own(path) or _by_a_library_import(listing=event in _LISTS):
            return
        if event in _LISTS:
            self._listed.add(path)
        elif event in _WRITES or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
            self._written.add(path)
        elif not given.is_absolute() and path == normalised(self.workspace.cwd / given):
            self._note(path, f"cwd:{given.as_posix()}")
        else:
            self._note(path)

    def _note(self, path: Path, name: str = "") -> str:
        """Take a file's hash as it is about to be read, and return that."""
        name, stamp = name or f"file:{self.workspace.name(path)}", None
        with suppress(OSError):
            status = path.stat()
            stamp = status.st_ctime_ns, status.st_size, status.st_ino
        if self._files.get(name) == (path, stamp) or self._was_written(path):
            return self._states.get(name, "")
        self._files[name], found = (path, stamp), content_digest(path)
        self._states[name] = found if self._states.get(name, found) == found else CHANGED
        if found and path.suffix == ".py":
            source = read_source(path)
            for built_in in (f"revision:{word}" for word in source.words & BUILT_IN):
                self._states[built_in] = self.workspace.state(built_in)
            self._note_named(source.strings | self.strings, path.parent)
        return self._states[name]

    def _note_named(self, strings: frozenset[str], folder: Path) -> None:
        if any(text.endswith(_READ_UNSEEN) for text in strings):
            for path in files_named(strings, {folder, self.workspace.folder, self.workspace.cwd}):
                if path.suffix in _READ_UNSEEN and self._is_own(path):
                    self._note(path)

    def _note_module(self, name: str, path: Path) -> None:
        """A compiled module is loaded without an event, and another file may later take a module's name."""
        state = self._states.get(f"file:{self.workspace.name(path)}") or self._note(path)
        if "." not in name:
            by_name = f"import:{name}"
            shadowed = self.workspace.path(by_name) not in (None, path)
            self._states[by_name] = self.workspace.state(by_name) if shadowed else state

    def _was_written(self, path: Path) -> bool:
        return bool(self._written) and not self._written.isdisjoint([path, *path.parents])


def active_recording() -> Recording:
    return _active[-1]


@cache
def _listen() -> None:
    """Python cannot remove a hook, so there is one for the life of the process."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _EVENTS and _active and not getattr(_thread, "busy", False):
            _thread.busy = True
            try:
                _active[-1].hear(event, arguments)
            finally:
                _thread.busy = False

    sys.addaudithook(hook)


def _by_a_library_import(listing: bool) -> bool:
    """Whether a library is reading its settings as it loads, or the import system is searching a folder."""
    frame: FrameType | None = sys._getframe(3)
    if (
        listing
        and frame
        and frame.f_globals.get("__name__", "").startswith(("importlib", "_frozen_importlib"))
    ):
        return True
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    if frame is None or frame.f_globals.get("__name__") == "__main__":
        return False
    return is_library(Path(frame.f_code.co_filename))
