"""What `pie infer` found, in the few sentences that the command prints and the page repeats."""

import math
from collections.abc import Sequence

import pandas as pd

from pie_dist.analysis.groups import common_notes
from pie_dist.analysis.infer import Analysis, Inference
from pie_dist.registry import BASELINES
from pie_dist.report.folder import MAX_DETAILED_GROUPS
from pie_dist.scoring.splits import hold_out


def digest(result: Inference) -> str:
    """What the command prints."""
    analyses = result.analyses
    common = common_notes(analyses)
    lines = [size_sentence(analyses), *common]
    if own := sum(len(each.group.notes) > len(common) for each in analyses):
        lines.append(f"Groups with notes of their own, which are in summary.json: {own:,}.")
    if len(analyses) <= MAX_DETAILED_GROUPS:
        table = tidy(result.players.drop(columns=["settings", "message"]))
        lines += ["", table.to_string(index=False, na_rep="-")]
    if not analyses[0].group.by:
        messages = result.players[["player", "message"]].to_numpy()
        lines += [f"{name}: {text}" for name, text in messages if text]
    return "\n".join([*lines, "", verdict(result), *truth_sentences(result)])


def verdict(result: Inference) -> str:
    """Whether the payoffs predict held-out choices better than guesses that need no payoffs."""
    players = pd.concat([each.players for each in result.analyses])
    scored = players[players["nscc"].notna()]
    if scored.empty:
        return "No held-out choices could be scored, so nothing shows that these payoffs can be trusted."
    learners = scored["learner"].unique()
    learner = learners[0] if len(learners) == 1 else "The chosen learner"
    wins, unit = int(scored["beats_baselines"].sum()), "cases" if len(result.analyses) > 1 else "players"
    figures = (
        f"Mean held-out NSCC is {scored['nscc'].mean():z.2f}, against {scored['last_action'].mean():z.2f} for "
        f"repeating the last action and {scored['most_frequent'].mean():z.2f} for the most frequent action."
    )
    if wins:
        figures += _luck(result, scored)
        return f"{learner} beats both baselines for {wins} of {len(scored)} {unit}. {figures}"
    if any(map(_some_learner_wins, result.analyses)):
        return f"{learner} does not beat the baselines, so treat these payoffs with caution. {figures}"
    return f"No learner beats the baselines, so treat these payoffs with caution. {figures}"


def truth_sentences(result: Inference) -> list[str]:
    """How the answer compares with the true payoffs, if those were given."""
    sentences = []
    players = pd.concat([each.players for each in result.analyses])
    if "pcc_identified" in players and players["pcc_identified"].notna().any():
        median = players["pcc_identified"].median()
        sentences.append(f"The median correlation with the true payoffs is {median:z.2f}.")
    if counts := truth_counts(result.best_responses):
        sentences.append(
            "Of {best_responses:,} best responses, {right:,} are right. Of the {clear:,} whose interval "
            "excludes a tie, {clear_and_right:,} are right.".format(**counts)
        )
    return sentences


def truth_counts(responses: pd.DataFrame) -> dict[str, int] | None:
    if "right" not in responses or responses.empty:
        return None
    right, clear = responses["right"], responses["clear"]
    counts = {"best_responses": len(right), "right": right.sum(), "clear": clear.sum()}
    return {name: int(count) for name, count in (counts | {"clear_and_right": (clear & right).sum()}).items()}


def size_sentence(analyses: Sequence[Analysis]) -> str:
    histories = [each.group.game.history for each in analyses]
    steps, episodes = sum(map(len, histories)), sum(int(history.starts.sum()) for history in histories)
    states = " and ".join(sorted({each.group.game.state for each in analyses}))
    return f"Steps: {steps:,}. Episodes: {episodes:,}. State: {states}."


def tidy(table: pd.DataFrame) -> pd.DataFrame:
    """For reading: yes and no, and no column that has nothing to say."""
    flags = {str(name): table[name].map({True: "yes", False: "no"}) for name in table.select_dtypes(bool)}
    table = table.assign(**flags).round(3)
    table[table.select_dtypes(float).columns] += 0.0  # No -0.
    return table.loc[:, ~(table.isna() | (table == "")).all()]


def _some_learner_wins(analysis: Analysis) -> bool:
    nscc = analysis.scores.pivot_table(index="player", columns="learner", values="nscc", dropna=False)
    learners = nscc.drop(columns=list(BASELINES))
    return bool((learners.max(axis=1) > nscc[list(BASELINES)].max(axis=1)).any())


def _luck(result: Inference, scored: pd.DataFrame) -> str:
    """A caution if the mean lead is within two standard errors. A step's NSCC has a variance of at most 1."""
    games = [each.group.game for each in result.analyses]
    n_choices = sum(len(hold_out(game).test) * len(game.history.learned) for game in games)
    lead = scored["nscc"].mean() - scored[list(BASELINES)].mean().max()
    if lead > 2 / math.sqrt(n_choices):
        return ""
    return f" Over {n_choices:,} held-out choices, a lead of this size may be luck."
