"""An SQLite file that is not ours stays as it is. Our own is upgraded, after a backup."""

import shutil
import sqlite3
from contextlib import closing

import pytest
import sqlalchemy
from alembic import command
from mlflow import MlflowClient
from mlflow.store.db import utils
from mlflow.store.tracking.dbmodels.initial_models import Base

from pie_dist import InputError
from pie_dist.tracking.address import Tracking
from pie_dist.tracking.database import bring_up_to_date, default_database, known_schemas
from tests.support import pie
from tests.sweeps import write_spec

MLFLOW_2_22 = "0584bdc529eb"


def execute(database, statement):
    with closing(sqlite3.connect(database)) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.fixture(scope="module")
def older(tmp_path_factory):
    """MLflow's own migrations, run only as far as that release had them."""
    database = tmp_path_factory.mktemp("older") / "mlflow.db"
    engine, config = sqlalchemy.create_engine(uri := f"sqlite:///{database}"), utils._get_alembic_config(uri)
    Base.metadata.create_all(engine)
    with engine.begin() as config.attributes["connection"]:
        command.upgrade(config, MLFLOW_2_22)
    execute(database, "INSERT INTO experiments (name, lifecycle_stage) VALUES ('earlier', 'active')")
    return database


def test_we_read_the_same_latest_schema_as_mlflow():
    assert known_schemas()[-1] == utils._get_latest_schema_revision()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("SELECT 1", "older MLflow"),
        ("UPDATE alembic_version SET version_num = 'yet_to_come'", "newer MLflow"),
        ("DROP TABLE metrics", "not MLflow's"),
    ],
)
def test_no_command_touches_someone_elses_file(older, tmp_path, change, reason):
    (tmp_path / "theirs").mkdir()
    database = shutil.copyfile(older, tmp_path / "theirs/mlflow.db")
    execute(database, change)
    before = database.read_bytes()
    spec = write_spec(tmp_path, games={"family": "own_code:Coin"}, learners={"last_action": {}})
    for arguments in (["sweep", spec, "--out", tmp_path / "out"], ["ui"]):
        assert reason in pie(*arguments, "--tracking-uri", f"sqlite:///{database}", status=2).stderr
    with pytest.raises(InputError, match=reason):
        Tracking.resolve(f"sqlite:///{database}?timeout=5").check()
    with pytest.raises(InputError, match=reason):
        bring_up_to_date(database)
    assert database.read_bytes() == before
    assert list(database.parent.iterdir()) == [database]


def test_our_own_file_is_upgraded_after_a_backup(older, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    default_database().parent.mkdir()
    database, tracking = shutil.copyfile(older, default_database()), Tracking.resolve(None)
    tracking.check()
    bring_up_to_date(database)
    (backup,) = database.parent.glob("*backup*")
    assert execute(backup, "SELECT version_num, name FROM alembic_version, experiments") == [
        (MLFLOW_2_22, "earlier")
    ]
    assert execute(database, "SELECT version_num FROM alembic_version") == [(known_schemas()[-1],)]
    assert MlflowClient(tracking.uri).get_experiment_by_name("earlier")
