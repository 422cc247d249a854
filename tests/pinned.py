"""What each built-in part gives on small fixed inputs. `python -m tests.pinned` pins those whose revision is new."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from pie_dist import (
    CBS,
    EWA,
    ICEL,
    IDS,
    SCA,
    SVM,
    Foresight,
    Game,
    History,
    Logit,
    Simulation,
    Truth,
    registry,
)
from pie_dist.games.behaviours.beliefs import BeliefBased
from pie_dist.games.behaviours.correlated import Correlated
from pie_dist.games.behaviours.ewa import ExperienceWeighted
from pie_dist.games.behaviours.foresight import ForwardLooking
from pie_dist.games.behaviours.regret_matching import RegretMatching
from pie_dist.games.families.cournot import Cournot
from pie_dist.games.families.ids import Interdependent
from pie_dist.games.families.linear import Linear
from pie_dist.games.families.matrix import Matrix
from pie_dist.games.families.routing import Routing
from pie_dist.games.families.security import Security
from pie_dist.games.families.table import Table
from pie_dist.games.history import Player
from pie_dist.learners.baselines import LastAction, MostFrequent
from pie_dist.learners.method import Method
from pie_dist.learners.svm import RadialSVM
from pie_dist.scoring.evaluation import Evaluation
from pie_dist.scoring.splits import hold_out
from pie_dist.scoring.validation import cross_validate, for_tuning
from pie_dist.sweep.scenarios import game_seed
from tests.own_code import Ridge

PINS = Path(__file__).with_suffix(".json")
# A sampler's path follows the last bits of each sum, and those differ between processors.
TOLERANCE = {"CBS": 0.03, "EWA": 0.03, "Foresight": 0.03, "IDS": 0.03}


def games():
    """Made here, so that a family's revision moves no learner's pins."""
    rng = np.random.default_rng(0)
    table, moves = rng.random((2, 3, 3)), rng.integers(3, size=(240, 2))
    for step in range(1, len(moves)):
        if rng.random() < 0.7:
            moves[step] = [table[i][:, moves[step - 1, 1 - i]].argmax() for i in range(2)]
    truth = Truth(table=lambda i, situations: table[i][:, situations[:, 1 - i]])
    long, given, coef = History.from_moves(moves, 3), rng.random((240, 4)), rng.random((2, 3, 4))
    drawn = replace(History.from_moves((given @ coef.mT).argmax(axis=2).T, 3), given=given, independent=True)
    several = Player("p1", ("a", "b"), np.array([[0, 0], [1, 0], [1, 1]], bool))
    rates = rng.random((240, 3))
    rates[:, 1] = np.clip(1 - rates[:, 0] + rng.normal(0, 0.02, 240), 0, 1)
    return {
        "beliefs": Game(History.from_moves(moves, 3, 12), "beliefs", truth),
        "history": Game(replace(long, environment=given[:, :1], environment_names=("x",)), "history", truth),
        "given": Game(drawn, "given", Truth(coef=coef), 60),
        "simultaneous": Game(replace(long, players=(several, long.players[1])), "history"),
        "rates": Game(History.from_rates(rates, "abc"), "beliefs"),
    }


def scores(outcomes):
    unsteady = ("fit_seconds", "ess", "r_hat")
    return [
        value for each in outcomes for name, value in sorted(each.metrics.items()) if name not in unsteady
    ]


def learned(*learners):
    evaluations = (
        Evaluation(Method(each), game, hold_out(game)) for each in learners for game in games().values()
    )
    return scores(outcome for each in evaluations for outcome in each.outcomes([0]))


def generated(*families):
    values = []
    for family in families:
        game = family.generate(np.random.default_rng(0))
        history, truth = game.history, game.truth
        payoffs = truth.coef[0] if truth.table is None else truth.table(0, history.moves[:3])
        values += [*payoffs.ravel()[:6], *history.moves[:12].ravel(), history.moves.mean()]
    return values


def scored():
    folds = [
        cross_validate(Method(Ridge, state={"alpha": 0.7}), for_tuning(games()[name]), [1], 3)
        for name in ("beliefs", "history", "given")
    ]
    return [
        *learned(Ridge),
        *scores(each for outcomes in folds for each in outcomes),
        game_seed(0, "a", 1) % 100,
    ]


CASES = {
    "scoring": scored,
    "SVM": partial(learned, SVM(), SVM(kernel="rbf")),
    "RadialSVM": partial(learned, RadialSVM(C=3)),
    "SCA": partial(learned, SCA(), SCA(epsilon=0.8)),
    "CBS": partial(learned, CBS(ess=4000)),
    "Logit": partial(learned, Logit(), Logit(C=1, lapse=0)),
    "EWA": partial(learned, EWA(), EWA(alpha=0.5, delta=1)),
    "Foresight": partial(learned, Foresight()),
    "ICEL": partial(learned, ICEL()),
    "IDS": partial(learned, IDS()),
    "LastAction": partial(learned, LastAction),
    "MostFrequent": partial(learned, MostFrequent),
    "Linear": partial(generated, Linear(noise=0.2)),
    "Matrix": partial(
        generated,
        *(
            Simulation(Matrix, BeliefBased, each)
            for each in ({"noise": 0.2}, {"response": "quantal"}, {"players": 12})
        ),
    ),
    "Table": partial(generated, Simulation(Table, BeliefBased, {"payoffs": "shapley"})),
    "Security": partial(generated, Simulation(Security, BeliefBased, {"guards": 2})),
    "Cournot": partial(generated, Simulation(Cournot, BeliefBased)),
    **{
        behaviour.__name__: partial(generated, Simulation(Matrix, behaviour, {"noise": 0.1} | own))
        for behaviour, own in [
            (BeliefBased, {"habit": 2, "leaning": 1}),
            (ExperienceWeighted, {}),
            (RegretMatching, {}),
            (ForwardLooking, {}),
            (Correlated, {}),
        ]
    },
    "Routing": partial(generated, Routing()),
    "Interdependent": partial(
        generated, Interdependent(redraw=0.3), Interdependent(redraw=0.3, observed="rates")
    ),
}


def revision_of(name):
    return [registry.revision(name), registry.revision("scoring"), registry.revision("truth")]


def pins():
    return json.loads(PINS.read_text())


if __name__ == "__main__":
    known = pins()
    for name, case in CASES.items():
        if known.get(name, {}).get("revision") != revision_of(name):
            known[name] = {
                "revision": revision_of(name),
                "values": [round(float(each), 6) for each in case()],
            }
    PINS.write_text("{\n" + ",\n".join(f'"{name}": {json.dumps(known[name])}' for name in CASES) + "\n}\n")
