import numpy as np
import pandas as pd
import pytest

from pie_dist import InputError, infer, infer_ids
from pie_dist.report.network import write_networks
from pie_dist.report.payoffs import OUTPUT, write_inference

PLAYS = pd.DataFrame(np.random.default_rng(0).integers(2, size=(120, 3)), columns=["a", "b", "site"])


@pytest.fixture(scope="module")
def payoffs():
    return infer(PLAYS, players="a,b", learner="logit", alpha=0, draws=0)


@pytest.fixture(scope="module")
def networks():
    return infer_ids(pd.DataFrame({"A": [0.1, 0.4], "B": [0.3, 0.2]}))


def files(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*.*")}


def test_a_second_run_leaves_none_of_the_firsts_files_and_all_of_the_users(payoffs, tmp_path):
    write_inference(payoffs, tmp_path)
    first = files(tmp_path)
    write_inference(infer(PLAYS, players="a,b", by="site", learner="logit", alpha=0, draws=0), tmp_path)
    assert files(tmp_path) >= {"game-1.nfg", "figures/payoffs-by-group.png"}
    own = {"notes.csv", "figures/map.png"}
    for name in own:
        (tmp_path / name).write_text("mine")
    write_inference(payoffs, tmp_path)
    assert files(tmp_path) == first | own


@pytest.mark.parametrize("name", ["scores.csv", "summary.json", "game-2.nfg", "figures/payoffs.png"])
def test_a_users_file_is_never_overwritten(name, payoffs, tmp_path):
    (tmp_path / "figures").mkdir()
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=f"could overwrite .*{name}"):
        write_inference(payoffs, tmp_path)
    assert (files(tmp_path), (tmp_path / name).read_text()) == ({name}, "mine")


def test_an_earlier_result_is_kept_from_another_command_and_when_it_is_an_input(payoffs, networks, tmp_path):
    write_inference(payoffs, tmp_path)
    with pytest.raises(InputError, match="could overwrite"):
        write_networks(networks, tmp_path)
    with pytest.raises(InputError, match=r"could overwrite .*payoffs\.csv"):
        OUTPUT.prepare(tmp_path, [tmp_path / "payoffs.csv"])
