"""Which learner to trust for which players: a table of learners × behaviours, and each learner's worst case."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from pie_dist.report.page import Section
from pie_dist.report.sweep_summary import Sweep

MAX_BEHAVIOURS = 60
_WELL_COVERED = 0.9


@dataclass(frozen=True, eq=False)
class ByBehaviour:
    """Both tables are learners × behaviours, with the learner that is best on average first.

    `coverage` is the number of fits that have a score, over the most that any learner has for that behaviour.
    `worst` is each learner's worst behaviour, and `leaders` each behaviour's best learner.
    """

    metric: str
    medians: pd.DataFrame
    coverage: pd.DataFrame
    worst: pd.Series
    leaders: pd.Series

    @classmethod
    def of(cls, sweep: Sweep, metric: str) -> Self | None:
        """None unless the sweep compares behaviours."""
        labels = pd.Series(sweep.behaviours)
        columns = list(dict.fromkeys(labels[labels != ""]))
        fits = sweep.fits.loc[labels.to_numpy()[sweep.fits["cell"]] != ""]
        if not 1 < len(columns) <= MAX_BEHAVIOURS or fits[metric].isna().all():
            return None
        scores = fits[metric].groupby([each.to_numpy()[fits["cell"]] for each in (sweep.series(), labels)])
        medians, counts = (
            each.unstack().reindex(columns=columns) for each in (scores.median(), scores.count())
        )
        scored = medians.dropna(how="all").dropna(axis=1, how="all")
        merits = -scored if sweep.known_metrics[metric].lower_is_better else scored
        # To have run and have no score, where another learner has one, is the worst case of all.
        merits = merits.mask(counts == 0, -np.inf)
        order = merits.mean(axis=1).sort_values(ascending=False, kind="stable").index
        coverage = (counts / counts.max()).loc[order]
        return cls(metric, medians.loc[order], coverage, merits.idxmin(axis=1)[order], merits.idxmax())

    @property
    def records(self) -> pd.DataFrame:
        worst = [self.medians.at[learner, behaviour] for learner, behaviour in self.worst.items()]
        table = self.medians.rename_axis("learner").reset_index()
        table["worst case"], table["worst with"] = np.array(worst), self.worst.to_numpy()
        return table

    def sentence(self) -> str:
        leads = self.leaders.value_counts()
        learner = leads.index[0]
        weakness = self.worst[learner]
        rival, scores = self.leaders[weakness], self.medians[weakness].map(_two_decimals)
        return (
            f"{learner} has the best median {self.metric} for {leads.iloc[0]} of {len(self.leaders)} "
            f"behaviours. Its worst case is {scores[learner]}, with {weakness}"
            + ("." if rival == learner else f", where {rival} has {scores[rival]}.")
        )

    def section(self) -> Section:
        text = self.medians.map(_two_decimals)
        sparse = (self.coverage < _WELL_COVERED).to_numpy()
        text = text.mask(sparse, text + self.coverage.map(" ({:.0%})".format))
        note = f"Median {self.metric} over games, players and any other axes. A dash is no score, or not run."
        if sparse.any():
            note += (
                " In brackets is the share of the fits that a learner could score, where others scored more."
            )
        worst = self.records[["learner", "worst case", "worst with"]]
        worst = worst.assign(**{"worst case": worst["worst case"].map(_two_decimals)})
        # Behaviours have the longer names, so they take the rows.
        return Section("Learners by behaviour", [note, text.T.reset_index(names=" "), worst])


def _two_decimals(value: float) -> str:
    return "–" if np.isnan(value) else f"{value:z.2f}"
