"""One column of a table, as labels or as numbers. Each distinct text is worked on once."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pie_dist.arrays import Flags, Floats, Ints
from pie_dist.errors import InputError
from pie_dist.games.history import MISSING
from pie_dist.tables import spelling
from pie_dist.tables.spelling import NOT_A_NUMBER, fold

_UNIT = re.compile(r"[$€£¥]\s*|(?<=\d)\s*(?:%|[^\W\d_]{1,12})$")
_MULTIPLIER = re.compile(r"k|m|mn|mio|mil|b|bn|(thousand|million|billion)s?")


@dataclass(frozen=True)
class Origin:
    """Where a table came from, and how reading it went.

    `prefix` is what comes before an option's name in messages. `notes` collects what the user should know.
    """

    name: str
    prefix: str
    notes: list[str]
    decimal_comma: bool = False

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


@dataclass(frozen=True, eq=False)
class Labels:
    """Each row's index among the sorted `names`, or `MISSING`."""

    codes: Ints
    names: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Column:
    """`cells` are as the file had them, and `rows` are their row numbers there.

    `missing` holds the user's codes for a missing value, or `None` in a column to which they do not apply.
    An empty cell is always missing.
    """

    name: str
    cells: pa.Array
    rows: Ints
    origin: Origin
    missing: tuple[str, ...] | None = None

    def without(self, codes: Sequence[str]) -> Self:
        """The column with `codes` as missing values."""
        return replace(self, missing=tuple(codes))

    def error(self, position: int, problem: str) -> InputError:
        """An error about the cell at `position` among this column's rows."""
        return InputError(f"{self.origin.name}, row {self.rows[position]}, column '{self.name}': {problem}")

    def unusable(self, problem: str) -> InputError:
        """An error about the column as a whole."""
        return InputError(f"{self.origin.name}, column '{self.name}': {problem}")

    def text(self, position: int) -> str:
        return self.texts[position].as_py() or ""

    def refuse(self, wrong: Flags, problem: str) -> None:
        """Raise an error that quotes the first `wrong` cell, if there is one, and then says its `problem`."""
        if wrong.any():
            first = int(wrong.argmax())
            raise self.error(first, f"'{self.text(first)}' {problem}")

    def require(self, known: Flags) -> None:
        """Refuse a column that places rows, such as their time, unless all of it is `known`."""
        if not known.all():
            raise self.error(int(known.argmin()), "the value is missing. Fill it in, or delete the row.")

    @cached_property
    def texts(self) -> pa.Array:
        """The cells as trimmed text, null where empty."""
        trimmed = pc.utf8_trim_whitespace(pc.cast(self.cells, pa.string()))
        return pc.if_else(pc.equal(pc.binary_length(trimmed), 0), None, trimmed)

    @cached_property
    def distinct(self) -> tuple[Ints, list[str]]:
        """Each row's index among the distinct texts, and those texts. An empty cell's text is ''."""
        encoded = pc.dictionary_encode(self.cells, null_encoding="encode")
        texts = replace(self, cells=encoded.dictionary).texts.fill_null("")
        return np.asarray(encoded.indices), texts.to_pylist()

    def labels(self) -> Labels:
        """The column as categories. `Rock` and `rock` are one, and so are `1` and `1.0`, but not `01`."""
        index, texts = self.distinct
        values, odd = self._distinct_numbers
        coded = np.isin(values, self._missing_numbers)
        known = [i for i in np.flatnonzero(~coded).tolist() if fold(texts[i]) not in self._missing_texts]
        if not odd.any() and len(np.unique(values[[i for i in known if not np.isnan(values[i])]])) >= 2:
            name_of = self._number_labels(known)
        else:
            name_of = self._word_labels(known)
        names = tuple(dict.fromkeys(name_of.values()))
        code_of_name = {name: code for code, name in enumerate(names)}
        code_of = np.full(len(texts), MISSING, dtype=np.int32)
        code_of[list(name_of)] = [code_of_name[name] for name in name_of.values()]
        return Labels(code_of[index], names)

    def _number_labels(self, known: list[int]) -> dict[int, str]:
        """The label of each distinct text that is a number, in their order."""
        texts, values = self.distinct[1], self._distinct_numbers[0]
        for text in (texts[i] for i in known if np.isnan(values[i])):
            self.origin.note(f"Among the numbers of '{self.name}', '{text}' is read as missing.")
        numbers = sorted((values[i], texts[i], i) for i in known if not np.isnan(values[i]))
        return {i: spelling.number_label(text, value) for value, text, i in numbers}

    def _word_labels(self, known: list[int]) -> dict[int, str]:
        """The label of each distinct text, which is its commonest spelling, in their order."""
        (index, texts), values = self.distinct, self._distinct_numbers[0]
        counts = np.bincount(index, minlength=len(texts))
        spellings: dict[str, Counter[str]] = defaultdict(Counter)
        keys = {}
        for i in known:
            word = spelling.tidy(texts[i])
            if re.fullmatch(r"-?\d+\.0+", word):
                word = spelling.number_text(values[i])
            keys[i] = re.sub(r"(?<=\w)\.$", "", fold(word))
            spellings[keys[i]][word] += counts[i]
        names = {key: min(seen, key=lambda word: (-seen[word], word)) for key, seen in spellings.items()}
        if merged := [seen for seen in spellings.values() if len(seen) > 1]:
            example = " and ".join(f"'{word}'" for word in sorted(merged[0]))
            self.origin.note(f"In '{self.name}', spellings such as {example} are read as one label.")
        order = sorted(known, key=lambda i: (spelling.natural_order(keys[i]), keys[i]))
        return {i: names[keys[i]] for i in order}

    @property
    def numeric(self) -> bool:
        """Whether numbers outnumber other texts, which `numbers` then takes for mistakes."""
        values, odd = self._numbers
        return bool((~np.isnan(values)).sum() > odd.sum())

    def distinct_numbers(self) -> Floats:
        """The different numbers among the cells, whatever else the column holds."""
        values = self._distinct_numbers[0]
        return np.setdiff1d(values[np.isfinite(values)], self._missing_numbers)

    def numbers(self) -> Floats:
        """The column as numbers, NaN where missing. A percentage is a share; another unit is dropped."""
        values, odd = self._numbers
        remedy = f"if it stands for a missing value, add it to {self.origin.prefix}missing"
        remedy = "if its row holds no data, delete that" if self.missing is None else remedy
        self.refuse(odd, f"is not a number. Correct it or, {remedy}.")
        return values

    @cached_property
    def _numbers(self) -> tuple[Floats, Flags]:
        """Each row's number or NaN, and whether it holds something else that is not missing."""
        if (values := self._plain_numbers()) is not None:
            odd = np.isinf(values)
        else:
            index, texts = self.distinct
            values, odd = self._distinct_numbers
            units = {unit[0].strip() if (unit := _UNIT.search(texts[i])) else "" for i in np.flatnonzero(odd)}
            if len(units) == 1 and units != {""}:
                if self._scales_only_some(*units):
                    self.refuse(odd[index], "has a unit that other numbers lack. Write them all alike.")
                bare, still_odd = self._parse([_UNIT.sub("", text) for text in texts])
                values, odd = np.where(odd, bare / (100 if units == {"%"} else 1), values), odd & still_odd
            values, odd = values[index], odd[index]
        return np.where(np.isin(values, self._missing_numbers), np.nan, values), odd

    def _scales_only_some(self, unit: str) -> bool:
        """Whether dropping `unit` would leave two scales, as in 5k beside 900, or 5% beside 7."""
        largest = np.abs(self.distinct_numbers()).max(initial=0)
        return bool(largest > 1 if unit == "%" else largest > 0 and _MULTIPLIER.fullmatch(fold(unit)))

    def _plain_numbers(self) -> Floats | None:
        if pa.types.is_integer(self.cells.type) or pa.types.is_float64(self.cells.type):
            return np.array(self.cells, dtype=float)
        if self.origin.decimal_comma or not pa.types.is_string(self.cells.type):
            return None
        values = spelling.plain_numbers(self.cells)
        return spelling.plain_numbers(self.texts) if values is None else values

    @cached_property
    def _distinct_numbers(self) -> tuple[Floats, Flags]:
        return self._parse(self.distinct[1])

    def _parse(self, texts: list[str]) -> tuple[Floats, Flags]:
        comma = self.origin.decimal_comma and pa.types.is_string(self.cells.type)
        values = spelling.written_numbers(texts, comma)
        odd = np.isinf(values)
        for i in np.flatnonzero(np.isnan(values)):
            odd[i] = (word := fold(texts[i])) not in NOT_A_NUMBER and word not in self._missing_texts
        mark = "." if comma else ","
        marked = [i for i in np.flatnonzero(np.isfinite(values)) if "," in texts[i] or "." in texts[i]]
        if marked and all(re.fullmatch(rf"\D?[1-9]\d{{0,2}}[{mark}]\d{{3}}", texts[i]) for i in marked):
            self.origin.note(f"In '{self.name}', {texts[marked[0]]} is read as {values[marked[0]]:.0f}.")
        return values, odd

    @cached_property
    def _missing_texts(self) -> frozenset[str]:
        return spelling.SPREADSHEET_ERRORS | {""} | set(map(fold, self.missing or ()))

    @cached_property
    def _missing_numbers(self) -> Floats:
        return spelling.written_numbers(self.missing or ())
