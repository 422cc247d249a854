import numpy as np
import pytest

from pie_dist.errors import InputError
from pie_dist.layouts.options import RateOptions
from pie_dist.layouts.rates import read_rates
from pie_dist.layouts.source import data_source

RATES = [[0.41, 0.38], [0.43, np.nan], [0.455, 0.4]]
LONG = {"actor": "who", "rate": "rate", "time": "t"}
CDC = """Vaccine,Geography Type,Geography,FIPS,Season/Survey Year,Month,Dimension Type,Dimension,\
Estimate (%),95% CI (%),Sample Size
H1N1,States,A,1,2012-13,1,Age,All,43.0 †,41.04 to 44.96 ‡,900
H1N1,States,B,2,2012-13,1,Age,All,NR †,NR,20
H1N1,States,A,1,2012-13,12,Age,All,41.0,39.04 to 42.96,900
H1N1,States,B,2,2012-13,12,Age,All,38.0,34.08 to 41.92,900
H1N1,States,A,1,2013-14,8,Age,All,45.5,43.54 to 47.46,900
H1N1,States,B,2,2013-14,8,Age,All,40.0,36.08 to 43.92,900
Seasonal,States,B,2,2013-14,8,Age,All,9.0,8.0 to 10.0,900
"""


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "rates.csv").write_text(text, encoding="utf-8")
        return read_rates(tmp_path / "rates.csv", RateOptions.checked(options, "--"))

    return read


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("A,B\n.41,.38\n.43,\n.455,.4", {}),
        ("A,B\n41,38\n43,NA\n45.5,40", {}),
        ("A,B\n41%,38%\n43%,-99\n45.5%,40%", {"missing": "-99"}),
        ("Coverage\n\nA;B\n0,41;0,38\n0,43;\n0,455;0,4", {}),
        ("month,note,A,B\n1,x,.41,.38\n2,y,.43,\n4,z,.455,.4", {}),
        ("n,A,B\n0,41,38\n1,43,\n2,45.5,40", {}),
        ("id,A,B\n3,.41,.38\n7,.43,\n8,.455,.4", {}),
        ("A,A_se,B,B (SE),Average\n.41,.01,.38,.02,.4\n.43,.01,,,.43\n.455,.02,.4,.01,.4", {}),
        (
            "season,month,A,B\n2009-10,Nov,.41,.38\n2009-10,Dec,.43,\n2009-10,Jan,.455,.4",
            {"time": "season,month"},
        ),
        ("A,C,B\n.41,.1,.38\n.43,.2,\n.455,.3,.4", {"rate": "A,B"}),
        ("t,A,B\n1 Mar 2024,.455,.4\n1 Jan 2024,.41,.38\n1 Feb 2024,.43,", {"time": "t"}),
        ("t,who,rate\n10,B,.4\n1,A,.41\n1,B,.38\n2,a ,.43\n10,A,.455\n2,C,", LONG),
    ],
)
def test_each_layout_gives_the_same_profiles(read, text, options):
    (group,) = read(text, **options)
    assert [player.name for player in group.game.history.players] == ["A", "B"]
    np.testing.assert_allclose(group.game.history.rates, RATES)


def test_cdcs_download_is_read_without_naming_its_columns(read):
    (group,) = read(CDC, where="Vaccine=H1N1", draws=9000)
    np.testing.assert_allclose(group.means, RATES)
    draws = group.game.history.rates.reshape(3, 3000, 2)
    np.testing.assert_allclose(draws.mean(axis=1), RATES, atol=0.002)
    np.testing.assert_allclose(draws[[0, 2]].std(axis=1), [[0.01, 0.02]] * 2, rtol=0.05)


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("se", "1", "2"),
        ("se", "1%", "2%"),
        ("95% CI", "1.96", "3.92"),
        ("x", "±1.96", "±3.92"),
        ("x", '"(39.04, 42.96)"', "34.08-41.92"),
        ("low,high", "39.04,42.96", "34.08,41.92"),
    ],
)
def test_each_way_to_write_an_error_gives_the_same_spread(read, header, first, second):
    text = f"who,rate,{header}\nA,41,{first}\nB,38,{second}"
    (group,) = read(text, actor="who", rate="rate", error=header)
    np.testing.assert_allclose(group.game.history.rates.std(axis=0), [0.01, 0.02], rtol=0.06)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CDC, {}, "row 8, column 'Geography'.*differ in: Vaccine.*--where"),
        ("who,rate,se\nA,.4,.01\nB,.3,.01", {}, "--actor 'who' --rate 'rate'"),
        ("A,B\n" + ".4,.3\n" * 9 + ".2,1.3", {}, "row 11, column 'B': '1.3' is not a share"),
        ("t,A,B\n1,.4,.3\n1,.5,.2", {"time": "t"}, "t=1 is repeated from row 2"),
        ("t,who,rate\n1,A,.4\n2,A,.5", LONG, "two players or more"),
        ("who,rate,e\nA,.4,1\nB,.3,1", {"actor": "who", "rate": "rate", "error": "e"}, "rates' own units"),
        ("A,B\n.4,30\n.5,20", {}, "'A' seems to hold shares, but 'B'"),
        ("t,A,B\nDec,.4,.3\nJan,.5,.2", {"time": "t"}, "'Jan' follows 'Dec'"),
        ("A,B\n.4,.3", {"actor": "A"}, "--rate is missing"),
    ],
)
def test_bad_input_is_named(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


def test_a_data_block_without_moves_gives_a_game_of_rates_for_each_group(tmp_path):
    (tmp_path / "rates.csv").write_text("site,A,B\nx,.1,.2\ny,.3,.4\nx,.5,.6")
    groups = data_source({"path": "rates.csv", "by": "site"}, "data", tmp_path).read()
    assert [group.by for group in groups] == [{"site": "x"}, {"site": "y"}]
    np.testing.assert_allclose(groups[0].game.history.rates, [[0.1, 0.2], [0.5, 0.6]])


def test_shares_under_a_percent_heading_stay_shares(read):
    (group,) = read("A (%),B (%)\n.41,.38\n.43,\n.455,.4")
    np.testing.assert_allclose(group.game.history.rates, RATES)
