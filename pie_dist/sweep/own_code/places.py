"""Which files are the user's own, as opposed to the system's, the libraries' and pie_dist's."""

import sys
import sysconfig
from functools import cache
from pathlib import Path

from pie_dist.arrays import PACKAGE

_SYSTEM = ("/dev", "/etc", "/lib", "/proc", "/run", "/sys", "/usr/lib", "/usr/share")
_COMPILED = (".pyc", ".nbi", ".nbc")


def is_own(path: Path, folder: Path) -> bool:
    """Whether a file can be the user's, for a spec in `folder`.

    What lies hidden elsewhere, such as ~/.aws or ~/.cache, holds credentials and caches. Unless it is a
    module, it is neither an input to a result nor something to send.
    """
    if is_library(path) or path.suffix in _COMPILED or "__pycache__" in path.parts:
        return False
    if path.is_relative_to(folder) or path.suffix == ".py":
        return True
    hidden = any(
        each.name.startswith(".") and not folder.is_relative_to(each) for each in (path, *path.parents)
    )
    return not (hidden or any(map(path.is_relative_to, _SYSTEM)))


def is_library(path: Path) -> bool:
    installed = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return installed or any(map(path.is_relative_to, _library_folders()))


@cache
def _library_folders() -> set[Path]:
    standard = Path(sysconfig.get_path("stdlib"))
    # `pip install --target` fills a folder of any name.
    entries = map(Path, sys.path)
    targets = [each for each in entries if each.is_absolute() and any(each.glob("numpy-*.dist-info"))]
    folders = [PACKAGE, standard, *targets]
    return {*folders, *(each.resolve() for each in folders)}
