"""However a table was saved, it gives the same history, or an error that says where and what to do."""

import io

import numpy as np
import pandas as pd
import pytest

from pie_dist import InputError, read_history

CLEAN = """\
date,us,them,force,price
2024-01-05,Rock,café,-1.5,1200.5
2024-01-06,Paper,None,0.25,980
2024-01-13,NA,café,3,1010.25
2024-01-14,Rock,None,-0.75,1500
2024-01-15,Rock,café,2.5,1320.75
2024-01-16,Paper,None,0.5,990
"""
OPTIONS = {"players": "us,them,force", "time": "date", "environment": "price", "bins": 2}


def assert_is_the_clean_history(history):
    assert [who.actions for who in history.players] == [
        ("NA", "Paper", "Rock"),
        ("café", "None"),
        ("low", "high"),
    ]
    assert history.moves.T.tolist() == [[2, 1, 0, 2, 2, 1], [0, 1, 0, 1, 0, 1], [0, 0, 1, 0, 1, 1]]
    assert history.clock.tolist() == [0, 1, 8, 9, 10, 11]
    assert history.environment.ravel().tolist() == [1200.5, 980, 1010.25, 1500, 1320.75, 990]


def frame():
    return pd.read_csv(io.StringIO(CLEAN), keep_default_na=False, parse_dates=["date"])


def with_dates(layout):
    return frame().to_csv(index=False, date_format=layout)


HEADER, *ROWS = CLEAN.splitlines(keepends=True)
TEXTS = {
    "clean": CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons with decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands points": CLEAN.replace(",", ";").replace(".", ",").replace(";1500", ";1.500"),
    "thousands commas": CLEAN.replace("1200.5", '"1,200.5"'),
    "typographic minus": CLEAN.replace(",-", ",−"),
    "title rows": "Plays, as exported\ndate,2024\n\n" + CLEAN,
    "empty rows": HEADER + "\n,,,,\n".join(ROWS) + "  \n",
    "total row": CLEAN + "Total,,,4,7001.5\n",
    "total and mean rows": CLEAN + "Total,,,4,7001.5\nMean,,,0.7,1166.9\n",
    "footnote": CLEAN + "\nSource: the laboratory's records\n",
    "header repeated": HEADER + "".join(ROWS[:3]) + HEADER + "".join(ROWS[3:]),
    "stray spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": CLEAN.replace(",café", ', "café"'),
    "header in capitals": HEADER.upper() + "".join(ROWS),
    "rock beside Rock": CLEAN.replace("Rock", "rock", 1),
    "decomposed accent": CLEAN.replace("é", "e\u0301", 1),
    "rows reversed": HEADER + "".join(ROWS[::-1]),
    "index column": frame().to_csv(),
    "day first": with_dates("%d/%m/%Y"),
    "month first": with_dates("%m/%d/%y"),
    "dots": with_dates("%d.%m.%Y"),
    "month names": with_dates("%B %d, %Y"),
    "short month names": with_dates("%d-%b-%y"),
    "digits only": with_dates("%Y%m%d"),
    "with a time of day": with_dates("%Y-%m-%dT12:00:00Z"),
}


@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
def test_any_spelling_gives_the_clean_history(text, tmp_path):
    (tmp_path / "plays.csv").write_bytes(text.encode())
    assert_is_the_clean_history(read_history(tmp_path / "plays.csv", **OPTIONS))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_any_encoding_gives_the_clean_history(encoding, tmp_path):
    (tmp_path / "plays.txt").write_bytes(CLEAN.encode(encoding))
    assert_is_the_clean_history(read_history(tmp_path / "plays.txt", **OPTIONS))


@pytest.mark.parametrize(
    ("suffix", "save"),
    [
        ("xlsx", lambda table, path: table.to_excel(path, index=False, startrow=2, startcol=1)),
        ("parquet", lambda table, path: table.astype({"us": "category"}).to_parquet(path)),
        ("dta", lambda table, path: table.astype({"us": "category"}).to_stata(path, version=118)),
    ],
)
def test_any_format_gives_the_clean_history(suffix, save, tmp_path):
    save(frame(), tmp_path / f"plays.{suffix}")
    assert_is_the_clean_history(read_history(tmp_path / f"plays.{suffix}", **OPTIONS))


def test_a_dataframe_may_keep_its_time_in_the_index():
    assert_is_the_clean_history(read_history(frame().set_index("date"), **OPTIONS))


def test_the_sheet_with_the_columns_is_found(tmp_path):
    with pd.ExcelWriter(tmp_path / "plays.xlsx") as workbook:
        pd.DataFrame({"about": ["Plays"]}).to_excel(workbook, sheet_name="Notes")
        frame().to_excel(workbook, sheet_name="Data")
    assert_is_the_clean_history(read_history(tmp_path / "plays.xlsx", **OPTIONS))
    with pytest.raises(InputError, match=r"no sheet 'Dat'. Did you mean 'Data'"):
        read_history(tmp_path / "plays.xlsx", sheet="Dat", **OPTIONS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("980", "about 980"), "row 3, column 'price': 'about 980' is not a number.*missing"),
        (CLEAN.replace("2024-01-13", "soon"), "row 4, column 'date': 'soon' is not a time"),
        (CLEAN.replace("2024-01-13", ""), "row 4, column 'date': the value is missing"),
        ("Title\n\n" + CLEAN.replace("01-14", "01-06"), "row 7, column 'date'.*repeated from row 5"),
        (CLEAN.replace("0.25", "0,25"), "row 3, column 6: the row has more cells"),
        (CLEAN.replace("price", "Date").replace("date", "DATE"), "columns 1 and 5 .* both called"),
        (HEADER + "01/02/2024,a,b,1,1\n03/04/2024,b,a,2,2\n", "row 2, column 'date'.*which the month"),
        (CLEAN.replace(",Paper", ',"Paper'), "row 3, column 'us': a quote opens here"),
        (HEADER, "no rows"),
        ("", "is empty"),
    ],
)
def test_what_cannot_be_read_is_named(text, message, tmp_path):
    (tmp_path / "plays.csv").write_bytes(text.encode())
    options = OPTIONS | ({} if "price" in text else {"environment": None})
    with pytest.raises(InputError, match=message) as raised:
        read_history(tmp_path / "plays.csv", **options)
    assert "plays.csv" in str(raised.value)


@pytest.mark.parametrize("name", ["plays.xlsx", "plays.parquet", "plays.dta", "plays.csv"])
def test_a_damaged_file_is_refused(name, tmp_path):
    (tmp_path / name).write_bytes(np.random.default_rng(0).bytes(2000))
    with pytest.raises(InputError, match=name):
        read_history(tmp_path / name, **OPTIONS)


def test_bins_do_not_depend_on_the_last_digits():
    exact = pd.DataFrame({"a": [0.1, 0.3, 0.1 + 0.2, 0.3, 0.7, 0.9], "b": list("xyxyxy")})
    moves = [read_history(table, players="a,b", bins=2).moves for table in (exact, exact.round(14))]
    assert moves[0][:, 0].tolist() == moves[1][:, 0].tolist() == [0, 0, 0, 0, 1, 1]


def test_a_step_that_reads_like_the_header_is_kept(tmp_path):
    (tmp_path / "plays.csv").write_text("A,B\nA,B\nB,B\nA,A\nA,B\n")
    assert read_history(tmp_path / "plays.csv", players="A,B").moves.tolist() == [
        [0, 1],
        [1, 1],
        [0, 0],
        [0, 1],
    ]
