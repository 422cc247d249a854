"""Any sequence of runs, edits and interruptions ends with the results of one clean run."""

from contextlib import contextmanager, suppress

import pytest
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st

from pie_dist.sweep.progress import Display
from pie_dist.sweep.store import Store
from tests.engine import run
from tests.sweeps import assert_same_results, assert_stored_once, write_spec

SHIFTED = """
from pathlib import Path
from own_code import Ridge

class Shifted(Ridge):
    def fit(self, X, y):
        return super().fit(X + float(Path(__file__).with_name("shift.txt").read_text()), y)
"""
CHOICES = {
    "seed": [0, 1],
    "repeats": [2, 1, 3],
    "noise": [0.1, [0.1, 0.3], 0.3],
    "C": [1, [1, 10], 10],
    "penalty": [1.0, 3.0, {"tune": [0.1, 10.0]}],
    "payoffs": [False, True],
    "shift": [0, 1, 2],
}
EDITS = st.sampled_from([(name, value) for name, values in CHOICES.items() for value in values])
STOPS = st.none() | st.tuples(st.integers(0, 3), st.sampled_from(["interrupt", "kill"]))


class Stopping(Display):
    """Stops a run at the given arrival of results. A kill leaves no time to store what is waiting."""

    def __init__(self, arrivals, how, cleanup):
        super().__init__(quiet=True)
        self.arrivals, self.how, self.cleanup = arrivals, how, cleanup

    @contextmanager
    def stage(self, *arguments):
        yield self

    def advance(self, count):
        self.arrivals -= 1
        if self.arrivals < 0:
            if self.how == "kill":
                self.cleanup.setattr(Store, "flush", lambda store: None)
            raise KeyboardInterrupt


def write_project(folder, state):
    games = {"players": 2, "length": 40, "held_out": 10, "noise": state["noise"], "repeats": state["repeats"]}
    learners = {"svm": {"C": state["C"]}, "mine": {"class": "shifted:Shifted", "penalty": state["penalty"]}}
    (folder / "shifted.py").write_text(SHIFTED)
    (folder / "shift.txt").write_text(str(state["shift"]))
    top = {name: state[name] for name in ("seed", "payoffs")}
    return write_spec(folder, games=games, learners=learners, tune={"folds": 2}, **top)


@pytest.mark.usefixtures("shared_ray")
@settings(max_examples=8, phases=[Phase.explicit, Phase.generate], suppress_health_check=list(HealthCheck))
@given(steps=st.lists(st.tuples(st.lists(EDITS, max_size=3), STOPS), min_size=2, max_size=5))
@example(
    steps=[
        ([("penalty", CHOICES["penalty"][2])], (1, "kill")),
        ([("shift", 1)], (3, "interrupt")),
        ([("shift", 0)], None),
    ]
)
def test_the_end_is_that_of_one_clean_run(steps, tmp_path_factory):
    folder, state = tmp_path_factory.mktemp("sequence"), {name: values[0] for name, values in CHOICES.items()}
    for edits, stop in steps:
        state |= edits
        with pytest.MonkeyPatch.context() as cleanup, suppress(KeyboardInterrupt):
            cleanup.setattr("pie_dist.sweep.store._FLUSH_SECONDS", 0)
            run(write_project(folder, state), folder / "out", stop and Stopping(*stop, cleanup))
    spec = write_project(folder, state)
    assert set(run(spec, folder / "out")["status"]) <= {"ok", "degenerate"}
    run(spec, folder / "clean")
    assert_same_results(folder / "out", folder / "clean")
    assert_stored_once(folder / "out")
    assert not run(spec, folder / "out")["new"].any()
