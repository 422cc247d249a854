import socket

import pytest

from pie_dist import InputError
from pie_dist.cluster.connection import resolve_address
from pie_dist.tracking.address import Tracking


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def test_credentials_leave_the_uri(closed_port):
    tracking = Tracking.resolve(f"http://ada:p%40ssword@127.0.0.1:{closed_port}/")
    assert tracking.variables["MLFLOW_TRACKING_PASSWORD"] == "p@ssword"
    with pytest.raises(InputError, match="does not answer") as error:
        tracking.check()
    assert "ssword" not in f"{error.value} {tracking}"


def test_someone_elses_file_is_not_used_as_a_database(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="not an SQLite file"):
        Tracking.resolve(f"sqlite:///{tmp_path}/notes.txt").check()


def test_without_a_data_folder_to_write_in_a_sweep_logs_into_its_own(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "file"))
    assert Tracking.resolve(None, tmp_path / "out").database == tmp_path / "out/mlflow/mlflow.db"


def test_a_ray_that_does_not_answer_is_named(closed_port):
    with pytest.raises(InputError, match="Ray does not answer"):
        resolve_address(f"127.0.0.1:{closed_port}")
    with pytest.raises(InputError, match="pie submit"):
        resolve_address(f"http://127.0.0.1:{closed_port}")
