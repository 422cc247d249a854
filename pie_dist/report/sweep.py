"""A sweep's report."""

import math

import pandas as pd

from pie_dist.errors import MAX_NAMES_LISTED
from pie_dist.report.page import Section, write_report
from pie_dist.report.ranking import rank
from pie_dist.report.sweep_charts import box_charts, runtime_charts, tuning_charts
from pie_dist.report.sweep_summary import Sweep, problems, readable, summarise
from pie_dist.scoring.metrics import METRICS


def write_sweep_report(sweep: Sweep) -> pd.DataFrame:
    """Write the page, its figures and `summary.json`, and return the summary of each cell."""
    summary, trouble, headline = summarise(sweep), problems(sweep), sweep.headline
    ranking = pd.DataFrame() if headline is None else rank(sweep, headline)
    how_ranked = (
        f"In order of mean lead in {headline} over the other learners, each pair compared on the fits that "
        "both scored. Low and high bound a 95% interval for the gap to the first, from a paired "
        "bootstrap over games; a single game gives none."
    )
    if len(ranking) and (unranked := sorted(set(summary["learner"]) - set(ranking["learner"]))):
        more = f" and {len(unranked) - MAX_NAMES_LISTED:,} more" if len(unranked) > MAX_NAMES_LISTED else ""
        how_ranked += f" Not ranked, having no {headline}: {', '.join(unranked[:MAX_NAMES_LISTED])}{more}."
    glossary = pd.DataFrame(
        {"metric": sweep.metrics, "meaning": [METRICS[name].meaning for name in sweep.metrics]}
    )
    sections = [
        Section("Ranking", [how_ranked, ranking] if len(ranking) else []),
        Section("Cells", ["Medians over games and players, with the quartiles.", readable(summary)]),
        Section("Metrics", [*box_charts(sweep), glossary] if sweep.metrics else []),
        Section("Runtime", list(runtime_charts(sweep, summary))),
        Section("Tuning", list(tuning_charts(sweep))),
        Section("Skipped, degenerate or failed", [trouble if len(trouble) else "Every fit was ok."]),
        Section("How the data were read", sweep.notes),
    ]
    figures = {
        "name": sweep.name,
        "fits": len(sweep.fits),
        "cells": summary,
        "ranking": ranking,
        "problems": trouble,
    }
    write_report(sweep.folder, sweep.name, _lead(sweep, ranking), sections, figures)
    return summary


def _lead(sweep: Sweep, ranking: pd.DataFrame) -> str:
    n_fits, n_failed = len(sweep.fits), int((sweep.fits["status"] == "failed").sum())
    lead = f"{n_fits:,} fits in {len(sweep.cells):,} cells, after {len(sweep.trials):,} tuning trials."
    if n_fits < sweep.n_planned:
        lead += f" The sweep is unfinished: {sweep.n_planned - n_fits:,} fits are still to run."
    if n_failed:
        lead += f" {n_failed:,} failed."
    if len(ranking) and ranking["rank"].count() > 1:
        first, second = ranking.iloc[0], ranking.iloc[1]
        lead += f" By {sweep.headline}, {first['learner']} comes first"
        sign = -1 if METRICS[str(sweep.headline)].lower_is_better else 1
        ends = [sign * second.get(end, math.nan) for end in ("low", "high")]
        if math.isnan(ends[0]):
            lead += f", but there are too few games to test its lead over {second['learner']}."
        elif max(ends) < 0:
            lead += f", clearly ahead of {second['learner']}."
        elif min(ends) > 0:
            lead += f" overall, though {second['learner']} beats it on the games that they share."
        else:
            lead += f", but these games cannot tell it from {second['learner']}."
    return lead
