"""Subjects in different roles."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from pie_dist import InputError, read_history, states
from pie_dist.games.history import MISSING
from pie_dist.layouts.histories import read_groups
from pie_dist.layouts.options import HistoryOptions

OPTIONS = {"subject": "id", "group": "group", "role": "role", "action": "move", "time": "round"}
ACTIONS = {"boss": ("check", "trust"), "worker": ("quit", "shirk", "work")}


def decisions(mix=("boss", "worker"), n_groups=5, n_rounds=12, swap=False):
    """Sorted by subject and round, as a history's steps are."""
    rng, rows = np.random.default_rng(0), []
    for time in range(n_rounds):
        for seat, role in enumerate(mix[::-1] if swap and time % 2 else mix):
            for k, group in enumerate(rng.permutation(n_groups)):
                rows.append((seat * n_groups + k, time, group, role, rng.choice(ACTIONS[role])))
    table = pd.DataFrame(rows, columns=["id", "round", "group", "role", "move"])
    return table.sort_values(["id", "round"], ignore_index=True)


def groups(table, truth=None, **options):
    return read_groups(table, HistoryOptions.checked(OPTIONS | options), truth)


def histories(table, **options):
    return [group.game.history for group in groups(table, **options)]


def labels(history, player):
    return [history.players[player].label(move) for move in history.moves[:, player]]


def test_each_role_has_its_own_actions_and_meets_the_other():
    table = decisions()
    met = table.merge(table, on=["round", "group"], suffixes=("", "_met")).query("id != id_met")
    boss, worker = histories(table.sample(frac=1, random_state=0))
    for history, names in [(boss, ["boss", "worker"]), (worker, ["worker", "boss"])]:
        assert [(who.name, who.actions) for who in history.players] == [(n, ACTIONS[n]) for n in names]
        assert history.pooled
        own = met[met["role"] == names[0]]
        assert [labels(history, 0), labels(history, 1)] == [list(own["move"]), list(own["move_met"])]


def test_the_role_is_the_last_key_and_actions_come_from_all_groups():
    table = pd.concat([decisions().assign(lab=1), decisions().assign(lab=2).replace("quit", "work")])
    found = groups(table, by="lab", role="ROLE")
    assert [list(each.by.items()) for each in found] == [
        [("lab", lab), ("role", role)] for lab in (1, 2) for role in ACTIONS
    ]
    assert {each.role for each in found} == {"role"}
    assert found[2].game.history.players[1].actions == found[3].game.history.players[0].actions
    assert found[3].game.history.players[0].actions == ACTIONS["worker"]
    assert groups(decisions(), role=None)[0].role is None


def test_several_of_one_role_are_counted_without_the_subject():
    table = decisions(("boss", "worker", "worker"))
    boss, worker = histories(table)
    assert "quit ×1, work ×1" in boss.players[1].actions
    assert [who.name for who in worker.players] == ["worker", "boss", "other worker"]
    workers = table.query("role == 'worker'")
    mates = workers.merge(workers, on=["round", "group"]).query("id_x != id_y")
    assert labels(worker, 2) == list(mates["move_y"])
    assert states(worker, 0, "beliefs").X.shape[1] == 2 * 3


def test_the_pool_has_a_block_for_each_other_player():
    table = decisions(("boss", "worker", "worker"))
    pairs = table.merge(table, on=["round", "group"], suffixes=("", "_met")).query("id != id_met")
    met = pairs[["id", "id_met"]].merge(table.rename(columns={"id": "id_met"}), on="id_met").query("id >= 5")
    blocks = [
        pd.crosstab([each["id"], each["round"]], each["move"], normalize="index")
        for _, each in met.groupby("role")
    ]
    boss, worker = histories(table)
    np.testing.assert_allclose(worker.pool, np.hstack(blocks))
    assert boss.pool.shape == (len(boss), 3)


def test_a_subject_who_changes_role_has_an_episode_with_gaps_in_each():
    for history in histories(decisions(swap=True)):
        assert history.episode.tolist() == np.repeat(range(10), 6).tolist()
        assert history.clock.tolist() == [0, 2, 4, 6, 8, 10] * 10


def test_a_missing_move_hides_only_its_own_role():
    table = decisions(("boss", "worker", "worker"))
    table.loc[0, "move"] = None
    assert (histories(table)[1].moves == MISSING).sum(axis=0).tolist() == [0, 2, 0]


def test_a_rare_odd_mix_leaves_the_others_moves_missing():
    table = decisions()
    table.loc[0, ["role", "move"]] = "worker", "work"
    assert [(each.moves == MISSING).sum(axis=0).tolist() for each in histories(table)] == [[0, 0], [0, 2]]


def changed(row, **values):
    table = decisions()
    table.loc[row, list(values)] = list(values.values())
    return table


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (changed(slice(0, 23), role="worker"), {}, "has worker ×2, and others have boss ×1, worker ×1"),
        (changed(3, role="bos"), {}, "row 4.*has bos ×1, worker ×1.*correct the role"),
        (changed(3, role=None), {}, "row 4"),
        (changed(slice(0, 59), move=None), {}, "every move of the role 'boss' is missing"),
        (decisions(n_groups=11), {"role": "id"}, "22 roles; the limit is 20"),
        (decisions(), {"by": "role"}, "by: 'role' is the role"),
        (decisions(), {"where": "role=boss"}, "let where keep every role"),
        (decisions(), {"role": "rol"}, "role: .*Did you mean 'role'"),
        (decisions(), {"subject": None, "group": None, "actor": "id"}, "role does not go with actor"),
    ],
)
def test_roles_that_cannot_be_read_are_refused(table, options, message):
    with pytest.raises(InputError, match=message):
        groups(table, **options)


def test_read_history_needs_to_be_told_the_role():
    assert read_history(decisions(), as_role="Worker", **OPTIONS).players[0].name == "worker"
    assert read_history(decisions(("boss", "boss")), **OPTIONS).players[1].name == "other boss"
    for options, message in [
        ({}, "boss, worker. Choose one, as with as_role='boss'"),
        ({"as_role": "bos"}, "Did you mean 'boss'"),
        ({"as_role": "boss", "role": None}, "role is missing"),
    ]:
        with pytest.raises(InputError, match=message):
            read_history(decisions(), **OPTIONS | options)


def true_table(group):
    history = group.game.history
    shape = [len(who.actions) for who in history.players[1:]]
    return group.game.truth.table(0, np.array([(MISSING, *each) for each in np.ndindex(*shape)]))


def test_true_payoffs_reach_each_role_in_every_form():
    payoffs = {"boss": np.arange(6).reshape(2, 3), "worker": np.arange(10, 16).reshape(3, 2)}
    rows, wide = [], {}
    for (b, boss), (w, worker) in product(*map(enumerate, ACTIONS.values())):
        rows.append(("worker", worker, f"boss={boss}", boss, None, payoffs["worker"][w, b]))
        rows.append(("boss", boss, f"worker={worker}", None, worker, payoffs["boss"][b, w]))
        wide |= {f"{worker}_{boss}_{row[0]}": [row[-1]] for row in rows[-2:]}
    long = pd.DataFrame(rows, columns=["player", "action", "situation", "boss", "worker", "payoff"])
    for truth in (long, long.assign(role=long["player"]), long.drop(columns="situation"), pd.DataFrame(wide)):
        for group in groups(decisions(), truth):
            np.testing.assert_array_equal(true_table(group), payoffs[group.by["role"]])
    numbered = pd.DataFrame(wide).rename(
        columns=lambda n: n.replace("_boss", "_p2").replace("_worker", "_p1")
    )
    with pytest.raises(InputError, match="do not say which player has which role"):
        groups(decisions(), numbered)


def test_true_payoffs_may_have_a_column_for_group_mates_of_the_same_role():
    table = decisions(("boss", "worker", "worker"))
    rows = [
        {"player": who.name, "action": action}
        | {other.name: move for other, move in zip(others, moves, strict=True)}
        for who, *others in (history.players for history in histories(table))
        for action, *moves in product(who.actions, *(other.actions for other in others))
    ]
    boss, worker = groups(table, pd.DataFrame(rows).assign(payoff=range(len(rows))))
    assert [*true_table(boss).ravel(), *true_table(worker).ravel()] == list(range(len(rows)))
