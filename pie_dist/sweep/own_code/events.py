"""Hearing what a user's code does to files, mostly from Python's audit events."""

import functools
import importlib
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import Any, Literal

from pie_dist.sweep.own_code.modules import MISSING_MODULE
from pie_dist.sweep.own_code.places import is_library, is_standard

Act = Literal["read", "update", "write", "list", "glob", "import", "spawn"]
"""A file opened to `update` may or may not be written. An `import` is one that found nothing."""
Listener = Callable[[Act, Path], None]

_MISSING_FILE, _ARROW_READ = "pie_dist.missing_file", "pie_dist.arrow_read"
_ARROW_READERS = {
    "parquet": ("read_table", "read_schema", "ParquetFile", "ParquetDataset"),
    "dataset": ("dataset",),
    "feather": ("read_feather", "read_table"),
    "csv": ("read_csv", "open_csv"),
}
_ACTS: dict[str, Act] = {
    **dict.fromkeys(("open", "ctypes.dlopen", _MISSING_FILE, _ARROW_READ), "read"),
    **dict.fromkeys(("os.rename", "tempfile.mkdtemp"), "write"),
    **dict.fromkeys(("os.listdir", "os.scandir"), "list"),
    **dict.fromkeys(("glob.glob", "pathlib.Path.glob", "pathlib.Path.rglob"), "glob"),
    **dict.fromkeys(("subprocess.Popen", "os.fork", "os.system", "os.posix_spawn"), "spawn"),
    "sqlite3.connect": "update",
    MISSING_MODULE: "import",
}

_listeners: list[Listener] = []
_thread = threading.local()


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    _install()
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.pop()


@functools.cache
def _install() -> None:
    """Python cannot remove a hook, so this is for the life of the process, which is a worker."""
    sys.addaudithook(_hook)
    _announce_missing_files()
    for module_name, readers in _ARROW_READERS.items():
        module = importlib.import_module(f"pyarrow.{module_name}")
        for name in readers:
            reader = getattr(module, name)
            if isinstance(reader, type):
                reader.__init__ = _announcing(reader.__init__, position=1)  # type: ignore[misc]
            else:
                setattr(module, name, _announcing(reader, position=0))


def _announce_missing_files() -> None:
    """`exists` raises no event, and is the usual way to read a file that is optional."""
    stat = os.stat

    @functools.wraps(stat)
    def announcing_stat(path: Any, *arguments: Any, **options: Any) -> os.stat_result:
        try:
            return stat(path, *arguments, **options)
        except FileNotFoundError:
            sys.audit(_MISSING_FILE, path)
            raise

    os.stat = announcing_stat
    for abilities in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
        if stat in abilities:
            abilities.add(announcing_stat)


def _announcing(reader: Callable[..., Any], position: int) -> Callable[..., Any]:
    """Arrow, which pandas reads Parquet with, opens files in compiled code and so raises no event."""

    @functools.wraps(reader)
    def announcing(*arguments: Any, **options: Any) -> Any:
        source = arguments[position] if len(arguments) > position else options.get("source")
        for each in source if isinstance(source, list) else [source]:
            sys.audit(_ARROW_READ, each)
        return reader(*arguments, **options)

    return announcing


def _hook(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _ACTS and _listeners and not getattr(_thread, "busy", False):
        _thread.busy = True
        try:
            for act, path in _acts(event, arguments, list(_callers(sys._getframe().f_back))):
                _listeners[-1](act, path)
        finally:
            _thread.busy = False


def _acts(event: str, arguments: tuple[Any, ...], callers: list[FrameType]) -> Iterator[tuple[Act, Path]]:
    act = _ACTS[event]
    if _is_a_librarys_own_business(event, callers):
        return
    target = "" if act == "spawn" else arguments[1] if event == "os.rename" else arguments[0]
    if not isinstance(target := "." if target is None else target, str | bytes | os.PathLike):
        return
    path = Path(os.fsdecode(target))
    if event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
        act = "write" if arguments[2] & (os.O_WRONLY | os.O_CREAT) else "update"
    elif event.startswith("pathlib"):
        path = path / ("**" if event.endswith("rglob") else "") / arguments[1]
    elif event == _ARROW_READ and path.is_dir():
        yield from (("read", each) for each in path.rglob("*") if each.is_file())
        act, path = "glob", path / "**/*"
    yield act, path


def _callers(frame: FrameType | None) -> Iterator[FrameType]:
    """The frames up to the nearest module that is being run."""
    while frame is not None:
        yield frame
        frame = None if frame.f_code.co_name == "<module>" else frame.f_back


def _is_a_librarys_own_business(event: str, callers: list[FrameType]) -> bool:
    """A library reads its settings as it loads, and searches for things that are none of the user's."""
    if not callers:
        return True
    last = callers[-1]
    importing = last.f_code.co_name == "<module>" and last.f_globals.get("__name__") != "__main__"
    if importing and _in_library(last):
        return True
    if event not in (_MISSING_FILE, MISSING_MODULE) and _ACTS[event] not in ("list", "glob"):
        return False
    for frame in callers:
        module = frame.f_globals.get("__name__", "")
        # Imports and globs list folders on the way to what they were asked for.
        searching = module.startswith(("importlib._boot", "glob")) or frame.f_code.co_name.endswith("glob")
        if searching and _ACTS[event] == "list":
            return True
        if not (module.startswith(__package__ or "") or is_standard(module)):
            return _in_library(frame)
    return True


def _in_library(frame: FrameType) -> bool:
    return is_library(Path(frame.f_code.co_filename))
