"""How the groups of `pie infer --by` compare, in words."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from pie_dist.analysis.evidence import discoveries, p_of_difference
from pie_dist.analysis.infer import Analysis
from pie_dist.report.folder import Blocks
from pie_dist.report.page import Point
from pie_dist.report.player_findings import quoted
from pie_dist.report.words import counted, listed

_MAX_POINTS = 8
_MAX_NAMED = 6


def about_groups(named: Mapping[str, Analysis]) -> Blocks:
    several_at_once = any(each.group.game.history.players[0].simultaneous for each in named.values())
    effects = with_groups(named, "effects").query("clear")
    parts = [
        (
            _best_responses(with_groups(named, "best_responses").query("clear")),
            "The groups differ in these best responses.",
            "No two groups clearly differ in a best response.",
        ),
        (
            _payoffs(with_groups(named, "payoffs")),
            "The groups differ by more than chance in these payoffs.",
            "No two groups clearly differ in a payoff.",
        ),
        (
            _effects(effects if several_at_once else effects.query("effect > 0"), len(named)),
            "These effects are clear in some groups. One that is not clear in another group may still be there.",
            "No effect is clear in any group.",
        ),
    ]
    blocks: Blocks = []
    for points, some, none in parts:
        more = [f"There are {len(points) - _MAX_POINTS:,} more."] if len(points) > _MAX_POINTS else []
        blocks += [some if points else none, *points[:_MAX_POINTS], *more]
    return blocks


def with_groups(named: Mapping[str, Analysis], table: str) -> pd.DataFrame:
    """One of every group's tables, after a column of the groups' names."""
    tables = {
        name: getattr(each, table).drop(columns="group", errors="ignore") for name, each in named.items()
    }
    return pd.concat(tables, names=["group"]).reset_index("group").reset_index(drop=True)


def _best_responses(clear: pd.DataFrame) -> list[Point]:
    points = []
    for (player, situation), rows in clear.groupby(["player", "situation"], sort=False):
        if len(camps := rows.groupby("best_response", sort=False)["group"]) > 1:
            text = "; and ".join(f"{quoted(str(action))} {_where(groups)}" for action, groups in camps)
            points.append(Point(f"{player} against {situation}", f"The best response is {text}."))
    return points


def _payoffs(table: pd.DataFrame) -> list[Point]:
    """For each situation, the action whose highest and lowest group are most clearly apart, if they are."""
    table, extremes = table.dropna(subset="low"), []
    for key, rows in table.groupby(["player", "situation", "action"], sort=False):
        if len(rows) > 1:
            top, bottom = (rows.iloc[k] for k in (rows["low"].argmax(), rows["high"].argmin()))
            p = p_of_difference(top["payoff"], top["low"], bottom["payoff"], bottom["high"])
            extremes.append((min(p * math.comb(len(rows), 2), 1), key, top, bottom))
    apart = [extremes[k] for k in np.flatnonzero(discoveries([each[0] for each in extremes]))]
    points: dict[str, Point] = {}
    for _, (player, situation, action), top, bottom in sorted(apart, key=lambda each: each[0]):
        text = f"{quoted(str(action))} pays more in [{top['group']}] than in [{bottom['group']}]"
        head = f"{player} against {situation}"
        points.setdefault(head, Point(head, f"{text}: {top['payoff']:z.2f} against {bottom['payoff']:z.2f}."))
    return list(points.values())


def _effects(clear: pd.DataFrame, n_groups: int) -> list[Point]:
    points = []
    by_effect = clear.assign(more=clear["effect"] > 0).groupby(
        ["player", "cause", "action", "more"], sort=False
    )
    for (player, cause, action, more), groups in sorted(by_effect["group"], key=lambda each: -len(each[1])):
        where = "in every group" if len(groups) == n_groups else _where(groups)
        text = f"{'More' if more else 'Less'} likely to choose {quoted(str(action))} {where}."
        points.append(Point(f"{player}, given {cause}", text))
    return points


def _where(groups: "pd.Series[str]") -> str:
    return f"in {counted(len(groups), 'group')}: {listed((f'[{each}]' for each in groups), _MAX_NAMED)}"
