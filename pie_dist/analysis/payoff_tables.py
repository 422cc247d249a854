"""One game's analysis as the tables that `infer` returns."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from pie_dist.analysis.comparison import Comparison, Contender
from pie_dist.analysis.estimates import Estimate, interval
from pie_dist.analysis.groups import unused_name
from pie_dist.analysis.normal_form import NormalForm
from pie_dist.arrays import Floats, Ints
from pie_dist.games.game import Game
from pie_dist.games.history import History
from pie_dist.scoring import statistics
from pie_dist.scoring.metrics import METRICS
from pie_dist.scoring.validation import Score

_PAYOFF_COLUMNS = ("player", "action", "situation", "payoff", "low", "high", "identified")
_SCORE_COLUMNS = ("player", "learner", "chosen", "settings", "validation_nscc", "status", "message")
_METRICS = ("nscc", "accuracy", "auc", "pcc_identified", "pcc")


def payoffs(history: History, found: Estimate) -> pd.DataFrame:
    situations = found.probes.situations
    table = _entries(history, found, slice(len(situations)), "situation", situations, "payoff")
    table["identified"] = table["payoff"].notna()
    if (moves := found.probes.moves) is not None:
        n_actions = found.values.shape[1]
        for i, who in enumerate(history.players):
            if i != found.player:
                labels = [who.label(move) for move in moves[:, i]]
                table[unused_name(who.name, _PAYOFF_COLUMNS)] = labels * n_actions
    return table


def effects(history: History, found: Estimate) -> pd.DataFrame:
    return _entries(history, found, slice(len(found.payoffs), None), "cause", found.probes.causes, "effect")


def best_responses(game: Game, found: Estimate) -> pd.DataFrame:
    """The best action in each situation, and its lead over the next: `clear` if its interval is above 0."""
    who, asked = game.history.players[found.player], found.probes
    known = ~np.isnan(found.payoffs).all(axis=1) & (asked.moves is not None)
    best = np.nan_to_num(found.payoffs, nan=-np.inf).argmax(axis=1)
    if found.only_action is not None and asked.seen is not None:
        # No payoff is identified, but what the player did in every situation met is its best response.
        known, best = asked.seen > 0, np.full_like(best, found.only_action)
    situations, best = np.flatnonzero(known), best[known]
    lead = _lead(found.payoffs[known], best)
    low, high = interval(lead, _lead(found.draws[:, situations], best))
    columns = {
        "player": who.name,
        "situation": np.array(asked.situations, dtype=str)[known],
        "times_met": situations if asked.seen is None else asked.seen[known],
        "best_response": np.array(who.actions)[best],
    }
    table = pd.DataFrame(columns).assign(lead=lead, low=low, high=high, clear=low > 0)
    if (true := _true_payoffs(game, found)) is not None:
        table["right"] = true[situations, best] >= np.nanmax(true[situations], axis=1, initial=-np.inf)
    return table


def scores(history: History, comparison: Comparison, metrics: Iterable[str]) -> pd.DataFrame:
    """Held-out scores, with the cross-validated NSCC by which the learner was chosen."""
    of_truth = ("best_responses_right", "true_regret") if comparison.game.truth else ()
    shown, rows = [*_METRICS, *of_truth, *(name for name in metrics if name not in METRICS)], []
    for contender in (*comparison.learners, *comparison.baselines):
        for outcome in contender.held_out:
            folds = [each for each in contender.validation if each.player == outcome.player]
            rows.append(
                {
                    "player": history.players[outcome.player].name,
                    "learner": contender.name,
                    "chosen": contender is comparison.chosen,
                    "settings": "" if outcome.status == "skipped" else _settings(history, contender),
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
    """A line for each player: how the chosen learner did beside the baselines, and what is known."""
    rows = []
    for i, found in enumerate(estimates):
        nscc = comparison.chosen.held_out[i].metrics.get("nscc", np.nan)
        baselines = {each.name: each.held_out[i].metrics.get("nscc", np.nan) for each in comparison.baselines}
        row = {
            "player": game.history.players[i].name,
            "learner": comparison.chosen.name,
            "settings": _settings(game.history, comparison.chosen),
            "nscc": nscc,
            **baselines,
            "beats_baselines": all(nscc > each for each in baselines.values()),
            "intervals": found.source,
        }
        if (true := _true_payoffs(game, found)) is not None:
            row["pcc_identified"] = _pcc(true, found.payoffs)
        rows.append(row | {"message": found.message})
    return pd.DataFrame(rows)


def equilibria(form: NormalForm | None) -> pd.DataFrame:
    rows = [
        (" & ".join(f"{who.name}={a}" for who, a in zip(form.players, actions, strict=True)), share)
        for form in ([form] if form else [])
        for actions, share in form.equilibria
    ]
    return pd.DataFrame(rows, columns=["equilibrium", "share_of_draws"]).astype({"share_of_draws": float})


def _entries(
    history: History, found: Estimate, rows: slice, kind: str, names: Sequence[str], quantity: str
) -> pd.DataFrame:
    who, values = history.players[found.player], found.values[rows]
    low, high = interval(values, found.draws[:, rows])
    labels = {
        "player": who.name,
        "action": np.repeat(who.actions, len(names)),
        kind: np.array(list(names) * len(who.actions), dtype=str),
    }
    numbers = {quantity: values, "low": low, "high": high}
    return pd.DataFrame(labels | {name: each.T.ravel() for name, each in numbers.items()})


def _lead(payoffs: Floats, best: Ints) -> Floats:
    """How far the `best` action of each situation is ahead of all the others."""
    is_best = np.arange(payoffs.shape[-1]) == best[:, None]
    runner_up = np.fmax.reduce(np.where(is_best, np.nan, payoffs), axis=-1)
    return np.where(is_best, payoffs, 0).sum(axis=-1) - runner_up


def _settings(history: History, contender: Contender) -> str:
    discounted = history.given is None
    return ", ".join(f"{k}={v:g}" for k, v in contender.tuned.items() if discounted or k != "alpha")


def _true_payoffs(game: Game, found: Estimate) -> Floats | None:
    """(situations, actions), NaN in situations that were not met."""
    if game.truth is not None and game.truth.coef is not None:
        return game.truth.coef[found.player].T
    if game.truth is None or game.truth.table is None or found.probes.moves is None:
        return None
    assert found.probes.seen is not None
    true = np.full(found.payoffs.shape, np.nan)
    if (met := np.flatnonzero(found.probes.seen)).size:
        true[met] = game.truth.table(found.player, found.probes.moves[met]).T
    return true


def _pcc(true: Floats, learned: Floats) -> float:
    known = ~np.isnan(learned)
    entries = np.ix_(known.any(axis=1), known.any(axis=0))
    return statistics.pcc_identified(true[entries].T, learned[entries].T) if known.any() else np.nan
