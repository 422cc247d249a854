"""The user's own modules, beside a spec: finding them, and making sure that workers run those very files."""

import importlib
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from pie_dist.registry import is_built_in
from pie_dist.sweep.fingerprints import PACKAGE, code_digest, source_files


@dataclass(frozen=True)
class OwnCode:
    """`paths` are the files and packages in `folder` that the modules in `digests` need."""

    folder: Path
    paths: tuple[Path, ...]
    digests: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, folder: Path, modules: Iterable[str]) -> "OwnCode":
        own = sorted({module for module in modules if not is_built_in(module)})
        files = {file for module in own for file in source_files(module) if not file.is_relative_to(PACKAGE)}
        tops = {folder / file.relative_to(folder).parts[0] for file in files if file.is_relative_to(folder)}
        # A virtual environment may lie beside the spec too, and its libraries are not ours to send.
        paths = sorted(top for top in tops if not (top / "pyvenv.cfg").exists())
        return cls(folder, tuple(paths), tuple((module, code_digest(module)) for module in own))


@contextmanager
def importable(folder: Path) -> Iterator[None]:
    """Let the modules beside a spec be imported, and forget them after: another spec may reuse their names."""
    before = set(sys.modules)
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        _forget(lambda name: name not in before and _lies_in(name, folder))


@lru_cache(maxsize=1)
def activate(code: OwnCode, shipped: bool) -> None:
    """In a worker, import this code from now on. Unless it was `shipped` there, it is read from its folder."""
    if code.paths and not shipped:
        sys.path.insert(0, str(code.folder))
    # A worker of the user's own Ray may hold these modules from an earlier sweep.
    names = {path.stem for path in code.paths}
    _forget(lambda name: name.partition(".")[0] in names)
    for module, expected in code.digests:
        if code_digest(module) != expected:
            raise RuntimeError(
                f"A worker's {module} is not the one that was planned. Did it change? Run again."
            )


def _lies_in(module: str, folder: Path) -> bool:
    top, file = module.partition(".")[0], Path(getattr(sys.modules[module], "__file__", None) or "")
    return not is_built_in(module) and (file == folder / f"{top}.py" or file.is_relative_to(folder / top))


def _forget(chosen: Callable[[str], bool]) -> None:
    for name in [name for name in sys.modules.copy() if chosen(name)]:
        del sys.modules[name]
    importlib.invalidate_caches()
