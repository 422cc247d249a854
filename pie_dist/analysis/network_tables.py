"""The result tables of a learned α-IDS game. `game` is `None` where no edge was found."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from pie_dist.analysis.rate_baselines import Comparison
from pie_dist.analysis.ties import Tie
from pie_dist.analysis.what_ifs import WhatIfs
from pie_dist.arrays import Floats
from pie_dist.games.ids.equilibria import Equilibrium
from pie_dist.games.ids.game import RiskGame

_PARAMETERS = ["intercept", "slope", "example_C", "example_L", "example_p", "example_alpha"]


def edges(game: RiskGame | None, names: Sequence[str], means: Floats, p_values: Floats) -> pd.DataFrame:
    """`effect` is the change in the target's Δ/ε if the source abstains, with the others at their means."""
    rows = []
    for source, target in [] if game is None else np.argwhere(game.transfer):
        assert game is not None
        either = np.tile(means, (2, 1))
        either[:, source] = 1, 0
        effect = game.slope[target] * np.diff(game.risk(either, target))[0] / game.epsilon
        transfer, identified = game.transfer[source, target], len(game.parents[target]) > 1
        rows.append((names[source], names[target], transfer, p_values[source, target], effect, identified))
    kinds = {"source": "str", "target": "str", "transfer": float, "p_value": float, "effect": float}
    return _table(rows, kinds | {"identified": bool})


def ties(found: Sequence[Tie], names: Sequence[str]) -> pd.DataFrame:
    """`direction` is what the second player's rate does as the first's rises."""
    rows = [
        (
            names[tie.first],
            names[tie.second],
            "rises" if tie.correlation > 0 else "falls",
            tie.correlation,
            tie.p_value,
            tie.n_profiles,
        )
        for tie in found
    ]
    kinds = {"first": "str", "second": "str", "direction": "str", "correlation": float, "p_value": float}
    return _table(rows, kinds | {"profiles": int})


def baselines(comparisons: Sequence[Comparison]) -> pd.DataFrame:
    rows = [(each.baseline, each.advantage, each.low, each.high, each.result) for each in comparisons]
    return _table(rows, {"baseline": "str", "advantage": float, "low": float, "high": float, "result": "str"})


def players(game: RiskGame | None, names: Sequence[str], rates: Floats) -> pd.DataFrame:
    """`intercept` and `slope` are those of Δ/ε. The `example_` columns are one set that gives them."""
    table = pd.DataFrame({"player": names, "mean_rate": np.nanmean(rates, axis=0)})
    table["profiles"] = np.isfinite(rates).sum(axis=0)
    if game is None:
        table = table.assign(profiles_used=table["profiles"], parents=0, relation="none")
        return table.reindex(columns=[*table.columns, *_PARAMETERS])
    table["profiles_used"] = np.isfinite(game.regrets(rates)).sum(axis=0)
    table["parents"] = np.count_nonzero(game.transfer, axis=0)
    table["relation"] = np.select([game.slope > 0, game.slope < 0], ["complement", "substitute"], "none")
    example = game.parameters
    identified = [game.intercept / game.epsilon, game.slope / game.epsilon]
    examples = [example.cost, example.loss, example.direct_risk, example.exposure]
    table[_PARAMETERS] = np.column_stack([*identified, *examples])
    return table


def equilibria(path: Sequence[Equilibrium], names: Sequence[str]) -> pd.DataFrame:
    rows = [
        (each.epsilon, name, rate, each.regret, each.reached)
        for each in path
        for name, rate in zip(names, each.rates, strict=True)
    ]
    return _table(rows, {"epsilon": float, "player": "str", "rate": float, "regret": float, "reached": bool})


def what_ifs(model: WhatIfs, names: Sequence[str], asked: Sequence[Mapping[str, float]]) -> pd.DataFrame:
    """A player who is not fixed has `moved` if the interval of its change leaves out 0.

    A what-if that names a player who is not among `names` is passed over.
    """
    rows = []
    for what_if in (each for each in asked if set(each) <= set(names)):
        fixed = {names.index(name): rate for name, rate in what_if.items()}
        answer = model.answer(fixed)
        change, margin = answer.after - answer.before, answer.margin
        numbers = np.column_stack(
            [answer.before, answer.after, change, answer.equilibrium, change - margin, change + margin]
        )
        label = ", ".join(f"{name}={rate:g}" for name, rate in what_if.items())
        rows += [
            (label, name, i in fixed, *numbers[i], i not in fixed and abs(change[i]) > margin[i])
            for i, name in enumerate(names)
        ]
    rates = dict.fromkeys(("before", "after", "change", "equilibrium", "change_low", "change_high"), float)
    return _table(rows, {"what_if": "str", "player": "str", "fixed": bool, **rates, "moved": bool})


def _table(rows: Sequence[tuple[object, ...]], kinds: Mapping[str, object]) -> pd.DataFrame:
    """Its columns have their types even if it has no rows."""
    return pd.DataFrame(list(rows), columns=list(kinds)).astype(kinds)  # type: ignore[arg-type]
