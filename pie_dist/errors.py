"""The errors that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches

_MOST_NAMES_LISTED = 20


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and the remedy; commands exit with 2."""


class Inapplicable(InputError):
    """A method does not apply to these data. A sweep records the fit as `skipped`, with this reason."""


def suggest(name: object, valid: Iterable[object]) -> str:
    """A sentence that gives the valid name nearest to `name`, or else lists the valid ones."""
    names = {str(each).casefold(): str(each) for each in valid}
    if nearest := get_close_matches(str(name).casefold(), names, n=1):
        return f"Did you mean '{names[nearest[0]]}'?"
    listed = ", ".join(list(names.values())[:_MOST_NAMES_LISTED])
    return f"Choose from: {listed}{', …' if len(names) > _MOST_NAMES_LISTED else '.'}" if names else ""
