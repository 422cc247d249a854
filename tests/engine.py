"""Sweeps on one Ray that many tests share, without MLflow or a report, so that each takes a moment."""

import pandas as pd

from pie_dist.sweep.execution import Execution
from pie_dist.sweep.plan import load_plan
from pie_dist.sweep.progress import Display
from pie_dist.sweep.store import Store
from pie_dist.sweep.tables import write_tables


def run(spec, out, display=None):
    """Do what is missing, and return the results, with the column `new` for those that this run made."""
    before = _times(out)
    with Store.writing(out) as store:
        Execution(load_plan(spec), store, display or Display(quiet=True)).run()
        with store.outputs.replacing() as staging:
            write_tables(store, store.manifest(), staging)
    results = pd.read_parquet(out / "results.parquet")
    return results.assign(new=~results["fit_seconds"].isin(before) | results["fit_seconds"].isna())


def _times(out):
    return {
        time for part in out.glob("store/fits/*/*.parquet") for time in pd.read_parquet(part)["fit_seconds"]
    }
