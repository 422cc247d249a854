"""A damaged store gives the same values, or an error that names the file."""

import shutil

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pie_dist import InputError
from pie_dist.sweep.store import Store
from pie_dist.sweep.tables import write_tables
from tests.support import ROOT, pie

RELEASED = ROOT / "tests/stores/format-1"


def values(out):
    with Store.writing(out) as store, store.outputs.replacing() as staging:
        write_tables(store, store.manifest(), staging)
        return (
            store.id,
            store.manifest(),
            [pd.read_parquet(each).to_csv() for each in sorted(staging.iterdir())],
        )


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    out = shutil.copytree(RELEASED / "games", tmp_path_factory.mktemp("damage") / "out")
    return out, values(out)


@settings(max_examples=300, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_any_truncation_or_changed_byte(sound, data):
    out, expected = sound
    file = data.draw(
        st.sampled_from(
            sorted(each for each in (out / "store").rglob("*") if each.suffix in (".json", ".parquet"))
        )
    )
    content = file.read_bytes()
    at = data.draw(st.integers(0, len(content) - 1))
    changed = content[:at] + bytes([content[at] ^ data.draw(st.integers(1, 255))]) + content[at + 1 :]
    file.write_bytes(data.draw(st.sampled_from([changed, changed, content[:at]])))
    try:
        found = values(out)
    except InputError as error:
        found = expected if str(file) in str(error) else error
    finally:
        file.write_bytes(content)
    assert found == expected


def test_every_changed_bit_of_the_header_is_noticed(sound):
    file = sound[0] / "store/format.json"
    content = file.read_bytes()
    for bit in range(8 * len(content)):
        file.write_bytes((int.from_bytes(content) ^ 1 << bit).to_bytes(len(content)))
        with pytest.raises(InputError, match=r"format\.json"):
            Store(sound[0])
    file.write_bytes(content)


@pytest.mark.parametrize(
    "pattern", ["format.json", "plan.json", "fits/*/cell.json", "fits/*/0*", "trials/*/0*"]
)
@pytest.mark.parametrize("migrated", [False, True])
def test_zeros_or_an_empty_file_are_named_in_either_format(tmp_path, pattern, migrated):
    out = shutil.copytree(RELEASED / "games", tmp_path / "out")
    if migrated:
        values(out)
    file = min((out / "store").glob(pattern))
    content = file.read_bytes()
    file.write_bytes(b"" if file.suffix == ".json" else content[:4] + bytes(300) + content[304:])
    with pytest.raises(InputError, match=f"{file} is damaged"):
        values(out)


def test_the_remedy_works(tmp_path):
    folder = shutil.copytree(RELEASED, tmp_path / "copy")
    out, before = folder / "data", pd.read_parquet(RELEASED / "data/results.parquet")
    values(out)
    for pattern in ("format.json", "plan.json", "fits/*/cell.json", "fits/*/0*"):
        min((out / "store").glob(pattern)).unlink()
    pie("sweep", folder / "data.yaml", "--out", out)
    assert pd.read_parquet(out / "results.parquet")["nscc"].tolist() == before["nscc"].tolist()


def test_a_stray_copy_and_a_lost_description_are_named(tmp_path):
    out = shutil.copytree(RELEASED / "games", tmp_path / "out")
    values(out)
    part = min(out.glob("store/fits/*/0*"))
    stray = shutil.copy(part, part.with_name("000001 copy.parquet"))
    with pytest.raises(InputError, match=r"copy\.parquet is damaged"):
        values(out)
    stray.unlink()
    part.with_name("cell.json").unlink()
    with pytest.raises(InputError, match=f"{part.parent} has lost"):
        values(out)
