"""The one guard that decides whether a command may replace a file.

A command keeps a hidden record, beside its output, of each file that it wrote and its hash. Only a file that
is in the record and unchanged is ever replaced or removed.
"""

import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from pie_dist.errors import InputError

_Record = dict[str, list[str]]
"""A file has two hashes while it is being replaced, so that an interruption disowns neither version."""


@dataclass(frozen=True)
class Guard:
    """The files of one `owner`, such as a command, in `folder`."""

    folder: Path
    owner: str

    def check(self, patterns: Iterable[str], inputs: Iterable[Path] = ()) -> None:
        """Before any long work, refuse a folder where a file that fits `patterns` must not be replaced."""
        if self.folder.exists() and not self.folder.is_dir():
            raise InputError(f"{self.folder} is a file. Give --out a folder.")
        ours, needed = set(self.files()), {path.resolve() for path in inputs}
        for path in (path for pattern in patterns for path in sorted(self.folder.glob(pattern))):
            if path.resolve() in needed:
                raise InputError(
                    f"The results could overwrite {path}, which is an input. Choose another --out."
                )
            if path not in ours:
                raise _refusal(path)

    def files(self) -> list[Path]:
        """The files that the owner wrote, as far as they are unchanged."""
        return [self.folder / name for name in self._unchanged()]

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """An empty folder to write into. What it holds at the end takes the place of the earlier files."""
        staging = self._record_file.with_suffix(".partial")
        shutil.rmtree(staging, ignore_errors=True)
        self.make_folder()
        staging.mkdir()
        try:
            yield staging
            self._move_in(staging)
        finally:
            shutil.rmtree(staging, ignore_errors=True)

    def remove(self) -> None:
        for path in self.files():
            path.unlink()

    def make_folder(self) -> None:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except (PermissionError, FileExistsError, NotADirectoryError) as error:
            raise InputError(
                f"Cannot write to {self.folder} ({error.strerror}). Choose another folder."
            ) from None

    def _move_in(self, staging: Path) -> None:
        written = sorted(path for path in staging.rglob("*") if path.is_file())
        new = {path.relative_to(staging).as_posix(): [file_digest(path)] for path in written}
        old = self._unchanged()
        for name, hashes in new.items():
            path = self.folder / name
            if name not in old and (path.exists() or path.is_symlink()) and _hash(path) not in hashes:
                raise _refusal(path)
        self._save({name: old.get(name, []) + new.get(name, []) for name in old | new}, staging)
        for name in old.keys() - new.keys():
            (self.folder / name).unlink()
        for name in new:
            (self.folder / name).parent.mkdir(exist_ok=True)
            shutil.move(staging / name, self.folder / name)
        self._save(new, staging)

    @property
    def _record_file(self) -> Path:
        return self.folder / f".pie-{self.owner}.json"

    def _unchanged(self) -> _Record:
        try:
            record = TypeAdapter(_Record).validate_json(self._record_file.read_bytes())
        except (FileNotFoundError, NotADirectoryError, ValidationError):
            return {}
        inside = (name for name in record if not Path(name).is_absolute() and ".." not in Path(name).parts)
        return {name: [found] for name in inside if (found := _hash(self.folder / name)) in record[name]}

    def _save(self, record: _Record, staging: Path) -> None:
        draft = staging / self._record_file.name
        draft.write_text(json.dumps(record, indent=1))
        draft.replace(self._record_file)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _hash(path: Path) -> str:
    """Empty for anything but a plain file, since we write nothing else."""
    return file_digest(path) if path.is_file() and not path.is_symlink() else ""


def _refusal(path: Path) -> InputError:
    return InputError(
        f"The results could overwrite {path}, which this command did not write, or which has been changed "
        "since. Move or delete it, or choose another --out."
    )
