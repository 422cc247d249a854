"""Sweeps of any game, behaviour, learner and metric."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from pie_dist import InputError, Simulation
from pie_dist.games.behaviours.ewa import ExperienceWeighted
from pie_dist.games.families.ids import Interdependent
from pie_dist.games.families.matrix import Matrix
from pie_dist.games.states import states
from pie_dist.launch.run import write_outputs
from pie_dist.launch.submission import gather_data
from pie_dist.registry import BEHAVIOURS
from pie_dist.sweep.plan import load_plan
from pie_dist.sweep.store import Store
from tests.engine import run
from tests.sweeps import write_spec

SMALL = {"episodes": 10, "episode_length": 10, "held_out_episodes": 4, "repeats": 2}
NFG = 'NFG 1 R "pd" { "us" "them" } { 2 2 }\n3 3 5 0 0 5 1 1\n'
MINE = '''
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

pipeline = make_pipeline(StandardScaler(), RidgeClassifier())

def first_payoff(fit):
    """One true payoff."""
    return fit.game.truth.table(0, fit.game.history.moves[:1] * 0)[0, 0]

def misses(fit):
    assert fit.game.truth is None or len(fit.game.history) == 140, "A tuner saw the truth."
    return (fit.payoffs.argmax(axis=1) != fit.choices.argmax(axis=1)).mean()

misses.lower_is_better = True
'''


@pytest.fixture
def spec(tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    (tmp_path / "pd.nfg").write_text(NFG)
    return lambda **document: write_spec(tmp_path, **{"learners": {"logit": {}}} | document)


def test_a_setting_makes_cells_only_for_the_behaviours_that_have_it(spec):
    games = {
        "family": "matrix",
        "behaviour": ["beliefs", "ewa", "correlated"],
        "habit": [0, 2],
        "true_delta": [0, 1],
    }
    plan = load_plan(spec(games=games))
    assert plan.axes == ["behaviour", "habit", "true_delta"]
    assert sorted(plan.behaviour(cell.scenario) for cell in plan.cells) == [
        "beliefs",
        "beliefs habit=2",
        "correlated",
        *(f"ewa {habit}true_delta={delta}" for habit in ("habit=2 ", "") for delta in (0, 1)),
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"games": {"behaviour": "ewa"}}, "games: Linear makes its own play"),
        ({"games": {"family": "matrix", "behaviour": "ewaa"}}, "games.behaviour: .* Did you mean 'ewa'"),
        ({"games": {"family": "matrix", "true_delta": 0}}, "games.true_delta: unknown setting"),
        ({"games": {"family": "matrix", "behaviour": "foresight", "players": 9}}, "has over 1,024"),
        ({"games": {"family": "table"}}, "games.payoffs: missing"),
        ({"games": {"family": "table", "payoffs": "pf.nfg"}}, "games.payoffs: .* Did you mean 'pd.nfg'"),
        ({"metrics": {"noise": "mine:misses"}}, "metrics.noise: .* Rename the metric"),
        ({"metrics": {"mine": "mine:mises"}}, "metrics.mine: .* Did you mean 'misses'"),
        ({"metrics": {"mine": "mine:pipeline"}}, "is not a function"),
        (
            {"learners": {"p": {"class": "mine:pipeline", "ridge__alpha": 1}}},
            "learners.p.ridge__alpha: unknown",
        ),
        ({"learners": {"cbs": {"ess": {"tune": {"randint": [1.5, 9]}}}}}, "learners.cbs.ess.tune.randint"),
    ],
)
def test_a_bad_spec_names_the_field(spec, change, message):
    with pytest.raises(InputError, match=message):
        load_plan(spec(**{"games": {}} | change))


@pytest.mark.usefixtures("shared_ray")
def test_noise_length_and_behaviour_leave_the_payoffs_alone_and_the_report_compares_them(spec, tmp_path):
    games = SMALL | {
        "family": "matrix",
        "players": 2,
        "behaviour": list(BEHAVIOURS),
        "noise": [0.1, 0.3],
        "episodes": [10, 20],
    }
    path = spec(
        games=games, learners={"logit": {}, "svm": {"C": 1e-9}}, metrics={"first": "mine:first_payoff"}
    )
    results = run(path, tmp_path / "out")
    assert set(results["behaviour"]) == set(BEHAVIOURS)
    assert results.groupby("repeat")["first"].nunique().tolist() == [1, 1]
    assert results["first"].nunique() == 2
    row = results.query("behaviour == 'ewa'").iloc[0]
    again = Simulation(Matrix, ExperienceWeighted, {"players": 2}).generate(
        np.random.default_rng(row["game_seed"])
    )
    assert again.truth.table(0, np.zeros((1, 2), int))[0, 0] == row["first"]

    with Store.writing(tmp_path / "out") as store:
        write_outputs(store)
    table = pd.DataFrame(json.loads((tmp_path / "out/summary.json").read_text())["behaviours"]).set_index(
        "learner"
    )
    medians = (
        results.query("learner == 'logit' and noise == 0.3").groupby("behaviour")["pcc_identified"].median()
    )
    assert [table.loc["logit", f"{name} noise=0.3"] for name in medians.index] == pytest.approx(
        medians.tolist()
    )
    by_behaviour = table.drop(columns=["worst case", "worst with"])
    assert table["worst case"].tolist() == by_behaviour.min(axis=1).tolist()
    assert by_behaviour.mean(axis=1).is_monotonic_decreasing
    assert table["worst with"].tolist() == by_behaviour.idxmin(axis=1).tolist()
    page = (tmp_path / "out/report.html").read_text()
    assert page.index("Learners by behaviour") < page.index("Ranking")
    assert "One true payoff." in page


@pytest.mark.usefixtures("shared_ray")
def test_classifiers_whole_ranges_and_tuning_by_ones_own_metric(spec, tmp_path):
    learners = {
        "tree": {"class": "sklearn.tree:DecisionTreeClassifier", "max_depth": {"tune": {"randint": [1, 3]}}},
        "ridge": {"class": "mine:pipeline", "ridgeclassifier__alpha": {"tune": [0.1, 1e9]}, "alpha": 0.8},
    }
    games = SMALL | {"family": "matrix", "players": 2, "noise": 0.2}
    tune = {"metric": "misses", "folds": 2, "trials": 8}
    path, out = (
        spec(games=games, learners=learners, metrics={"misses": "mine:misses"}, tune=tune),
        tmp_path / "out",
    )
    results, trials = run(path, out), pd.read_parquet(out / "trials.parquet")
    assert results[["pcc_identified", "misses"]].notna().all(axis=None)
    assert set(trials["max_depth"].dropna()) == {1, 2, 3}
    assert not trials["failed"].any()
    assert trials.query("chosen")["score"].tolist() == trials.groupby("learner")["score"].min().tolist()

    assert not run(path, out)["new"].any()
    (tmp_path / "mine.py").write_text(MINE.replace(".mean()", ".sum()"))
    assert run(path, out)["misses"].max() > 1
    assert pd.read_parquet(out / "stale.parquet")["misses"].max() <= 1


@pytest.mark.usefixtures("shared_ray")
def test_a_payoff_file_names_the_players_counts_as_an_input_and_travels(spec, tmp_path):
    cells = [[[1, 0], [0, 1]], [[0, 1], [1, 0]]]
    path = spec(games=SMALL | {"family": "table", "payoffs": ["pd.nfg", "stag_hunt", cells], "noise": 0.3})
    assert set(run(path, tmp_path / "out")["player"]) == {"us", "them", "row", "column", "p1", "p2"}
    (tmp_path / "pd.nfg").write_text(NFG.replace("5", "6"))
    assert set(run(path, tmp_path / "out").query("new")["player"]) == {"us", "them"}

    plan = load_plan(path)
    job = write_spec(tmp_path / "job", **gather_data(plan.spec, tmp_path / "job"))
    shutil.move(tmp_path / "pd.nfg", tmp_path / "gone")
    assert [cell.key() for cell in load_plan(job).cells] == [cell.key() for cell in plan.cells]


def test_with_plays_alone_no_true_rate_is_shown_and_with_rates_the_plays_carry_them():
    both, plays, rates = (
        Interdependent(players=3, redraw=0, length=400, held_out=80, observed=each).generate(
            np.random.default_rng(0)
        )
        for each in ("both", "plays", "rates")
    )
    true = both.history.rates[::40]
    shares = [game.history.moves.reshape(-1, 40, 3).mean(axis=1) for game in (plays, rates)]
    assert np.array_equal(plays.history.moves, both.history.moves)
    assert np.array_equal(plays.history.rates[::40], shares[0])
    assert np.abs(shares[1] - true)[:10].max() < 1 / 40 < np.abs(shares[0] - true)[:10].max()
    assert np.array_equal(rates.history.moves[400:], both.history.moves[400:])
    (_, x, y), rows = true[0], states(rates.history, 0, rates.state)
    assert rows.X[0] == pytest.approx([(1 - x) * (1 - y), (1 - x) * y, x * (1 - y), x * y])


def test_the_rates_state_is_a_whole_distribution_in_a_large_game():
    game = Interdependent(players=12, length=50, held_out=5, observed="rates").generate(
        np.random.default_rng(0)
    )
    assert states(game.history, 3, game.state).X.sum(axis=1) == pytest.approx(1)
