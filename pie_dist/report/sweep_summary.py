"""A sweep's results as a reader wants them: each cell's quartiles, and what went wrong."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from pie_dist.learners.base import Status
from pie_dist.report.page import cell_text
from pie_dist.scoring.metrics import METRICS, Metric

STATUSES = get_args(Status)
_DIGITS = {"fit_seconds": ".2g", "pi": ".2g", "true_regret": ".2g", "ess": ".0f"}


@dataclass(frozen=True, eq=False)
class Sweep:
    """What a sweep's report needs to know beside the tables in `folder`.

    Attributes:
        cells: a row for each cell, with the results' constant columns.
        fields: the columns that describe a scenario; `axes` are those that the spec varies.
        variants, tuned: for each cell, its settings that are axes, and those that were tuned.
        behaviours: for each cell, how its players behave, or nothing.
    """

    folder: Path
    name: str
    cells: pd.DataFrame
    fields: list[str]
    axes: list[str]
    variants: dict[str, list[str]]
    tuned: dict[str, list[str]]
    n_planned: int
    notes: list[str]
    known_metrics: Mapping[str, Metric] = field(default_factory=lambda: METRICS)
    behaviours: Sequence[str] = ()

    @cached_property
    def fits(self) -> pd.DataFrame:
        """The results, without their constant columns or unused metrics. `cell` is a row number of `cells`."""
        file, labels = self.folder / "results.parquet", ["cell", "player", "status", "message"]
        used = [
            name for name in self.known_metrics if pq.read_table(file, columns=[name]).drop_null().num_rows
        ]
        fits = pq.read_table(
            file, columns=[*labels, "repeat", "game_seed", *used], read_dictionary=labels
        ).to_pandas()
        fits["cell"] = fits["cell"].cat.set_categories(self.cells["cell"].tolist()).cat.codes
        return fits

    @cached_property
    def trials(self) -> pd.DataFrame:
        return pd.read_parquet(self.folder / "trials.parquet")

    @property
    def metrics(self) -> list[str]:
        return [name for name in self.known_metrics if name in self.fits]

    @property
    def headline(self) -> str | None:
        """The metric by which learners are ranked."""
        return next((name for name in self.metrics if name != "fit_seconds"), None)

    @cached_property
    def settings_axes(self) -> list[str]:
        return list(dict.fromkeys(name for names in self.variants.values() for name in names))

    def series(self, apart_from: str = "") -> pd.Series:
        """Each cell's learner, with the fixed settings that tell it from the learner's other cells."""
        return pd.Series(
            row["learner"] + "".join(f" {k}={row[k]}" for k in self.variants[row["cell"]] if k != apart_from)
            for row in self.cells.to_dict("records")
        )

    def described(self, fields: Sequence[str]) -> pd.Series:
        """Each cell's values of these fields, as text."""
        rows = self.cells.to_dict("records")
        return pd.Series(" ".join(f"{k}={row[k]}" for k in fields if not pd.isna(row[k])) for row in rows)


def summarise(sweep: Sweep) -> pd.DataFrame:
    """A row for each cell: what varies, what tuning chose, its fits' statuses, and each metric's quartiles."""
    cells, fits = sweep.cells, sweep.fits
    summary = cells[["cell", *sweep.axes]].assign(learner=sweep.series())
    summary["tuned"] = [
        " ".join(f"{k}={cell_text(row[k])}" for k in sweep.tuned[row["cell"]] if k in row)
        for row in cells.to_dict("records")
    ]
    summary.loc[cells["cell"].isin(untuned(sweep)["cell"]), "tuned"] += " (no trial scored)"
    for status in STATUSES:
        summary[status] = np.bincount(fits["cell"][fits["status"] == status], minlength=len(cells))
    for name in sweep.metrics:
        quartiles = fits[name].groupby(fits["cell"]).quantile(np.array([0.25, 0.5, 0.75])).unstack()
        summary[[f"{name}_q1", f"{name}_median", f"{name}_q3"]] = quartiles.reindex(cells.index).to_numpy()
    return summary


def readable(summary: pd.DataFrame, n_built_in: int = len(METRICS)) -> pd.DataFrame:
    """The summary as text, with each metric as `median (q1–q3)`. Time and the user's own are always there."""
    table = (
        summary.loc[:, :"tuned"].drop(columns="cell").map(lambda value: "" if pd.isna(value) else str(value))
    )
    present = [
        name.removesuffix("_median")
        for name in summary.loc[:, STATUSES[-1] :].filter(regex="_median$").columns
    ]
    first = [name for name in present if name in METRICS and name != "fit_seconds"][:n_built_in]
    for name in [
        *first,
        *(name for name in present if name not in METRICS),
        *{"fit_seconds"}.intersection(present),
    ]:
        digits = _DIGITS.get(name, "z.2f" if name in METRICS else ".3g")
        quartiles = summary[[f"{name}_median", f"{name}_q1", f"{name}_q3"]].to_numpy()
        table[name] = [
            "–" if np.isnan(mid) else f"{mid:{digits}} ({low:{digits}}, {high:{digits}})"
            for mid, low, high in quartiles
        ]
    table["other than ok"] = [
        ", ".join(f"{row[status]} {status}" for status in STATUSES[1:] if row[status])
        for row in summary.to_dict("records")
    ]
    return table.loc[:, (table != "").any()]


def untuned(sweep: Sweep) -> pd.DataFrame:
    """The first trial of each cell in which none gave a score, so that the first candidate had to do."""
    trials = sweep.trials
    return trials.loc[trials.groupby("cell")["scored"].transform("max") == 0].drop_duplicates("cell")


def problems(sweep: Sweep) -> pd.DataFrame:
    """How many fits of each learner were other than ok, and why."""
    fits = sweep.fits.loc[sweep.fits["status"] != "ok"]
    counts = fits.groupby(["cell", "status", "message"], observed=True).size().reset_index(name="fits")
    trials = sweep.trials.loc[sweep.trials["failed"] > 0]
    in_tuning = trials[["learner", "message"]].assign(status="failed in tuning", fits=trials["failed"])
    unscored = untuned(sweep)[["learner", "message"]].assign(status="no trial scored", fits=0)
    found = pd.concat([counts.assign(learner=sweep.series().to_numpy()[counts["cell"]]), in_tuning, unscored])
    found = found.astype({"status": str, "message": str})
    # Messages that differ only in their numbers have one cause, so one of them stands for the rest.
    cause = found["message"].str.replace(r"a?\d[\d.,]*(?:\s+a?\d[\d.,]*)*", "", regex=True).to_numpy()
    grouped = found.groupby(["learner", "status", cause])
    totals = grouped.agg(fits=("fits", "sum"), example=("message", "first"))
    return totals.droplevel(2).reset_index().sort_values(["status", "fits"], ascending=[True, False])
