"""The many ways in which one number or one label is written."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pie_dist.arrays import Floats

SPREADSHEET_ERRORS = frozenset({"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#nv"})
NOT_A_NUMBER = SPREADSHEET_ERRORS | {"na", "n/a", "n.a.", "nan", "<na>", "null", ".", "..", "-", "–", "—"}
"""What stands for a missing value among numbers. Among words, `NA` is a word."""

_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\ufeff\u00ad"))
_ESCAPED_FORMULA = re.compile(r"^'(?=[=+\-@])")
_PLAIN = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def tidy(text: str) -> str:
    """A label as it is shown: without stray spaces, or the apostrophe that keeps it from being a formula."""
    words = unicodedata.normalize("NFC", text).translate(_INVISIBLE).split()
    return _ESCAPED_FORMULA.sub("", " ".join(words))


def fold(text: str) -> str:
    """What all spellings of one label share."""
    if text.isascii() and text.isalnum():
        return text.lower()
    return unicodedata.normalize("NFKC", tidy(text)).casefold()


def natural_order(label: str) -> list[str | int]:
    """A sort key under which `a2` comes before `a10`."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d{1,18})", label.casefold()))]


def number_text(value: float) -> str:
    """A number to the 15 digits that a spreadsheet keeps."""
    return f"{value + 0.0:.15g}"


def number_label(text: str, value: float) -> str:
    """One spelling for a number used as a label. Codes keep their leading zeros and long ids their digits."""
    return text if text.isascii() and text.isdigit() else number_text(value)


def plain_numbers(texts: pa.Array) -> Floats | None:
    """The numbers, NaN for nulls, if every text is one as programs write them."""
    try:
        # A cast that fails is slow to say so, so the first few go ahead.
        pc.cast(texts[:64], pa.float64())
        return np.array(pc.cast(texts, pa.float64()))
    except pa.ArrowInvalid:
        return None


def written_numbers(written: Sequence[str], decimal_comma: bool = False) -> Floats:
    """Numbers as people write them, or NaN. `decimal_comma` settles 1,234 where no other text does."""
    texts = pc.utf8_normalize(pa.array(written, pa.string()), "NFKC")
    for pattern, replacement in ((r"^'?[−–-]", "-"), (r"^\((.*)\)$|^(.*\d)-$", r"-\1\2")):
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    texts = pc.replace_substring_regex(texts, r"[ '’](\d{3})", r"\1")
    readings = [_numbers(texts, ".", ","), _numbers(texts, ",", ".")]
    return min(readings[::-1] if decimal_comma else readings, key=lambda values: np.isnan(values).sum())


def _numbers(texts: pa.Array, decimal: str, thousands: str) -> Floats:
    with_thousands = rf"^[+-]?[1-9]\d{{0,2}}([{thousands}]\d{{3}})+([{decimal}]\d*)?$"
    grouped = pc.match_substring_regex(texts, with_thousands)
    texts = pc.if_else(grouped, pc.replace_substring(texts, thousands, ""), texts)
    foreign = pc.match_substring(texts, thousands)
    texts = pc.replace_substring(texts, decimal, ".")
    valid = pc.and_not(pc.match_substring_regex(texts, _PLAIN), foreign)
    return np.array(pc.cast(pc.if_else(valid, texts, None), pa.float64()))
