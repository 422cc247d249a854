"""Whose a job is. This keeps people's work apart; it is no access control, since all share the cluster's token."""

import hashlib
import secrets
import socket
from pathlib import Path

import psutil
from platformdirs import user_data_path


def this_person() -> str:
    """A random id, kept in the user's data folder: user names repeat, and a laptop's host name changes."""
    try:
        file = user_data_path("pie_dist") / "submitter"
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(secrets.token_hex(16))
        return _short(file.read_text())
    except (OSError, RuntimeError):  # There is no home to write in.
        return _short(f"{psutil.Process().username()}@{socket.gethostname()}")


def owner_of(spec: Path) -> str:
    return f"{this_person()}-{_short(str(spec.resolve()))}"


def person_of(owner: str) -> str:
    return owner.partition("-")[0]


def _short(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
