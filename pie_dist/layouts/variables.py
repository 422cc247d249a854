"""From columns to a player's moves, and to environment variables."""

import math
import re
from collections.abc import Collection, Sequence
from itertools import product

import numpy as np

from pie_dist.arrays import Floats, Ints
from pie_dist.errors import InputError
from pie_dist.games.history import MISSING
from pie_dist.layouts.options import HistoryOptions
from pie_dist.tables.column import Column, Labels
from pie_dist.tables.spelling import NOT_A_NUMBER, fold, number_text
from pie_dist.tables.table import Table

MAX_ACTIONS = 500
MAX_CATEGORIES = 50
_LEVELS = {1: ("all",), 2: ("low", "high"), 3: ("low", "medium", "high")}
_SURVEY_CODE = re.compile(r"-9|-?([6-9])\1+")


def moves(columns: Sequence[Column], options: HistoryOptions) -> Labels:
    """One player's moves. Several columns give every combination of their levels, joined by `+`."""
    parts = [_levels(column.without(options.missing), options) for column in columns]
    if len(parts) == 1:
        return parts[0]
    names, shape = "+".join(column.name for column in columns), [len(part.names) for part in parts]
    if math.prod(shape) > MAX_ACTIONS:
        raise InputError(
            f"{names} make {math.prod(shape):,} actions; the limit is {MAX_ACTIONS}. Use fewer columns or "
            "levels, or list the actions as events, which may be simultaneous."
        )
    codes = np.ravel_multi_index([part.codes for part in parts], shape, mode="clip").astype(np.int32)
    codes[np.any([part.codes == MISSING for part in parts], axis=0)] = MISSING
    return Labels(codes, tuple(map("+".join, product(*(part.names for part in parts)))))


def environment(table: Table, options: HistoryOptions) -> tuple[Floats | None, tuple[str, ...]]:
    """(rows, variables) and their names. Text gives a 0/1 variable for each label but the first."""
    variables: dict[str, Floats] = {}
    for column in table.columns(options.environment, "environment"):
        column = column.without(options.missing)
        if column.numeric:
            variables[column.name] = column.numbers()
            _check_survey_codes(column, variables[column.name])
            continue
        labels = column.labels()
        if not 2 <= len(labels.names) <= MAX_CATEGORIES:
            raise InputError(
                f"{options.prefix}environment: column '{column.name}' of {table.origin.name} holds "
                f"{len(labels.names):,} different texts. It needs numbers, or 2 to {MAX_CATEGORIES} labels."
            )
        known = labels.codes != MISSING
        for code, name in enumerate(labels.names[1:], 1):
            variables[f"{column.name}={name}"] = np.where(known, labels.codes == code, np.nan)
    return np.column_stack(list(variables.values())) if variables else None, tuple(variables)


def given_states(table: Table, options: HistoryOptions, actions: Collection[str]) -> Floats | None:
    """(rows, features). `actions` names the columns of moves, which would give the answer away."""
    states = []
    for column in table.columns(options.given, "given"):
        if column.name in actions:
            raise InputError(
                f"{options.prefix}given: '{column.name}' holds the moves that are to be predicted. Leave it out."
            )
        states.append(column.without(options.missing).numbers())
        column.require(~np.isnan(states[-1]))
    return np.column_stack(states) if states else None


def missing_notes(name: str, codes: Ints) -> list[str]:
    count = int((codes == MISSING).sum())
    return [f"Missing moves of {name}: {count:,} of {len(codes):,}. They are not actions."] if count else []


def _levels(column: Column, options: HistoryOptions) -> Labels:
    if options.bins is not None and column.numeric:
        values = column.numbers()
        _check_survey_codes(column, values)
        known = values[~np.isnan(values)]
        if not isinstance(options.bins, int):
            return _binned(column, values, np.array(options.bins))
        if len(np.unique(known)) > options.bins:
            return _binned(column, values, _quantiles(known, options.bins))
    if options.bins is None:
        _refuse_continuous(column, options)
        _check_survey_codes(column, column.distinct_numbers())
    labels = column.labels()
    if not 0 < len(labels.names) <= MAX_ACTIONS:
        count = f"{len(labels.names):,} different actions"
        raise column.unusable(f"it holds {count}. Name a column with 1 to {MAX_ACTIONS}.")
    words = [name for name in labels.names if not re.fullmatch(r"[-+\d.,e]+", name)]
    for name in labels.names:
        lone_word = words == [name] and len(labels.names) > 2
        if lone_word or fold(name) in NOT_A_NUMBER | {"?", "missing", "unknown"}:
            column.origin.note(
                f"In '{column.name}', '{name}' is an action. If it is a missing move, add it to "
                f"{options.prefix}missing."
            )
    return labels


def _check_survey_codes(column: Column, values: Floats) -> None:
    """Codebooks write a missing value as -99 or 999, far from the real ones.

    A negative one is refused, unless the user has said what is missing. A large count can be real.
    """
    levels = np.unique(values[np.abs(values) >= 9])
    codes = [v for v in (*levels[:4], *levels[-4:]) if _SURVEY_CODE.fullmatch(number_text(v))]
    if not codes or not len(rest := values[~np.isnan(values) & ~np.isin(values, codes)]):
        return
    reach, missing = 2 * max(np.ptp(rest), 1), f"{column.origin.prefix}missing"
    for code in (each for each in codes if not rest.min() - reach <= each <= rest.max() + reach):
        remedy = f"If it stands for a missing one, add it to {missing}."
        doubt = f"{code:.0f} is far from the other values. {remedy}"
        if code < -9 and not column.missing:
            raise column.unusable(f"{doubt} If it is real, give {missing} ''.")
        column.origin.note(f"In '{column.name}', {doubt}")


def _refuse_continuous(column: Column, options: HistoryOptions) -> None:
    levels = column.distinct_numbers()
    most, share = (12, 0.5) if (levels % 1).any() else (40, 0.75)
    if len(levels) > min(most, max(5, share * len(column.rows))):
        bins = f"{options.prefix}bins"
        raise column.unusable(
            f"with {len(levels):,} different numbers it looks continuous, not like actions. Cut it into "
            f"levels with {bins} 3, or keep each number as an action with {bins} {len(levels)}."
        )


def _quantiles(values: Floats, n_bins: int) -> Floats:
    """Edges that leave no bin empty. Tied values stay together, so there may be fewer bins."""
    levels = np.unique(values := _rounded(values))
    cuts = np.quantile(values, np.arange(1, n_bins) / n_bins, method="lower")
    return np.unique(np.minimum(cuts, levels[max(len(levels) - 2, 0)]))


def _binned(column: Column, values: Floats, edges: Floats) -> Labels:
    codes = np.where(np.isnan(values), MISSING, np.searchsorted(_rounded(edges), _rounded(values)))
    names = _LEVELS.get(len(edges) + 1) or tuple(f"level {k + 1}" for k in range(len(edges) + 1))
    cuts = " ".join(f"{below} ≤ {edge:.6g} <" for below, edge in zip(names, edges, strict=False))
    column.origin.note(f"Bins of '{column.name}': {cuts} {names[-1]}.")
    return Labels(codes.astype(np.int32), names)


def _rounded(values: Floats) -> Floats:
    """To 12 digits, so that values tie alike whether a program or a spreadsheet saved them."""
    mantissa, exponent = np.frexp(values)
    return np.ldexp(np.round(mantissa * 2.0**40) / 2.0**40, exponent)
