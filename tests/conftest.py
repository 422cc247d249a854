import os

import pytest
from hypothesis import settings

from pie_dist.cluster.connection import connected
from pie_dist.tracking.address import QUIET_MLFLOW

# Before any test imports MLflow or numpy's threads start.
os.environ.update(QUIET_MLFLOW, OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _apart_from_the_user(tmp_path_factory):
    """No test joins the developer's cluster, or logs to their MLflow."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS", "RAY_AUTH_TOKEN", "MLFLOW_TRACKING_URI"):
            patch.delenv(name, raising=False)
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data-home")))
        yield


@pytest.fixture(scope="module")
def shared_ray():
    with connected(None, workers=2):
        yield
