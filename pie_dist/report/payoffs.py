"""The output folder of `pie infer`: its tables, its games in Gambit's format, and the page."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from pie_dist.analysis.infer import Analysis, Inference
from pie_dist.errors import InputError
from pie_dist.files.nfg import write_nfg
from pie_dist.files.output import make_folder, write_csv
from pie_dist.files.selection import describe_group
from pie_dist.learners import BASELINES
from pie_dist.report.page import Chart, Section, write_report
from pie_dist.report.payoff_figures import beside_baselines, heat_maps

MOST_DETAILED_GROUPS = 12
_DETAILED_OF_MANY = 3
_MOST_EFFECTS_LISTED = 20
_MOST_COMBINATIONS = 10
_CSV_TABLES = ("payoffs", "effects", "best_responses", "equilibria", "scores")
_Blocks = list[str | pd.DataFrame | Chart]

_HOW_TO_READ = (
    "Choices reveal only how a player's own actions compare in one situation. Payoffs are therefore centred "
    "over each player's actions and scaled to unit norm. They cannot be compared between players, and say "
    "nothing of welfare or of which situation a player would prefer.",
    "NSCC is the rank correlation of payoffs with the actions taken, on steps that neither tuning nor the "
    "choice of learner saw: 1 is perfect and 0 is chance. The baselines repeat the last action, or take the "
    "most frequent one. On few steps, a small lead may be luck. The payoffs come from a fit on all steps.",
    "Intervals are 95%. They take the learner, its settings and the model of a short-sighted player as "
    "given. An effect is what went with a choice at the next step; it is a cause only if nothing else "
    "drove both.",
)


def write_inference(result: Inference, folder: str | PathLike[str], title: str = "Payoffs") -> Path:
    """Write every output file of `pie infer`, and return the page's path."""
    folder = Path(folder)
    make_folder(folder)
    if (folder / "summary.json").exists():
        _remove_earlier(folder)
    for name in _CSV_TABLES:
        write_csv(getattr(result, name), folder / f"{name}.csv")
    analyses = result.analyses
    games = [_write_game(each, folder, k + 1 if each.group.by else None) for k, each in enumerate(analyses)]
    common = _common_notes(analyses)
    if analyses[0].group.by:
        sections = _by_group(result, games, common)
    else:
        sections = [
            Section(heading, blocks) for heading, blocks in _details(analyses[0], games[0], "").items()
        ]
        sections.insert(1, Section("Against the truth", truth_sentences(result)))
    sections += [Section("The data", [_size(analyses), *common]), Section("How to read this", _HOW_TO_READ)]
    summary = {
        "verdict": verdict(result),
        "players": result.players,
        "scores": result.scores,
        "equilibria": result.equilibria,
        "truth": _truth_counts(result.best_responses),
        "groups": [
            {"by": each.group.by, "steps": len(each.group.game.history), "state": each.group.game.state}
            | {"notes": each.group.notes, "nfg": game}
            for each, game in zip(analyses, games, strict=True)
        ],
    }
    return write_report(folder, title, verdict(result), sections, summary)


def check_apart(inputs: Sequence[Path], folder: Path) -> None:
    """Refuse a folder in which the output would overwrite an input, such as the true payoffs.csv."""
    outputs = {(folder / f"{name}.csv").resolve() for name in _CSV_TABLES}
    for path in inputs:
        if path.resolve() in outputs:
            raise InputError(f"--out: the results would overwrite {path}. Choose another folder.")


def digest(result: Inference) -> str:
    """What the command prints."""
    analyses = result.analyses
    lines = [_size(analyses), *_common_notes(analyses)]
    if own := sum(len(each.group.notes) >= len(lines) for each in analyses):
        lines.append(f"Groups with notes of their own, which are in summary.json: {own:,}.")
    if len(analyses) <= MOST_DETAILED_GROUPS:
        table = _tidy(result.players.drop(columns=["settings", "message"]))
        lines += ["", table.to_string(index=False, na_rep="-")]
    if not analyses[0].group.by:
        lines += [
            f"{name}: {text}" for name, text in result.players[["player", "message"]].to_numpy() if text
        ]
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
        f"Mean held-out NSCC is {scored['nscc'].mean():.2f}, against {scored['last_action'].mean():.2f} for "
        f"repeating the last action and {scored['most_frequent'].mean():.2f} for the most frequent action."
    )
    if wins:
        return f"{learner} beats both baselines for {wins} of {len(scored)} {unit}. {figures}"
    if any(map(_some_learner_wins, result.analyses)):
        return f"{learner} does not beat the baselines, so treat these payoffs with caution. {figures}"
    return f"No learner beats the baselines, so treat these payoffs with caution. {figures}"


def truth_sentences(result: Inference) -> list[str]:
    """How the answer compares with the true payoffs, if those were given."""
    sentences = []
    players = pd.concat([each.players for each in result.analyses])
    if "pcc_identified" in players and players["pcc_identified"].notna().any():
        sentences.append(
            f"The median correlation with the true payoffs is {players['pcc_identified'].median():.2f}."
        )
    if counts := _truth_counts(result.best_responses):
        sentences.append(
            "Of {best_responses:,} best responses, {right:,} are right. Of the {clear:,} whose interval "
            "excludes a tie, {clear_and_right:,} are right.".format(**counts)
        )
    return sentences


def _common_notes(analyses: Sequence[Analysis]) -> list[str]:
    return [note for note in analyses[0].group.notes if all(note in each.group.notes for each in analyses)]


def _some_learner_wins(analysis: Analysis) -> bool:
    nscc = analysis.scores.pivot_table(index="player", columns="learner", values="nscc", dropna=False)
    learners = nscc.drop(columns=list(BASELINES))
    return bool((learners.max(axis=1) > nscc[list(BASELINES)].max(axis=1)).any())


def _truth_counts(responses: pd.DataFrame) -> dict[str, int] | None:
    if "right" not in responses or responses.empty:
        return None
    right, clear = responses["right"], responses["clear"]
    counts = {"best_responses": len(right), "right": right.sum(), "clear": clear.sum()}
    return {name: int(count) for name, count in (counts | {"clear_and_right": (clear & right).sum()}).items()}


def _remove_earlier(folder: Path) -> None:
    """An earlier run's games and figures would pass for this one's."""
    for pattern in (
        "game.nfg",
        "game-[0-9]*.nfg",
        "figures/payoffs*.p??",
        "figures/effects*.p??",
        "figures/scores.p??",
    ):
        for path in folder.glob(pattern):
            path.unlink()


def _write_game(analysis: Analysis, folder: Path, number: int | None) -> str | None:
    if (form := analysis.normal_form) is None:
        return None
    name = f"game-{number}.nfg" if number else "game.nfg"
    title = describe_group(analysis.group.by) or "Inferred payoffs"
    write_nfg(folder / name, title, [who.name for who in form.players], form.payoffs)
    return name


def _by_group(result: Inference, games: Sequence[str | None], common: Sequence[str]) -> list[Section]:
    analyses = result.analyses
    overview: _Blocks = [
        *truth_sentences(result),
        _tidy(result.players.drop(columns=["settings", "intervals", "message"])),
        beside_baselines(result.players, list(BASELINES)),
    ]
    sections = [Section("All groups", overview)]
    if len(analyses) > MOST_DETAILED_GROUPS:
        overview.append(
            f"The first {_DETAILED_OF_MANY} groups follow in detail. The files beside this page hold all "
            f"{len(analyses):,}; for another group's page, choose it with --where."
        )
        sections.append(Section("Best responses", [_tidy(result.best_responses)]))
        sections.append(
            Section("Pure equilibria", [_tidy(result.equilibria)] * (not result.equilibria.empty))
        )
        analyses = analyses[:_DETAILED_OF_MANY]
    for k, each in enumerate(analyses):
        blocks: _Blocks = [_size([each]), *(note for note in each.group.notes if note not in common)]
        blocks += [block for part in _details(each, games[k], f"-{k + 1}").values() for block in part]
        sections.append(Section(describe_group(each.group.by), blocks))
    return sections


def _details(analysis: Analysis, game_file: str | None, suffix: str) -> dict[str, _Blocks]:
    return {
        "Learners": _learners(analysis),
        "Payoffs": _payoffs(analysis, suffix),
        "Best responses": _best_responses(analysis),
        "Effects": _effects(analysis, suffix),
        "Equilibria": _equilibria(analysis, game_file),
    }


def _learners(analysis: Analysis) -> _Blocks:
    scores, chosen = analysis.scores, analysis.players.iloc[0]
    ran = scores[~scores["status"].isin(["skipped", "failed"])]
    means = ran.groupby(["learner", "settings"], sort=False).mean(numeric_only=True).drop(columns="chosen")
    left_out = scores.drop(ran.index).drop_duplicates("learner")
    reasons = left_out.groupby("message", sort=False)["learner"].agg(", ".join)
    return [
        f"Cross-validation chose {chosen['learner']}. The validation NSCC made that choice; the other scores "
        "are held out, and are means over the players.",
        _tidy(means.reset_index()),
        *(f"Left out: {names}. {reason}" for reason, names in reasons.items()),
        _tidy(analysis.players.drop(columns=["learner", "settings"])),
    ]


def _payoffs(analysis: Analysis, suffix: str) -> _Blocks:
    state = analysis.group.game.state
    rows = {
        "given": "each given variable's weight in the payoff",
        "beliefs": "what the others are expected to do",
        "history": "what the others have been doing, with all else at its mean",
    }[state]
    caption = (
        f"Payoffs. A row is {rows}. Blue is above the row's mean and red below, * marks an interval that "
        "excludes the mean, and grey is not identified."
    )
    table = analysis.payoffs
    if any(who.simultaneous for who in analysis.group.game.history.players):
        often = analysis.best_responses.sort_values("times_met", ascending=False, kind="stable")
        table = table.merge(often.groupby("player").head(_MOST_COMBINATIONS)[["player", "situation"]])
        caption += f" Of the others' combinations of actions, the {_MOST_COMBINATIONS} commonest are drawn."
    charts = heat_maps(table, "situation", "payoff", f"payoffs{suffix}", caption)
    return [*charts] or ["No payoff is identified."]


def _best_responses(analysis: Analysis) -> _Blocks:
    if (table := analysis.best_responses).empty:
        return []
    return [
        f"For {table['clear'].sum():,} of {len(table):,} best responses, the interval of the lead over the "
        "next best action excludes a tie.",
        _tidy(table),
    ]


def _effects(analysis: Analysis, suffix: str) -> _Blocks:
    table = analysis.effects.dropna(subset="effect")
    if table.empty or analysis.group.game.state == "given":
        return []
    caption = (
        "How each cause shifts each action's payoff against the player's other actions. Another's action is "
        "compared with that player's usual mix, one of several simultaneous actions with its absence, and an "
        "environment variable at its highest with its lowest. * marks an interval that excludes 0."
    )
    clear = table[(table["low"] > 0) | (table["high"] < 0)]
    largest = clear.sort_values("effect", key=abs, ascending=False, kind="stable").head(_MOST_EFFECTS_LISTED)
    blocks: _Blocks = [*heat_maps(analysis.effects, "cause", "effect", f"effects{suffix}", caption)]
    blocks.append(
        f"{len(clear):,} of {len(table):,} effects have an interval that excludes 0; chance alone would give "
        f"about one in twenty.{' The largest:' * (not clear.empty)}"
    )
    return blocks + [_tidy(largest)] * (not clear.empty)


def _equilibria(analysis: Analysis, game_file: str | None) -> _Blocks:
    if analysis.normal_form is None:
        return [
            "There is no complete payoff table with one action a step, so there are no equilibria to give."
        ]
    order = "; ".join(f"{who.name}: {', '.join(who.actions)}" for who in analysis.normal_form.players)
    written = f"The game is in {game_file}, for Gambit or OpenSpiel, with the actions in this order. {order}."
    if analysis.equilibria.empty:
        return ["The game has no pure equilibrium.", written]
    return [
        "Pure equilibria, with the share of the draws in which each is one too:",
        _tidy(analysis.equilibria),
        written,
    ]


def _size(analyses: Sequence[Analysis]) -> str:
    histories = [each.group.game.history for each in analyses]
    steps, episodes = sum(map(len, histories)), sum(int(history.starts.sum()) for history in histories)
    states = " and ".join(sorted({each.group.game.state for each in analyses}))
    return f"Steps: {steps:,}. Episodes: {episodes:,}. State: {states}."


def _tidy(table: pd.DataFrame) -> pd.DataFrame:
    """For reading: yes and no, and no column that has nothing to say."""
    flags: dict[Any, Any] = {
        name: table[name].map({True: "yes", False: "no"}) for name in table.select_dtypes(bool)
    }
    table = table.assign(**flags).round(3)
    table[table.select_dtypes(float).columns] += 0.0  # No -0.
    return table.loc[:, ~(table.isna() | (table == "")).all()]
