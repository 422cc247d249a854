"""The page of `pie infer`, and the files that go with it."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import pandas as pd

from pie_dist.analysis import behaviours
from pie_dist.analysis.comparison import choosing_metric
from pie_dist.analysis.groups import common_notes
from pie_dist.analysis.infer import Analysis, Inference
from pie_dist.layouts.selection import describe_group
from pie_dist.report import payoff_figures
from pie_dist.report.folder import MAX_DETAILED_GROUPS, Blocks, Output
from pie_dist.report.group_findings import about_groups, with_groups
from pie_dist.report.page import Section
from pie_dist.report.payoff_summary import (
    about_equilibria,
    size_sentence,
    truth_counts,
    truth_sentences,
    verdict,
)
from pie_dist.report.payoff_terms import REVEALED, TERMS
from pie_dist.report.player_findings import BASELINES, BEHAVIOURS, about_players
from pie_dist.report.words import counted
from pie_dist.tables.nfg import nfg_text

_FILE_PATTERNS = ("game.nfg", "game-[0-9]*.nfg", "figures/payoffs*", "figures/effects*", "figures/scores.*")
_TABLES = ("payoffs", "effects", "best_responses", "equilibria", "behaviours", "scores", "players")
OUTPUT = Output("infer", _TABLES, _FILE_PATTERNS)
_DETAILED_OF_MANY = 3
_MAX_LISTED = 30
_STANDINGS = {
    "beats": "beats both",
    "loses": "loses",
    "undecided": "cannot be told",
    "unscored": "not scored",
}
_HEADINGS = {
    "share_after": "share of steps after it",
    "share_otherwise": "share of other steps",
    "behaviour": "seems to",
    "in_words": "equilibrium",
    "last_action_score": "last action's score",
    "most_frequent_score": "most frequent action's score",
    "model_score": "model's score",
    "nscc": "NSCC",
    "auc": "AUC",
    "pcc_identified": "PCC",
}


def write_inference(result: Inference, folder: str | PathLike[str], title: str = "Revealed payoffs") -> Path:
    """Write every output file of `pie infer`, and return the page's path."""
    analyses = result.analyses
    games = [_game_file(each, k + 1) for k, each in enumerate(analyses)]
    common = common_notes(analyses)
    if analyses[0].group.by:
        sections = _by_group(result, games, common)
    else:
        found = [*_findings(analyses[0]), REVEALED, *truth_sentences(result)]
        sections = [Section("What was found", found), *_details(analyses[0], games[0], "")]
    sections += [Section("The data", [size_sentence(analyses), *common]), Section("Terms", TERMS)]
    summary = {
        "verdict": verdict(result),
        "players": result.players,
        "behaviours": result.behaviours,
        "scores": result.scores,
        "equilibria": result.equilibria,
        "truth": truth_counts(result.best_responses),
        "groups": [
            {
                "by": each.group.by,
                "steps": sum(len(own.history) for own in each.games),
                "state": each.group.game.state,
            }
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
    analyses, few = result.analyses, len(result.analyses) <= MAX_DETAILED_GROUPS
    named = {describe_group(each.group.by): each for each in analyses}
    found: Blocks = [REVEALED, *truth_sentences(result)]
    compared = about_groups(named)
    if few:
        for name, each in named.items():
            found += [replace(point, head=f"{name}: {point.head}") for point in about_players(each)]
        compared += payoff_figures.by_group({name: each.payoffs for name, each in named.items()})
    else:
        found.append(
            f"The first {_DETAILED_OF_MANY} groups follow in detail. The files beside this page hold all "
            f"{len(analyses):,}; for another group's page, choose it with --where."
        )
        clear = with_groups(named, "best_responses").query("clear").drop(columns=["clear", "p_value"])
        found += ["The clear best responses of all groups:", _readable(clear)] if len(clear) else []
    players = with_groups(named, "players")
    scores: Blocks = [] if few else [payoff_figures.beside_baselines(players, list(BASELINES))]
    scores.append(_standings(players, ["group"]))
    sections = [
        Section("What was found", found),
        Section("How the groups compare", compared),
        Section("Prediction", scores),
    ]
    for k, (name, each) in enumerate(list(named.items())[: None if few else _DETAILED_OF_MANY]):
        blocks: Blocks = [size_sentence([each]), *(note for note in each.group.notes if note not in common)]
        blocks += [] if few else about_players(each)
        blocks += [block for section in _details(each, games[k], f"-{k + 1}") for block in section.blocks]
        sections.append(Section(name, blocks))
    return sections


def _findings(analysis: Analysis) -> Blocks:
    return [*about_players(analysis), *filter(None, [about_equilibria(analysis)])]


def _details(analysis: Analysis, game_file: str | None, suffix: str) -> list[Section]:
    return [
        Section("Revealed payoffs", _payoffs(analysis, suffix)),
        Section("Best responses", _best_responses(analysis)),
        Section("Effects", _effects(analysis, suffix)),
        Section("Equilibria", _equilibria(analysis, game_file)),
        Section("Behaviour", _behaviours(analysis)),
        Section("Prediction", _prediction(analysis)),
    ]


def _payoffs(analysis: Analysis, suffix: str) -> Blocks:
    game = analysis.group.game
    rows = {
        "given": "each given variable's weight in the payoff",
        "beliefs": "what the others do",
        "history": "what the others do, with all else as usual",
    }[game.state]
    reference = "not acting" if game.history.players[0].simultaneous else "the player's average action"
    caption = (
        f"Revealed payoffs. A row is {rows}. Blue pays more than {reference} and red less, * marks a clear best "
        "response, and grey is what the data cannot show."
    )
    clear = analysis.best_responses.query("clear")[["player", "situation", "best_response"]]
    table = analysis.payoffs[["player", "action", "situation", "payoff"]].merge(clear, how="left")
    is_best = (
        table["payoff"] > 0
        if game.history.players[0].simultaneous
        else table["action"] == table["best_response"]
    )
    table["clear"] = is_best & table["best_response"].notna()
    charts = payoff_figures.heat_maps(table, "situation", "payoff", f"payoffs{suffix}", caption)
    return [*charts] or ["The data show no payoff."]


def _best_responses(analysis: Analysis) -> Blocks:
    if (table := analysis.best_responses).empty:
        return []
    text = f"Best responses that are clear: {table['clear'].sum():,} of {len(table):,}. The others could be wrong."
    if len(table) > _MAX_LISTED:
        table, text = table[table["clear"]], f"{text} They are in best_responses.csv."
    return [text, _readable(table.drop(columns="p_value"))] if len(table) else [text]


def _effects(analysis: Analysis, suffix: str) -> Blocks:
    table = analysis.effects.dropna(subset="effect")
    if table.empty or analysis.group.game.state == "given":
        return []
    clear = table[table["clear"]]
    if clear.empty and table["p_value"].notna().any():
        return [
            f"No effect was found. Of the {counted(len(table), 'effect')} examined, none stands out from what "
            "chance gives in a list of this length. All are in effects.csv."
        ]
    caption = (
        "How each cause, a row, shifts the payoff of each action. Another's action is compared with that player's "
        "usual mix, one of several simultaneous actions with its absence, and an environment variable at its "
        "highest with its lowest. * marks a clear effect; the rest may be chance."
    )
    shown = analysis.effects[analysis.effects["player"].isin((table if clear.empty else clear)["player"])]
    blocks: Blocks = [*payoff_figures.heat_maps(shown, "cause", "effect", f"effects{suffix}", caption)]
    if len(clear):
        largest = clear.sort_values("effect", key=abs, ascending=False, kind="stable").head(_MAX_LISTED)
        text = (
            f"Effects that are clear: {len(clear):,} of {len(table):,}, largest first. The shares are raw counts "
            "of how often the action was taken."
        )
        blocks += [text, _readable(largest.drop(columns=["p_value", "clear"]))]
    return blocks


def _equilibria(analysis: Analysis, game_file: str | None) -> Blocks:
    if analysis.normal_form is None:
        return [
            "Equilibria need every payoff of a game in which all take one action at the same time, so none are given."
        ]
    order = "; ".join(f"{who.name}: {', '.join(who.actions)}" for who in analysis.normal_form.players)
    written = f"The game is in {game_file}, for Gambit or OpenSpiel, with the actions in this order. {order}."
    table = analysis.equilibria.drop_duplicates("in_words")[["in_words", "share_of_draws", "likely"]]
    if table.empty:
        return [about_equilibria(analysis), written]
    lead = (
        "Equilibria of the best estimate. The share of draws is how probable it is that each really is one."
    )
    return [lead, _readable(table), written]


def _behaviours(analysis: Analysis) -> Blocks:
    """Only of players with a clear response, since without one all behaviours predict alike."""
    table = analysis.behaviours.query("weight >= 0.05")
    table = table[table["player"].isin(analysis.effects.query("clear")["player"])]
    if table.empty:
        return []
    text = (
        "Each way of behaving is weighed by how well it predicts choices that it was not fitted to, and the intervals "
        "allow for all that have weight."
    )
    table = table.assign(behaviour=table["behaviour"].map(BEHAVIOURS))
    settings = analysis.players[analysis.players["player"].isin(table["player"])][["player", "settings"]]
    return [text, _readable(table), "The settings that were fitted or tuned:", _readable(settings)]


def _prediction(analysis: Analysis) -> Blocks:
    scores, chosen = analysis.scores, analysis.players["learner"].iloc[0]
    ran = scores[~scores["status"].isin(["skipped", "failed"])]
    means = (
        ran.groupby("learner", sort=False)
        .mean(numeric_only=True)
        .drop(columns=["chosen", "validation_nscc", "pcc"])
    )
    reasons = (
        scores.drop(ran.index)
        .drop_duplicates("learner")
        .groupby("message", sort=False)["learner"]
        .agg(", ".join)
    )
    how = f"The payoffs are those of {chosen}."
    if chosen == behaviours.NAME:
        how = (
            f"The payoffs are those of the average over behaviours, called “{chosen}” below. The other learners "
            "are only for comparison."
        )
    elif len(means) > len(BASELINES) + 1:
        metric = _HEADINGS.get(name := choosing_metric(analysis.group.game), name)
        how += (
            f" The first learner named is kept unless another's {metric} is clearly higher, before any held-out "
            "step is seen."
        )
    return [
        _standings(analysis.players, []),
        f"{how} These held-out scores are means over the players.",
        _readable(means.reset_index()),
        *(f"Left out: {names}. {reason}" for reason, names in reasons.items()),
    ]


def _standings(players: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    columns = [
        *keys,
        "player",
        "verdict",
        "score",
        "model_score",
        *(f"{name}_score" for name in BASELINES),
    ]
    words = {"verdict": players["verdict"].map(_STANDINGS), "score": players["score"].str.replace("_", "-")}
    return _readable(players.assign(**words)[columns])


def _readable(table: pd.DataFrame) -> pd.DataFrame:
    """Yes and no, plain headings, and no column that has nothing to say."""
    flags = {str(name): table[name].map({True: "yes", False: "no"}) for name in table.select_dtypes(bool)}
    table = table.assign(**flags).round(3)
    table[table.select_dtypes(float).columns] += 0.0  # No -0.
    table = table.loc[:, ~(table.isna() | (table == "")).all()]
    return table.rename(columns=lambda name: _HEADINGS.get(name, name.replace("_", " ")))
