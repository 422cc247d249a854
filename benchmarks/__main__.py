"""`python -m benchmarks [NAME ...]` prints a Markdown table, and exits with 1 if a target is missed."""

import argparse
import math
import pkgutil
import secrets
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import Row, Timing


def timing_text(timing: Timing | None) -> str:
    return "" if timing is None else f"{timing.seconds:.3g} s, {timing.megabytes:.0f} MB"


def row_text(row: Row) -> str:
    target = "" if row.target is None else f"{'≤' if row.at_most else '≥'} {row.target:g}"
    target += f", ≤ {row.ceiling:g}" if row.ceiling < math.inf else ""
    ratio = f"{row.ratio:,.0f}" if row.ratio >= 100 else f"{row.ratio:.3g}"
    cells = [row.work, row.against, timing_text(row.ours), timing_text(row.peer), ratio]
    return f"| {' | '.join(cells)} | {target}{'' if row.met else ' **missed**'} | {row.note} |"


def main() -> int:
    modules = (module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]))
    available = [name.removeprefix("bench_") for name in modules if name.startswith("bench_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(available)}; by default all")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="by default a fresh one")
    options = parser.parse_args()
    print(f"Seed {options.seed}\n\n| Work | Against | Ours | Theirs | Ratio | Target | Note |\n{'|---' * 7}|")
    met = True
    for name in options.names or available:
        benchmark = import_module(f"benchmarks.bench_{name}")
        with threadpool_limits(1):
            for row in benchmark.run(np.random.default_rng(options.seed)):
                print(row_text(row), flush=True)
                met &= row.met
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
