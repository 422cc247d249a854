import json

import pytest

from pie_dist import InputError
from pie_dist.launch.head_folders import claim, find
from pie_dist.sweep.fingerprints import digest


@pytest.fixture(autouse=True)
def _results(tmp_path, monkeypatch):
    monkeypatch.setenv("PIE_RESULTS", str(tmp_path))


def swept(folder, spec=None):
    (folder / "store").mkdir(parents=True, exist_ok=True)
    (folder / "store/plan.json").write_text(json.dumps({"spec": spec}))
    return folder


def test_each_owner_has_a_folder_and_finds_it_again(tmp_path):
    folders = {owner: swept(claim("sweep", owner, "")) for owner in ("a-1", "b-1", "b-2")}
    assert folders["a-1"] == tmp_path / "sweep"
    assert len(set(folders.values())) == 3
    for owner, folder in folders.items():
        assert (
            claim("sweep", owner, "edited") == find("sweep", owner) == find(f"./{folder.name}", "c") == folder
        )
    assert find("sweep", "a") == folders["a-1"]
    for person in "bc":
        with pytest.raises(InputError, match=f"Several sweeps .*{folders['b-2'].name}"):
            find("sweep", person)
    with pytest.raises(InputError, match="Check the name"):
        find("sweep", "c-1")


def test_a_colleague_can_fetch_the_only_sweep_of_a_name():
    assert swept(claim("one/two", "a-1", "")) == find("one/two", "b")


def test_a_folder_without_an_owner_goes_to_the_spec_that_made_it(tmp_path):
    earlier = swept(tmp_path / "sweep", {"seed": 1})
    assert find("sweep", "a") == earlier
    assert claim("sweep", "b-1", digest({"seed": 2})) != earlier
    assert claim("sweep", "a-1", digest({"seed": 1})) == earlier
