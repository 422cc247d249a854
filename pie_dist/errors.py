"""The errors that users are meant to read."""

import reprlib
from collections.abc import Iterable
from difflib import get_close_matches

MAX_MESSAGE_LENGTH = 3000
MAX_SHOWN_LENGTH = 120
MAX_NAMES_LISTED = 20
NUMBER_ADVICE = "Write a number with a decimal point and no comma, as in 0.3 or 1000."


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and the remedy; commands exit with 2."""

    def __str__(self) -> str:
        # Messages quote the input, which can be of any size. The field and the remedy are at the two ends.
        return shorten(super().__str__(), MAX_MESSAGE_LENGTH)


class Inapplicable(InputError):
    """A method does not apply to these data. A sweep records the fit as `skipped`, with this reason."""


class _BriefRepr(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlevel = 3
        self.maxstring = self.maxother = MAX_SHOWN_LENGTH

    def repr_int(self, x: int, level: int) -> str:
        # Python refuses to print an integer of thousands of digits.
        return super().repr_int(x, level) if x.bit_length() < 1000 else "a huge integer"


def brief(value: object) -> str:
    """`repr(value)` for a message: short, and quick however much the value holds."""
    return shorten(_BriefRepr().repr(value))


def shorten(text: str, length: int = MAX_SHOWN_LENGTH) -> str:
    """`text`, without its middle if it is longer than `length`."""
    kept = (length - 1) // 2
    return text if len(text) <= length else f"{text[:kept]}…{text[-kept:]}"


def suggest(name: object, valid: Iterable[object]) -> str:
    """A sentence that gives the valid name nearest to `name`, or else lists the valid ones."""
    names = {text.casefold(): text for text in (shorten(str(each)) for each in valid)}
    written = shorten(name) if isinstance(name, str) else brief(name)
    if nearest := get_close_matches(written.casefold(), names, n=1):
        return f"Did you mean '{names[nearest[0]]}'?"
    listed = ", ".join(list(names.values())[:MAX_NAMES_LISTED])
    return f"Choose from: {listed}{', …' if len(names) > MAX_NAMES_LISTED else '.'}" if names else ""
