"""The figures of `pie ids`, from its result tables."""

from collections.abc import Mapping, Sequence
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
        "An arrow runs from the source of a risk to its target, and is wider for a larger q. Its colour says "
        "whether the target's investment is a complement or a substitute to the source's."
    )
    side = float(np.clip(3.5 + n / 10, 4, 9))
    return Chart(name, caption, draw, (side + 0.5, side))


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

    if len(shown) < len(players):
        caption += f" The {len(shown)} players who move most are shown."
    return Chart(name, caption, draw, (6.0, 1.2 + 0.17 * len(shown)))


def _short(label: str) -> str:
    return label if len(label) <= 24 else f"{label[:23]}…"
