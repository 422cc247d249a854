"""The sweep that a user would write without pie_dist: Ray Tune, SVC with cross-validation, MLflow's callback.

It borrows only our games and our way of starting a Ray that stays on this machine.
"""

import os
import sys
from pathlib import Path

import numpy as np
from scipy.sparse import block_diag
from sklearn.model_selection import KFold
from sklearn.svm import SVC

from pie_dist.cluster.connection import connected
from pie_dist.games.families.linear import Linear
from pie_dist.tracking.address import QUIET_MLFLOW

FAMILY = Linear(players=5, actions=5, length=1000, noise=0.1)


def accuracy(game, player, C, train, test):
    def encoded(steps):
        states = np.column_stack([np.ones(len(steps)), game.history.given[steps]])
        return block_diag([states] * FAMILY.actions, format="csr")

    model = SVC(kernel="linear", C=C).fit(encoded(train), game.history.choices(player, train).T.ravel())
    payoffs = model.decision_function(encoded(test)).reshape(FAMILY.actions, -1)
    return np.mean(payoffs.argmax(axis=0) == game.history.moves[test, player])


def main(folder: Path, seed: int, repeats: int) -> None:
    os.environ.update(QUIET_MLFLOW)
    folder.mkdir()
    steps = np.arange(FAMILY.length + FAMILY.held_out)
    train, test = steps[: FAMILY.length], steps[FAMILY.length :]

    def score(repeat, C, splits):
        game = FAMILY.generate(np.random.default_rng([seed, repeat]))
        return np.mean([accuracy(game, i, C, *split) for i in range(FAMILY.players) for split in splits])

    def trial(config):
        folds = list(KFold(5).split(train))
        return {"accuracy": np.mean([score(repeat, config["C"], folds) for repeat in range(repeats)])}

    with connected(None):
        import ray
        from ray import tune
        from ray.air.integrations.mlflow import MLflowLoggerCallback

        os.chdir(folder)
        logger = MLflowLoggerCallback(f"sqlite:///{folder}/users.db", experiment_name="svm")
        trials = tune.Tuner(
            trial,
            param_space={"C": tune.grid_search([100, 10, 1, 0.1, 0.01])},  # The slowest first.
            tune_config=tune.TuneConfig(metric="accuracy", mode="max", reuse_actors=True),
            run_config=tune.RunConfig(storage_path=str(folder), callbacks=[logger]),
        ).fit()
        C, final = trials.get_best_result().config["C"], ray.remote(score)
        print(np.median(ray.get([final.remote(repeat, C, [(train, test)]) for repeat in range(repeats)])))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
