"""The figures of `pie ids`, from its result tables."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch
from scipy.sparse import csr_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from pie_dist.arrays import Floats
from pie_dist.report.page import COLOURS, Chart

MAX_NAMED = 60
_MAX_TIES = 6
_MAX_POINTS = 2000
_RELATIONS = {"complement": COLOURS[0], "substitute": COLOURS[3], "none": COLOURS[6]}


def network(name: str, edges: pd.DataFrame, players: pd.DataFrame) -> Chart:
    """Players round a circle, ordered so that most arrows are short."""
    index, n = pd.Index(players["player"]), len(players)
    sources, targets = (index.get_indexer(pd.Index(edges[end])) for end in ("source", "target"))
    order = reverse_cuthill_mckee(csr_array((np.ones(len(edges)), (sources, targets)), shape=(n, n)))
    angles = np.pi / 2 - 2 * np.pi * np.argsort(order) / n
    places = np.column_stack([np.cos(angles), np.sin(angles)])
    colours = players["relation"].map(_RELATIONS).to_numpy()
    size = min(1.0, 30 / n) ** 0.5

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        curved = partial(FancyArrowPatch, arrowstyle="-|>", connectionstyle="arc3,rad=0.15", alpha=0.7)
        arrow = partial(curved, mutation_scale=12 * size, shrinkA=6 * size, shrinkB=6 * size)
        for source, target, transfer in zip(sources, targets, edges["transfer"], strict=True):
            start, end, width = tuple(places[source]), tuple(places[target]), (0.3 + 2.7 * transfer) * size
            axes.add_patch(arrow(start, end, linewidth=width, color=colours[target]))
        axes.scatter(places[:, 0], places[:, 1], s=70 * size**2, c=colours, zorder=3)
        write = partial(axes.text, va="center", rotation_mode="anchor", fontsize=9 * min(1, 70 / n))
        for label, (x, y), angle in zip(index, places, np.degrees(angles), strict=True):
            align, turn = ("right", angle + 180) if x < -1e-9 else ("left", angle)
            write(1.06 * x, 1.06 * y, _short(label), ha=align, rotation=turn if n > 12 else 0)
        axes.set(xlim=(-1.15, 1.15), ylim=(-1.15, 1.15), aspect="equal")
        axes.set_axis_off()
        shown = [relation for relation in _RELATIONS if relation in set(players["relation"])]
        keys = [Line2D([], [], color=_RELATIONS[relation], marker="o", linestyle="") for relation in shown]
        labels = [each.replace("none", "no parents") for each in shown]
        figure.legend(keys, labels, loc="outside lower center", ncols=3)

    caption = (
        "An arrow runs from the source of a risk to its target, and is wider where the risk is likelier to "
        "pass. A complement gains more from investing when its sources (its parents) invest more, and a "
        "substitute gains less."
    )
    side = float(np.clip(3.5 + n / 10, 4, 9))
    return Chart(name, caption, draw, (side + 0.5, side))


def ties(name: str, found: pd.DataFrame, rates: pd.DataFrame) -> Chart:
    """One rate against the other, for the closest ties."""
    pairs = list(zip(found["first"], found["second"], strict=True))[:_MAX_TIES]
    n_columns = min(len(pairs), 3)
    n_rows = math.ceil(len(pairs) / n_columns)

    def draw(figure: Figure) -> None:
        for number, pair in enumerate(pairs, 1):
            points = rates[list(pair)].dropna().to_numpy()
            axes = figure.add_subplot(n_rows, n_columns, number)
            first, second = points[:: math.ceil(len(points) / _MAX_POINTS)].T
            axes.scatter(first, second, s=7, alpha=0.5, linewidths=0)
            axes.set(xlabel=f"rate of {_short(pair[0])}", ylabel=f"rate of {_short(pair[1])}")

    caption = "Each point is one profile."
    if len(pairs) < len(found):
        caption += f" The {len(pairs)} closest ties are shown."
    return Chart(name, caption, draw, (0.8 + 2.4 * n_columns, 2.6 * n_rows))


def what_if(name: str, label: str, table: pd.DataFrame) -> Chart:
    """Each player's change with its interval, for the players who change most."""
    shown = table.loc[table["change"].abs().nlargest(MAX_NAMED).index].sort_index().reset_index(drop=True)
    kinds = {
        "fixed": (shown["fixed"], COLOURS[1]),
        "moved": (shown["moved"], COLOURS[0]),
        "within the noise of sampling": (~shown["fixed"] & ~shown["moved"], COLOURS[6]),
    }

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.axvline(0, color="#c5ccd3", zorder=1)
        for kind, (chosen, colour) in kinds.items():
            if len(rows := shown[chosen]):
                margin = rows["change_high"] - rows["change"]
                axes.errorbar(
                    rows["change"],
                    rows.index,
                    xerr=margin,
                    fmt="o",
                    ms=3,
                    capsize=3,
                    color=colour,
                    label=kind,
                )
        axes.set_yticks(shown.index, list(map(_short, shown["player"])))
        axes.set(ylim=(len(shown) - 0.4, -0.6), xlabel="change in the expected rate")
        figure.legend(loc="outside upper center", ncols=3)

    caption = f"What fixing {label} changes. The bars are 95% Monte Carlo intervals."
    return _by_player(name, caption, draw, len(shown), len(table))


def moves(name: str, caption: str, players: Sequence[str], rates: Mapping[str, Floats]) -> Chart:
    """Each player's rate in two named series, for the players who move most between them."""
    (first, before), (second, after) = rates.items()
    shown = np.sort(np.argsort(-np.abs(after - before), kind="stable")[:MAX_NAMED])
    rows = np.arange(len(shown))

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.hlines(rows, before[shown], after[shown], color="#c5ccd3", zorder=1)
        axes.scatter(before[shown], rows, facecolors="white", edgecolors=COLOURS[6], s=45, label=first)
        axes.scatter(after[shown], rows, color=COLOURS[0], s=16, label=second)
        axes.set_yticks(rows, [_short(players[i]) for i in shown])
        axes.set(xlim=(-0.03, 1.03), ylim=(len(shown) - 0.4, -0.6), xlabel="rate")
        figure.legend(loc="outside upper center", ncols=2)

    return _by_player(name, caption, draw, len(shown), len(players))


def _by_player(
    name: str, caption: str, draw: Callable[[Figure], None], n_shown: int, n_players: int
) -> Chart:
    if n_shown < n_players:
        caption += f" The {n_shown} players who move most are shown."
    return Chart(name, caption, draw, (6.0, 1.2 + 0.17 * n_shown))


def _short(label: str) -> str:
    return label if len(label) <= 24 else f"{label[:23]}…"
