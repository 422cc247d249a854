"""What a rematched subject might have met."""

from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pytest

from pie_dist import History, read_history
from pie_dist.layouts.histories import read_groups
from pie_dist.layouts.options import HistoryOptions
from pie_dist.sweep.fingerprints import digest

OPTIONS = {"subject": "id", "group": "group", "action": "move", "time": "round"}


def decisions(size=2, n_subjects=12, n_rounds=12, rematch_every=1):
    rng = np.random.default_rng(0)
    groups = np.repeat([rng.permutation(n_subjects) // size for _ in range(n_rounds)], rematch_every, axis=0)
    subject, time = np.divmod(np.arange(n_subjects * n_rounds), n_rounds)
    moves = rng.choice(["go", "stay"], len(time))
    return pd.DataFrame({"id": subject, "round": time, "group": groups[time, subject], "move": moves})


@pytest.mark.parametrize("size", [2, 3])
def test_the_pool_weighs_each_other_subject_by_how_often_they_meet(size):
    table = decisions(size).drop([5, 40])
    table.loc[[7, 19], "move"] = None
    pairs = table.merge(table, on=["round", "group"], suffixes=("", "_mate")).query("id != id_mate")
    mates = table.rename(columns={"id": "id_mate"}).dropna()
    met = pairs[["id", "id_mate"]].merge(mates, on="id_mate")
    went = (met["move"] == "go").groupby([met["id"], met["round"]]).mean()
    expected = went[pd.MultiIndex.from_frame(table[["id", "round"]])].to_numpy()
    history = read_history(table.sample(frac=1, random_state=0), **OPTIONS)
    np.testing.assert_allclose(history.pool, np.column_stack([expected, 1 - expected]))
    np.testing.assert_array_equal(history.take([9, 2]).pool, history.pool[[9, 2]])


def test_the_pool_is_unknown_where_no_other_move_is():
    table = decisions()
    table.loc[(table["round"] == 3) & (table["id"] > 0), "move"] = None
    assert np.flatnonzero(np.isnan(read_history(table, **OPTIONS).pool).any(axis=1))[0] == 3


def test_the_pool_is_the_same_however_the_moments_are_named():
    table = decisions(rematch_every=2).eval("match = round // 2").eval("turn = round % 2")
    pool = read_history(table, **OPTIONS).pool
    for options in ({"episode": "match", "time": "turn"}, {"group": "round,group", "time": None}):
        np.testing.assert_array_equal(read_history(table, **OPTIONS | options).pool, pool)


@pytest.mark.parametrize(("rematch_every", "fixed"), [(1, False), (3, False), (10, True), (12, True)])
def test_groups_that_seldom_change_have_no_pool(rematch_every, fixed):
    [group] = read_groups(decisions(rematch_every=rematch_every), HistoryOptions.checked(OPTIONS))
    assert (group.game.history.pool is None) == fixed
    assert ("in effect fixed" if fixed else "are rematched") in " ".join(group.notes)


def test_a_pool_counts_in_a_fingerprint_only_where_there_is_one():
    history = History.from_moves([[0, 1], [1, 0]], 2)
    stored = {each.name: getattr(history, each.name) for each in fields(history)[:11]}
    assert digest(history) == digest(stored) != digest(replace(history, pool=np.eye(2)))
