"""What `infer` finds with its defaults, where there is something to find and where there is not."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.bench_findings import DEFAULTS, has_reaction, recovery, share_with_reaction
from benchmarks.players import CONFOUNDS, DESIGNS, laboratory
from pie_dist.analysis import evidence
from pie_dist.analysis.infer import analyse
from pie_dist.layouts.histories import read_groups
from pie_dist.layouts.options import HistoryOptions

EVENTS = {"actor": "actor", "action": "event", "time": "month", "period": 1}


def found_in(table, **layout):
    return analyse(read_groups(table, HistoryOptions.checked(layout)), DEFAULTS)


def events(kinds, after_any, otherwise, n_months=300, seed=0):
    """Each side takes each kind of action with a chance that depends on whether the other took any last month."""
    rng, rows, acted = np.random.default_rng(seed), [], np.zeros(2, dtype=bool)
    for month in range(n_months):
        taken = rng.random((2, len(kinds))) < np.where(acted[::-1], after_any, otherwise)[:, None]
        rows += [(month, "AB"[side], kinds[kind]) for side, kind in np.argwhere(taken)]
        acted = taken.any(axis=1)
    return pd.DataFrame(rows, columns=["month", "actor", "event"])


@pytest.mark.parametrize("design", DESIGNS)
def test_subjects_who_ignore_each_other_seldom_seem_to_react(design):
    assert share_with_reaction(design, CONFOUNDS, 8, np.random.default_rng(0)) <= 1 / 8


@pytest.mark.parametrize("design", DESIGNS)
def test_a_real_reaction_is_found_beside_a_trend_and_roles(design):
    assert (
        share_with_reaction(design, ("a common trend", "roles"), 3, np.random.default_rng(0), reaction=1.5)
        == 1
    )


@pytest.mark.parametrize(
    ("design", "confound", "sway"),
    [
        ("one long history", "habit", "persistence"),
        ("fixed pairs", "a common trend", "drift"),
        ("fixed pairs", "leanings", "persistence"),
    ],
)
def test_what_sways_the_players_is_named(design, confound, sway):
    table, layout = laboratory(design, (confound,), np.random.default_rng(0))
    assert sway in found_in(table, **layout).players["sways"][0]
    table, layout = laboratory(design, (), np.random.default_rng(0))
    assert found_in(table, **layout).players["sways"][0] == ""


@pytest.mark.parametrize(
    ("kind", "behaviour"),
    [
        ("habit 2", "beliefs"),
        ("reinforcement", "reinforcement"),
        ("leanings of spread 1", "beliefs"),
        ("look ahead, paid against current moves", "foresight"),
    ],
)
def test_payoffs_and_behaviour_are_recovered_within_the_intervals(kind, behaviour):
    pccs, covered, leaders = recovery(kind, 4, np.random.default_rng(0), episodes=60)
    assert np.median(pccs) > 0.93
    assert covered >= 0.8
    assert leaders.most_common(1)[0][0] == behaviour


@pytest.mark.parametrize("kind", ["exact best responders", "best responders with noise 0.1"])
def test_intervals_cover_the_payoffs_of_players_who_seldom_err(kind):
    assert recovery(kind, 9, np.random.default_rng(0), episodes=20, players=3, actions=2)[1] >= 0.85


@pytest.mark.parametrize("kinds", [["attack"], ["raid", "shell"]])
def test_retaliation_is_measured_against_not_acting(kinds):
    found = found_in(events(kinds, 0.7, 0.1, 600), **EVENTS)
    assert found.effects.eval("clear and effect > 0 and share_after > share_otherwise").all()
    quiet = found.payoffs["situation"].str.endswith("(none)")
    assert (found.payoffs["payoff"][quiet] < 0).all()
    responses = found.best_responses.set_index(["player", "situation"])["best_response"]
    assert (responses["A", "B=(none)"], responses["A", f"B={'+'.join(kinds)}"]) == ("(none)", "+".join(kinds))
    assert found.players.eval("score == 'log_likelihood' and model_score > most_frequent_score").all()
    assert found.players["beats_baselines"].any()


def test_a_long_list_of_effects_that_are_not_there_has_no_finding():
    found = found_in(events([f"kind {k}" for k in range(10)], 0.3, 0.3, 600), **EVENTS)
    assert found.effects.eval("low > 0 or high < 0").any()
    assert not found.effects["clear"].any()
    assert (found.best_responses["times_met"] >= 5).all()


def test_a_later_mover_answers_the_move_of_the_same_step():
    offers = np.random.default_rng(0).choice(["fair", "mean"], 120)
    table = pd.DataFrame({"offer": offers, "reply": np.where(offers == "fair", "accept", "reject")})
    assert not has_reaction(found_in(table, players="offer,reply"))
    found = found_in(table, players="offer,reply", order="offer,reply")
    replies = found.best_responses.query("player == 'reply' and clear").set_index("situation")[
        "best_response"
    ]
    assert replies.to_dict() == {"offer=fair": "accept", "offer=mean": "reject"}
    assert set(found.effects.query("clear")["player"]) == {"reply"}
    assert found.equilibria.empty


def test_each_role_has_its_own_table_and_together_they_make_one_game():
    table, layout = laboratory("rematched", ("roles",), np.random.default_rng(0))
    found = found_in(table.assign(side=table["side"].map({0: "buyer", 1: "seller"})), role="side", **layout)
    assert found.players["player"].tolist() == ["buyer", "seller"]
    assert not has_reaction(found)
    assert found.equilibria[["in_words", "likely"]].to_numpy().tolist() == [
        ["buyer chooses 0 and seller chooses 1", True]
    ]


def test_roles_with_several_members_have_payoffs_but_no_normal_form():
    rng = np.random.default_rng(0)
    rounds = [
        pd.DataFrame({"round": t, "id": range(12), "group": [*range(4), *rng.permutation(8) // 2]})
        for t in range(20)
    ]
    table = pd.concat(rounds).assign(
        role=lambda t: np.where(t["id"] < 4, "boss", "hand"), work=rng.integers(2, size=240)
    )
    found = found_in(table, subject="id", group="group", action="work", time="round", role="role")
    assert set(found.payoffs.query("identified")["player"]) == {"boss", "hand"}
    assert found.analyses[0].normal_form is None


def test_p_values_of_normal_draws_are_the_normal_ones():
    means = np.array([-4.0, 0.5, 2.0, 3.0])
    draws = means + stats.norm.ppf(np.linspace(0, 1, 2002)[1:-1])[:, None]
    assert evidence.p_values(means, draws) == pytest.approx(2 * stats.norm.sf(np.abs(means)), rel=0.01)
    assert (evidence.p_values(-means, draws) == 1).all()


def test_a_lead_is_judged_by_students_t_over_the_clusters():
    leads = np.random.default_rng(0).normal(0.1, 1, (12, 5))
    expected = stats.ttest_1samp(leads.sum(axis=1), 0, alternative="greater").pvalue
    assert evidence.chance_of_lead(leads.ravel(), np.repeat(np.arange(12), 5)) == pytest.approx(expected)
