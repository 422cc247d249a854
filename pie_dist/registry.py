"""The one registry: every built-in part by its name, and a user's own by `module:name`.

Parts are listed by their paths, so that a spec is checked without importing those that it does not use.
"""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from pie_dist.errors import InputError, suggest

FAMILIES = {
    "linear": "pie_dist.games.families.linear:Linear",
    "matrix": "pie_dist.games.families.matrix:Matrix",
    "table": "pie_dist.games.families.table:Table",
    "security": "pie_dist.games.families.security:Security",
    "cournot": "pie_dist.games.families.cournot:Cournot",
    "routing": "pie_dist.games.families.routing:Routing",
    "ids": "pie_dist.games.families.ids:Interdependent",
}
BEHAVIOURS = {
    "beliefs": "pie_dist.games.behaviours.beliefs:BeliefBased",
    "ewa": "pie_dist.games.behaviours.ewa:ExperienceWeighted",
    "regret_matching": "pie_dist.games.behaviours.regret_matching:RegretMatching",
    "foresight": "pie_dist.games.behaviours.foresight:ForwardLooking",
    "correlated": "pie_dist.games.behaviours.correlated:Correlated",
}
NO_BEHAVIOUR = "none"
"""For a family that plays itself."""
# `pie infer` prefers the first of those that predict equally well.
LEARNERS = {
    "logit": "pie_dist.learners.logit:Logit",
    "ewa": "pie_dist.learners.ewa:EWA",
    "foresight": "pie_dist.learners.foresight:Foresight",
    "svm": "pie_dist.learners.svm:SVM",
    "svm-rbf": "pie_dist.learners.svm:RadialSVM",
    "sca": "pie_dist.learners.sca:SCA",
    "cbs": "pie_dist.learners.cbs:CBS",
    "icel": "pie_dist.learners.icel:ICEL",
    "ids": "pie_dist.learners.ids:IDS",
}
BASELINES = {
    "last_action": "pie_dist.learners.baselines:LastAction",
    "most_frequent": "pie_dist.learners.baselines:MostFrequent",
}
BUILT_IN = {
    path.partition(":")[2] for table in (FAMILIES, BEHAVIOURS, LEARNERS, BASELINES) for path in table.values()
}

# A revision goes up only when results change, so a release that leaves the numbers alone makes nothing stale.
REVISIONS = {"LastAction": 2, "MostFrequent": 2, "SCA": 2, "CBS": 2, "ICEL": 2, "truth": 2}
"""Those above 1, by class. `scoring` is the states, splits and metrics, and `truth` the metrics that need one."""


def revision(part: str) -> int:
    return REVISIONS.get(part, 1)


def load(name: str, registered: Mapping[str, str], field: str) -> Any:
    """What `name` stands for. Errors name `field`."""
    module_name, colon, member = registered.get(name, name).partition(":")
    if not colon:
        raise InputError(
            f"{field}: '{name}' is unknown. {suggest(name, registered)} Your own is written 'module:name'."
        )
    if module_name == "__main__":
        raise InputError(
            f"{field}: workers cannot import {member} from the running script or notebook. Move it to a file "
            f"beside the spec, such as mine.py, and write 'mine:{member}'."
        )
    try:
        module = import_module(module_name)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"{field}: cannot import '{module_name}' ({type(error).__name__}: {error}). "
            f"Put a working {module_name}.py beside the spec."
        ) from error
    if not hasattr(module, member):
        raise InputError(f"{field}: {module_name} has no '{member}'. {suggest(member, dir(module))}")
    return getattr(module, member)


def load_behaviour(name: str, field: str) -> type | None:
    if name == NO_BEHAVIOUR:
        return None
    if not isinstance(behaviour := load(name, BEHAVIOURS, field), type):
        raise InputError(f"{field}: {name} is not a class. Name the behaviour's class.")
    return behaviour


def is_built_in(module: str) -> bool:
    return module.partition(".")[0] == "pie_dist"


def is_users(name: str) -> bool:
    """Whether a spec's name for a part leads outside pie_dist."""
    return ":" in name and not is_built_in(name.partition(":")[0])
