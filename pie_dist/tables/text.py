"""Finding a user's file, and reading it as text."""

import os
from pathlib import Path

import chardet

from pie_dist.errors import InputError, suggest

# Unicode and the commonest Windows code pages. Among all encodings, a lone é is often taken for another's.
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_WINDOWS = ("cp1252", "cp1250", "cp1251", "cp932", "gb18030", "cp949")


def read_text(path: Path) -> str:
    """The text of a table or a sweep file, in whichever of the usual encodings it was saved."""
    data = path.read_bytes()
    found = chardet.detect(data, include_encodings=_UNICODE + _WINDOWS, max_bytes=len(data) + 1)
    if found["encoding"] is None:
        raise InputError(f"{path} is not a text file. Save it as UTF-8 text.")
    return data.decode(found["encoding"], errors="replace")


def existing(path: Path, field: str = "") -> Path:
    """`path`, or an error that names the nearest file beside it."""
    # Path.is_file raises on a name that is too long for the system.
    if not os.path.isfile(path):  # noqa: PTH113
        beside = sorted(each.name for each in path.parent.glob("*") if each.is_file())
        opening = f"{field}: there" if field else "There"
        raise InputError(f"{opening} is no file {path}. {suggest(path.name, beside)}")
    return path
