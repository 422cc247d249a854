"""MLflow's SQLite file: whether we may use it, and making or upgrading it.

Left to itself, MLflow migrates any file that it opens, after which the file's owner can no longer read it.
"""

import re
import sqlite3
from contextlib import closing
from functools import cache
from importlib.metadata import distribution, version
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock
from platformdirs import user_data_path

from pie_dist.errors import InputError

_MAX_BUSY_SECONDS = 30
_REMEDY = "Give --tracking-uri another file, or an MLflow server."


def default_database() -> Path | None:
    """None for a user with no home."""
    try:
        return (user_data_path("pie_dist") / "mlflow.db").resolve()
    except RuntimeError:
        return None


def checked_schema(database: Path) -> str | None:
    """The revision of the file's tables, or None if it has none. Refuses a file that is not ours to change."""
    found, known = _schema(database), known_schemas()
    if found is None or found == known[-1]:
        return found
    ours = f"our MLflow {version('mlflow')}"
    if found not in known:
        raise InputError(
            f"{database} was made by a newer MLflow than {ours}, and is left as it is. {_REMEDY}"
        )
    if database != default_database():
        raise InputError(
            f"{database} was made by an older MLflow than {ours}, and is left as it is. {_REMEDY} Or back it up "
            "and run `mlflow db upgrade` on its URI, after which the older MLflow cannot open it."
        )
    return found


def lock_of(database: Path) -> FileLock:
    """Processes that set up a new store together can break it."""
    return FileLock(f"{database}.lock")


def bring_up_to_date(database: Path) -> None:
    """Give a new file its tables, or upgrade pie_dist's own after a backup."""
    if checked_schema(database) == known_schemas()[-1]:
        return
    from mlflow.db import upgrade

    with lock_of(database), TemporaryDirectory(prefix="pie-", ignore_cleanup_errors=True) as scratch:
        if (found := checked_schema(database)) == known_schemas()[-1]:
            return  # Another process has done it while we waited.
        if found is not None:
            _copy(database, database.with_name(f"{database.name}.backup-{found}"))
        # A migration that is half done, or cut short, would pass for an older MLflow's store.
        draft = Path(scratch, "mlflow.db")
        _copy(database, draft)
        upgrade.main([f"sqlite:///{draft}"], standalone_mode=False)
        _copy(draft, database)


@cache
def known_schemas() -> list[str]:
    """Our MLflow's revisions, oldest first. Asking MLflow itself would take seconds."""
    folder = Path(str(distribution("mlflow").locate_file("mlflow/store/db_migrations/versions")))
    successors = {}
    for script in folder.glob("*.py"):
        if names := dict(re.findall(r'^(\w*revision) = "(\w+)"', script.read_text("utf-8"), re.MULTILINE)):
            successors[names.get("down_revision")] = names["revision"]
    revisions = [successors[None]]
    while revisions[-1] in successors:
        revisions.append(successors[revisions[-1]])
    return revisions


def _schema(database: Path) -> str | None:
    if not database.exists():
        return None
    try:
        with _opened(database) as connection:
            names = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
            if not names:
                return None
            if names >= {"alembic_version", "experiments", "runs", "metrics"}:
                for (revision,) in connection.execute("SELECT version_num FROM alembic_version"):
                    return str(revision)
    except sqlite3.DatabaseError as error:
        raise InputError(f"{database} is not an SQLite file that can be read ({error}). {_REMEDY}") from None
    raise InputError(f"{database} is an SQLite file, but not MLflow's, and is left as it is. {_REMEDY}")


def _copy(source: Path, target: Path) -> None:
    """In one transaction, so that others see all of it or none."""
    with _opened(source) as original, _opened(target) as copy:
        original.backup(copy)


def _opened(database: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(database, timeout=_MAX_BUSY_SECONDS))
