"""Generating a game and its play, beside fitting logit to every player of it."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.harness import Row, measure, speed_up
from pie_dist import Logit, Simulation, states
from pie_dist.games.behaviours.beliefs import BeliefBased
from pie_dist.games.behaviours.correlated import Correlated
from pie_dist.games.behaviours.ewa import ExperienceWeighted
from pie_dist.games.behaviours.foresight import ForwardLooking
from pie_dist.games.behaviours.regret_matching import RegretMatching
from pie_dist.games.families.matrix import Matrix

STEPWISE = {
    "`beliefs`": (BeliefBased, {}),
    "`beliefs`, quantal, with habit and leanings": (
        BeliefBased,
        {"response": "quantal", "habit": 2, "leaning": 1},
    ),
    "`ewa`": (ExperienceWeighted, {}),
    "`regret_matching`": (RegretMatching, {}),
}
SOLVED = {"`foresight`": (ForwardLooking, {}), "`correlated`": (Correlated, {})}
SIZES = [  # Players, actions, episodes, their length, the state, and how many games.
    (2, 2, 8, 25, "beliefs", 9),
    (3, 3, 40, 25, "beliefs", 9),
    (5, 4, 40, 25, "beliefs", 3),
    (10, 10, 200, 25, "history", 1),
    (2, 2, 40_000, 25, "beliefs", 3),
    (3, 3, 2, 50_000, "beliefs", 3),
    (2, 2, 2, 50_000, "beliefs", 3),
]


def against_logit(name: str, simulation: Simulation, seed: int, target: float | None) -> Row:
    """Logit is given every step that was generated, and its states are built outside its time."""
    ours = measure(lambda: simulation.generate(np.random.default_rng(seed)), budget=0.05)
    game = ours.result
    rows = [states(game.history, i, game.state) for i in game.history.learned]
    data = [(each.X, game.history.moves[each.steps, each.player]) for each in rows]
    fits = measure(lambda: [Logit().fit(X, y) for X, y in data], budget=0.05)
    return speed_up(name, "fitting logit", ours, fits, target, "the median game")


def run(rng: np.random.Generator) -> Iterator[Row]:
    for name, (behaviour, own) in (STEPWISE | SOLVED).items():
        against_logit("Compiling", Simulation(Matrix, behaviour, own), 0, None)
        sizes, target = (SIZES, 1) if name in STEPWISE else (SIZES[:3], None)
        for players, actions, episodes, length, state, n_games in sizes:
            schedule = {"episodes": episodes - 1, "held_out_episodes": 1, "episode_length": length}
            settings = {"players": players, "actions": actions, "state": state, "noise": 0.1} | schedule | own
            work = f"{name}, {players}×{actions}×{episodes * length:,} in {episodes:,} episodes"
            compare = partial(against_logit, work, Simulation(Matrix, behaviour, settings), target=target)
            rows = sorted(map(compare, rng.integers(2**32, size=n_games)), key=lambda row: row.ratio)
            yield rows[n_games // 2]
