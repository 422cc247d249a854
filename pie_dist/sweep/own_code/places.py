"""Which files are the user's own, as opposed to the system's, the libraries' and pie_dist's."""

import os
import sys
import sysconfig
from functools import cache
from pathlib import Path

from pie_dist.arrays import PACKAGE

_SYSTEM = ("/dev", "/etc", "/lib", "/proc", "/run", "/sys", "/usr/lib", "/usr/share")
_CACHES = {"__pycache__", "joblib"}
_COMPILED = (".pyc", ".nbi", ".nbc")


def is_own(path: Path, folder: Path) -> bool:
    """Whether a file can be the user's, for a spec in `folder`.

    What lies hidden elsewhere or in the home, such as ~/.aws or ~/.cache, holds credentials and caches. Unless it is a
    module, it is neither an input to a result nor something to send.
    """
    if is_library(path) or path.suffix in _COMPILED or not _CACHES.isdisjoint(path.parts):
        return False
    home = Path(os.path.expanduser("~"))  # noqa: PTH111 (Path's raises for a user with no home.)
    if path.suffix == ".py" or (path.is_relative_to(folder) and not home.is_relative_to(folder)):
        return True
    hidden = any(
        each.name.startswith(".") and not folder.is_relative_to(each) for each in (path, *path.parents)
    )
    return not (hidden or any(map(path.is_relative_to, _SYSTEM)))


def normalised(path: str | Path) -> Path:
    """Absolute, but with its links: resolved, a link that is later pointed elsewhere would go unnoticed."""
    parts = Path(path).absolute().parts
    # Only what stands before a `..` must be resolved, since that leads up from a link's target.
    cut = max((i + 1 for i, part in enumerate(parts) if part == ".."), default=1)
    return Path(*parts[:cut]).resolve().joinpath(*parts[cut:])


def is_standard(module: str) -> bool:
    return module.partition(".")[0] in sys.stdlib_module_names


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
