import pickle
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pie_dist import InputError, Simulation, StageGame, check_family
from pie_dist.games.contract import BrokenContract, check_game
from pie_dist.games.simulation import Schedule, Setting, default_behaviour, settings_of
from pie_dist.registry import BEHAVIOURS, FAMILIES, load
from tests.own_code import Coin

PLAYED = {
    "matrix": {},
    "table": {"payoffs": [[[1, -2], [0, 3], [2, 0]], [[0, 1], [5, -1], [1, 2]]]},
    "security": {"guards": 2},
    "cournot": {"players": 3},
    "routing": {"players": 4},
    "ids": {},
}


def simulation(family, behaviour=None, **values):
    chooser = behaviour and load(behaviour, BEHAVIOURS, "behaviour")
    return Simulation(load(family, FAMILIES, "family"), chooser, values)


def generate(family, behaviour=None, **values):
    return simulation(family, behaviour, **values).generate(np.random.default_rng(0))


@st.composite
def tables(draw):
    """Cells of few whole numbers, so that ties, dominated actions and constant payoffs are common."""
    n_actions = draw(st.lists(st.integers(2, 4), min_size=2, max_size=3))
    return draw(arrays(int, (*n_actions, len(n_actions)), elements=st.integers(-2, 2)))


@pytest.mark.parametrize("behaviour", BEHAVIOURS)
@pytest.mark.parametrize("family", PLAYED)
def test_every_behaviour_plays_every_game_with_variety_and_on_the_same_payoffs(family, behaviour):
    played = simulation(family, behaviour, **PLAYED[family])
    check_family(played.family, played.behaviour, **played.settings)
    game = pickle.loads(pickle.dumps(played.generate(np.random.default_rng(0))))
    assert (len(game.history), game.held_out) == (1500, 500)
    assert tuple(who.name for who in game.history.players) == played.player_names
    assert len(np.unique(game.history.moves[~game.history.starts], axis=0)) > 1

    other = simulation(family, "beliefs", **PLAYED[family], noise=0.5, episodes=3, leaning=1.0)
    assert other.payoff_settings == played.payoff_settings
    truth, moves = other.generate(np.random.default_rng(0)).truth, game.history.moves
    np.testing.assert_array_equal(truth.table(1, moves), game.truth.table(1, moves))


def test_what_icel_and_ids_score_against_comes_with_any_behaviour():
    own, played = generate("routing"), generate("routing", "ewa")
    np.testing.assert_array_equal(own.history.features, played.history.features)
    np.testing.assert_array_equal(own.truth.weights, played.truth.weights)
    np.testing.assert_array_equal(generate("ids").truth.transfer, generate("ids", "ewa").truth.transfer)


@pytest.mark.parametrize("behaviour", BEHAVIOURS)
@settings(max_examples=20)
@given(cells=tables(), scale=st.sampled_from([2.0**-20, 64.0]), shift=st.integers(-1000, 1000))
def test_play_does_not_depend_on_the_units_of_the_payoffs(behaviour, cells, scale, shift):
    own = {"beliefs": {"true_epsilon": 0.7, "habit": 1}, "foresight": {"precision": 2}}.get(behaviour, {})
    first, second = (
        generate("table", behaviour, payoffs=each.tolist(), episodes=4, **own)
        for each in (cells, (cells + shift) * scale)
    )
    check_game(first, cells.shape[-1])
    np.testing.assert_array_equal(first.history.moves, second.history.moves)
    moves = first.history.moves
    for player, own_moves in enumerate(moves.T):
        earned = first.truth.table(player, moves)[own_moves, np.arange(len(moves))]
        np.testing.assert_array_equal(earned, cells[*moves.T, player])


@pytest.mark.parametrize("behaviour", BEHAVIOURS)
def test_a_game_of_equal_payoffs_is_played_evenly(behaviour):
    moves = generate("table", behaviour, payoffs=np.full((2, 3, 2), -7).tolist(), episodes=2000).history.moves
    assert np.bincount(moves[:, 1]) / len(moves) == pytest.approx(1 / 3, abs=0.04)


@pytest.mark.parametrize("family", ["matrix", "cournot", "ids"])
def test_games_of_many_players_are_played_without_their_whole_table(family):
    check_game(generate(family, "regret_matching", players=60, episodes=2, state="history"), 60)


@pytest.mark.parametrize(
    ("family", "behaviour", "values", "message"),
    [
        ("matrix", "foresight", {"players": 7}, "over 1,024. Use fewer players"),
        ("matrix", "correlated", {"players": 40}, "over 10,000,000.*regret_matching"),
        ("matrix", "beliefs", {"players": 10**9}, "limit is 500,000,000. Lower players or actions"),
        ("matrix", "regret_matching", {"actions": 2000}, "limit is 500,000,000"),
        ("matrix", "beliefs", {"episodes": 10**8}, "limit is 500,000,000"),
        ("ids", "ewa", {"players": 50, "parents": 40}, "Lower players or parents"),
        ("security", "beliefs", {"targets": 30, "guards": 5}, "142,506 ways.*Lower targets or guards"),
        ("security", "beliefs", {"guards": 4}, "Use at most 3"),
        ("linear", "beliefs", {}, "takes no behaviour"),
        ("matrix", None, {}, "Give it a behaviour"),
        (
            "matrix",
            "beliefs",
            {"true_delta": 0.5},
            "true_delta: unknown setting for Matrix played by BeliefBased",
        ),
        ("routing", "ewa", {"length": 50}, "only without a behaviour.*episodes"),
        ("matrix", "foresight", {"true_beta": 1}, "true_beta: 1 is not allowed"),
        ("table", "beliefs", {}, "payoffs: missing"),
        ("table", "beliefs", {"payoffs": "staghunt"}, "Did you mean 'stag_hunt'"),
    ],
)
def test_what_cannot_be_played_is_refused_before_anything_is_drawn(family, behaviour, values, message):
    with pytest.raises(InputError, match=message):
        simulation(family, behaviour, **values)


def test_a_pair_says_which_settings_it_takes_and_which_shape_the_payoffs():
    own, played = simulation("ids"), simulation("ids", "correlated", players=5)
    assert settings_of(played.family, played.behaviour) == {
        "players": Setting(own.family, 5),
        "parents": Setting(own.family, 2),
        **{name: Setting(Schedule, default) for name, default in vars(Schedule()).items()},
        "noise": Setting(played.behaviour, 0.0),
        "slack": Setting(played.behaviour, 0.001),
    }
    assert own.payoff_settings == played.payoff_settings == {"players": 5, "parents": 2}
    assert Simulation(Coin, None, {"length": 9}).payoff_settings == {"players": 2, "n_values": 1000}
    defaults = {name: default_behaviour(load(name, FAMILIES, "")) for name in FAMILIES}
    assert {name for name, default in defaults.items() if default is None} == {"linear", "routing", "ids"}
    assert simulation("linear").given_states
    assert not played.given_states


@dataclass(frozen=True)
class NoisyPayoffs:
    noise: float = 1.0

    players, actions = 2, 2

    def draw_payoffs(self, rng):
        return StageGame.from_table(rng.normal(0, self.noise, (2, 2, 3)))


@dataclass(frozen=True)
class StepsFirst:
    def play(self, game, episodes, length, rng):
        return rng.integers(2, size=(length, episodes, 2))


def test_slips_in_ones_own_classes_are_named():
    with pytest.raises(InputError, match="NoisyPayoffs and BeliefBased both have a setting 'noise'"):
        Simulation(NoisyPayoffs, simulation("matrix", "beliefs").behaviour)
    with pytest.raises(BrokenContract, match=r"\(2, 3\) actions, but the family says \(2, 2\)"):
        Simulation(NoisyPayoffs, StepsFirst).generate(np.random.default_rng(0))
    with pytest.raises(BrokenContract, match=r"\(episodes, length, players\), here \(60, 25, 2\)"):
        Simulation(load("security", FAMILIES, ""), StepsFirst).generate(np.random.default_rng(0))


def test_checking_settings_loads_no_slow_library():
    script = f"""
import sys
from pathlib import Path
from pie_dist import Simulation
from pie_dist.layouts.payoffs import read_payoffs
from pie_dist.registry import load
read_payoffs("chicken", Path(), "payoffs")
for family, values in {PLAYED}.items():
    for behaviour in {list(BEHAVIOURS.values())}:
        Simulation(load(family, {FAMILIES}, ""), load(behaviour, {{}}, ""), values)
print(sorted({{"numba", "scipy", "pandas"}} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
