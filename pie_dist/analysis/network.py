"""From a table of rates to the network of risk behind them, its equilibria and its what-ifs."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pie_dist.analysis import edge_test, network_tables
from pie_dist.analysis.groups import joined
from pie_dist.analysis.parallel import in_parallel
from pie_dist.analysis.rate_baselines import Comparison, compare
from pie_dist.analysis.ties import Departures
from pie_dist.analysis.trends import MIN_PROFILES
from pie_dist.analysis.what_ifs import WhatIfs
from pie_dist.arrays import Floats, Ints
from pie_dist.errors import Inapplicable, InputError, suggest
from pie_dist.games.history import History
from pie_dist.games.ids.equilibria import equilibrium_path
from pie_dist.games.ids.game import RiskGame, distinct_profiles
from pie_dist.layouts.options import RateOptions
from pie_dist.layouts.rates import RateGroup, read_rates
from pie_dist.learners.ids import IDS
from pie_dist.scoring.splits import hold_out
from pie_dist.tables.formats import Source
from pie_dist.tables.spelling import fold

WhatIf = Mapping[str, float]
"""The rates at which some players are fixed."""

_PLAYERS_WORTH_PROCESSES = 60
"""Over all groups. With fewer, starting processes takes about as long as they would save."""
_FIXING = re.compile(r"\s*(.+?)\s*=\s*(\d+\.?\d*|\.\d+)\s*(%?)\s*(?:,(?=.*=)|$)")


@dataclass(frozen=True, eq=False)
class Tables:
    """What is found for one group, or for all.

    Attributes:
        edges: each transfer of risk that beats the nulls.
        ties: the pairs of players whose rates move together or against each other, and whom no edges link.
        players: each player's parameters, and how many profiles served it.
        equilibria: the rates that regret minimisation reaches from the mean rates, as ε shrinks.
        what_ifs: each player's expected rate before and after some rates are fixed.
        baselines: how the game compares with each baseline on held-out profiles.
        fits: for each group, the size of the data, the held-out scores and the verdict.
    """

    edges: pd.DataFrame
    ties: pd.DataFrame
    players: pd.DataFrame
    equilibria: pd.DataFrame
    what_ifs: pd.DataFrame
    baselines: pd.DataFrame
    fits: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Network(Tables):
    """One group's results. `game` has the reported edges only, and is `None` if there are none.

    `rates` are the table's own profiles, (profiles, players).
    """

    group: RateGroup
    game: RiskGame | None
    rates: Floats


@dataclass(frozen=True, eq=False)
class Networks(Tables):
    """The results for all groups. Each table starts with the columns of `by`, which those in `networks` lack."""

    networks: list[Network]


def infer_ids(
    source: Source,
    *,
    fix: WhatIf | Sequence[WhatIf | str] | str = (),
    lam: float | None = None,
    epsilon: float | None = None,
    **options: Any,
) -> Networks:
    """Learn who transfers risk to whom from the rates in a file or a DataFrame.

    Args:
        fix: a what-if such as `{"Ohio": 0.9}`, or a list of them.
        lam, epsilon: as for `IDS`, which chooses them by default.
        options: those of `pie ids` that describe the table, such as `actor`, `rate`, `time` and `by`.
    """
    table = RateOptions.checked(options)
    groups = read_rates(source, table)
    asked = checked_what_ifs(fix, groups, table.prefix)
    learner = IDS(lam, epsilon, random_state=table.seed)
    return gather(analyse_groups(groups, learner, asked))


def checked_what_ifs(fix: Any, groups: Sequence[RateGroup], prefix: str) -> list[WhatIf]:
    """What-ifs from mappings or from texts such as `A=0.9,B=40%`, under the players' own spellings."""
    names = {fold(player.name): player.name for group in groups for player in group.game.history.players}
    asked: list[WhatIf] = []
    for each in [fix] if isinstance(fix, str | Mapping) else fix or ():
        rates = each if isinstance(each, Mapping) else _parsed(each, prefix)
        for name, rate in rates.items():
            if fold(str(name)) not in names:
                raise InputError(f"{prefix}fix: there is no player '{name}'. {suggest(name, names.values())}")
            if not (isinstance(rate, int | float | np.number) and 0 <= rate <= 1):
                raise InputError(f"{prefix}fix: {rate!r} is no rate for '{name}'. Write it as 0.9 or as 90%.")
        what_if = {names[fold(str(name))]: float(rate) for name, rate in rates.items()}
        if what_if and what_if not in asked:
            asked.append(what_if)
    return asked


def analyse_groups(groups: Sequence[RateGroup], learner: IDS, asked: Sequence[WhatIf]) -> Iterator[Network]:
    """Each group's results in order, on all cores if that saves time."""
    histories = (group.game.history for group in groups)
    n_players = sum(len(history.players) for history in histories if len(history) >= MIN_PROFILES)
    arguments = [(group, learner, asked) for group in groups]
    return in_parallel(_analyse, arguments, worthwhile=n_players >= _PLAYERS_WORTH_PROCESSES)


def gather(networks: Iterable[Network]) -> Networks:
    done = list(networks)
    return Networks(**joined(done, Tables), networks=done)


def _analyse(group: RateGroup, learner: IDS, asked: Sequence[WhatIf]) -> Network:
    history = group.game.history
    observed = _observed(group, np.arange(len(history)))
    found = _learn(learner, history, observed)
    if found.refusal and not group.by:
        raise Inapplicable(found.refusal)
    game = found.model.game_ if found.n_edges else None
    names, means = [player.name for player in history.players], np.nanmean(observed, axis=0)
    distinct = distinct_profiles(observed)
    departures = Departures.of(distinct)
    ties = departures.ties(explained=game.joined if game else np.eye(len(names), dtype=bool))
    scores, comparisons = _held_out(learner, group) if game else ({}, [])
    fit = {
        "players": len(names),
        "profiles": len(observed),
        "complete_profiles": int(np.isfinite(observed).all(axis=1).sum()),
        "drawn_profiles": 0 if group.means is None else len(history),
        "proposed_edges": found.n_proposed,
        "edges": found.n_edges,
        "ties": len(ties),
        "lam": np.nan if found.refusal else found.model.lam_,
        "epsilon": np.nan if game is None else game.epsilon,
        **{name: scores.get(name, np.nan) for name in ("pi_hat", "pi", "log_likelihood")},
        "verdict": _verdict(found, group, len(distinct)),
    }
    return Network(
        edges=network_tables.edges(game, names, means, found.p_values),
        ties=network_tables.ties(ties, names),
        players=network_tables.players(game, names, observed).assign(follows_level=departures.follow_level()),
        equilibria=network_tables.equilibria(equilibrium_path(game, means) if game else [], names),
        what_ifs=network_tables.what_ifs(WhatIfs(game, means, learner.random_state), names, asked),
        baselines=network_tables.baselines(comparisons),
        fits=pd.DataFrame([fit]),
        group=group,
        game=game,
        rates=observed,
    )


@dataclass(frozen=True, eq=False)
class _Found:
    """`model` is refitted on the edges that beat the null, if any do. `refusal` says why it took no fit."""

    model: IDS
    p_values: Floats
    n_proposed: int
    n_edges: int
    refusal: str = ""


def _learn(learner: IDS, history: History, observed: Floats) -> _Found:
    model = IDS(**learner.get_params())
    try:
        model.fit_history(history)
    except Inapplicable as refusal:
        return _Found(model, np.ones((0, 0)), 0, 0, str(refusal))
    p_values = edge_test.edge_p_values(model.game_, distinct_profiles(observed))
    n_proposed = int(np.count_nonzero(model.transfer_))
    if model.status_ != "ok" or not (passed := p_values < edge_test.LEVEL).any():
        return _Found(model, p_values, n_proposed, 0)
    model = model.restricted(passed, history)
    n_edges = int(np.count_nonzero(model.transfer_)) if model.status_ == "ok" else 0
    return _Found(model, p_values, n_proposed, n_edges)


def _observed(group: RateGroup, steps: Ints) -> Floats:
    """The table's own profiles behind `steps`. Draws around them are no evidence of an edge."""
    rates = group.game.history.rates
    assert rates is not None
    if group.means is None:
        return rates[steps]
    return group.means[np.unique(steps * len(group.means) // len(rates))]


def _held_out(learner: IDS, group: RateGroup) -> tuple[dict[str, float], list[Comparison]]:
    """The scores of the whole procedure, repeated without the held-out profiles, and its lead over baselines."""
    history, split = group.game.history, hold_out(group.game)
    train, test = (distinct_profiles(_observed(group, steps)) for steps in (split.train, split.test))
    found = _learn(learner, history.take(split.train), train)
    if not found.n_edges:
        return {}, []
    # The game claims nothing about the other players, and one narrow rate among them would decide the matter.
    edges, rng = found.model.transfer_ > 0, np.random.default_rng(learner.random_state)
    linked = (edges | edges.T).sum(axis=0) > 0
    comparisons = compare(found.model.game_.among(linked), train[:, linked], test[:, linked], rng)
    return found.model.held_out_metrics(history.take(split.test)), comparisons


def _verdict(found: _Found, group: RateGroup, n_distinct: int) -> str:
    if found.refusal:
        return f"No edges. {found.refusal}"
    if found.n_edges:
        return f"Edges that passed the tests: {found.n_edges:,}, of {found.n_proposed:,} that the search proposed."
    if group.means is not None and len(group.means) == 1:
        return (
            "No edges. Each player has one mean, and independent draws around those means cannot show any "
            "edge. That takes profiles from many times or places."
        )
    if n_distinct < MIN_PROFILES:
        needed = f"Testing one takes {MIN_PROFILES} different profiles or more"
        draws = "" if group.means is None else " Independent draws cannot show any edge."
        return f"No edges. {needed}, and the table has {n_distinct}.{draws}"
    if found.model.status_ != "ok":
        return f"No edges. {found.model.message_}"
    if not found.n_proposed:
        return "No edges. The search found none worth proposing."
    return (
        f"No edges. The search proposed {found.n_proposed:,}, and trends, ties or chance could explain each."
    )


def _parsed(text: Any, prefix: str) -> dict[str, float]:
    found = list(_FIXING.finditer(str(text)))
    if not found or found[-1].end() < len(text):
        raise InputError(f"{prefix}fix: {text!r} is not allowed. Write PLAYER=RATE, such as Ohio=0.9.")
    return {match[1]: float(match[2]) / (100 if match[3] else 1) for match in found}
