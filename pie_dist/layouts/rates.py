"""From a user's table to rate profiles, whole or by group."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pie_dist.arrays import Floats, Ints
from pie_dist.errors import InputError
from pie_dist.games.game import MAX_GAME_VALUES, Game, Group
from pie_dist.games.history import History
from pie_dist.layouts.options import RateOptions
from pie_dist.layouts.selection import chosen_rows, combined, complete_labels, grouping, in_group
from pie_dist.layouts.timeline import refuse_turning_back, time_columns
from pie_dist.tables.column import Column
from pie_dist.tables.dates import comes_round, times
from pie_dist.tables.formats import Source
from pie_dist.tables.shares import scale_of, shares, standard_errors, unmarked
from pie_dist.tables.spelling import fold
from pie_dist.tables.table import Table

_CDC = RateOptions(
    actor="Geography", rate=("Estimate (%)",), time=("Season/Survey Year", "Month"), error=("95% CI (%)",)
)
_FIRST_MONTH_OF_SEASON = 7
_SEASON = re.compile(r"(\d{4})\s*[-–/]\s*(\d\d|\d{4})")
_COUNTER = re.compile(
    r"time|date|year|month|week|day|step|period|round|wave|season|episode|profile|index|row"
)
_DERIVED = re.compile(
    r"total|average|overall|.+[ _.(](se|sem|sd|ci|moe|error|lower|upper)\)?|(se|sem|sd|ci|moe)[ _.(].+"
)
_MEASURE = re.compile(r"(estimate|rate|mean|value|share|coverage|percent|sem|error)\W*")


@dataclass(frozen=True, eq=False)
class RateGroup(Group):
    """`means` holds the table's own profiles, if those of the game were drawn around them."""

    means: Floats | None = None


@dataclass(frozen=True, eq=False)
class _Cells:
    """Each row's `rates`, their `errors`, and the `players` that they belong to: (rows, rates in a row)."""

    names: Sequence[str]
    players: Ints
    rates: Floats
    errors: Floats | None


def read_rates(source: Source, options: RateOptions) -> list[RateGroup]:
    """A game for each combination of the `by` columns, in the order of their values."""
    table = chosen_rows(source, options, options.columns or _CDC.columns)
    options = _with_cdc_layout(table, options)
    cells = _long(table, options) if options.actor else _wide(table, options)
    by = grouping(table, options.by)
    moments = _moments(table, options, combined([by.codes, cells.players[:, 0]], len(table)))
    groups = []
    for key, rows in by:
        profile = np.unique(moments[rows], return_inverse=True)[1]
        with in_group(key):
            _refuse_repeats(table, options, rows, combined([profile, cells.players[rows, 0]], len(rows)))
            history, means, notes = _profiles(cells, rows, profile, options)
        groups.append(RateGroup(key, Game(history, "beliefs"), (*table.origin.notes, *notes), means))
    return groups


def _with_cdc_layout(table: Table, options: RateOptions) -> RateOptions:
    if options.rate or not all(name in table for name in _CDC.columns):
        return options
    table.origin.note("The table is read as CDC's download: an estimate and its interval for each geography.")
    time, error = options.time or _CDC.time, options.error or _CDC.error
    return replace(options, actor=_CDC.actor, rate=_CDC.rate, time=time, error=error)


def _long(table: Table, options: RateOptions) -> _Cells:
    assert options.actor
    rate, error = (_measures(table, options, name) for name in ("rate", "error"))
    if len(rate) != 1 or len(error) > 2:
        raise InputError(
            f"With {options.prefix}actor, name one column in {options.prefix}rate, and in "
            f"{options.prefix}error one column or an interval's two ends."
        )
    actors, scale = complete_labels(table.column(options.actor, "actor")), scale_of(rate)
    errors = standard_errors(error, scale)[:, None] if error else None
    return _Cells(actors.names, actors.codes[:, None], shares(rate[0], scale)[:, None], errors)


def _wide(table: Table, options: RateOptions) -> _Cells:
    error = _measures(table, options, "error")
    rate = _measures(table, options, "rate") or _player_columns(table, options)
    names = [column.name for column in rate]
    if len(set(names)) < max(len(names), 2):
        raise InputError(
            f"{table.origin.name} needs a column of rates for each of two players or more. Name each once in "
            f"{options.prefix}rate or, if a row holds one player's rate, add {options.prefix}actor."
        )
    if error and len(error) != len(rate):
        raise InputError(
            f"{options.prefix}error: {len(error)} columns do not match {len(rate)} players. Name one for "
            f"each, in order or, if a row holds one player's rate, add {options.prefix}actor."
        )
    scale = scale_of(rate)
    rates = np.column_stack([shares(column, scale) for column in rate])
    errors = np.column_stack([standard_errors([column], scale) for column in error]) if error else None
    return _Cells(names, np.broadcast_to(np.arange(len(names)), rates.shape), rates, errors)


def _measures(table: Table, options: RateOptions, option: str) -> list[Column]:
    return [unmarked(column, options.missing) for column in table.columns(getattr(options, option), option)]


def _player_columns(table: Table, options: RateOptions) -> list[Column]:
    """Every column that has no other use, and holds no text, count of time, total or error."""
    used = {c.name for name in ("time", "by", "error") for c in table.columns(getattr(options, name), name)}
    unused = (table.column(name, "rate") for name in table.names if name not in used)
    columns = [unmarked(column, options.missing) for column in unused]
    numeric = (column for column in columns if column.numeric)
    players = [c for c in numeric if not _is_counter(c) and not _DERIVED.fullmatch(fold(c.name))]
    rest = [column for column in columns if column not in players]
    measures = [column.name for column in players if _MEASURE.fullmatch(fold(column.name))]
    if measures and rest:
        actor = max(rest, key=lambda column: (not _COUNTER.search(fold(column.name)), not column.numeric))
        p = options.prefix
        raise InputError(
            f"{table.origin.name} seems to hold one player's rate in each row. Say so, as in {p}actor "
            f"'{actor.name}' {p}rate '{measures[0]}', or name the players' columns with {p}rate."
        )
    if rest:
        listed = ", ".join(f"'{column.name}'" for column in rest)
        table.origin.note(f"Not read as players: {listed}. {options.prefix}rate names the players' columns.")
        if not options.time:
            table.origin.note(f"Without {options.prefix}time, profiles are in the order of the rows.")
    return players


def _is_counter(column: Column) -> bool:
    """Whether the column holds whole numbers that are named for time, are evenly spaced, are ids, or exceed 100."""
    values = column.numbers()
    if (values % 1 > 0).any():
        return False
    steps = np.diff(values)
    regular = len(steps) > 1 and (steps == steps[0]).all()
    ids = fold(column.name) == "id" and (steps > 0).all()  # ID is also Idaho.
    return bool(regular or ids or _COUNTER.fullmatch(fold(column.name)) or np.nanmin(values) > 100)


def _moments(table: Table, options: RateOptions, series: Ints) -> Ints:
    """Each row's rank in time. Without times, a wide table is in order and a long one is one profile.

    `series` tells apart the runs of rows that each go through time: a group's, or a player's in a group.
    """
    if not options.time:
        return np.zeros(len(table), dtype=int) if options.actor else np.arange(len(table))
    ranks: list[Ints] = []
    in_season = False
    for column in time_columns(table, options.time):
        seasons = _seasons(column)
        values = times(column) if seasons is None else seasons
        column.require(~np.isnan(values))
        if comes_round(column, values):
            if not ranks:
                refuse_turning_back(column, values, series)
            elif fold(column.name) == "month":
                values = values.astype("M8[M]").astype(float) % 12 + 1
        if in_season and fold(column.name) == "month" and values.dtype.kind == "f":
            values = (values - _FIRST_MONTH_OF_SEASON) % 12
        in_season = seasons is not None
        ranks.append(np.unique(values, return_inverse=True)[1])
    return combined(ranks, len(table))


def _seasons(column: Column) -> Floats | None:
    """The first year of each season, if all are written as 2009-10 or 2009/2010."""
    index, texts = column.distinct
    years = []
    for text in texts:
        if not (match := _SEASON.fullmatch(text)) or (int(match[2]) - int(match[1])) % 100 != 1:
            return None
        years.append(float(match[1]))
    return np.array(years)[index]


def _refuse_repeats(table: Table, options: RateOptions, rows: Ints, places: Ints) -> None:
    if places.max() + 1 == len(places):
        return
    pair = rows[places == np.argmax(np.bincount(places) > 1)][:2]
    keys = table.columns(options.time, "time")
    if options.actor:
        keys.append(table.column(options.actor, "actor"))
    measured = {column.name for option in ("rate", "error") for column in _measures(table, options, option)}
    others = (table.column(name, "by") for name in table.names if name not in measured and options.rate)
    differing = [column.name for column in others if column.text(pair[0]) != column.text(pair[1])]
    p, place = options.prefix, ", ".join(f"{column.name}={column.text(pair[1])}" for column in keys)
    problem = f"{place} is repeated from row {table.rows[pair[0]]}."
    if differing:
        problem += f" The two rows differ in: {', '.join(differing)}."
    raise keys[-1].error(pair[1], f"{problem} Tell them apart with {p}time, {p}where or {p}by.")


def _profiles(
    cells: _Cells, rows: Ints, profile: Ints, options: RateOptions
) -> tuple[History, Floats | None, list[str]]:
    """One group's history, the means if it was drawn from them, and notes."""
    present, player = np.unique(cells.players[rows], return_inverse=True)
    shape = (int(profile.max()) + 1, len(present))
    if (size := max(shape[0], options.draws) * shape[1]) > MAX_GAME_VALUES:
        raise InputError(
            f"The profiles would hold {size:,} rates; the limit is {MAX_GAME_VALUES:,}. Use fewer."
        )

    def laid_out(values: Floats) -> Floats:
        grid = np.full(shape, np.nan)
        grid[profile[:, None], player] = values[rows]
        return grid

    rates = laid_out(cells.rates)
    has_rate = np.isfinite(rates).any(axis=0)
    kept = np.ix_(np.isfinite(rates).any(axis=1), has_rate)
    rates, names = rates[kept], [cells.names[i] for i in present[has_rate]]
    if len(names) < 2:
        raise InputError("A game needs the rates of two players or more. Choose other rows or columns.")
    notes = []
    if not has_rate.all():
        notes.append(f"Left out for having no rate: {', '.join(cells.names[i] for i in present[~has_rate])}.")
    means, independent = None, not options.time or len(rates) == 1
    if cells.errors is not None:
        errors = laid_out(cells.errors)[kept]
        if unknown := int((np.isnan(errors) & np.isfinite(rates)).sum()):
            notes.append(f"Rates with no error, which are taken as exact: {unknown:,}.")
        means, rates = rates, _drawn(rates, np.nan_to_num(errors), options)
    return replace(History.from_rates(rates, names), independent=independent), means, notes


def _drawn(means: Floats, errors: Floats, options: RateOptions) -> Floats:
    """As in the paper, each rate is normal around its mean. Every profile gets the same number of draws."""
    each = max(options.draws // len(means), 1)
    rng = np.random.default_rng(options.seed)
    return rng.normal(means.repeat(each, axis=0), errors.repeat(each, axis=0)).clip(0, 1)
