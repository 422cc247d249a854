"""Importing a user's modules as their files now stand, whatever this process has imported before."""

import importlib
import sys
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import NoReturn

from pie_dist.sweep.own_code.places import is_library
from pie_dist.sweep.own_code.workspace import Workspace

MISSING_MODULE = "pie_dist.missing_module"
"""The audit event of an import that finds nothing."""
_not_the_users = {"__main__", "__mp_main__"}


class OwnModules:
    """One private copy of the user's modules, which Python sees only inside `visible`."""

    def __init__(self, workspace: Workspace) -> None:
        self.loaded: dict[str, ModuleType] = {}
        self._cwd, self._search_path = workspace.cwd, [*map(str, workspace.roots), *sys.path]
        importlib.invalidate_caches()

    @contextmanager
    def visible(self) -> Iterator[None]:
        set_aside, search_path, finder = _take_own(), sys.path[:], _FromSource()
        sys.modules.update(self.loaded)
        sys.path[:] = self._search_path
        sys.meta_path.insert(0, finder)
        try:
            with chdir(self._cwd):
                yield
        finally:
            sys.meta_path.remove(finder)
            self.loaded, self._search_path, sys.path[:] = _take_own(), sys.path[:], search_path
            sys.modules.update(set_aside)


def places_of(module: object) -> list[Path]:
    """A package's folders, or a module's file."""
    contents = getattr(module, "__dict__", {})
    return [Path(each) for each in contents.get("__path__") or [contents.get("__file__")] if each]


def _take_own() -> dict[str, ModuleType]:
    own = []
    for name in sys.modules.keys() - _not_the_users:
        places = places_of(sys.modules.get(name))
        if places and all(each.is_absolute() and not is_library(each) for each in places):
            own.append(name)
        else:
            _not_the_users.add(name)
    return {name: sys.modules.pop(name) for name in own}


class _FromSource:
    """Python trusts cached bytecode while its source keeps its size and second, and so misses a quick edit."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        others = (
            each for each in sys.meta_path if not isinstance(each, _FromSource) and hasattr(each, "find_spec")
        )
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is None and path is None:
            sys.audit(MISSING_MODULE, name)
        if spec and type(spec.loader) is SourceFileLoader and not is_library(Path(spec.loader.path)):
            spec.loader = _Uncached(name, spec.loader.path)
        return spec


class _Uncached(SourceFileLoader):
    def path_stats(self, path: str) -> NoReturn:
        raise OSError
