import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML

from pie_dist import InputError, read_history, states
from pie_dist.games.history import MISSING
from pie_dist.layouts.histories import read_groups
from pie_dist.layouts.options import HistoryOptions
from pie_dist.layouts.source import data_source
from tests.support import SHARED, needs_shared


def groups(table, truth=None, **options):
    return read_groups(pd.DataFrame(table), HistoryOptions.checked(options), truth)


def clock(**times):
    n_rows = len(next(iter(times.values())))
    table = pd.DataFrame(times | {"a": ["x"] * n_rows, "b": ["y"] * n_rows})
    return read_history(table, players="a,b", time=list(times)).clock.tolist()


def test_two_variables_at_three_levels_give_nine_actions():
    table = {"violence": [0, 1, 2, -99], "talks": [2, 0, 1, 1], "state": list("abab")}
    (group,) = groups(table, players="org=violence+talks,state", missing=-99)
    org = group.game.history.players[0]
    assert (org.name, len(org.actions)) == ("org", 9)
    assert [org.label(move) for move in group.game.history.moves[:3, 0]] == ["0+2", "1+0", "2+1"]
    assert group.game.history.moves[3, 0] == MISSING
    assert any("Missing moves of org: 1 of 4" in note for note in group.notes)


def test_a_missing_code_is_no_action_and_spares_the_time():
    history = read_history(
        pd.DataFrame({"t": [8, 9, 10], "a": [1, 9, 2], "b": ["1", "NA", "2.0"]}),
        players="a,b",
        time="t",
        missing="9",
    )
    assert [who.actions for who in history.players] == [("1", "2"), ("1", "2")]
    assert history.moves.tolist() == [[0, 0], [MISSING, MISSING], [1, 1]]


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        ({"year": [1990, 1995, 2005]}, [0, 1, 3]),
        ({"t": ["9", "10", "12"]}, [0, 1, 3]),
        ({"t": ["Round 9", "Round 10", "Round 12"]}, [0, 1, 3]),
        ({"month": ["2023-12", "2024-01", "2024-02", "2024-03", "2025-03"]}, [0, 1, 2, 3, 15]),
        ({"month": [202311, 202312, 202401, 202403]}, [0, 1, 2, 4]),
        ({"month": ["01/11/2023", "01/12/2023", "01/01/2024"]}, [0, 1, 2]),
        ({"month": ["11.2023", "12.2023", "02.2024"]}, [0, 1, 3]),
        ({"month": ["11/2023", "12/2023", "02/2024"]}, [0, 1, 3]),
        ({"month": ["Nov-23", "Dec-23", "Feb-24"]}, [0, 1, 3]),
        ({"quarter": ["2023 Q3", "2023 Q4", "2024 Q2"]}, [0, 1, 3]),
        ({"week": ["2023-W51", "2023-W52", "2024-W02"]}, [0, 1, 3]),
        ({"match": [1, 1, 1, 2, 3, 3, 5], "round": [1, 2, 3, 1, 1, 2, 1]}, [0, 1, 2, 3, 4, 5, 7]),
        ({"year": [1, 1, 2, 2, 3, 3, 4], "term": [2, 3, 1, 3, 1, 2, 1]}, [0, 1, 2, 4, 5, 6, 8]),
    ],
)
def test_a_missing_step_is_a_jump_of_the_clock(times, expected):
    assert clock(**times) == expected


def test_a_gap_is_noted_and_discounted():
    (group,) = groups({"t": [1, 2, 5, 6], "a": list("xxyy"), "b": list("uuvv")}, players="a,b", time="t")
    assert any("2 missing steps" in note for note in group.notes)
    X, _ = states(group.game.history, "a", "beliefs", alpha=0.5)
    assert X[-1] == pytest.approx(np.array([0.5**4 + 0.5**3, 1]) / (0.5**4 + 0.5**3 + 1))


def test_a_continuous_column_is_named_as_the_cause():
    table = pd.DataFrame({"a": np.linspace(-1, 1, 30), "b": [0, 1] * 15})
    with pytest.raises(InputError, match=r"column 'a'.*continuous.*bins 3"):
        read_history(table, players="a,b")
    history = read_history(table, players="a,b", bins=3)
    assert np.bincount(history.moves[:, 0]).tolist() == [10, 10, 10]
    assert history.players[1].actions == ("0", "1")
    assert np.bincount(read_history(table, players="a,b", bins="-0.5,0.9").moves[:, 0]).tolist() == [8, 20, 2]


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("arm=B", "34"),
        ("arm=a,c", "125"),
        ("arm!=A", "345"),
        ("dose (1=mg)=.5", "13"),
        ("dose (1=mg)=1..", "245"),
        ("day=2023..2024-01", "123"),
        ({"arm": ["A", "B"], "dose (1=mg)": "..1"}, "123"),
    ],
)
def test_where_keeps_the_rows_asked_for(where, kept):
    days = ["2023-12-31", "2024-01-01", "2024-01-31", "2024-02-01", "2024-03-01"]
    table = {
        "a": list("12345"),
        "b": "x",
        "arm": list("AABBC"),
        "dose (1=mg)": [0.5, 1, 0.5, 2, 3],
        "day": days,
    }
    assert groups(table, players="a,b", where=where)[0].game.history.players[0].actions == tuple(kept)


def test_groups_come_in_order_and_share_their_actions():
    found = groups({"g": [10, 10, 2, 2], "a": list("xyxx"), "b": list("uvuv")}, players="a,b", by="g")
    assert [group.by for group in found] == [{"g": 2}, {"g": 10}]
    assert found[0].game.history.players[0].actions == ("x", "y")


def test_text_in_the_environment_becomes_indicators():
    table = {"a": list("xyx"), "b": list("uvu"), "regime": ["war", "peace", None]}
    game = groups(table, players="a,b", environment="regime")[0].game
    assert (game.state, game.history.environment_names) == ("history", ("regime=war",))
    np.testing.assert_array_equal(game.history.environment.ravel(), [1, 0, np.nan])


EVENTS = pd.DataFrame(
    [
        ("2024-01-31", "A", "B", "02"),
        ("2024-01-02", "A", "b", "10"),
        ("2024-01-15", "B", "C", "10"),
        ("2024-03-01", "B", "A", "02"),
        ("2024-04-09", "A", "B", None),
    ],
    columns=["date", "who", "whom", "what"],
)


def test_events_are_gathered_into_simultaneous_actions():
    history = read_history(EVENTS, actor="who", action="what", target="whom", time="date", period="month")
    first, second = (
        [who.label(move) for move in moves]
        for who, moves in zip(history.players, history.moves.T, strict=True)
    )
    assert first[:3] == ["02+10", "(none)", "(none)"]
    assert second == ["(none)", "(none)", "02", "(none)"]
    assert history.moves[3, 0] == MISSING


def test_without_a_period_an_actor_acts_once_in_a_step():
    table = pd.DataFrame({"t": [1, 1, 2, 3, 3], "who": list("ABAAB"), "what": list("xyyxx")})
    assert read_history(table, actor="who", action="what", time="t").moves.tolist() == [
        [0, 1],
        [1, MISSING],
        [0, 0],
    ]
    with pytest.raises(InputError, match=r"repeated from row 1. A acts twice.*period"):
        read_history(table.assign(t=1), actor="who", action="what", time="t")


def decisions(size, n_subjects=12, n_rounds=15):
    rng = np.random.default_rng(size)
    rounds = [
        pd.DataFrame({"round": t, "id": range(n_subjects), "group": rng.permutation(n_subjects) // size})
        for t in range(n_rounds)
    ]
    return pd.concat(rounds, ignore_index=True).assign(move=rng.choice(["go", "stay"], n_subjects * n_rounds))


@pytest.mark.parametrize("size", [2, 3, 6])
def test_a_subject_responds_to_the_counts_of_the_others_alone(size):
    table = decisions(size)
    history = read_history(
        table.sample(frac=1, random_state=0), subject="id", group="group", action="move", time="round"
    )
    went = table["move"] == "go"
    others = (went.groupby([table["round"], table["group"]]).transform("sum") - went)[
        table.sort_values(["id", "round"]).index
    ]
    assert history.pooled
    assert history.moves[:, 1].tolist() == (-others).rank(method="dense").sub(1).tolist()
    X, _ = states(history, 0, "history", alpha=0)
    assert X.argmax(axis=1).tolist() == history.moves[:-1, 1][~history.starts[1:]].tolist()


def test_a_lost_row_leaves_the_partners_move_missing():
    history = read_history(decisions(2).drop(30), subject="id", group="group", action="move", time="round")
    assert (history.moves == MISSING).sum(axis=0).tolist() == [0, 1]


def test_groups_of_mixed_sizes_are_refused():
    table = pd.concat([decisions(2).assign(session=1), decisions(3).assign(session=2)])
    options = {"subject": "session,id", "group": "session,group", "action": "move", "time": "round"}
    with pytest.raises(InputError, match="Each size is a game of its own"):
        read_history(table, **options)
    assert len(groups(table, by="session", **options)) == 2


def test_true_payoffs_read_alike_in_each_layout():
    plays = {"row": [1, 2, 1, 2], "col": [1, 2, 2, 1]}
    wide = {f"r{r}_c{c}_p{p}": [100 * p + 10 * r + c] for r in (1, 2) for c in (1, 2) for p in (1, 2)}
    long = pd.DataFrame(
        [("row", r, None, c, 100 + 10 * r + c) for r in (1, 2) for c in (1, 2)]
        + [("col", c, r, None, 200 + 10 * r + c) for r in (1, 2) for c in (1, 2)],
        columns=["player", "action", "row", "col", "payoff"],
    )
    for table in (pd.DataFrame(wide), long):
        truth = pickle.loads(pickle.dumps(groups(plays, table, players="row,col")[0].game)).truth
        assert truth.table(1, np.array([[0, 0], [1, 0]])).tolist() == [[211, 221], [212, 222]]
    with pytest.raises(InputError, match="no payoff for player 'row', action '1', situation 'col=1'"):
        groups(plays, long[1:], players="row,col")


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ({"players": "a,b", "episodes": "e"}, r"data\.episodes: unknown option. Did you mean 'episode'"),
        ({"players": "a,b", "path": "play.csv"}, r"data\.path: there is no file .*Did you mean 'plays.csv'"),
        ({"players": "a,b", "bins": 1}, r"data\.bins: 1 is not allowed"),
        ({"players": "a,b", "time": {"a": 1}}, r"data\.time: .* is not allowed"),
        (
            {"actor": "a", "action": "b", "time": "t", "period": "months"},
            r"data\.period.*Did you mean 'month'",
        ),
        ({"subject": "a", "action": "b"}, r"data\.group is missing"),
        ({"players": "a,b", "environment": "t", "state": "beliefs"}, r"data\.state: beliefs have no place"),
        ({"players": ["a", "bb"]}, r"data\.players: .* has no column 'bb'. Did you mean 'b'"),
        ({"players": "a,b", "where": {"a": "xx"}}, r"data\.where: .* never holds 'xx'. Did you mean 'x'"),
    ],
)
def test_a_bad_block_names_its_field(block, message, tmp_path):
    (tmp_path / "plays.csv").write_text("t,a,b\n1,x,y\n2,y,x\n")
    with pytest.raises(InputError, match=message):
        data_source({"path": "plays.csv"} | block, "data", tmp_path).read()


def test_checking_a_block_loads_no_table_library():
    code = "import sys, pie_dist.layouts.source; assert not {'pandas', 'pyarrow'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@needs_shared
def test_the_published_file_gives_the_history_of_the_prepared_one():
    spec = SHARED / "sweeps" / "prisoners-dilemma.yaml"
    prepared = data_source(YAML(typ="safe").load(spec)["data"], "data", spec.parent).read()
    block = {
        "subject": "id",
        "group": "date,match,group",
        "action": "coop",
        "time": "match,round",
        "by": "r,delta",
    }
    published = data_source(
        block | {"path": "DBF2011.txt"}, "data", SHARED / "data" / "prisoners-dilemma"
    ).read()
    assert sum(len(group.game.history) for group in published) == 37_042
    for ours, theirs in zip(published, prepared, strict=True):
        assert ours.by == theirs.by
        np.testing.assert_array_equal(ours.game.history.moves, theirs.game.history.moves)


@needs_shared
def test_the_bosnian_events_become_months():
    spec = SHARED / "sweeps" / "bosnia.yaml"
    (group,) = data_source(YAML(typ="safe").load(spec)["data"], "data", spec.parent).read()
    history = group.game.history
    events = pd.read_csv(SHARED / "data" / "balkans" / "bosnia.csv", dtype=str)
    among = events[events["target"].isin(events["source"])].assign(date=events["date"].str[:7])
    expected = among.drop_duplicates(["date", "source", "category"])["source"].value_counts().to_dict()
    assert len(history) == 171
    assert {
        who.name: history.choices(i, np.arange(171)).sum() for i, who in enumerate(history.players)
    } == expected


def in_order(**times):
    """The rows' numbers in the order in which they are read, and the clock."""
    n_rows = len(next(iter(times.values())))
    table = pd.DataFrame(times | {"a": range(n_rows), "b": "y"})
    history = read_history(table, players="a,b", time=list(times))
    return history.moves[:, 0].tolist(), history.clock.tolist()


@pytest.mark.parametrize(
    "times",
    [
        {"t": ["1/1/49", "1/1/50", "1/1/51"]},
        {"t": ["Dec-67", "Dec-68", "Dec-69"]},
        {"t": ["31/12/99", "01/01/00", "02/01/00"]},
        {"t": ["Oct", "Nov", "Dec"]},
        {"Month": [11, 12, 1], "Year": [2020, 2020, 2021]},
        {"year": [2020, 2020, 2021], "month": ["Nov", "Dec", "Jan"]},
    ],
)
def test_time_runs_on_over_the_turn_of_a_year_or_century(times):
    assert in_order(**times) == ([0, 1, 2], [0, 1, 2])


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["Nov", "Dec", "Jan"], "'Jan' follows 'Dec'"),
        (["30-Dec", "31-Dec", "1-Jan"], "'1-Jan' follows '31-Dec'"),
        (["23:50", "23:55", "00:00"], "'00:00' follows '23:55'"),
        (["24-01-13", "24-01-14", "24-02-01"], "which the year"),
    ],
)
def test_times_whose_order_is_in_doubt_are_refused(times, message):
    with pytest.raises(InputError, match=message):
        in_order(t=times)


def test_months_without_a_year_may_start_again_in_each_episode():
    table = {"e": [1, 1, 2, 2], "t": ["Jan", "Feb"] * 2, "a": list("xyxy"), "b": list("uuvv")}
    assert len(groups(table, players="a,b", time="t", episode="e")[0].game.history) == 4
    assert len(groups(table, players="a,b", time="t", by="e")) == 2


def test_a_period_finer_than_the_dates_is_refused():
    table = {"year": [2019, 2020, 2021, 2022], "who": list("ABAB"), "what": list("xyxy")}
    with pytest.raises(InputError, match="give only the year"):
        groups(table, actor="who", action="what", time="year", period="month")


@pytest.mark.parametrize(
    ("times", "period"),
    [
        ({"date": ["2020-01-05", "2020-01-06"], "clock": ["23:10", "01:59"]}, "hour"),
        ({"month": ["Dec", "Feb"], "year": [2019, 2020]}, "month"),
    ],
)
def test_events_take_their_dates_from_several_columns(times, period):
    table = times | {"who": list("AB"), "what": list("xy")}
    (group,) = groups(table, actor="who", action="what", time=list(times), period=period)
    assert len(group.game.history) == 3


@pytest.mark.parametrize(
    "options", [{"players": "a,b"}, {"players": "a,b", "bins": 2}, {"players": "b", "environment": "a"}]
)
def test_a_codebooks_missing_value_is_never_taken_for_data_unasked(options):
    table = {"a": [0, 1, 2, -99, 1], "b": list("xyxyx")}
    with pytest.raises(InputError, match="column 'a': -99 is far from the other values"):
        groups(table, **options)
    assert any("-99 is far" in note for note in groups(table, missing="", **options)[0].notes)
    assert not any("is far" in note for note in groups(table, missing=-99, **options)[0].notes)


def test_a_real_value_of_minus_99_is_kept():
    (group,) = groups({"a": [-80, 40, -99, 10], "b": list("xyxy")}, players="b", environment="a")
    assert group.game.history.environment[2] == -99


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ({"a": [0, 1], "b": [1, 0]}, {"given": "*"}, "'a' holds the moves that are to be predicted"),
        (
            {"a": ["x", None], "b": list("uv"), "g": [1, 2]},
            {"by": "g"},
            "group g=2: Every move of a is missing",
        ),
        ({"a": [0, 1], "b": [1, 0], "e": ["5k", "900"]}, {"environment": "e"}, "'5k' has a unit"),
        ({"a": [0, 1], "b": [1, 0], "k": [1, 2]}, {"where": "k>=2"}, r"as a range, k=2\.\."),
    ],
)
def test_a_table_that_would_mislead_is_refused(table, options, message):
    with pytest.raises(InputError, match=message):
        groups(table, players="a,b", **options)


def test_rows_left_out_without_times_are_noted():
    (group,) = groups({"a": list("xyy"), "b": list("uvu"), "k": [1, 2, 1]}, players="a,b", where="k=1")
    assert any("left out (1) make no gap" in note for note in group.notes)
