"""Hashes of settings and data, from which keys and seeds are made."""

import hashlib
import json
from dataclasses import Field, fields, is_dataclass
from typing import Any

import numpy as np

from pie_dist.games.history import UNHASHED_AT_DEFAULT


def digest(*parts: Any) -> str:
    """A hash of plain values, arrays and dataclasses, the same on every machine."""
    text = json.dumps(parts, sort_keys=True, default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def seed_from(*parts: Any) -> int:
    """52 bits, so that the seed survives a spreadsheet's floating point."""
    return int(digest(*parts)[:13], 16)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.shape, str(value.dtype), hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()
    if is_dataclass(value):
        return {each.name: getattr(value, each.name) for each in fields(value) if _is_hashed(each, value)}
    return str(value)


def _is_hashed(field: Field[Any], owner: Any) -> bool:
    value = getattr(owner, field.name)
    return not (
        field.metadata == UNHASHED_AT_DEFAULT
        and type(value) is type(field.default)
        and value == field.default
    )
