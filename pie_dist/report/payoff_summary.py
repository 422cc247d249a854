"""What `pie infer` found, in the few sentences that the command prints and that open the page."""

import textwrap
from collections.abc import Sequence

import pandas as pd

from pie_dist.analysis.groups import common_notes
from pie_dist.analysis.infer import Analysis, Inference
from pie_dist.layouts.selection import describe_group
from pie_dist.report.folder import MAX_DETAILED_GROUPS
from pie_dist.report.player_findings import about_players
from pie_dist.report.words import listed

_STANDINGS = {
    "beats": "beats both baselines",
    "loses": "loses to a baseline",
    "undecided": "cannot be told from the baselines",
    "unscored": "could not be scored",
}
_WRAPPER = textwrap.TextWrapper(110, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)
_MAX_PRINTED = 24


def digest(result: Inference) -> str:
    """What the command prints."""
    analyses, common = result.analyses, common_notes(result.analyses)
    data = [size_sentence(analyses), *common]
    if own := sum(len(each.group.notes) > len(common) for each in analyses):
        data.append(f"Groups with notes of their own, which are in summary.json: {own:,}.")
    parts = [data, [verdict(result), *truth_sentences(result)]]
    if len(result.players) <= _MAX_PRINTED and len(analyses) <= MAX_DETAILED_GROUPS:
        for each in analyses:
            heading = f"{describe_group(each.group.by)}:" if each.group.by else ""
            players = [f"{point.head}: {point.text}" for point in about_players(each)]
            parts.append([heading, *players, about_equilibria(each)])
    return "\n\n".join("\n".join(map(_WRAPPER.fill, filter(None, lines))) for lines in parts)


def verdict(result: Inference) -> str:
    """What was found, and whether the model predicts held-out choices better than guesses that need no payoffs."""
    standings = pd.concat([each.players["verdict"] for each in result.analyses]).value_counts()
    clauses = [
        f"{text}{_for(standings[name], result)}" for name, text in _STANDINGS.items() if name in standings
    ]
    return f"{_found(result)} In predicting held-out choices, the model {listed(clauses)}."


def _found(result: Inference) -> str:
    analyses = result.analyses
    if all((each.players["intervals"] == "").all() for each in analyses):
        return "There are no intervals, so nothing can be called clear."
    responding = sum(each.effects["player"][each.effects["clear"]].nunique() for each in analyses)
    clear = pd.concat([each.best_responses["clear"] for each in analyses])
    responses = f" Best responses that are clear: {clear.sum():,} of {len(clear):,}." if len(clear) else ""
    if responding:
        return f"A response to the others or the environment was found{_for(responding, result)}.{responses}"
    if clear.any():
        return f"Nothing shows that any player responds to the others or the environment.{responses}"
    return (
        "Nothing was found: no response to the others or the environment is clear, nor is any best response."
    )


def _for(count: int, result: Inference) -> str:
    """For how many of the players something holds, unless there is only one."""
    total = len(result.players)
    word, noun = ("in", "groups") if total == len(result.analyses) else ("for", "players")
    if count < total:
        return f" {word} {count:,} of {total:,} {noun}"
    return "" if total == 1 else f" {word} {'both' if total == 2 else f'all {total:,}'} {noun}"


def about_equilibria(analysis: Analysis) -> str:
    """Nothing for a game that has no complete table."""
    if analysis.normal_form is None:
        return ""
    table = analysis.equilibria.drop_duplicates("in_words")
    if table.empty:
        return "The revealed game has no pure equilibrium."
    if table["likely"].any():
        likely = table["in_words"][table["likely"]]
        what = "Likely equilibria" if len(likely) > 1 else "A likely equilibrium"
        return f"{what} of the revealed game: {'; '.join(likely)}."
    return "No equilibrium of the revealed game is likely: each rests on payoffs that are in doubt."


def truth_sentences(result: Inference) -> list[str]:
    """How the answer compares with the true payoffs, if those were given."""
    sentences = []
    players = pd.concat([each.players for each in result.analyses])
    if "pcc_identified" in players and players["pcc_identified"].notna().any():
        median = players["pcc_identified"].median()
        sentences.append(f"The median correlation with the true payoffs is {median:z.2f}.")
    if counts := truth_counts(result.best_responses):
        sentences.append(
            "Best responses that are right: {right:,} of {best_responses:,}, and among the clear ones "
            "{clear_and_right:,} of {clear:,}.".format(**counts)
        )
    return sentences


def truth_counts(responses: pd.DataFrame) -> dict[str, int] | None:
    if "right" not in responses or responses.empty:
        return None
    right, clear = responses["right"], responses["clear"]
    counts = {"best_responses": len(right), "right": right.sum(), "clear": clear.sum()}
    return {name: int(count) for name, count in (counts | {"clear_and_right": (clear & right).sum()}).items()}


def size_sentence(analyses: Sequence[Analysis]) -> str:
    games = [game for each in analyses for game in each.games]
    steps, episodes = (
        sum(len(game.history) for game in games),
        sum(int(game.history.starts.sum()) for game in games),
    )
    states = " and ".join(sorted({game.state for game in games}))
    return f"Steps: {steps:,}. Episodes: {episodes:,}. State: {states}."
