"""The shell blocks of each tutorial and how-to run, in order, in an empty folder."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from pie_dist import check_family
from pie_dist.tracking.address import Tracking
from tests.support import ROOT, pie
from tests.sweeps import assert_logged_once, results

PAGES = sorted([*ROOT.glob("docs/tutorial-*.md"), *ROOT.glob("docs/how-to-*.md")])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_run(page, tmp_path):
    blocks = re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    assert blocks
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["bash", "-euo", "pipefail", "-c", "\n".join(blocks)]
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_links_between_pages_lead_somewhere():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    links = [
        page.parent / link for page in pages for link in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text())
    ]
    assert links
    assert not [link for link in links if not link.exists()]


@pytest.fixture
def extending(tmp_path):
    """The page on extensions, whose example files are written to `tmp_path`."""
    text = (ROOT / "docs/extending.md").read_text()
    for name, source in re.findall(r"^```python\n# (\S+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        (tmp_path / name).write_text(source)
    return text


def test_the_examples_of_families_and_a_behaviour_conform_and_play(extending, tmp_path):
    own = {name: each for path in tmp_path.glob("*.py") for name, each in runpy.run_path(path).items()}
    check_family(own["Coin"]())
    check_family(own["Team"]())
    check_family(own["Team"](), own["Sticky"]())
    pie(*re.search("^pie (simulate .*)", extending, re.MULTILINE)[1].split(), cwd=tmp_path)
    assert len((tmp_path / "plays.csv").read_text().splitlines()) == 1001


def test_the_examples_make_one_sweep(extending, tmp_path):
    blocks = re.findall(r"^```yaml\n(.*?)^```", extending, re.DOTALL | re.MULTILINE)
    (tmp_path / "spec.yaml").write_text("".join(blocks) + "tune: {folds: 2, trials: 2}")
    pie("sweep", tmp_path / "spec.yaml", "--out", tmp_path / "out")
    table = results(tmp_path / "out")
    assert table.groupby(["family", "behaviour", "learner"]).ngroups == 3 * 3
    assert table.query("behaviour == 'none'")["pcc_identified"].min() > 0.9
    assert table.groupby("cell")["worst_miss"].count().all()
    assert_logged_once(tmp_path / "out", Tracking.resolve(None).uri, ["worst_miss", "true_regret"])
    conformance = "import mine, pie_dist; pie_dist.check_learner(mine.Ridge())"
    subprocess.run([sys.executable, "-c", conformance], cwd=tmp_path, check=True)
