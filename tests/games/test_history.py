from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from pie_dist import History

STEPS = np.arange(6)
HISTORY = replace(History.from_moves(STEPS[:, None], 6, 2), given=STEPS[:, None] / 10)


@given(st.lists(st.integers(-6, 5)))
@example([0, 0, 3, 3])
@example([0, 2, 1, 3])
@example([-2, -1])
def test_any_selection_of_steps_gives_those_steps(steps):
    taken, wanted = HISTORY.take(steps), [step % 6 for step in steps]
    assert taken.moves[:, 0].tolist() == wanted
    assert (2 * taken.episode + taken.clock).tolist() == wanted
    assert taken.given[:, 0].tolist() == [step / 10 for step in wanted]


def test_a_mask_selects_and_a_step_past_the_end_is_refused():
    assert HISTORY.take(STEPS > 3).moves[:, 0].tolist() == [4, 5]
    with pytest.raises(IndexError):
        HISTORY.take([5, 6])
