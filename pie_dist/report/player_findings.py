"""What `pie infer` found about each player, in words."""

from collections.abc import Iterator

import pandas as pd

from pie_dist.analysis.infer import Analysis
from pie_dist.games.history import History
from pie_dist.layouts.subjects import OTHERS
from pie_dist.report.page import Point
from pie_dist.report.words import counted, listed

BEHAVIOURS = {
    "last move": "answer the others' last move",
    "beliefs": "answer what the others have been doing",
    "experience": "learn more from what it earned than from what it could have earned",
    "reinforcement": "repeat what has paid well",
    "foresight": "look ahead to how the others will answer",
    "present": "answer what it can see at the time",
}
BASELINES = {"last_action": "its own last action", "most_frequent": "its most frequent action"}
_SWAYS = {
    "persistence": "a tendency to repeat itself (habit, or lasting tastes)",
    "alternation": "a tendency to change its action",
    "drift": "a drift over time",
    "pool": "what is usual in its matching pool",
}
_MAX_TOLD = 3
_NOTABLE_WEIGHT = 0.15


def about_players(analysis: Analysis) -> list[Point]:
    points = []
    for history, player in _learned(analysis):
        name = history.players[player].name
        effects, responses, behaviours, (_, row) = (
            analysis.effects[analysis.effects["player"] == name],
            analysis.best_responses[analysis.best_responses["player"] == name],
            analysis.behaviours[analysis.behaviours["player"] == name],
            next(analysis.players[analysis.players["player"] == name].iterrows()),
        )
        sentences = []
        if effects["p_value"].notna().any() or responses["p_value"].notna().any():
            sentences = [_about_effects(effects, history, player), _about_best_responses(responses)]
        elif row["intervals"] == "" and effects["effect"].notna().any():
            sentences = ["Without intervals, nothing can be called clear."]
        sentences += [
            _about_behaviour(behaviours) if effects["clear"].any() else "",
            _about_sways(row["sways"]),
        ]
        sentences += [_about_prediction(row), row["message"]]
        points.append(Point(display_name(history, player), " ".join(filter(None, sentences))))
    return points


def display_name(history: History, player: int) -> str:
    """Pooled subjects without roles are named after their column in the tables, which reads badly in a sentence."""
    name = history.players[player].name
    return (
        f"The typical subject (column {name})"
        if history.pooled and history.players[1].name == OTHERS
        else name
    )


def quoted(action: str) -> str:
    return "no action" if action == "(none)" else f"“{action}”"


def _learned(analysis: Analysis) -> Iterator[tuple[History, int]]:
    return ((game.history, player) for game in analysis.games for player in game.history.learned)


def _about_effects(effects: pd.DataFrame, history: History, player: int) -> str:
    clear = effects[effects["clear"]].sort_values("effect", key=abs, ascending=False, kind="stable")
    if clear.empty:
        return "No response to the others or the environment was found."
    if not history.players[player].simultaneous and (clear["effect"] > 0).any():
        # What makes one action more likely makes another less so, and one of two causes mirrors the other.
        pairs = (who for who in history.players if len(who.actions) == 2 and not who.simultaneous)
        mirrored = {f"{who.name}={action}": who.name for who in pairs for action in who.actions}
        clear = clear[clear["effect"] > 0]
        clear = clear[~clear["cause"].replace(mirrored).duplicated()]
    occasions = _occasions(history, player)
    sentences = [_about_effect(row, occasions) for _, row in clear.head(_MAX_TOLD).iterrows()]
    if len(clear) > _MAX_TOLD:
        sentences.append(f"It has {counted(len(clear) - _MAX_TOLD, 'smaller clear response')}.")
    return " ".join(sentences)


def _occasions(history: History, player: int) -> dict[str, str]:
    """Each cause that is a move, in words."""
    occasions: dict[str, str] = {}
    for who, seen in zip(history.players, history.sees(player), strict=True):
        subject = f"{'when' if seen else 'after'} {'the others' if who.name == OTHERS else who.name}"
        occasions |= {f"{who.name}={action}": f"{subject} chose {quoted(action)}" for action in who.actions}
    return occasions


def _about_effect(effect: "pd.Series[str]", occasions: dict[str, str]) -> str:
    when = occasions.get(effect["cause"], f"when {effect['cause']} is high")
    size = f"{'More' if float(effect['effect']) > 0 else 'Less'} likely to choose {quoted(effect['action'])} {when}"
    after, otherwise = effect["share_after"], effect["share_otherwise"]
    if pd.isna(after) or pd.isna(otherwise):
        return f"{size}."
    return f"{size} ({after:.0%} of the time, against {otherwise:.0%} otherwise)."


def _about_best_responses(responses: pd.DataFrame) -> str:
    clear = responses[responses["clear"]].sort_values("times_met", ascending=False, kind="stable")
    if clear.empty:
        return "" if responses.empty else "No best response is clear."
    if len(clear) == len(responses) > 1 and clear["best_response"].nunique() == 1:
        return f"Its best response is clearly {quoted(clear['best_response'].iloc[0])} in every situation."
    answers = (f"{quoted(row['best_response'])} against {row['situation']}" for _, row in clear.iterrows())
    where = f" in {len(clear):,} of {len(responses):,} situations" if len(responses) > 1 else ""
    return f"Its best response is clear{where}: {listed(answers, _MAX_TOLD + 1)}."


def _about_behaviour(behaviours: pd.DataFrame) -> str:
    notable = [BEHAVIOURS[each] for each in behaviours["behaviour"][behaviours["weight"] >= _NOTABLE_WEIGHT]]
    if len(notable) > 1:
        return f"It seems to {', or to '.join(notable)}; the data cannot tell which."
    return f"It seems to {notable[0]}." if notable else ""


def _about_sways(sways: str) -> str:
    if not sways:
        return ""
    return f"Besides payoffs, its choices reflect {listed(_SWAYS[each] for each in sways.split(', '))}."


def _about_prediction(row: "pd.Series[str]") -> str:
    if row["verdict"] == "unscored":
        return "No held-out choices could be scored."
    if row["verdict"] == "beats":
        return "The model predicts it better than both baselines."
    better = BASELINES[max(BASELINES, key=lambda name: row[f"{name}_score"])]
    if row["verdict"] == "loses":
        return f"The model predicts it worse than {better} does, so treat its payoffs with caution."
    return f"The model's predictions cannot be told from a guess by {better}."
