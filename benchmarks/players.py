"""Play with known payoffs or a known lack of reaction, for testing what `infer` finds."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit, logsumexp, softmax

from pie_dist import Game, History, Simulation, Truth
from pie_dist.games.behaviours.beliefs import BeliefBased
from pie_dist.games.behaviours.ewa import ExperienceWeighted
from pie_dist.games.behaviours.foresight import ForwardLooking
from pie_dist.games.families.matrix import Matrix

PRECISION = 10
KINDS = {
    "beliefs": (BeliefBased, {"response": "quantal"}),
    "habit 2": (BeliefBased, {"response": "quantal", "habit": 2}),
    "δ = 0.4": (ExperienceWeighted, {"true_delta": 0.4}),
    "reinforcement": (ExperienceWeighted, {"true_delta": 0}),
    "leanings of spread 1": (BeliefBased, {"response": "quantal", "leaning": 1}),
    "look ahead, paid against last moves": (ForwardLooking, {}),
    "look ahead, paid against current moves": None,
    "exact best responders": (BeliefBased, {}),
    "best responders with noise 0.1": (BeliefBased, {"noise": 0.1}),
}
CONFOUNDS = ("pools differ", "a common trend", "roles", "leanings", "habit")
DESIGNS = ("rematched", "fixed pairs", "one long history")


def played(kind: str, rng: np.random.Generator, episodes: int = 200, **size: int) -> tuple[Game, range]:
    """A `matrix` game in episodes of 25 steps, and the players whose payoffs it tests."""
    if KINDS[kind] is None:
        return _against_an_automaton(rng, episodes), range(1)
    behaviour, settings = KINDS[kind]
    settings = {
        "players": 2,
        "precision": PRECISION,
        **settings,
        **size,
        "episodes": episodes,
        "held_out_episodes": 1,
    }
    game = Simulation(Matrix, behaviour, settings).generate(rng)
    history = game.history.take(np.arange(len(game.history) - game.held_out))
    return replace(game, history=history, held_out=None), history.learned


def _against_an_automaton(rng: np.random.Generator, episodes: int, beta: float = 0.9) -> Game:
    """The first player plans, by value iteration, against a partner who answers the last joint move by a table."""
    payoffs, answers = rng.random((3, 3)), rng.dirichlet(np.full(3, 0.7), (3, 3))
    values = np.zeros((3, 3))
    for _ in range(200):
        plans = answers @ (PRECISION * payoffs + beta * values).T
        values = logsumexp(plans, axis=-1)
    moves = rng.integers(3, size=(episodes, 25, 2))
    for step in range(1, 25):
        for player, policy in enumerate([softmax(plans, axis=-1), answers]):
            chances = policy[*moves[:, step - 1].T].cumsum(axis=1)[:, :-1]
            moves[:, step, player] = (chances < rng.random((episodes, 1))).sum(axis=1)
    truth = Truth(table=lambda _, situations: payoffs[:, situations[:, 1]])
    return Game(History.from_moves(moves.reshape(-1, 2), 3, 25), "beliefs", truth)


def laboratory(
    design: str,
    confounds: tuple[str, ...],
    rng: np.random.Generator,
    reaction: float = 0.0,
    memory: float = 0.0,
) -> tuple[pd.DataFrame, dict[str, str]]:
    """A table of 0/1 choices, and its layout: 6 pools of 12 subjects for 30 rounds, or one pair for 1,080.

    `reaction` is what a partner's choice, discounted by `memory`, adds to the log-odds of doing the same.
    """
    n_pools, size, n_rounds = (1, 2, 1080) if design == "one long history" else (6, 12, 30)
    pool, side = np.repeat(np.arange(n_pools), size), np.tile([0, 1], n_pools * size // 2)
    level = ("pools differ" in confounds) * rng.normal(size=n_pools)[pool] + ("roles" in confounds) * (
        2 * side - 1
    )
    level = level + ("leanings" in confounds) * rng.normal(size=len(pool))
    own, met, experience, rounds = np.zeros(len(pool)), np.zeros(len(pool)), np.zeros(2), []
    for step in range(n_rounds):
        # Two roles meet only each other.
        keys = [rng.random(len(pool)), side * ("roles" in confounds), pool]
        order = np.lexsort(keys).reshape(n_pools, 2, -1).transpose(0, 2, 1).reshape(-1, 2)
        pairs = order if design == "rematched" else np.arange(len(pool)).reshape(-1, 2)
        group, partner = np.empty_like(pool), np.empty_like(pool)
        group[pairs], partner[pairs] = np.arange(len(pairs))[:, None], pairs[:, ::-1]
        trend = ("a common trend" in confounds) * 3 * (step / (n_rounds - 1) - 0.5)
        odds = level + trend + ("habit" in confounds) * 3 * own + reaction * met
        choice = (rng.random(len(pool)) < expit(odds)).astype(int)
        experience = experience * [0.7, memory] + 1
        own, met = (
            own + (choice - 0.5 - own) / experience[0],
            met + (choice[partner] - 0.5 - met) / experience[1],
        )
        rounds.append(np.column_stack([np.full(len(pool), step), np.arange(len(pool)), group, side, choice]))
    table = pd.DataFrame(np.vstack(rounds), columns=["round", "subject", "group", "side", "choice"])
    if design == "rematched":
        return table, {"subject": "subject", "group": "group", "action": "choice", "time": "round"}
    wide = (
        table.pivot(index=["group", "round"], columns="side", values="choice").add_prefix("p").reset_index()
    )
    return wide, {"players": "p0,p1", "episode": "group", "time": "round"}
