"""Stored results stay current across releases, so numbers must not move unless a revision goes up."""

import pytest

from pie_dist.registry import BUILT_IN
from tests.pinned import CASES, TOLERANCE, pins, revision_of


def test_every_built_in_part_is_pinned():
    assert CASES.keys() == BUILT_IN | {"scoring"}


@pytest.mark.parametrize("name", CASES)
def test_results_move_only_with_their_revision(name):
    pin = pins()[name]
    assert pin["revision"] == revision_of(name), "Run `python -m tests.pinned`."
    assert pin["values"]
    assert CASES[name]() == pytest.approx(pin["values"], abs=TOLERANCE.get(name, 1e-3)), (
        "The results have moved. If that is meant, raise the revision in pie_dist/registry.py."
    )
