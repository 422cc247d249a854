import os

import pytest

from pie_dist.analysis import parallel


@pytest.mark.parametrize("worthwhile", [False, True])
def test_results_keep_their_order_and_only_worthwhile_work_leaves_the_process(worthwhile, monkeypatch):
    monkeypatch.setattr(parallel, "cpu_count", lambda: 2)
    results = list(
        parallel.in_parallel(lambda a, b: (a * b, os.getpid()), [(n, 2) for n in range(6)], worthwhile)
    )
    assert [product for product, _ in results] == [0, 2, 4, 6, 8, 10]
    assert {process != os.getpid() for _, process in results} == {worthwhile}
