"""What `infer` finds with its defaults where the truth is known: payoffs, intervals, and false reactions."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.harness import Row
from benchmarks.players import CONFOUNDS, DESIGNS, KINDS, laboratory, played
from pie_dist import Game
from pie_dist.analysis.infer import DEFAULT_DRAWS, Inference, Procedure, analyse
from pie_dist.games.game import Group
from pie_dist.layouts.histories import read_groups
from pie_dist.layouts.options import HistoryOptions
from pie_dist.scoring.metrics import METRICS

N_PLAYERS, N_RUNS = 40, 40
BEST_RESPONDERS = [kind for kind in KINDS if "best responders" in kind]
# The defaults, without the other learners, which are only scored and bear on no finding.
DEFAULTS = Procedure([], False, None, DEFAULT_DRAWS, 0, METRICS)


def run(rng: np.random.Generator) -> Iterator[Row]:
    yield from _payoffs(rng)
    yield from _reactions(rng)


def _payoffs(rng: np.random.Generator) -> Iterator[Row]:
    cases = [(kind, 2, 200, 0.98) for kind in KINDS if kind not in BEST_RESPONDERS]
    cases += [(kind, players, 40, None) for kind in BEST_RESPONDERS for players in (2, 3)]
    for kind, players, episodes, target in cases:
        yield from payoff_rows(kind, players, episodes, target, rng)


def payoff_rows(
    kind: str, players: int, episodes: int, target: float | None, rng: np.random.Generator
) -> list[Row]:
    pccs, covered, leaders = recovery(kind, N_PLAYERS, rng, players=players, episodes=episodes)
    work, truth = f"infer on {kind}, {players}×3×{25 * episodes:,}", "the true payoffs"
    seems = ", ".join(f"{name} {count}" for name, count in leaders.most_common())
    return [
        Row(f"{work}: median pcc_identified", truth, np.median(pccs), target, note=seems),
        Row(f"{work}: share that 95% intervals cover", truth, covered, 0.9, ceiling=0.98),
    ]


def _reactions(rng: np.random.Generator) -> Iterator[Row]:
    for design in DESIGNS:
        for confound in CONFOUNDS:
            share = share_with_reaction(design, (confound,), N_RUNS, rng)
            yield Row(f"infer, {design}, {confound}: runs with a reaction", "none", share, 0.1, at_most=True)
    all_but_roles = tuple(each for each in CONFOUNDS if each != "roles")
    for memory, target in [(0.0, 0.6), (0.5, None)]:
        share = share_with_reaction("rematched", all_but_roles, N_RUNS, rng, reaction=0.6, memory=memory)
        yield Row(
            f"infer, rematched, memory {memory:g}: runs with a reaction", "a real one of 0.6", share, target
        )


def recovery(
    kind: str, n_players: int, rng: np.random.Generator, **size: int
) -> tuple[list[float], float, Counter]:
    """Each player's `pcc_identified`, the share of payoffs covered, and how often each behaviour was the heaviest."""
    pccs, covered, leaders = [], [], Counter()
    while len(pccs) < n_players:
        game, players = played(kind, rng, **size)
        found = analyse([Group({}, game)], DEFAULTS)
        for i in players:
            if inside := _covered(game, i, found.payoffs):
                name = game.history.players[i].name
                covered += inside
                pccs.append(found.players["pcc_identified"][i])
                leaders[found.behaviours.set_index("player").loc[[name], "behaviour"].iloc[0]] += 1
    return pccs, float(np.mean(covered)), leaders


def share_with_reaction(
    design: str, confounds: tuple[str, ...], n_runs: int, rng: np.random.Generator, **real: float
) -> float:
    tables = (laboratory(design, confounds, rng, **real) for _ in range(n_runs))
    results = (
        analyse(read_groups(table, HistoryOptions.checked(layout)), DEFAULTS) for table, layout in tables
    )
    return float(np.mean([has_reaction(each) for each in results]))


def has_reaction(found: Inference) -> bool:
    """A clear effect, or a player with different clear best responses."""
    responses = found.best_responses.query("clear").groupby("player")["best_response"].nunique()
    return bool(found.effects["clear"].any() or (responses > 1).any())


def _covered(game: Game, player: int, payoffs: pd.DataFrame) -> list[bool]:
    """Whether each identified payoff's interval holds the truth, centred and scaled alike."""
    players, who = game.history.players, game.history.players[player]
    rows = payoffs[(payoffs["player"] == who.name) & payoffs["identified"]]
    if rows.empty:
        return []
    moves = np.column_stack(
        [pd.Index(p.actions).get_indexer(rows["action" if p is who else p.name]) for p in players]
    )
    true = pd.Series(game.truth.table(player, moves)[moves[:, player], np.arange(len(rows))], rows.index)
    true -= true.groupby(rows["situation"]).transform("mean")
    return list((true / np.linalg.norm(true)).between(rows["low"] - 1e-9, rows["high"] + 1e-9))
