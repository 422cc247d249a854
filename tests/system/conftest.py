import psutil
import pytest


@pytest.fixture(autouse=True, scope="session")
def _isolated():
    if [name for name, link in psutil.net_if_stats().items() if link.isup] != ["lo"]:
        pytest.exit(
            "These tests start servers, and need a network of loopback alone. Run `make test-system`.", 1
        )
