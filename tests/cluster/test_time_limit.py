"""The time limit without Ray, and on a system without alarms."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from pie_dist.cluster.workers import time_limit


def spin():
    with time_limit(0.05):
        while True:
            with suppress(Exception):
                sum(range(1000))


def test_an_alarm_stops_a_fit_and_is_then_put_back():
    before = signal.getsignal(signal.SIGALRM)
    with pytest.raises(TimeoutError, match="time limit"):
        spin()
    assert signal.getsignal(signal.SIGALRM) == before


def test_the_limit_holds_without_alarms(monkeypatch):
    monkeypatch.delattr(signal, "SIGALRM")
    monkeypatch.delattr(signal, "setitimer")
    with pytest.raises(TimeoutError, match="time limit"):
        spin()


def test_the_limit_holds_in_another_thread():
    with ThreadPoolExecutor() as pool, pytest.raises(TimeoutError, match="time limit"):
        pool.submit(spin).result()


def test_ray_is_not_needed():
    source = """
import sys
from pie_dist.cluster.workers import prepare_worker, time_limit
prepare_worker()
with time_limit(60):
    assert "ray" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", source], check=True)
