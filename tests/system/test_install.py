"""The package works outside the checkout. Its libraries are borrowed, since there is no network here."""

import subprocess
import sys
import sysconfig

import pytest

from tests.support import ROOT
from tests.sweeps import results, write_spec


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_runs_a_sweep(tmp_path, source):
    def run(*command):
        return subprocess.run(command, check=True, cwd=tmp_path, stdout=subprocess.PIPE, text=True).stdout

    run(sys.executable, "-m", "venv", "--without-pip", "env")
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python, offline = (
        tmp_path / "env/bin/python",
        ("--quiet", "--no-deps", "--no-index", "--no-build-isolation"),
    )
    if source == "wheel":
        run(python, "-m", "pip", "wheel", *offline, ROOT)
    wanted = next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+{ROOT.as_uri()}"
    run(python, "-m", "pip", "install", "--ignore-installed", *offline, wanted)

    assert run(python, "-c", "import pie_dist; print(pie_dist.__file__)").startswith(str(packages))
    spec = write_spec(tmp_path, games={"length": 100, "repeats": 2}, learners={"svm": {}})
    run(tmp_path / "env/bin/pie", "sweep", spec, "--out", "out")
    assert results(tmp_path / "out")["pcc"].count() == 6
