"""The page of `pie infer`, and the files that go with it."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from pie_dist.analysis.groups import common_notes
from pie_dist.analysis.infer import Analysis, Inference
from pie_dist.layouts.selection import describe_group
from pie_dist.registry import BASELINES
from pie_dist.report.folder import MAX_DETAILED_GROUPS, Blocks, Output
from pie_dist.report.page import Section
from pie_dist.report.payoff_figures import beside_baselines, heat_maps
from pie_dist.report.payoff_summary import size_sentence, tidy, truth_counts, truth_sentences, verdict
from pie_dist.tables.nfg import nfg_text

_FILE_PATTERNS = ("game.nfg", "game-[0-9]*.nfg", "figures/payoffs*", "figures/effects*", "figures/scores.*")
OUTPUT = Output("infer", ("payoffs", "effects", "best_responses", "equilibria", "scores"), _FILE_PATTERNS)
_DETAILED_OF_MANY = 3
_MAX_EFFECTS_LISTED = 20
_MAX_COMBINATIONS = 10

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
    analyses = result.analyses
    games = [_game_file(each, k + 1) for k, each in enumerate(analyses)]
    common = common_notes(analyses)
    if analyses[0].group.by:
        sections = _by_group(result, games, common)
    else:
        sections = _details(analyses[0], games[0], "")
        sections.insert(1, Section("Against the truth", truth_sentences(result)))
    data = Section("The data", [size_sentence(analyses), *common])
    sections = [data, *sections, Section("How to read this", _HOW_TO_READ)]
    summary = {
        "verdict": verdict(result),
        "players": result.players,
        "scores": result.scores,
        "equilibria": result.equilibria,
        "truth": truth_counts(result.best_responses),
        "groups": [
            {"by": each.group.by, "steps": len(each.group.game.history), "state": each.group.game.state}
            | {"notes": each.group.notes, "nfg": game}
            for each, game in zip(analyses, games, strict=True)
        ],
    }
    texts = {name: _nfg(each) for each, name in zip(analyses, games, strict=True) if name}
    return OUTPUT.write(result, Path(folder), title, sections, summary, texts)


def _game_file(analysis: Analysis, number: int) -> str | None:
    if analysis.normal_form is None:
        return None
    return f"game-{number}.nfg" if analysis.group.by else "game.nfg"


def _nfg(analysis: Analysis) -> str:
    form = analysis.normal_form
    assert form is not None
    title = describe_group(analysis.group.by) or "Inferred payoffs"
    return nfg_text(title, [who.name for who in form.players], form.payoffs)


def _by_group(result: Inference, games: Sequence[str | None], common: Sequence[str]) -> list[Section]:
    analyses = result.analyses
    overview: Blocks = [
        *truth_sentences(result),
        tidy(result.players.drop(columns=["settings", "intervals", "message"])),
        beside_baselines(result.players, list(BASELINES)),
    ]
    sections = [Section("All groups", overview)]
    if len(analyses) > MAX_DETAILED_GROUPS:
        overview.append(
            f"The first {_DETAILED_OF_MANY} groups follow in detail. The files beside this page hold all "
            f"{len(analyses):,}; for another group's page, choose it with --where."
        )
        sections.append(Section("Best responses", [tidy(result.best_responses)]))
        if not result.equilibria.empty:
            sections.append(Section("Pure equilibria", [tidy(result.equilibria)]))
        analyses = analyses[:_DETAILED_OF_MANY]
    for k, each in enumerate(analyses):
        blocks: Blocks = [size_sentence([each]), *(note for note in each.group.notes if note not in common)]
        blocks += [block for section in _details(each, games[k], f"-{k + 1}") for block in section.blocks]
        sections.append(Section(describe_group(each.group.by), blocks))
    return sections


def _details(analysis: Analysis, game_file: str | None, suffix: str) -> list[Section]:
    return [
        Section("Learners", _learners(analysis)),
        Section("Payoffs", _payoffs(analysis, suffix)),
        Section("Best responses", _best_responses(analysis)),
        Section("Effects", _effects(analysis, suffix)),
        Section("Equilibria", _equilibria(analysis, game_file)),
    ]


def _learners(analysis: Analysis) -> Blocks:
    scores, chosen = analysis.scores, analysis.players.iloc[0]
    ran = scores[~scores["status"].isin(["skipped", "failed"])]
    means = ran.groupby(["learner", "settings"], sort=False).mean(numeric_only=True).drop(columns="chosen")
    left_out = scores.drop(ran.index).drop_duplicates("learner")
    reasons = left_out.groupby("message", sort=False)["learner"].agg(", ".join)
    return [
        f"Cross-validation chose {chosen['learner']}. The validation NSCC made that choice; the other scores "
        "are held out, and are means over the players.",
        tidy(means.reset_index()),
        *(f"Left out: {names}. {reason}" for reason, names in reasons.items()),
        tidy(analysis.players.drop(columns=["learner", "settings"])),
    ]


def _payoffs(analysis: Analysis, suffix: str) -> Blocks:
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
        table = table.merge(often.groupby("player").head(_MAX_COMBINATIONS)[["player", "situation"]])
        caption += f" Of the others' combinations of actions, the {_MAX_COMBINATIONS} commonest are drawn."
    charts = heat_maps(table, "situation", "payoff", f"payoffs{suffix}", caption)
    return [*charts] or ["No payoff is identified."]


def _best_responses(analysis: Analysis) -> Blocks:
    if (table := analysis.best_responses).empty:
        return []
    count = f"{table['clear'].sum():,} of {len(table):,} best responses"
    return [f"For {count}, the interval of the lead over the next best action excludes a tie.", tidy(table)]


def _effects(analysis: Analysis, suffix: str) -> Blocks:
    table = analysis.effects.dropna(subset="effect")
    if table.empty or analysis.group.game.state == "given":
        return []
    caption = (
        "How each cause shifts each action's payoff against the player's other actions. Another's action is "
        "compared with that player's usual mix, one of several simultaneous actions with its absence, and an "
        "environment variable at its highest with its lowest. * marks an interval that excludes 0."
    )
    clear = table[(table["low"] > 0) | (table["high"] < 0)]
    largest = clear.sort_values("effect", key=abs, ascending=False, kind="stable").head(_MAX_EFFECTS_LISTED)
    charts = heat_maps(analysis.effects, "cause", "effect", f"effects{suffix}", caption)
    count = (
        f"{len(clear):,} of {len(table):,} effects have an interval that excludes 0; chance alone would give "
        "about one in twenty."
    )
    return [*charts, count] if clear.empty else [*charts, f"{count} The largest:", tidy(largest)]


def _equilibria(analysis: Analysis, game_file: str | None) -> Blocks:
    if analysis.normal_form is None:
        return [
            "There is no complete payoff table with one action a step, so there are no equilibria to give."
        ]
    order = "; ".join(f"{who.name}: {', '.join(who.actions)}" for who in analysis.normal_form.players)
    written = f"The game is in {game_file}, for Gambit or OpenSpiel, with the actions in this order. {order}."
    if analysis.equilibria.empty:
        return ["The game has no pure equilibrium.", written]
    lead = "Pure equilibria, with the share of the draws in which each is one too:"
    return [lead, tidy(analysis.equilibria), written]
