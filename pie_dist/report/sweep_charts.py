"""A sweep's figures. Each learner keeps one colour throughout."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from pie_dist.games.game import n_steps
from pie_dist.report.page import COLOURS, Chart
from pie_dist.report.sweep_summary import Sweep

MAX_AXIS_VALUES = 24
MAX_SERIES = 16
MAX_TUNING_PANELS = 12
_MARKERS = "osD^v<>P"
_SPARE_COLOURS = ("#332288", "#882255", "#44AA99", "#999933", "#661100", "#AA4499")
_ON_LOG_AXIS = ("fit_seconds", "pi")


def box_charts(sweep: Sweep) -> Iterator[Chart]:
    """For each axis, or else for the whole sweep, every metric by learner."""
    axes = [*sweep.axes, *sweep.settings_axes]
    for number, axis in enumerate(axes, 1):
        cells, context = _cells_along(sweep, axis)
        series = sweep.series(apart_from=axis)[cells]
        caption = f"Each metric by {axis}. Boxes span the quartiles, and whiskers the 5th to 95th percentile."
        yield _box_chart(sweep, f"by-{_file_name(axis, number)}", caption + context, axis, series)
    if not sweep.axes:
        caption = "Each metric by learner. Boxes span the quartiles, and whiskers the 5th to 95th percentile."
        yield _box_chart(sweep, "by-learner", caption, "", sweep.series())


def runtime_charts(sweep: Sweep, summary: pd.DataFrame) -> Iterator[Chart]:
    if "fit_seconds" not in sweep.metrics:
        return
    timed = summary.assign(size=_sizes(sweep)).dropna(subset="fit_seconds_median")
    caption = "Median time of one player's fit against the size of the game, for each cell."
    yield Chart("runtime-by-size", caption, partial(_draw_runtime, sweep, timed))
    if sweep.headline is not None:
        caption = f"Median {sweep.headline} against median time, for each cell."
        yield Chart("accuracy-by-runtime", caption, partial(_draw_trade_off, sweep, timed, sweep.headline))


def tuning_charts(sweep: Sweep) -> Iterator[Chart]:
    trials = sweep.trials.dropna(subset="score")
    panels = [
        (str(learner), setting, group)
        for learner, group in trials.groupby("learner")
        for setting in dict.fromkeys(name for cell in group["cell"].unique() for name in sweep.tuned[cell])
    ][:MAX_TUNING_PANELS]
    if panels:
        caption = (
            "Cross-validated score against each tuned setting, with a line for each cell and a star on its choice. "
            "Where several settings were tuned, a point is the best score over the others."
        )
        yield Chart("tuning", caption, partial(_draw_tuning, sweep, panels), _grid_size(len(panels), 3))


def _cells_along(sweep: Sweep, axis: str) -> tuple[pd.Series, str]:
    """The cells in which `axis` varies while the rest stands still, and a sentence on that rest.

    A spec of several blocks varies one thing at a time, and pooling all its cells would confound them.
    """
    cells, others = sweep.cells, [name for name in sweep.axes if name != axis]
    if axis in sweep.settings_axes:
        chosen = cells["cell"].map(lambda cell: axis in sweep.variants[cell])
    else:
        value, learner = cells[axis], cells["learner"]
        # A learner that met one value only shows no trend.
        reach = value.groupby(learner).transform("nunique")
        context = _beside_behaviour(sweep, others) if axis == "behaviour" else sweep.described(others)
        in_context = value.groupby([learner, context]).transform("nunique")
        widest = in_context.groupby(learner).transform("max")
        chosen = value.notna() & (in_context == widest) & (reach >= min(reach.max(), 2))
    seen = {name: _ordered(cells.loc[chosen, name]) for name in others}
    fixed = ", ".join(f"{name}={values[0]}" for name, values in seen.items() if len(values) == 1)
    pooled = ", ".join(name for name, values in seen.items() if len(values) > 1)
    return chosen, (f" At {fixed}." if fixed else "") + (f" Also varying: {pooled}." if pooled else "")


def _beside_behaviour(sweep: Sweep, others: list[str]) -> pd.Series:
    """Behaviours differ in their settings and defaults, so only a departure from a default sets a cell apart."""
    departures = pd.Series(sweep.behaviours).str.findall(r" \w+=\S+").str.join("")
    rest = [name for name in others if not departures.str.contains(f" {name}=", regex=False).any()]
    return sweep.described(rest) + departures


def _box_chart(sweep: Sweep, name: str, caption: str, axis: str, series: pd.Series) -> Chart:
    position = sweep.cells.loc[series.index, axis] if axis else pd.Series("", series.index)
    values, names = _ordered(position), list(dict.fromkeys(series))
    if len(values) > MAX_AXIS_VALUES or len(names) > MAX_SERIES:
        caption += f" Only the first {MAX_AXIS_VALUES} values and {MAX_SERIES} learners are drawn."
    values, names = values[:MAX_AXIS_VALUES], names[:MAX_SERIES]
    shown = series.isin(names) & position.isin(values)
    box_of = position[shown].map(values.index) * len(names) + series[shown].map(names.index)
    box = box_of.reindex(sweep.cells.index).to_numpy(float)[sweep.fits["cell"]]
    levels = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
    quantiles = {each: sweep.fits[each].groupby(box).quantile(levels).unstack() for each in sweep.metrics}
    spreads = {metric: spread for metric, each in quantiles.items() if len(spread := each.dropna())}
    n_boxes = len(values) * len(names)
    n_columns = 3 if n_boxes <= 18 else 2 if n_boxes <= 60 else 1
    draw = partial(_draw_boxes, _colours(sweep, names), axis, values, spreads, n_columns)
    return Chart(name, caption, draw, _grid_size(len(spreads), n_columns, 9.0))


def _draw_boxes(
    colours: dict[str, str],
    axis: str,
    values: list[Any],
    spreads: dict[str, pd.DataFrame],
    n_columns: int,
    figure: Figure,
) -> None:
    n_series, palette = len(colours), np.array(list(colours.values()))
    width, drawn = 0.8 / n_series, set[int]()
    panels = _panels(figure, len(spreads), n_columns)
    for panel, (metric, spread) in zip(panels, spreads.items(), strict=True):
        value, series = np.divmod(spread.index.to_numpy(int), n_series)
        x, colour = value + (series - (n_series - 1) / 2) * width, palette[series].tolist()
        low, q1, median, q3, high = spread.to_numpy().T
        panel.vlines(x, low, high, colour, linewidth=0.8)
        panel.bar(x, q3 - q1, 0.8 * width, q1, color=colour, edgecolor=colour, linewidth=0.8, zorder=2)
        panel.scatter(x, median, s=9, c=colour, marker="s", zorder=2)  # A flat box would show no colour.
        panel.hlines(median, x - 0.4 * width, x + 0.4 * width, "#111", linewidth=1, zorder=3)
        ticks = np.arange(len(values)) if axis else x
        labels = [str(each)[:24] for each in (values if axis else np.array(list(colours))[series])]
        crowded = (max(map(len, labels)) + 1) * len(labels) > 110 / n_columns
        slant = 45 if len(labels) > 6 else 20
        panel.set_xticks(ticks, labels, rotation=slant * crowded, ha="right" if crowded else "center")
        panel.set(xlabel=axis, ylabel=metric, xlim=(-0.5, len(values) - 0.5))
        panel.use_sticky_edges = False
        if metric in _ON_LOG_AXIS and low.min() > 0:
            _log_scale(panel, "y")
        panel.autoscale_view(scalex=False)
        drawn |= set(series)
    styles = {name: {"color": colours[name], "marker": "s"} for i, name in enumerate(colours) if i in drawn}
    _legend(figure, styles)


def _draw_runtime(sweep: Sweep, timed: pd.DataFrame, figure: Figure) -> None:
    panel, styles = figure.subplots(), _styles(sweep, timed)
    for name, style in styles.items():
        cells = timed.loc[timed["learner"] == name]
        trend = cells.groupby("size")["fit_seconds_median"].median()
        panel.plot(trend.index, trend, color=style["color"], linewidth=1)
        panel.plot(cells["size"], cells["fit_seconds_median"], linestyle="", markersize=4, **style)
    panel.set(xlabel="size: players × actions² × steps", ylabel="fit_seconds")
    _log_scale(panel, "x")
    _log_scale(panel, "y")
    _legend(figure, styles)


def _draw_trade_off(sweep: Sweep, timed: pd.DataFrame, metric: str, figure: Figure) -> None:
    panel, styles = figure.subplots(), _styles(sweep, timed.dropna(subset=f"{metric}_median"))
    for name, style in styles.items():
        cells = timed.loc[timed["learner"] == name]
        seconds, scores = cells["fit_seconds_median"], cells[f"{metric}_median"]
        panel.plot(seconds, scores, linestyle="", markersize=4, **style)
    panel.set(xlabel="fit_seconds", ylabel=metric)
    _log_scale(panel, "x")
    _legend(figure, styles)


def _draw_tuning(sweep: Sweep, panels: list[tuple[str, str, pd.DataFrame]], figure: Figure) -> None:
    for panel, (learner, setting, trials) in zip(_panels(figure, len(panels), 3), panels, strict=True):
        trials = trials.loc[trials["cell"].isin(trials["cell"].unique()[:50])].dropna(subset=setting)
        metric, colour = trials["metric"].iloc[0], _colours(sweep, [learner])[learner]
        for _, of_cell in trials.groupby("cell"):
            curve = of_cell.groupby(setting)["score"].agg(
                "min" if sweep.known_metrics[metric].lower_is_better else "max"
            )
            panel.plot(curve.index, curve, ".-", color=colour, linewidth=0.8, markersize=3, alpha=0.7)
        chosen = trials.loc[trials["chosen"]]
        panel.plot(chosen[setting], chosen["score"], "*", color="#111", markersize=7)
        panel.set(title=learner, xlabel=setting, ylabel=metric)
        values = trials[setting]
        if values.dtype.kind in "if" and 0 < 30 * values.min() < values.max():
            _log_scale(panel, "x")


def _sizes(sweep: Sweep) -> pd.Series:
    """The numbers in PIE's encoding of one player's history, as far as a scenario's fields tell."""
    factors = sweep.cells.reindex(columns=["players", "actions", "actions"])
    per_step = factors.apply(pd.to_numeric, errors="coerce").prod(axis=1)
    return per_step * [n_steps(row) for row in sweep.cells.to_dict("records")]


def _colours(sweep: Sweep, names: Sequence[str]) -> dict[str, str]:
    """A learner's first series has the learner's colour. Its others take the colours that are left."""
    learners = list(dict.fromkeys(sweep.cells["learner"]))
    own = {learner: COLOURS[i % len(COLOURS)] for i, learner in enumerate(learners)}
    spare = cycle([*COLOURS[len(learners) :], *_SPARE_COLOURS])
    colours: dict[str, str] = {}
    for name in names:
        learner = max((each for each in learners if name.startswith(each)), key=len)
        colours[name] = next(spare) if own[learner] in colours.values() else own[learner]
    return colours


def _styles(sweep: Sweep, cells: pd.DataFrame) -> dict[str, dict[str, Any]]:
    colours = _colours(sweep, list(dict.fromkeys(cells["learner"]))[:MAX_SERIES])
    markers = cycle(_MARKERS)
    return {name: {"color": colour, "marker": next(markers)} for name, colour in colours.items()}


def _legend(figure: Figure, styles: dict[str, dict[str, Any]]) -> None:
    if styles:
        handles = [Line2D([], [], linestyle="", **style) for style in styles.values()]
        fitting = int(figure.get_figwidth() * 13 / (max(map(len, styles)) + 7))
        figure.legend(handles, list(styles), loc="outside upper center", ncols=max(fitting, 1))


def _log_scale(panel: Axes, which: str) -> None:
    """With plain numbers, since formulas are switched off for the sake of users' labels."""
    panel.set(**{f"{which}scale": "log"})
    axis = panel.xaxis if which == "x" else panel.yaxis
    low, high = axis.get_data_interval()
    subs = (1, 2, 5) if high < 100 * low else (1,)
    axis.set_major_locator(LogLocator(subs=subs, numticks=6 if which == "x" else 8))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())
    panel.minorticks_off()


def _panels(figure: Figure, count: int, n_columns: int) -> list[Axes]:
    n_columns = max(min(count, n_columns), 1)
    grid = figure.add_gridspec(max(math.ceil(count / n_columns), 1), n_columns)
    return [figure.add_subplot(grid[divmod(i, n_columns)]) for i in range(count)]


def _grid_size(count: int, n_columns: int, width: float | None = None) -> tuple[float, float]:
    return width or max(3.0 * min(count, n_columns), 4.5), 0.4 + 2.3 * max(math.ceil(count / n_columns), 1)


def _ordered(values: pd.Series) -> list[Any]:
    return sorted(dict.fromkeys(values.dropna()), key=lambda value: (isinstance(value, str), value))


def _file_name(axis: str, number: int) -> str:
    return axis if axis.isascii() and axis.isidentifier() else f"axis-{number}"
