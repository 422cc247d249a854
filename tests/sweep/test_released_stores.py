"""What a released version stored opens whole."""

import json
import shutil

import pandas as pd
import pytest

from tests.support import ROOT, pie

RELEASED = ROOT / "tests/stores/format-1"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(RELEASED, tmp_path / "copy")


def table(out, name):
    return pd.read_parquet(out / f"{name}.parquet")


@pytest.mark.parametrize("sweep", ["games", "data"])
def test_the_report_has_the_same_values(folder, sweep):
    pie("report", folder / sweep)
    for name in ("results", "trials", "payoffs", "stale"):
        before = table(RELEASED / sweep, name)
        assert len(before)
        pd.testing.assert_frame_equal(table(folder / sweep, name)[before.columns], before, check_exact=True)
    before, after = (json.loads((each / sweep / "summary.json").read_text()) for each in (RELEASED, folder))
    for name in ("cells", "ranking", "problems"):
        pd.testing.assert_frame_equal(pd.DataFrame(after[name]), pd.DataFrame(before[name]), atol=1e-12)


@pytest.mark.parametrize("sweep", ["games", "data"])
def test_running_the_spec_again_loses_no_row(folder, sweep):
    pie("sweep", folder / f"{sweep}.yaml", "--out", folder / sweep, status=int(sweep == "games"))
    columns = ["cell", "repeat", "player", "nscc", "fit_seconds"]
    before, after = (
        pd.concat([table(each / sweep, "results"), table(each / sweep, "stale")])[columns]
        for each in (RELEASED, folder)
    )
    assert set(before.merge(after, how="left", indicator=True)["_merge"]) == {"both"}


def test_results_whose_numbers_are_unchanged_are_not_run_again(folder):
    pie("sweep", folder / "data.yaml", "--out", folder / "data")
    before, after = (table(each / "data", "results") for each in (RELEASED, folder))
    times = [each["fit_seconds"].fillna(0) for each in (before, after)]
    assert set(after["learner"][times[0] != times[1]]) == {
        "sca",
        "cbs",
        "icel",
    }  # Their revisions have gone up.
    assert table(folder / "data", "trials").equals(table(RELEASED / "data", "trials"))


def test_the_earlier_tables_are_kept_since_they_may_have_been_edited(folder):
    pie("report", folder / "data")
    kept = folder / "data/outputs-of-format-1/results.parquet"
    assert kept.read_bytes() == (RELEASED / "data/results.parquet").read_bytes()
