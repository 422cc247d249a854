"""The result tables of a learned α-IDS game. `game` is `None` where no edge was found."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from pie_dist.arrays import Floats
from pie_dist.games.ids.equilibria import Equilibrium, equilibrium_path
from pie_dist.games.ids.game import RiskGame
from pie_dist.games.ids.sampling import mean_rates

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


def what_ifs(
    game: RiskGame | None,
    names: Sequence[str],
    means: Floats,
    asked: Sequence[Mapping[str, float]],
    rng: np.random.Generator,
) -> pd.DataFrame:
    """`before` and `after` are means over all ε-equilibria. `equilibrium` is one, sought from `means`.

    A what-if that names a player who is not among `names` is passed over.
    """
    asked = [each for each in asked if set(each) <= set(names)]
    before, rows = mean_rates(game, rng) if game is not None and asked else means, []
    for what_if in asked:
        fixed = {names.index(name): rate for name, rate in what_if.items()}
        after, exact = before.copy(), np.full(len(names), np.nan)
        if game is not None:
            # Players with no path to those fixed cannot move, and would show only the noise of sampling.
            component = connected_components(game.transfer, directed=False)[1]
            after = np.where(np.isin(component, component[list(fixed)]), mean_rates(game, rng, fixed), before)
            settled = equilibrium_path(game, means, fixed)[-1]
            exact = settled.rates if settled.reached else exact
        after[list(fixed)] = list(fixed.values())
        label = ", ".join(f"{name}={rate:g}" for name, rate in what_if.items())
        rows += [
            (label, name, i in fixed, before[i], after[i], after[i] - before[i], exact[i])
            for i, name in enumerate(names)
        ]
    rates = dict.fromkeys(("before", "after", "change", "equilibrium"), float)
    return _table(rows, {"what_if": "str", "player": "str", "fixed": bool, **rates})


def _table(rows: Sequence[tuple[object, ...]], kinds: Mapping[str, object]) -> pd.DataFrame:
    """Its columns have their types even if it has no rows."""
    return pd.DataFrame(list(rows), columns=list(kinds)).astype(kinds)  # type: ignore[arg-type]
