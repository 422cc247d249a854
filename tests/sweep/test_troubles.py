"""Fits that misbehave, data sweeps, and learners that do not apply, on a real embedded Ray."""

import numpy as np
import pandas as pd
import pytest

from pie_dist import IDS
from pie_dist.games.families.ids import Interdependent
from pie_dist.learners.method import Method
from pie_dist.scoring.evaluation import Evaluation
from pie_dist.scoring.splits import hold_out
from pie_dist.sweep.plan import load_plan
from pie_dist.sweep.scenarios import game_seed
from pie_dist.tracking.address import Tracking
from tests.own_code import Troublesome
from tests.support import pie
from tests.sweeps import assert_logged_once, assert_stored_once, results, write_spec

TROUBLES = {
    "raise": "no such luck",
    "hang": "time limit of 1 s",
    "freeze": "time limit of 1 s",
    "crash": "killed",
    "never built": "time limit of 1 s",
    "status": "status_ is 0",
    "bytes": "half a character",
}


def test_a_fit_that_raises_hangs_or_crashes_is_one_failed_row_until_the_next_run(tmp_path):
    games, switch, out = {"family": "own_code:Coin", "repeats": 30}, tmp_path / "switch", tmp_path / "out"
    scenario = load_plan(write_spec(tmp_path, games=games, learners={"svm": {}})).cells[0].scenario
    with Method(Troublesome("", 0, "")).model(game_seed(0, scenario.source, 25), 1) as example:
        seed = example.learner.random_state
    learner = {
        "class": "own_code:Troublesome",
        "trouble": list(TROUBLES),
        "on_seed": seed,
        "switch": str(switch),
    }
    spec = write_spec(tmp_path, games=games, learners={"mine": learner}, time_limit=1)

    switch.touch()
    done = pie("sweep", spec, "--out", out, status=1)
    failed = results(out).query("status != 'ok'").set_index("trouble")
    assert len(results(out)) == len(TROUBLES) * 60
    assert failed[["status", "repeat", "player"]].to_numpy().tolist() == [["failed", 25, "p2"]] * len(
        TROUBLES
    )
    for trouble, reason in TROUBLES.items():
        assert reason in failed.loc[trouble, "message"]
        assert f"failed: mine trouble={trouble}, repeat 25, player p2" in done.stderr
    assert "no such luck" in (out / "report.html").read_text()

    switch.unlink()
    pie("sweep", spec, "--out", out)
    assert set(results(out)["status"]) == {"ok"}
    assert_stored_once(out)
    assert_logged_once(out, Tracking.resolve(None).uri)


def test_real_data_get_baselines_payoffs_and_reasons_and_labels_stay_text(tmp_path):
    rng = np.random.default_rng(0)
    leader = rng.choice(["<script>", "$x$"], size=400)
    group = np.repeat(["<b>$a", "=1+1"], 200)
    table = {"lead (1=y)": leader, "copy": np.roll(leader, 1), "wind": rng.random(400), "site (a=b)": group}
    pd.DataFrame(table).to_csv(tmp_path / "plays.csv", index=False)
    data = {"path": "plays.csv", "players": ["lead (1=y)", "copy"], "by": "site (a=b)", "environment": "wind"}
    learners = {"logit": {"alpha": {"tune": [0.0, 0.9]}}, "icel": {}, "ids": {}}
    learners["lists"] = {"class": "own_code:Ridge", "layers": [[4], [4, 4], None]}
    learners["tuned lists"] = {"class": "own_code:Ridge", "layers": {"tune": [[4], [4, 4]]}}
    pie("sweep", write_spec(tmp_path, data=data, learners=learners), "--out", tmp_path / "out")

    copier = results(tmp_path / "out").query("player == 'copy'").set_index("learner")
    assert copier.loc["logit", ["alpha", "nscc"]].to_numpy().tolist() == [[0, 1], [0, 1]]
    assert copier.loc[["last_action", "most_frequent"], "nscc"].abs().max() < 0.5
    assert set(copier.loc[["icel", "ids"], "status"]) == {"skipped"}
    assert "environment" in copier.loc["icel", "message"].iloc[0]
    payoffs = pd.read_parquet(tmp_path / "out/payoffs.parquet").query("player == 'copy' and action == '$x$'")
    assert payoffs.groupby("feature")["value"].mean().idxmax() == "lead (1=y)=$x$"
    page = (tmp_path / "out/report.html").read_text()
    assert "&lt;b&gt;$a" in page
    assert "<b>" not in page
    assert_logged_once(tmp_path / "out", Tracking.resolve(None).uri)


def test_ids_sharded_by_player_equals_ids_in_one_piece(tmp_path):
    settings = {"players": 10, "length": 400}
    spec = write_spec(tmp_path, games={"family": "ids", "repeats": 1} | settings, learners={"ids": {}})
    pie("sweep", spec, "--out", tmp_path / "out")
    row = results(tmp_path / "out").iloc[0]
    game = Interdependent(**settings).generate(np.random.default_rng(row["game_seed"]))
    whole = Evaluation(Method(IDS()), game, hold_out(game), int(row["game_seed"])).outcomes([0])[0]
    for metric in ("edge_auc", "log_likelihood", "pi", "pcc_identified"):
        assert row[metric] == pytest.approx(whole.metrics[metric], rel=1e-6)
