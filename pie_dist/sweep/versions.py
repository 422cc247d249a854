"""What stands for code in a result's key."""

import sys
from pathlib import Path

from pie_dist.registry import BUILT_IN, is_users, revision
from pie_dist.sweep.fingerprints import digest
from pie_dist.sweep.own_code.places import is_library
from pie_dist.tables.guard import file_digest

# Format 1 knew code by a hash of its source. Keeping these keeps its results current until a revision goes up.
_IN_FORMAT_1 = {
    ("SVM", 1, 1): "9e8d713bb6c3428d2b28",
    ("Logit", 1, 1): "7f6dc1f97f8bff7266ac",
    ("IDS", 1, 1): "1cad9d6f0d63da9d08ce",
    ("LastAction", 1, 1): "7c90174d095c25149cd3",
    ("MostFrequent", 1, 1): "4ca0b87e0d0425499e4c",
}


def code_version(name: str, cls: type = object) -> str:
    """For the part that a spec calls `name`. A user's own files are not in it: each result lists those."""
    if not is_users(name):
        version = (cls.__name__, revision(cls.__name__), revision("scoring"))
        return _IN_FORMAT_1.get(version) or digest(version)
    package = sys.modules[name.partition(":")[0].partition(".")[0]]
    places = map(Path, getattr(package, "__path__", None) or [package.__file__ or ""])
    bases = [(base.__name__, revision(base.__name__)) for base in cls.__mro__ if base.__name__ in BUILT_IN]
    return digest(
        name, revision("scoring"), bases, [_installed_digest(each) for each in places if is_library(each)]
    )


def _installed_digest(package: Path) -> str:
    files = sorted(package.rglob("*")) if package.is_dir() else [package]
    return digest([file_digest(file) for file in files if file.is_file() and "__pycache__" not in file.parts])
