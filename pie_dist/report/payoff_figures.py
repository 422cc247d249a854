"""The figures of `pie infer`, from its tables."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pie_dist.report.page import COLOURS, Chart

MAX_ROWS = 36
MAX_PANELS = 6
_MAX_NUMBERED_ACTIONS = 10
_LONGEST_LABEL = 44
_PAGE_WIDTH = 10.0
_VERDICTS = {
    "beats": ("beats both", COLOURS[0]),
    "undecided": ("cannot be told", COLOURS[6]),
    "loses": ("loses", COLOURS[3]),
}


def heat_maps(table: pd.DataFrame, row: str, value: str, name: str, caption: str) -> list[Chart]:
    """A panel for each player, with its actions across and `row` down; none if nothing is identified."""
    panels = [
        (str(player), _grids(entries, row, value))
        for player, entries in table.groupby("player", sort=False)
        if entries[value].notna().any()
    ]
    if not panels:
        return []
    if len(panels) > MAX_PANELS or any(len(grids[0]) == MAX_ROWS for _, grids in panels):
        caption += f" At most {MAX_PANELS} players and {MAX_ROWS} rows are drawn; the CSV file has all."
    panels = panels[:MAX_PANELS]
    width, height = np.max([_size(player, grids[0]) for player, grids in panels], axis=0)
    n_across = int(np.clip(_PAGE_WIDTH // width, 1, len(panels)))
    n_down = math.ceil(len(panels) / n_across)

    def draw(figure: Figure) -> None:
        for k, (player, grids) in enumerate(panels):
            _heat_map(figure.add_subplot(n_down, n_across, k + 1), player, value, *grids)

    return [Chart(name, caption, draw, (n_across * width, n_down * height))]


def beside_baselines(players: pd.DataFrame, baselines: Sequence[str]) -> Chart:
    def draw(figure: Figure) -> None:
        axes = figure.add_subplot()
        better = players[[f"{name}_score" for name in baselines]].max(axis=1)
        for verdict, (label, colour) in _VERDICTS.items():
            own = players["verdict"] == verdict
            axes.scatter(
                better[own],
                players["model_score"][own],
                s=18,
                color=colour,
                alpha=0.7,
                linewidths=0,
                label=label,
            )
        axes.axline((better.mean(),) * 2, slope=1, color="0.6", linewidth=0.8)
        axes.set(xlabel="The better baseline's score", ylabel="The model's score")
        figure.legend(loc="outside upper center", ncols=len(_VERDICTS))

    caption = (
        "Held-out scores, with a point for each player of each group. Above the line, the model is ahead."
    )
    return Chart("scores", caption, draw, (4.4, 3.8))


def by_group(payoffs: Mapping[str, pd.DataFrame]) -> list[Chart]:
    """A panel for each of the first situations that groups share, with every group's payoffs and intervals."""
    table = pd.concat([each.assign(place=k) for k, each in enumerate(payoffs.values())]).dropna(
        subset="payoff"
    )
    situations = table.groupby(["player", "situation"], sort=False)
    panels = [(key, rows) for key, rows in situations if rows["place"].nunique() > 1][:MAX_PANELS]
    if not panels:
        return []
    n_across = min(len(panels), 2 if len(panels) == 4 else 3)
    n_down, actions = math.ceil(len(panels) / n_across), list(table["action"].unique()[: len(COLOURS)])

    def draw(figure: Figure) -> None:
        grid = figure.subplots(n_down, n_across, sharex=True, sharey=True, squeeze=False).ravel()
        for axes, ((player, situation), rows) in zip(grid, panels, strict=False):
            for k, action in enumerate(actions):
                own = rows[rows["action"] == action]
                places = own["place"] + 0.6 * ((k + 0.5) / len(actions) - 0.5)
                axes.hlines(places, own["low"], own["high"], color=COLOURS[k], linewidth=1.2)
                axes.plot(own["payoff"], places, "o", markersize=4, color=COLOURS[k], label=_short(action))
            axes.axvline(0, color="0.6", linewidth=0.8)
            axes.set_title(f"{_short(str(player))}\nagainst {_short(str(situation))}")
        for unused in grid[len(panels) :]:
            unused.set_visible(False)
        grid[0].set_yticks(range(len(payoffs)), list(map(_short, payoffs)))
        grid[0].invert_yaxis()
        figure.supxlabel("Revealed payoff", fontsize="medium")
        figure.legend(*grid[0].get_legend_handles_labels(), title="Action", loc="outside right upper")

    caption = (
        f"Each group's revealed payoffs with 95% intervals, for {MAX_PANELS} players and situations at most."
    )
    return [
        Chart(
            "payoffs-by-group",
            caption,
            draw,
            (2.5 + 2.4 * n_across, 0.4 + n_down * (0.9 + 0.3 * len(payoffs))),
        )
    ]


def _grids(entries: pd.DataFrame, row: str, value: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The values by `row` and action, and whether each is `clear`."""
    order = {"index": entries[row].unique(), "columns": entries["action"].unique()}
    values = entries.pivot(index=row, columns="action", values=value).reindex(**order)
    clear = entries.pivot(index=row, columns="action", values="clear").reindex(**order)
    # Of too many rows, those that stand out most: first those that are clear, and then by size.
    weight = clear.sum(axis=1) + values.abs().max(axis=1).fillna(-1) / (values.abs().max().max() + 1)
    shown = values.index.isin(weight.nlargest(MAX_ROWS).index)
    return values[shown], clear[shown]


def _size(player: str, values: pd.DataFrame) -> tuple[float, float]:
    row_label, column_label = (max(len(_short(label)) for label in axis) for axis in values.axes)
    cell = 0.55 if values.shape[1] <= _MAX_NUMBERED_ACTIONS else min(0.28, 9 / values.shape[1])
    width = max(1.5 + 0.075 * row_label + cell * values.shape[1], 3.2)
    title_width = 1.2 + 0.075 * (row_label + len(_short(player)))
    turned = 0.05 * column_label if _is_turned(values) else 0
    return max(width, title_width), max(0.9 + turned + 0.25 * len(values), 1.7)


def _is_turned(values: pd.DataFrame) -> bool:
    return max(map(len, values.columns)) > (7 if values.shape[1] <= _MAX_NUMBERED_ACTIONS else 2)


def _heat_map(axes: Axes, player: str, quantity: str, values: pd.DataFrame, clear: pd.DataFrame) -> None:
    numbers = values.to_numpy(dtype=float)
    reach = np.nanmax(np.abs(numbers)) or 1.0
    colours = colormaps["RdBu"].with_extremes(bad="0.8")
    image = axes.imshow(numbers, cmap=colours, vmin=-1.25 * reach, vmax=1.25 * reach, aspect="auto")
    axes.figure.colorbar(
        image, ax=axes, label=quantity, aspect=max(2.5 * len(numbers), 8), pad=0.03
    ).outline.set_visible(False)
    if numbers.shape[1] <= _MAX_NUMBERED_ACTIONS:
        for (y, x), number in np.ndenumerate(numbers):
            text = "–" if np.isnan(number) else f"{number:z.2f}" + ("*" if clear.iat[y, x] else "")
            colour = "white" if abs(number) > 0.75 * reach else "black"
            axes.text(x, y, text, ha="center", va="center", fontsize=8, color=colour)
    else:
        down, across = np.nonzero(clear.to_numpy(dtype=bool))
        axes.scatter(across, down, marker="*", s=12, color="black", linewidths=0)
    axes.set_xticks(range(numbers.shape[1]), list(map(_short, values.columns)))
    if _is_turned(values):
        for label in axes.get_xticklabels():
            label.set(rotation=40, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(numbers)), list(map(_short, values.index)))
    axes.set_title(f"Actions of {_short(player)}")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _short(label: str) -> str:
    return label if len(label) <= _LONGEST_LABEL else label[: _LONGEST_LABEL - 1] + "…"
