"""Learn players' payoffs from what they did, and compare the methods that do so."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that `pie --help` is quick and a learner never loads Ray or MLflow.
HOMES = {
    "CBS": "learners.cbs",
    "EWA": "learners.ewa",
    "Foresight": "learners.foresight",
    "Game": "games.game",
    "History": "games.history",
    "ICEL": "learners.icel",
    "IDS": "learners.ids",
    "InputError": "errors",
    "Logit": "learners.logit",
    "PlayerLearner": "learners.base",
    "SCA": "learners.sca",
    "SVM": "learners.svm",
    "Simulation": "games.simulation",
    "Solution": "learners.base",
    "StageGame": "games.stage",
    "Truth": "games.game",
    "check_family": "games.conformance",
    "check_learner": "learners.conformance",
    "infer": "analysis.infer",
    "infer_ids": "analysis.network",
    "read_history": "layouts.histories",
    "run_sweep": "launch.run",
    "states": "games.states",
}
__all__ = list(HOMES)

if TYPE_CHECKING:
    from pie_dist.analysis.infer import infer as infer
    from pie_dist.analysis.network import infer_ids as infer_ids
    from pie_dist.errors import InputError as InputError
    from pie_dist.games.conformance import check_family as check_family
    from pie_dist.games.game import Game as Game
    from pie_dist.games.game import Truth as Truth
    from pie_dist.games.history import History as History
    from pie_dist.games.simulation import Simulation as Simulation
    from pie_dist.games.stage import StageGame as StageGame
    from pie_dist.games.states import states as states
    from pie_dist.launch.run import run_sweep as run_sweep
    from pie_dist.layouts.histories import read_history as read_history
    from pie_dist.learners.base import PlayerLearner as PlayerLearner
    from pie_dist.learners.base import Solution as Solution
    from pie_dist.learners.cbs import CBS as CBS
    from pie_dist.learners.conformance import check_learner as check_learner
    from pie_dist.learners.ewa import EWA as EWA
    from pie_dist.learners.foresight import Foresight as Foresight
    from pie_dist.learners.icel import ICEL as ICEL
    from pie_dist.learners.ids import IDS as IDS
    from pie_dist.learners.logit import Logit as Logit
    from pie_dist.learners.sca import SCA as SCA
    from pie_dist.learners.svm import SVM as SVM


def __getattr__(name: str) -> Any:
    if name not in HOMES:
        raise AttributeError(f"module 'pie_dist' has no attribute {name!r}")
    return getattr(import_module(f"pie_dist.{HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
