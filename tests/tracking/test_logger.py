"""Logging copied and moved folders, and logging to a real server through a proxy that refuses some requests."""

import itertools
import os
import shutil
import subprocess
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from mlflow import MlflowClient

from pie_dist.sweep.store import Store
from pie_dist.tracking.address import Tracking
from pie_dist.tracking.database import bring_up_to_date
from pie_dist.tracking.folder_identity import ID_FILE
from pie_dist.tracking.logger import logging_to
from pie_dist.tracking.ui import serving
from tests.support import ROOT, pie
from tests.sweeps import assert_logged_once, write_spec

GAMES = {"family": "own_code:Coin", "repeats": 2}
LEARNERS = {"mine": {"class": "own_code:Ridge", "penalty": list(range(1, 13))}}


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("swept")
    pie("sweep", write_spec(folder, games=GAMES, learners=LEARNERS), "--out", folder / "out")
    return folder / "out"


@pytest.fixture(scope="module")
def empty_database(tmp_path_factory):
    bring_up_to_date(database := tmp_path_factory.mktemp("empty") / "mlflow.db")
    return database


@pytest.fixture
def uri(empty_database, tmp_path):
    return f"sqlite:///{shutil.copy(empty_database, tmp_path)}"


@pytest.fixture
def out(swept, tmp_path):
    return shutil.copytree(swept, tmp_path / "a")


def log(out, uri):
    with logging_to(Tracking.resolve(uri), Store(out)) as logger:
        return logger.finish("FINISHED")


def logged_parent(out, uri):
    assert not log(out, uri).error
    return assert_logged_once(out, uri).info.run_id


def artifacts(uri, run_id):
    return {each.path for each in MlflowClient(uri).list_artifacts(run_id)}


def test_a_variant_in_a_copy_leaves_the_originals_runs_and_files_alone(out, uri, tmp_path):
    original = logged_parent(out, uri)
    subprocess.run(["cp", "-a", out, tmp_path / "b"], check=True)
    variant = write_spec(tmp_path, games=GAMES, learners={"mine": {"class": "own_code:Ridge", "penalty": 1}})
    pie("sweep", variant, "--out", tmp_path / "b", "--tracking-uri", uri)
    assert assert_logged_once(tmp_path / "b", uri).info.run_id != original
    assert assert_logged_once(out, uri).info.run_id == original
    (kept,) = tmp_path.glob(f"artifacts/{original}/artifacts/results.parquet")
    assert kept.read_bytes() == (out / "results.parquet").read_bytes()


def test_a_moved_folder_keeps_its_parent_and_a_copy_in_its_place_does_not_take_it(out, uri, tmp_path):
    original = logged_parent(out, uri)
    moved = out.rename(tmp_path / "moved")
    shutil.copytree(moved, out)
    assert logged_parent(out, uri) != original
    assert logged_parent(moved, uri) == original


def test_a_parent_of_the_first_release_is_continued_by_its_own_folder_only(uri, tmp_path):
    out, client = shutil.copytree(ROOT / "tests/stores/format-1/data", tmp_path / "a"), MlflowClient(uri)
    experiment = client.create_experiment("released-data", str(tmp_path / "artifacts"))
    original = client.create_run(
        experiment, tags={"pie.sweep": Store(out).id, "pie.kind": "sweep"}
    ).info.run_id
    copied_before = shutil.copytree(out, tmp_path / "b")
    for folder in (out, copied_before):
        pie("report", folder)
    assert logged_parent(copied_before, uri) != original
    assert logged_parent(shutil.copytree(out, tmp_path / "copied-after"), uri) != original
    assert logged_parent(out, uri) == original


class Proxy(BaseHTTPRequestHandler):
    """Passes requests on to MLflow. The server's `refusal` or `loss` of a request gives a status instead."""

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, content = self.server.refusal(self, body), b"No."
        if not status:
            mlflow = HTTPConnection(self.server.mlflow)
            mlflow.request(self.command, self.path, body, dict(self.headers))
            answer = mlflow.getresponse()
            status, content = self.server.loss(self) or answer.status, answer.read()
            mlflow.close()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = relay

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def server(empty_database, tmp_path_factory):
    database = shutil.copy(empty_database, tmp_path_factory.mktemp("server"))
    with serving(Tracking.resolve(f"sqlite:///{database}"), None) as (address, _):
        yield address


@pytest.fixture
def proxy(server):
    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        proxy.mlflow, proxy.uri = server.removeprefix("http://"), f"http://127.0.0.1:{proxy.server_port}"
        proxy.refusal = proxy.loss = lambda *_: None
        threading.Thread(target=proxy.serve_forever).start()
        yield proxy
        proxy.shutdown()


@pytest.mark.parametrize("period", [10, 5])
def test_a_server_that_keeps_saying_slow_down_gets_everything_once(out, server, proxy, period):
    posts = itertools.count(1)
    proxy.refusal = lambda request, _: request.command == "POST" and next(posts) % period == 0 and 429
    assert not log(out, proxy.uri).error
    assert next(posts) > 5 * period
    assert assert_logged_once(out, server).info.status == "FINISHED"


def test_outages_longer_than_the_clients_retries_do_not_add_up(out, server, proxy):
    posts = itertools.count()
    proxy.refusal = lambda request, _: request.command == "POST" and next(posts) % 22 >= 18 and 503
    assert not log(out, proxy.uri).error
    assert assert_logged_once(out, server).info.status == "FINISHED"


def test_a_lost_answer_makes_no_second_run(out, server, proxy):
    proxy.loss = lambda request: request.path.endswith("runs/create") and 502
    assert not log(out, proxy.uri).error
    assert_logged_once(out, server)


def test_a_file_that_is_too_large_is_named_and_the_rest_is_logged(out, server, proxy):
    outputs = Store(out).outputs
    with outputs.replacing() as staging:
        shutil.copytree(out / "figures", staging / "figures")
        for name in ("results.parquet", "trials.parquet", "report.html"):
            shutil.copy(out / name, staging)
        (staging / "payoffs.parquet").write_bytes(os.urandom(2**22))
    (out / "figures/private.png").write_text("the user's")
    proxy.refusal = lambda _, body: len(body) >= 2**22 and 413
    logged = log(out, proxy.uri)
    assert "not payoffs.parquet" in logged.error
    assert "413" in logged.error
    assert assert_logged_once(out, server).info.status == "FINISHED"
    assert artifacts(proxy.uri, logged.run_id) >= {"spec.yaml", "results.parquet", "report.html", "figures"}

    proxy.refusal = lambda *_: None
    assert not log(out, proxy.uri).error
    assert "payoffs.parquet" in artifacts(proxy.uri, logged.run_id)
    figures = [each.path for each in MlflowClient(proxy.uri).list_artifacts(logged.run_id, "figures")]
    assert "figures/private.png" not in figures


def test_an_artifact_store_that_cannot_be_reached_leaves_no_run_open(out, uri, tmp_path):
    (tmp_path / "file").touch()
    MlflowClient(uri).create_experiment("spec", (tmp_path / "file/artifacts").as_uri())
    assert "artifact store" in log(out, uri).error
    assert assert_logged_once(out, uri).info.status == "FINISHED"


def test_logging_that_is_given_up_leaves_no_run_open(out, server, proxy):
    proxy.refusal = lambda request, _: request.path.endswith("log-batch") and 413
    assert "413" in log(out, proxy.uri).error
    client, folder = MlflowClient(server), (out / "store" / ID_FILE).read_text().split()[0]
    experiments = [client.get_experiment_by_name("spec").experiment_id]
    (parent,) = client.search_runs(experiments, f"tags.`pie.folder` = '{folder}'")
    assert parent.info.status == "KILLED"
    assert not client.search_runs(experiments, "attributes.status = 'RUNNING'")
