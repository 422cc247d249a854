"""What was learned of one game, as the tables that `infer` returns. `mark_findings` adds which are `clear`."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from pie_dist.analysis.estimates import Estimate
from pie_dist.analysis.evidence import LEVEL, interval, p_values
from pie_dist.analysis.groups import unused_name
from pie_dist.analysis.normal_form import NormalForm
from pie_dist.arrays import Flags, Floats
from pie_dist.games.game import Game
from pie_dist.games.history import MISSING, History

_PAYOFF_COLUMNS = ("player", "action", "situation", "payoff", "low", "high", "identified")


def payoffs(game: Game, found: Estimate) -> pd.DataFrame:
    history, situations = game.history, found.probes.situations
    table = _entries(history, found, slice(len(situations)), "situation", situations, "payoff")
    table["identified"] = table["payoff"].notna()
    if (moves := found.probes.moves) is not None:
        n_actions = found.values.shape[1]
        for i, who in enumerate(history.players):
            if i != found.player:
                labels = [who.label(move) for move in moves[:, i]]
                table[unused_name(who.name, _PAYOFF_COLUMNS)] = labels * n_actions
    return table


def effects(game: Game, found: Estimate) -> pd.DataFrame:
    rows = slice(len(found.payoffs), None)
    table = _entries(game.history, found, rows, "cause", found.probes.causes, "effect")
    after, otherwise = _shares(game, found)
    numbers = {"p_value": p_values(found.values[rows], found.log_odds[:, rows]), "share_after": after}
    return table.assign(
        **{name: each.T.ravel() for name, each in (numbers | {"share_otherwise": otherwise}).items()}
    )


def best_responses(game: Game, found: Estimate) -> pd.DataFrame:
    """The best move in each situation, and its lead over the next. Of simultaneous actions, all that pay are best."""
    who, asked = game.history.players[found.player], found.probes
    known = ~np.isnan(found.payoffs).all(axis=1) & (asked.moves is not None)
    best = np.nan_to_num(found.payoffs, nan=-np.inf).argmax(axis=1)
    if found.only_action is not None and asked.seen is not None:
        # No payoff is identified, but what the player did in every situation met is its best response.
        known, best = asked.seen > 0, np.full_like(best, found.only_action)
    situations, taken = np.flatnonzero(known), np.eye(len(who.actions), dtype=bool)[best[known]]
    if who.simultaneous and found.only_action is None:
        taken = (found.payoffs[known] > 0) | found.always
    lead, drawn, log_odds = (
        _lead(each[..., situations, :], taken, who.simultaneous)
        for each in (found.values, found.draws, found.log_odds)
    )
    low, high = interval(lead, drawn)
    columns = {
        "player": who.name,
        "situation": np.array(asked.situations, dtype=str)[known],
        "times_met": situations if asked.seen is None else asked.seen[known],
        "best_response": np.array([who.name_of(each) for each in taken], dtype=str),
    }
    table = pd.DataFrame(columns).assign(
        lead=lead, low=low, high=high, clear=False, p_value=p_values(lead, log_odds)
    )
    if (true := true_payoffs(game, found)) is not None:
        table["right"] = ~(_lead(true[situations], taken, who.simultaneous) < 0)
    return table


def behaviours(game: Game, found: Estimate) -> pd.DataFrame:
    rows = [(game.history.players[found.player].name, *each) for each in found.behaviours.items()]
    return pd.DataFrame(rows, columns=["player", "behaviour", "weight"]).astype({"weight": float})


def equilibria(form: NormalForm | None) -> pd.DataFrame:
    rows = []
    for actions, share in form.equilibria if form else ():
        assert form is not None
        pairs = list(zip((who.name for who in form.players), actions, strict=True))
        words = (
            _by_count(actions) if form.symmetric else " and ".join(f"{name} chooses {a}" for name, a in pairs)
        )
        rows.append((" & ".join(f"{name}={a}" for name, a in pairs), share, share >= LEVEL, words))
    table = pd.DataFrame(rows, columns=["equilibrium", "share_of_draws", "likely", "in_words"])
    return table.astype({"share_of_draws": float, "likely": bool})


def _by_count(actions: Sequence[str]) -> str:
    if len(counts := Counter(actions)) == 1:
        return f"{'both' if len(actions) == 2 else 'all'} choose {actions[0]}"
    return " and ".join(
        f"{'one chooses' if n == 1 else f'{n} choose'} {a}" for a, n in sorted(counts.items())
    )


def _shares(game: Game, found: Estimate) -> Floats:
    """(2, causes, actions): how often each action came straight after another's, and how often at other steps."""
    history, player = game.history, found.player
    shares = np.full((2, len(found.probes.causes), len(history.players[player].actions)), np.nan)
    steps, first = np.flatnonzero(history.moves[:, player] != MISSING), 0
    choices, seen = history.choices(player, steps).astype(float), history.sees(player)
    for i, who in enumerate(history.players if game.state != "given" else ()):
        if i != player:
            moves = (
                history.moves[steps, i]
                if seen[i]
                else np.where(history.starts[steps], MISSING, history.moves[steps - 1, i])
            )
            for k, when in enumerate([who.taken[moves], ~who.taken[moves] & (moves != MISSING)[:, None]]):
                counts = when.sum(axis=0)[:, None]
                np.divide(
                    when.T @ choices,
                    counts,
                    out=shares[k, first : first + len(who.actions)],
                    where=counts > 0,
                )
            first += len(who.actions)
    return shares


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


def _lead(payoffs: Floats, taken: Flags, simultaneous: bool) -> Floats:
    """How far the move `taken` in each situation is ahead of every other."""
    if simultaneous:
        return np.fmin.reduce(np.where(taken, payoffs, -payoffs), axis=-1)
    return np.where(taken, payoffs, 0).sum(axis=-1) - np.fmax.reduce(
        np.where(taken, np.nan, payoffs), axis=-1
    )


def true_payoffs(game: Game, found: Estimate) -> Floats | None:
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
