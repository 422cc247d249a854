"""The shell blocks of each tutorial and how-to run, in order, in an empty folder."""

import importlib
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from pie_dist import check_family, check_learner
from pie_dist.learners.method import Method
from pie_dist.scoring.evaluation import Evaluation
from pie_dist.scoring.splits import hold_out
from pie_dist.sweep.own_code.modules import OwnModules
from pie_dist.sweep.plan import load_plan
from tests.support import ROOT, pie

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


def test_the_examples_of_a_learner_and_a_family_work(extending, tmp_path):
    (tmp_path / "spec.yaml").write_text(
        "".join(re.findall(r"^```yaml\n(.*?)^```", extending, re.DOTALL | re.MULTILINE))
    )
    plan = load_plan(tmp_path / "spec.yaml")
    learner, game = (
        plan.cells[0].learner.method.cls(),
        plan.spec.blocks[0].family().generate(np.random.default_rng(0)),
    )
    assert Evaluation(Method(learner), game, hold_out(game)).outcomes([0])[0].metrics["pcc_identified"] > 0.9
    with OwnModules(plan.workspace).visible():
        check_learner(importlib.import_module("mine").Ridge())
