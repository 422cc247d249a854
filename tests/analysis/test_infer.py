from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.bench_findings import DEFAULTS
from pie_dist import InputError, Logit, infer, read_history
from pie_dist.analysis import budget
from pie_dist.analysis.comparison import candidates, compare
from pie_dist.analysis.infer import analyse
from pie_dist.games.equilibria import pure_equilibria
from pie_dist.games.game import Game
from pie_dist.layouts.histories import read_groups
from pie_dist.layouts.options import HistoryOptions
from pie_dist.scoring.splits import hold_out
from tests.support import SHARED, needs_shared

QUICK = {"learner": "logit", "alpha": 0.0, "draws": 40}


def reactive(n_steps=400, seed=0):
    """`us` tends to strike after `them` strikes, and in a crisis. `weather` and `fixed` do nothing."""
    rng = np.random.default_rng(seed)
    them, crisis = rng.integers(2, size=(2, n_steps))
    us = np.roll(2 * them + 2 * crisis - 2, 1) + rng.logistic(size=n_steps) > 0
    moves = np.array(["rest", "strike"])
    columns = {"us": moves[us.astype(int)], "them": moves[them], "crisis": crisis}
    return pd.DataFrame(columns | {"weather": rng.random(n_steps), "fixed": 7})


@pytest.mark.parametrize("learner", ["logit", "svm", "svm-rbf"])
def test_effects_find_what_moves_a_player(learner):
    options = QUICK | {"learner": learner, "environment": "crisis,weather,fixed"}
    result = infer(reactive(250), players="us,them", **options)
    effects = result.effects.set_index(["player", "action", "cause"]).sort_index().loc["us", "strike"]
    assert (effects.loc[["them=strike", "crisis"], "low"] > 0).all()
    assert effects.loc["them=rest", "high"] < 0
    assert effects.loc["weather", "low"] < 0 < effects.loc["weather", "high"]
    assert effects.loc["fixed", ["effect", "low", "high"]].isna().all()


def test_payoffs_are_the_learners_centred_and_scaled():
    table = reactive()
    result = infer(table, players="us,them", learner=Logit(C=3), alpha=0.0, draws=0, state="beliefs")
    model = Logit(C=3).fit(pd.get_dummies(table["them"])[:-1].to_numpy(), table["us"][1:])
    expected = model.payoffs(np.eye(2)).T
    expected -= expected.mean(axis=0)
    ours = result.payoffs.query("player == 'us'")
    assert ours["situation"].tolist() == ["them=rest", "them=strike"] * 2
    assert ours["them"].tolist() == ["rest", "strike"] * 2
    assert ours["payoff"].to_numpy() == pytest.approx(expected.ravel() / np.linalg.norm(expected))
    shift = ours["payoff"].iloc[3] - ours["payoff"].iloc[2]
    assert result.effects["effect"].iloc[3] == pytest.approx(shift * (table["them"][:-1] == "rest").mean())


def test_what_the_data_cannot_identify_is_empty():
    table = reactive().assign(steady="wait")
    table.loc[len(table) - 1, "them"] = "flee"
    table.loc[0, "us"] = "hide"
    result = infer(table, players="us,them,steady", **QUICK)
    payoffs = result.payoffs
    unknown = (payoffs["action"] == "hide") | (payoffs["them"] == "flee") | (payoffs["player"] == "steady")
    assert (payoffs["identified"] == ~unknown).all()
    assert payoffs.loc[unknown, ["payoff", "low", "high"]].isna().all(axis=None)
    assert "did the same in all" in result.players["message"].iloc[2]
    assert result.analyses[0].normal_form is None


def test_variables_that_always_move_together_have_no_effects_of_their_own():
    table = reactive().assign(twin=lambda t: t["crisis"])
    effects = infer(table, players="us,them", environment="crisis,twin,weather", **QUICK).effects
    assert set(effects.loc[effects["effect"].isna(), "cause"]) == {"crisis", "twin"}


def test_two_rare_actions_that_coincide_spoil_only_their_own_situation():
    table = reactive(60)
    table.loc[30, ["us", "them"]] = "talk"
    payoffs = infer(table, players="us,them", state="history", **QUICK).payoffs
    assert (payoffs["identified"] == ~payoffs["situation"].str.endswith("talk")).all()


@pytest.mark.parametrize("n_steps", [1, 2, 3, 6])
def test_a_very_short_history_gives_no_crash(n_steps):
    result = infer(reactive(n_steps, seed=4), players="us,them", draws=40)
    assert len(result.players) == 2
    assert n_steps > 2 or not result.payoffs["identified"].any()


def test_held_out_steps_shape_neither_the_tuning_nor_the_choice():
    game = Game(read_history(reactive(200), players="us,them"), "beliefs")
    moves = game.history.moves.copy()
    moves[hold_out(game).test, 0] ^= 1
    changed = replace(game, history=replace(game.history, moves=moves))
    first, second = (
        compare(each, candidates(["logit", "svm"], ""), None, 0).with_best_first("nscc")
        for each in (game, changed)
    )
    assert [each.tuned for each in first.learners] == [each.tuned for each in second.learners]
    assert first.chosen.name == second.chosen.name
    assert first.chosen.held_out[0].metrics["nscc"] > 0 > second.chosen.held_out[0].metrics["nscc"]


def test_of_the_learners_named_a_clearly_better_one_is_chosen():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(2, size=(300, 2)), columns=["left", "right"])
    table["us"] = np.roll(table["left"] ^ table["right"], 1)
    result = infer(table, players="us", environment="left,right", alpha=0.0, draws=0, learner="logit,svm-rbf")
    assert result.players[["learner", "nscc", "beats_baselines"]].iloc[0].tolist() == ["svm-rbf", 1.0, True]


def test_by_default_the_other_learners_are_scored_beside_the_average():
    scores = infer(reactive(100), players="us,them", draws=0).scores.query("player == 'us'")
    assert scores["learner"][scores["chosen"]].tolist() == ["behaviours"]
    assert {"logit", "svm", "sca", "last_action"} < set(scores.dropna(subset="nscc")["learner"])


@pytest.mark.parametrize("learner", ["sca", "cbs", "icel", "ewa", "foresight"])
def test_every_learner_gives_intervals_round_its_payoffs(learner):
    payoffs = infer(reactive(120), players="us,them", **QUICK | {"learner": learner}).payoffs
    assert payoffs["identified"].all()
    assert payoffs.eval("low <= payoff <= high and low < high").all()


def test_a_learner_that_does_not_apply_says_why():
    with pytest.raises(InputError, match=r"icel cannot learn.*environment"):
        infer(reactive(), players="us,them", environment="crisis", learner="icel")


def test_all_cores_give_the_results_of_one(monkeypatch):
    table = pd.concat([reactive(150, seed).assign(run=seed) for seed in range(2)])
    options = {"players": "us,them", "by": "run", "learner": "ewa", "draws": 100}
    on_one = infer(table, **options)
    monkeypatch.setattr("pie_dist.analysis.infer._STEPS_WORTH_PROCESSES", 0)
    on_all = infer(table, **options)
    for name in ("payoffs", "effects", "best_responses", "players"):
        pd.testing.assert_frame_equal(getattr(on_one, name), getattr(on_all, name), check_exact=True)


def test_a_game_past_the_budget_keeps_its_commonest_actions_and_their_reaction(monkeypatch):
    monkeypatch.setattr(budget, "MAX_COST", 1.5e6)
    rng, table = np.random.default_rng(0), reactive(600)
    for name in ("us", "them"):
        table[name] = table[name].mask(
            rng.random(600) < 0.1, [f"rare {k}" for k in rng.integers(9, size=600)]
        )
    (analysis,) = analyse(read_groups(table, HistoryOptions(players=("us,them",))), DEFAULTS).analyses
    assert set(analysis.payoffs["action"]) == {"rest", "strike", "(other)"}
    assert set(analysis.payoffs.query("identified")["action"]) == {"rest", "strike"}
    assert "keeps 3 actions" in analysis.group.notes[-1]
    assert analysis.effects.set_index(["player", "action", "cause"])["clear"]["us", "strike", "them=strike"]
    named = infer(table, players="us,them", **QUICK)
    assert named.payoffs["action"].nunique() == 11
    assert "too large for intervals" in named.analyses[0].group.notes[-1]


def test_an_action_that_thinning_skips_spoils_no_other_payoff(monkeypatch):
    table = reactive(2000)
    table.loc[75, "us"] = "hide"
    monkeypatch.setattr(budget, "MAX_STEPS", 1000)
    payoffs = analyse(read_groups(table, HistoryOptions(players=("us,them",))), DEFAULTS).payoffs
    own = payoffs.query("player == 'us'")
    assert (own["low"].notna() == (own["action"] != "hide")).all()


def test_a_long_history_is_learned_from_evenly_spread_steps(monkeypatch):
    groups = read_groups(reactive(4000), HistoryOptions(players=("us,them",)))
    whole = analyse(groups, DEFAULTS).effects.query("player == 'us'")
    monkeypatch.setattr(budget, "MAX_STEPS", 1000)
    thinned = analyse(groups, DEFAULTS)
    assert "about 1,000 steps" in thinned.analyses[0].group.notes[-1]
    part = thinned.effects.query("player == 'us'")
    assert part["effect"].to_numpy() == pytest.approx(whole["effect"], abs=0.05)
    assert (part.eval("high - low") > whole.eval("high - low")).all()


@pytest.mark.parametrize(
    ("row", "column", "expected"),
    [
        ([[3, 0], [5, 1]], [[3, 5], [0, 1]], [[1, 1]]),
        ([[2, 0], [0, 1]], [[1, 0], [0, 2]], [[0, 0], [1, 1]]),
        ([[1, -1], [-1, 1]], [[-1, 1], [1, -1]], []),
        ([[0, 0]], [[4, 4]], [[0, 0], [0, 1]]),
    ],
    ids=["prisoners' dilemma", "battle of the sexes", "matching pennies", "ties"],
)
def test_pure_equilibria_of_textbook_games(row, column, expected):
    assert np.argwhere(pure_equilibria(np.array([row, column], dtype=float))).tolist() == expected


def test_rematched_subjects_give_the_game_of_a_whole_group():
    rng, rounds = np.random.default_rng(0), []
    alone = np.ones(30, dtype=bool)
    for t in range(40):
        group, went = rng.permutation(30) // 3, rng.random(30) < np.where(alone, 0.85, 0.15)
        alone = np.bincount(group, went)[group] == went
        rounds.append(pd.DataFrame({"round": t, "id": range(30), "group": group, "go": went.astype(int)}))
    result = infer(pd.concat(rounds), subject="id", group="group", action="go", time="round", **QUICK)
    equilibria = [actions for actions, _ in result.analyses[0].normal_form.equilibria]
    assert equilibria == [("0", "0", "1"), ("0", "1", "0"), ("1", "0", "0")]


@needs_shared
def test_the_israeli_and_palestinian_months_run():
    path = SHARED / "data" / "israel-palestine" / "monthly.csv"
    result = infer(path, players="I2P,P2I", time="month", bins=3, environment="JPI,*.dummy", draws=40)
    assert result.payoffs["identified"].sum() == 18
    assert result.players[["nscc", "last_action", "most_frequent"]].notna().all(axis=None)
