"""Which effects, best responses and wins count as found. Each list is judged over all players and groups at once."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pie_dist.analysis.evidence import LEVEL, discoveries
from pie_dist.arrays import Flags

_SEARCH = 1.5
"""Weights favour the rule that flatters chance, so without an effect small p-values are this much too common."""


def mark_findings(
    effects: Sequence[pd.DataFrame], best_responses: Sequence[pd.DataFrame], players: Sequence[pd.DataFrame]
) -> None:
    """Fill in `clear`, `verdict` and `beats_baselines` in each group's tables, from their p-values."""
    for table, found in zip(effects, _discoveries(effects, "p_value", _SEARCH), strict=True):
        table["clear"] = found
    # A best response is false only if another move is better, which takes one tail, and a lead near 0. Storey's
    # estimate of the share of such leads comes from the p-values above a half.
    p = pd.concat([table["p_value"] for table in best_responses]).dropna()
    near_ties = min(2 * ((p > 0.5).sum() + 1) / max(len(p), 1), 1)
    for table, found in zip(
        best_responses, _discoveries(best_responses, "p_value", near_ties / 2), strict=True
    ):
        table["clear"] = found & (table["p_value"] < 1 - LEVEL)
    wins, losses = _discoveries(players, "p_beats"), _discoveries(players, "p_loses")
    for table, won, lost in zip(players, wins, losses, strict=True):
        table["verdict"] = np.select(
            [table["p_beats"].isna(), won, lost], ["unscored", "beats", "loses"], "undecided"
        )
        table["beats_baselines"] = won


def _discoveries(tables: Sequence[pd.DataFrame], column: str, factor: float = 1) -> list[Flags]:
    p = np.concatenate([table[column].to_numpy(dtype=float) for table in tables])
    found = discoveries(np.minimum(factor * p, 1))
    return np.split(found, np.cumsum([len(table) for table in tables])[:-1])
