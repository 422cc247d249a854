"""Putting a sweep's learners in order.

A *slot* is one player of one repeat of one scenario: learners are compared on the slots that both scored. A *game*
is a `game_seed`. Scenarios that share one are not independent, so scores are averaged within it, and it is what the
bootstrap resamples.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pie_dist.arrays import Floats, Ints
from pie_dist.report.sweep_summary import Sweep

MAX_RIVAL_GROUPS = 100
_REPLICATES = 2000
_MAX_RESAMPLED = 1000


@dataclass(frozen=True, eq=False)
class _Scores:
    """An entry for each fit that has a score. Learners, slots and games are numbered from 0."""

    learner: Ints
    slot: Ints
    game: Ints
    value: Floats

    def by_game(self, fits: Ints, values: Floats) -> Floats:
        """The mean in each game of `values`, which belong to these `fits` of one learner."""
        return _means(self.game[fits], values)[1]

    def by_learner(self, fits: Ints, values: Floats) -> tuple[Ints, Floats]:
        """The learners of these `fits`, and for each the mean over games of its mean of `values` in a game."""
        n_fits = len(self.game)
        pairs, means = _means(self.learner[fits] * n_fits + self.game[fits], values)
        return _means(pairs // n_fits, means)


def rank(sweep: Sweep, metric: str) -> pd.DataFrame:
    """Learners in order, each with its gap to the first and a 95% bootstrap interval for that gap.

    The order is that of each learner's mean lead over the others, so that one which sat out the hard games
    gains nothing by it. One that shares no game with another has no rank.
    """
    names, scores = _scores(sweep, metric)
    fits_of = _positions(scores.learner)
    leads = _leads(scores, fits_of) * (-1 if sweep.known_metrics[metric].lower_is_better else 1)
    # Rounding error must not decide between equals, which keep the plan's order.
    order = np.argsort(-leads.round(12), kind="stable")
    first = np.full(scores.slot.max() + 1, np.nan)
    first[scores.slot[fits_of[order[0]]]] = scores.value[fits_of[order[0]]]
    gap_to_first, rows = scores.value - first[scores.slot], []
    for place, learner in enumerate(order, 1):
        fits = fits_of[learner]
        shared = fits[~np.isnan(gap_to_first[fits])]
        own, gaps = scores.by_game(fits, scores.value[fits]), scores.by_game(shared, gap_to_first[shared])
        row = {
            "rank": None if np.isnan(leads[learner]) else place,
            "learner": names[learner],
            "games": len(own),
            f"mean {metric}": own.mean(),
        }
        if place > 1 and len(gaps):
            low, high = bootstrap_interval(gaps)
            row |= {"gap to first": gaps.mean(), "low": low, "high": high, "games shared": len(gaps)}
        rows.append(row)
    return pd.DataFrame(rows)


def bootstrap_interval(values: Floats) -> tuple[float, float]:
    """A 95% percentile interval for the mean. Of very many values, fewer are drawn and the spread rescaled."""
    if len(values) < 2:
        return np.nan, np.nan
    drawn = min(len(values), _MAX_RESAMPLED)
    means = np.random.default_rng(0).choice(values, (_REPLICATES, drawn)).mean(axis=1)
    offsets = np.quantile(means, (0.025, 0.975)) - values.mean()
    low, high = values.mean() + offsets * np.sqrt(drawn / len(values))
    return float(low), float(high)


def _scores(sweep: Sweep, metric: str) -> tuple[list[str], _Scores]:
    """The names of the learners that have a score, and their scores."""
    fits = sweep.fits.loc[sweep.fits[metric].notna(), ["cell", "repeat", "player", "game_seed", metric]]
    series, names = pd.factorize(sweep.series())
    scored, learner = np.unique(series[fits["cell"]], return_inverse=True)
    fits["scenario"] = pd.factorize(sweep.described(sweep.fields))[0][fits["cell"]]
    slot = fits.groupby(["scenario", "repeat", "player"], observed=True).ngroup().to_numpy()
    game = pd.factorize(fits["game_seed"])[0]
    return names[scored].tolist(), _Scores(learner, slot, game, fits[metric].to_numpy())


def _leads(scores: _Scores, fits_of: list[Ints]) -> Floats:
    """Each learner's mean gap to the learners that it met, or NaN if it met none.

    Comparing every pair is quadratic. But the gaps to rivals that scored the same slots add up to one gap to
    their mean, so each such group is met once. Scattered failures can make nearly every learner a group of its
    own, so a group is left out once all its slots have `MAX_RIVAL_GROUPS` others.
    """
    fits_in = _positions(scores.slot)
    total, n_rivals = np.zeros(len(fits_of)), np.zeros(len(fits_of))
    n_groups, rival_mean = np.zeros(len(fits_in), int), np.zeros(len(fits_in))
    own_rival, complete = np.zeros(len(fits_of)), True
    for group in _groups(scores, fits_of):
        if n_groups[scores.slot[fits_of[group[0]]]].min() >= MAX_RIVAL_GROUPS:
            complete = False
            continue
        theirs = np.concatenate([fits_of[learner] for learner in group])
        slots, means = _means(scores.slot[theirs], scores.value[theirs])
        rival_mean[slots] = means
        n_groups[slots] += 1
        met = np.concatenate([fits_in[slot] for slot in slots])
        learners, gaps = scores.by_learner(met, scores.value[met] - rival_mean[scores.slot[met]])
        total[learners] += len(group) * gaps
        n_rivals[learners] += len(group)
        own_rival[group] = 1
    others = n_rivals - own_rival
    # Where only some are rivals, they keep their gap of 0 to themselves, so that all face the same field.
    return total / np.where(others > 0, others if complete else n_rivals, np.nan)


def _groups(scores: _Scores, fits_of: list[Ints]) -> list[list[int]]:
    """The learners that scored the same slots, with the groups that hold the most fits first."""
    groups: dict[bytes, list[int]] = {}
    for learner, fits in enumerate(fits_of):
        groups.setdefault(np.sort(scores.slot[fits]).tobytes(), []).append(learner)
    return sorted(groups.values(), key=lambda group: -len(group) * len(fits_of[group[0]]))


def _means(keys: Ints, values: Floats) -> tuple[Ints, Floats]:
    """The distinct keys in order, and the mean of each one's values."""
    codes, distinct = pd.factorize(keys, sort=True)
    return distinct, np.bincount(codes, values) / np.bincount(codes)


def _positions(numbers: Ints) -> list[Ints]:
    """Where each of 0, 1, 2, … occurs."""
    return np.split(np.argsort(numbers, kind="stable"), np.bincount(numbers).cumsum()[:-1])
