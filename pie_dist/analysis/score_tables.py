"""How well the learners and baselines predict one game's held-out choices, as the tables that `infer` returns."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pie_dist.analysis.comparison import Comparison, Contender
from pie_dist.analysis.estimates import Estimate
from pie_dist.analysis.evidence import chance_of_lead
from pie_dist.analysis.groups import unused_name
from pie_dist.analysis.payoff_tables import true_payoffs
from pie_dist.arrays import Floats
from pie_dist.games.game import Game
from pie_dist.scoring import statistics
from pie_dist.scoring.metrics import METRICS
from pie_dist.scoring.splits import hold_out
from pie_dist.scoring.validation import Score

_SCORE_COLUMNS = ("player", "learner", "chosen", "settings", "validation_nscc", "status", "message")
_METRICS = ("log_likelihood", "nscc", "accuracy", "auc", "pcc_identified", "pcc")


def scores(game: Game, comparison: Comparison, metrics: Iterable[str]) -> pd.DataFrame:
    """Held-out scores, and the cross-validated NSCC of each learner that was tuned."""
    of_truth = ("best_responses_right", "true_regret") if game.truth else ()
    shown, rows = [*_METRICS, *of_truth, *(name for name in metrics if name not in METRICS)], []
    for contender in (*comparison.learners, *comparison.baselines):
        for outcome in contender.held_out:
            folds = [each for each in contender.validation if each.player == outcome.player]
            rows.append(
                {
                    "player": game.history.players[outcome.player].name,
                    "learner": contender.name,
                    "chosen": contender is comparison.chosen,
                    "settings": ""
                    if outcome.status == "skipped"
                    else _settings(game, contender.tuned or outcome.chosen),
                    "validation_nscc": Score.of(folds, "nscc").mean,
                    **{
                        unused_name(name, _SCORE_COLUMNS): outcome.metrics.get(name, np.nan) for name in shown
                    },
                    "status": outcome.status,
                    "message": outcome.message,
                }
            )
    return pd.DataFrame(rows).astype({"validation_nscc": float})


def players(game: Game, comparison: Comparison, estimates: Sequence[Estimate]) -> pd.DataFrame:
    """A line for each player: how the model did beside the baselines, and what is known. `mark_findings` ends it."""
    rows, chosen = [], comparison.chosen
    for i, found in enumerate(estimates):
        row = {
            "player": game.history.players[i].name,
            "learner": chosen.name,
            "settings": _settings(game, chosen.tuned or found.settings),
            "nscc": chosen.held_out[i].metrics.get("nscc", np.nan),
            **{each.name: each.held_out[i].metrics.get("nscc", np.nan) for each in comparison.baselines},
            **_beside_baselines(game, i, chosen, comparison.baselines),
            "sways": ", ".join(found.sways),
            "intervals": "posterior" if len(found.log_odds) else "",
        }
        if (true := true_payoffs(game, found)) is not None:
            row["pcc_identified"] = _pcc(true, found.payoffs)
        rows.append(row | {"message": found.message})
    return pd.DataFrame(rows)


def _beside_baselines(
    game: Game, player: int, chosen: Contender, baselines: Sequence[Contender]
) -> dict[str, Any]:
    """By the most telling score that the model has. To win is to beat every baseline, and to lose is to lose to one."""
    own, theirs = chosen.held_out[player].by_step, [each.held_out[player].by_step for each in baselines]
    score = next((name for name in own if all(name in each for each in theirs)), "")
    names = ["model_score", *(f"{each.name}_score" for each in baselines)]
    if not score:
        return {"score": score, **dict.fromkeys([*names, "p_beats", "p_loses"], np.nan)}
    steps = chosen.method.state_for(game.state).steps(game.history, player, hold_out(game).test)
    chances = np.array(
        [chance_of_lead(own[score] - each[score], game.history.clusters(steps)) for each in theirs]
    )
    means = dict(zip(names, (each[score].mean() for each in (own, *theirs)), strict=True))
    p_beats, p_loses = np.minimum([2 * chances.max(), 2 * len(chances) * (1 - chances).min()], 1)
    return {"score": score, **means, "p_beats": p_beats, "p_loses": p_loses}


def _settings(game: Game, values: Mapping[str, float]) -> str:
    shown = {name: value for name, value in values.items() if game.state != "given" or name != "alpha"}
    return ", ".join(f"{name}={round(value, 3):g}" for name, value in shown.items() if not np.isnan(value))


def _pcc(true: Floats, learned: Floats) -> float:
    known = ~np.isnan(learned)
    entries = np.ix_(known.any(axis=1), known.any(axis=0))
    return statistics.pcc_identified(true[entries].T, learned[entries].T) if known.any() else np.nan
