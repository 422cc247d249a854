import numpy as np

from pie_dist.scoring.validation import Score
from pie_dist.sweep.freshness import Freshness
from pie_dist.sweep.plan import load_plan
from pie_dist.sweep.search import Search, TrialResult
from pie_dist.sweep.store import Store
from tests.sweeps import write_spec

RANGES = {"C": {"tune": {"loguniform": [0.01, 100]}}, "alpha": {"tune": [0.5, 0.9]}}


def search_in(folder, out, order, most=99, **changes):
    """Score candidates by a known curve, telling each batch in the given order."""
    document = {"games": {"family": "matrix"}, "learners": {"svm": RANGES}, "tune": {"trials": 22}} | changes
    plan = load_plan(write_spec(folder, **document))
    with Store.writing(folder / out) as store:
        search, ran = Search(plan.cells[0], plan, store, Freshness(store, plan.workspace)), 0
        while not search.done and ran < most:
            for number in order(list(iter(search.ask, None)))[: most - ran]:
                candidate = search.candidates[number]
                merit = candidate["alpha"] - abs(np.log10(candidate["C"]) - 1)
                search.tell(number, TrialResult(Score("nscc", merit, 1, 0), 0.0, ""))
                ran += 1
        store.flush()
    return search, ran


def test_a_search_finds_the_peak_whatever_the_order_of_results(tmp_path):
    forward, _ = search_in(tmp_path, "forward", list)
    backward, _ = search_in(tmp_path, "backward", lambda batch: batch[::-1])
    assert forward.candidates == backward.candidates
    assert 4 < forward.candidates[forward.winner]["C"] < 25


def test_a_search_resumes_where_it_stopped(tmp_path):
    whole, _ = search_in(tmp_path, "whole", list)
    search_in(tmp_path, "resumed", list, most=14)
    resumed, ran = search_in(tmp_path, "resumed", list)
    assert (resumed.candidates, ran) == (whole.candidates, 8)


def test_more_repeats_tune_again(tmp_path):
    search_in(tmp_path, "out", list)
    assert search_in(tmp_path, "out", list)[1] == 0
    assert search_in(tmp_path, "out", list, games={"family": "matrix", "repeats": 11})[1] == 22
