"""An embedded Ray that is stopped, given a long TMPDIR, or denied the signals that Windows lacks."""

import os
import signal
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from pie_dist.tracking.address import Tracking
from tests.support import pie
from tests.sweeps import (
    alive,
    assert_logged_once,
    at_startup,
    descendants,
    results,
    start_pie,
    wait_for,
    write_spec,
)

GAMES = {"family": "own_code:Coin", "repeats": 2}
ENDLESS = {"class": "own_code:Ridge", "pause": {"tune": [0, 600]}}
NO_POSIX = """
import os, signal

for name in "SIGHUP SIGALRM SIGUSR1 SIGUSR2 SIGQUIT alarm setitimer ITIMER_REAL".split():
    delattr(signal, name)
del os.killpg
"""


@pytest.fixture
def temporary():
    """Short enough for Ray's sockets, which pytest's own folders are not."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder)


def folders_in(folder):
    return [path for path in folder.iterdir() if path.is_dir()]


def start_endless(tmp_path, temporary):
    spec = write_spec(tmp_path, games=GAMES, learners={"mine": ENDLESS}, tune={"folds": 2})
    variables = os.environ | {"TMPDIR": str(temporary)}
    return start_pie("sweep", spec, "--out", tmp_path / "out", "--workers", 2, env=variables)


@pytest.mark.parametrize("whole_job", [False, True])
def test_sigterm_stops_a_sweep_quietly_and_leaves_nothing(tmp_path, temporary, whole_job):
    with start_endless(tmp_path, temporary) as sweep:
        wait_for(lambda: list(temporary.glob("pie-*/pie-tune-*/*/*")))
        started = descendants(sweep)
        sweep.terminate()
        for process in started if whole_job else []:  # As a scheduler does.
            with suppress(psutil.NoSuchProcess):
                process.terminate()
        said = sweep.communicate()[0]
    assert sweep.returncode == 130, said
    assert all(line.startswith(("Ray and", "Trials:")) for line in said.splitlines() if line), said
    assert not alive(started)
    assert not folders_in(temporary)


@pytest.mark.parametrize("sign", ["pie-*/session_latest/logs/*agent*", "pie-*/pie-tune-*/*/*"])
def test_kill_9_leaves_nothing_while_ray_starts_or_later(tmp_path, temporary, sign):
    with start_endless(tmp_path, temporary) as sweep:
        wait_for(lambda: list(temporary.glob(sign)))
        started = descendants(sweep)
        sweep.kill()
    wait_for(lambda: not alive(started), 60)
    assert not folders_in(temporary)


def test_a_long_tmpdir(tmp_path):
    (long := tmp_path / ("scheduler" * 6)).mkdir()
    spec = write_spec(tmp_path, games=GAMES, learners={"mine": {"class": "own_code:Ridge"}})
    pie("sweep", spec, "--out", tmp_path / "out", env=os.environ | {"TMPDIR": str(long)})
    assert set(results(tmp_path / "out")["status"]) == {"ok"}


def test_without_posix_signals_a_sweep_keeps_its_time_limit_and_the_pages_are_served(tmp_path):
    variables = at_startup(tmp_path, NO_POSIX)
    learner = {"class": "own_code:Ridge", "pause": [0, 2]}
    spec = write_spec(tmp_path, games=GAMES | {"repeats": 1}, learners={"mine": learner}, time_limit=1)
    pie("sweep", spec, "--out", tmp_path / "out", env=variables, status=1)
    table = results(tmp_path / "out").set_index("pause")
    assert set(table.loc[0, "status"]) == {"ok"}
    assert table.loc[2, "message"].str.contains("time limit of 1 s").all()
    assert_logged_once(tmp_path / "out", Tracking.resolve(None).uri)

    with start_pie("ui", env=variables) as pages:
        first_line, started = pages.stdout.readline(), descendants(pages)
        pages.send_signal(signal.SIGINT)
        assert "Traceback" not in pages.communicate()[0]
    assert first_line.startswith("Latest sweep")
    assert not alive(started)
