import pytest

from pie_dist import InputError
from pie_dist.sweep.sealed import whole_file
from pie_dist.sweep.store import Store


def test_the_later_row_stands_and_the_earlier_is_kept(tmp_path):
    with Store.writing(tmp_path) as store:
        for rows in (
            [{"number": 1, "status": "failed"}, {"number": 0, "status": "ok"}],
            [{"number": 1, "status": "ok"}],
        ):
            store.add("fits", "key", rows)
            store.flush()
    assert store.read("fits", "key", ["status"]).to_pydict() == {"number": [0, 1], "status": ["ok", "ok"]}
    assert len(store.parts("fits", "key")) == 2


def test_a_file_appears_whole_or_not_at_all(tmp_path):
    def write_half():
        with whole_file(tmp_path / "table") as file:
            file.write(b"half")
            raise KeyboardInterrupt

    (tmp_path / "table").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_someone_elses_files_are_not_replaced(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(InputError, match=r"could overwrite .*report\.html"), Store.writing(tmp_path):
        pass


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "store").mkdir()
    (tmp_path / "store/format.json").write_text('{"format": 99, "id": "x"}')
    with pytest.raises(InputError, match="Upgrade pie_dist"):
        Store(tmp_path)
