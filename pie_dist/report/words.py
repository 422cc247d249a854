"""Lists and counts in sentences."""

from collections.abc import Iterable

_MAX_LISTED = 8


def listed(items: Iterable[str], most: int = _MAX_LISTED) -> str:
    texts = list(items)
    if len(texts) > most:
        texts[most - 1 :] = [f"{len(texts) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), texts[-1]]))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
