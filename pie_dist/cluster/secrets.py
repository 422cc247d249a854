"""Keeping tokens and passwords out of everything that is shown or stored."""

import os
import re

_VARIABLES = ("RAY_AUTH_TOKEN", "MLFLOW_TRACKING_PASSWORD", "MLFLOW_TRACKING_TOKEN")
_IN_URL = re.compile(r"(?<=://)[^/\s]*@|(?<=[?&]password=)[^&\s]*")
_SHORTEST = 6
"""Hiding anything shorter would garble ordinary words."""


def redact(text: str) -> str:
    """`text` without the credentials in its URLs, or those that this process was given."""
    for secret in (os.environ.get(name, "") for name in _VARIABLES):
        if len(secret) >= _SHORTEST:
            text = text.replace(secret, "***")
    return without_credentials(text)


def without_credentials(urls: str) -> str:
    return _IN_URL.sub("", urls)
