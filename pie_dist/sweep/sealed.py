"""A store's files. Each appears whole or not at all, and has a checksum that covers every byte of it.

A JSON file holds its checksum. A Parquet part has it in its name, because Parquet's own leave out the footer,
where a changed byte can rename a column.
"""

import json
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from pie_dist.errors import InputError

_CHECKSUM = "checksum"


class Damaged(InputError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} is damaged. Restore it from a copy, or delete it and run the sweep again, which does "
            "whatever is then missing."
        )


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """A file that takes its name only once it is all on disk."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    plain = json.loads(json.dumps(content, default=str))
    with whole_file(path) as file:
        file.write(json.dumps(plain | {_CHECKSUM: _checksum(json.dumps(plain).encode())}).encode())


def read_json(path: Path, *, sealed: bool = True) -> dict[str, Any]:
    """A file that need not be `sealed` is still checked if it is."""
    try:
        content = json.loads(path.read_bytes())
    except ValueError:
        raise Damaged(path) from None
    if not isinstance(content, dict):
        raise Damaged(path)
    if (sealed or _CHECKSUM in content) and content.pop(_CHECKSUM, "") != _checksum(
        json.dumps(content).encode()
    ):
        raise Damaged(path)
    return content


def part_name(number: int, content: bytes) -> str:
    return f"{number:06}-{_checksum(content)}.parquet"


def part_number(part: Path) -> int:
    if not (number := part.stem.partition("-")[0]).isdecimal():
        raise Damaged(part)
    return int(number)


def read_part(part: Path) -> bytes:
    content = part.read_bytes()
    if part.name != part_name(part_number(part), content):
        raise Damaged(part)
    return content


def _checksum(content: bytes) -> str:
    return f"{zlib.crc32(content):08x}"
