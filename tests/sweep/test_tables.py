import pandas as pd
import pytest

from pie_dist.sweep.store import CellRecord, Manifest, Store
from pie_dist.sweep.tables import write_tables


@pytest.mark.parametrize(
    ("values", "written"),
    [([1, 2**62], [1, 2**62]), ([1, 2**64], ["1", str(2**64)]), ([0.5, 2**60], ["0.5", str(2**60)])],
)
def test_a_setting_too_large_for_a_numeric_column_becomes_text(tmp_path, values, written):
    cells = [
        CellRecord(f"c{i}", "mine", {}, {"salt": value}, ["salt"], {}, ["p1"], 1, 0, f"c{i}", None, None)
        for i, value in enumerate(values)
    ]
    with Store.writing(tmp_path) as store:
        store.write_manifest(Manifest("test", {}, [], [], cells))
        for cell in cells:
            store.add("fits", cell.fits, [{"number": 0, "status": "ok"}])
        store.flush()
        write_tables(store, store.manifest(), tmp_path)
    assert pd.read_parquet(tmp_path / "results.parquet")["salt"].tolist() == written
