"""Doing what a store lacks of a plan: first the trials, then the fits. Ray is imported only if there is any."""

import time
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from pie_dist.arrays import Ints
from pie_dist.scoring.evaluation import Outcome
from pie_dist.sweep.freshness import Freshness, as_text
from pie_dist.sweep.plan import Cell, Plan
from pie_dist.sweep.progress import Display
from pie_dist.sweep.scenarios import as_column
from pie_dist.sweep.search import Search, TrialResult
from pie_dist.sweep.store import CellRecord, Manifest, Store, storable

if TYPE_CHECKING:
    from pie_dist.sweep.dispatch import Dispatcher
    from pie_dist.sweep.work import Works


@dataclass(frozen=True, eq=False)
class _Missing:
    """A cell's fits that are still to do, with the settings that tuning chose."""

    cell: Cell
    record: CellRecord
    chosen: dict[str, Any]
    numbers: Ints


class Execution:
    def __init__(self, plan: Plan, store: Store, display: Display) -> None:
        self._plan, self._store, self._display = plan, store, display
        self._freshness = Freshness(store, plan.workspace)
        tuned = [cell for cell in plan.cells if cell.spaces]
        self._searches = {cell: Search(cell, plan, store, self._freshness) for cell in tuned}
        self.manifest = self._publish()
        self._missing = self._find_missing()

    @property
    def complete(self) -> bool:
        return not self._missing and all(search.done for search in self._searches.values())

    def run(self, shipped: bool = False) -> None:
        """Call it while connected to Ray. `shipped` says that the workers were sent the user's code."""
        from pie_dist.sweep.dispatch import Dispatcher, works_on_ray

        works, dispatcher = works_on_ray(self._plan, shipped), Dispatcher()
        try:
            if not all(search.done for search in self._searches.values()):
                dispatcher = self._tune(works)
                self._store.flush()
                self.manifest = self._publish()
                self._missing = self._find_missing()
            if self._missing:
                self._fit(works, dispatcher)
        finally:
            self._store.flush()

    def _tune(self, works: "Works") -> "Dispatcher":
        from pie_dist.sweep.tuning import run_searches

        searches = list(self._searches.values())
        records = dict(zip(self._plan.cells, self.manifest.cells, strict=True))
        done, total = sum(len(each.scores) for each in searches), sum(each.n_trials for each in searches)
        with self._display.stage("Trials", done, total) as stage:

            def show(search: Search, number: int, result: TrialResult) -> None:
                stage.advance(1)
                if result.score.failed:
                    title = self.manifest.title(records[search.cell])
                    stage.fail(f"trial {number} of {title}", result.message)

            return run_searches(searches, works, self._plan.spec.tuning.folds, show, self._store.flush_if_due)

    def _fit(self, works: "Works", dispatcher: "Dispatcher") -> None:
        total = sum(cell.n_fits for cell in self._plan.cells)
        done = total - sum(len(each.numbers) for each in self._missing)
        pending = [(works.of(each.cell).having(each.chosen), each.numbers) for each in self._missing]
        with self._display.stage("Fits", done, total) as stage:
            for arrival in dispatcher.run(pending):
                if arrival is not None:
                    record, fits = self._missing[arrival[0]].record, arrival[1]
                    assert record.fits is not None
                    fits = fits.unless(self._freshness.objection(record.fits, fits.inputs))
                    shared = {"node": fits.node, "inputs": as_text(fits.inputs)}
                    rows = [_row(record, *fit) | shared for fit in fits.outcomes]
                    self._store.add("fits", record.fits, rows)
                    stage.advance(len(rows))
                    for repeat, _, outcome in fits.outcomes:
                        if outcome.status == "failed":
                            where = f"repeat {repeat}, player {record.players[outcome.player]}"
                            stage.fail(f"{self.manifest.title(record)}, {where}", storable(outcome.message))
                self._store.flush_if_due()

    def _chosen(self, cell: Cell) -> dict[str, Any] | None:
        if (search := self._searches.get(cell)) is None:
            return {}
        return search.candidates[search.winner] if search.done else None

    def _publish(self) -> Manifest:
        plan = self._plan
        scenarios = dict.fromkeys(cell.scenario for cell in plan.cells)
        notes = list(dict.fromkeys(note for scenario in scenarios for note in scenario.notes))
        metrics = {name: replace(plan.spec.metrics[name], score=None) for name in plan.spec.own_metrics}
        cells = list(map(self._record, plan.cells))
        manifest = Manifest(plan.spec.name, plan.spec.document, plan.axes, notes, cells, metrics)
        # If this run is interrupted, an earlier one's files must not pass for its results.
        if self._store.has_manifest and not self._store.manifest().keys <= manifest.keys:
            self._store.outputs.remove()
        self._store.write_manifest(manifest)
        return manifest

    def _record(self, cell: Cell) -> CellRecord:
        search, chosen = self._searches.get(cell), self._chosen(cell)
        settings = cell.settings | (chosen or {})
        return CellRecord(
            id=cell.id,
            learner=cell.learner.label,
            scenario=cell.scenario.fields,
            settings={cell.column(name): as_column(value) for name, value in sorted(settings.items())},
            variant=list(self._plan.variant(cell)),
            tuned={name: cell.column(name) for name in sorted(cell.spaces)},
            players=list(cell.scenario.players),
            repeats=cell.scenario.repeats,
            seed=cell.scenario.seed,
            behaviour=self._plan.behaviour(cell.scenario),
            metrics=list(cell.own_metrics),
            fits=None
            if chosen is None
            else self._freshness.key(
                "fits", cell, settings, self._plan.spec.payoffs, *sorted(cell.own_metrics.items())
            ),
            trials=search.key if search else None,
            chosen_trial=search.winner
            if search and search.done and search.scores[search.winner].scored
            else None,
        )

    def _find_missing(self) -> list[_Missing]:
        missing = []
        for cell, record in zip(self._plan.cells, self.manifest.cells, strict=True):
            if (chosen := self._chosen(cell)) is None:
                continue
            stored = self._store.read("fits", record.fits, ["status"])
            done = stored["number"].to_numpy()[stored["status"].to_numpy() != "failed"]
            if len(numbers := np.setdiff1d(np.arange(cell.n_fits), done, assume_unique=True)):
                missing.append(_Missing(cell, record, chosen, numbers))
        return missing


def _row(record: CellRecord, repeat: int, seed: int, outcome: Outcome) -> dict[str, Any]:
    row: dict[str, Any] = {
        "number": repeat * len(record.players) + outcome.player,
        "finished": time.time_ns() // 10**6,
        "game_seed": seed,
        "status": outcome.status,
        "message": outcome.message and storable(outcome.message),
        "chosen": outcome.chosen,
        **outcome.metrics,
    }
    if (learned := outcome.coefficients) is not None:
        row |= {
            "actions": list(map(str, learned.actions)),
            "features": learned.features,
            "coefficients": learned.values.ravel(),
        }
    return row
