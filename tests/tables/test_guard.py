"""Only a file that is known to be ours, and unchanged, is replaced or removed."""

import shutil

import pytest

from pie_dist import InputError
from pie_dist.tables.guard import Guard
from tests.support import ROOT, pie


def write(guard, **files):
    with guard.replacing() as staging:
        for name, text in files.items():
            (staging / name).write_text(text)


def contents(folder):
    return {path.name: path.read_text() for path in folder.glob("[!.]*")}


def test_our_files_go_but_an_edited_one_and_the_users_stay(tmp_path):
    guard = Guard(tmp_path, "test")
    write(guard, a="1", b="1", c="1")
    for name in "cd":
        (tmp_path / name).write_text("mine")
    write(guard, a="2")
    assert contents(tmp_path) == {"a": "2", "c": "mine", "d": "mine"}
    for name in "cd":
        with pytest.raises(InputError, match=f"could overwrite .*{name},"):
            write(guard, a="3", **{name: "3"})
    with pytest.raises(InputError, match="could overwrite"):
        write(Guard(tmp_path, "another"), a="3")
    guard.remove()
    assert contents(tmp_path) == {"c": "mine", "d": "mine"}


def test_a_link_is_not_written_through_or_replaced(tmp_path):
    (tmp_path / "a").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(InputError, match="could overwrite"):
        write(Guard(tmp_path, "test"), a="1")


def test_an_interrupted_replacement_disowns_nothing(tmp_path, monkeypatch):
    guard, move = Guard(tmp_path, "test"), shutil.move
    write(guard, a="1", b="1")

    def move_one(source, target):
        move(source, target)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "move", move_one)
        with pytest.raises(KeyboardInterrupt):
            write(guard, a="2", b="2")
    assert contents(tmp_path) == {"a": "2", "b": "1"}
    write(guard, a="3", b="3")
    assert contents(tmp_path) == {"a": "3", "b": "3"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("lab.csv", "episode,step,p1,p2\n1,1,a1,a2\n"),
        ("lab-truth.csv", "player,action,situation,payoff\np1,a1,p2=a1,3\n"),
    ],
)
def test_simulate_keeps_a_file_that_only_looks_like_its_own(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert name in pie("simulate", "matrix", "--players", 2, "--out", tmp_path / "lab.csv", status=2).stderr
    assert contents(tmp_path) == {name: text}


@pytest.mark.parametrize("released", [False, True])
def test_a_sweeps_folder_keeps_the_users_table(tmp_path, released):
    stores = shutil.copytree(ROOT / "tests/stores/format-1", tmp_path / "stores")
    out = stores / "data" if released else tmp_path / "out"
    out.mkdir(exist_ok=True)
    (out / "stale.parquet").write_text("mine")
    assert "stale.parquet" in pie("sweep", stores / "data.yaml", "--out", out, status=2).stderr
    assert (out / "stale.parquet").read_text() == "mine"
