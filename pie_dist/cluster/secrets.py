"""Keeping tokens and passwords out of everything that is shown or stored.

An address that cannot be used is never repeated in a message: there is no telling which part is a password.
"""

import os
import re
import sys
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from pie_dist.errors import InputError

_SECRET_VARIABLES = ("RAY_AUTH_TOKEN", "MLFLOW_TRACKING_PASSWORD", "MLFLOW_TRACKING_TOKEN")
_ADDRESS_VARIABLES = ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS", "MLFLOW_TRACKING_URI")
# People paste passwords unescaped, so the credentials run to the last @, whatever they hold.
_ADDRESS = re.compile(r"(?P<scheme>[\w+]+://)?(?:(?P<credentials>.*)@)?(?P<place>.*)", re.DOTALL)
_HOST_THEN_PATH = re.compile(r"(\[[\w:]+\]|[^:/]*)(:\d+)?[/?#]")
_IN_TEXT = re.compile(
    r"""
      (?<=://) [^\s/:]* : (?!\d+\b) .* @    # after a colon that starts no port, spaces too
    | (?<=://) [^\s/:]* (:\S*)? @
    | (?<=[?&]password=) [^&\s]*
    """,
    re.VERBOSE,
)
_SHORTEST = 6
"""Hiding anything shorter wherever it stands would garble ordinary words."""


@dataclass(frozen=True)
class WebAddress:
    """A server's `url`, which may be shown, and the credentials that were written in it."""

    url: str
    user: str = field(repr=False)
    password: str = field(repr=False)


def web_address(text: str) -> WebAddress | None:
    """None unless `text` is http[s]://[USER[:PASSWORD]@]HOST[:PORT][/PATH]."""
    scheme, credentials, place = _split(text.strip())
    if scheme.lower() not in ("http://", "https://"):
        return None
    if _HOST_THEN_PATH.match(credentials):
        raise InputError(
            "The @ in this address could end a password, or be part of a path. In a path, write @ as %40. "
            "In a user name or password, write / ? and # as %2F %3F and %23."
        )
    if host_and_port(place.partition("/")[0]) is None or re.search("[?#]", place):
        return None
    user, _, password = credentials.partition(":")
    return WebAddress(scheme.lower() + place.rstrip("/"), unquote(user), unquote(password))


def host_and_port(text: str) -> tuple[str, int] | None:
    """None unless `text` is HOST[:PORT] and nothing more. A missing port is 0."""
    try:
        parts = urlsplit(f"//{text}")
        plain = parts.netloc == text and "@" not in text
        return (parts.hostname, parts.port or 0) if plain and parts.hostname else None
    except ValueError:
        return None


def redact(text: str) -> str:
    """`text` without the credentials in its URLs, or those in this process's arguments and variables."""
    secrets = {os.environ.get(name, "") for name in _SECRET_VARIABLES}
    arguments = (re.sub(r"^--[\w-]+=", "", argument) for argument in sys.argv[1:])
    for address in (*arguments, *(os.environ.get(name, "") for name in _ADDRESS_VARIABLES)):
        credentials = _split(address)[1]
        if password := credentials.partition(":")[2]:
            text = text.replace(f"{credentials}@", "")
            secrets |= {password, unquote(password)}
    secrets |= {repr(secret)[1:-1] for secret in secrets}  # As an exception would quote it.
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST:
            text = text.replace(secret, "***")
    return _IN_TEXT.sub("", text)


def _split(address: str) -> tuple[str, ...]:
    """The scheme, the credentials and the rest, each of which may be empty."""
    match = _ADDRESS.fullmatch(address)
    assert match is not None
    return match.groups("")
