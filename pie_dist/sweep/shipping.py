"""Gathering the user's files for a cluster, in the same layout as they have here."""

import json
import os
import pickle
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from pie_dist.arrays import PACKAGE
from pie_dist.cluster.jobs import MAX_UPLOAD_BYTES
from pie_dist.errors import InputError
from pie_dist.sweep import fitting
from pie_dist.sweep.axes import Range, combinations
from pie_dist.sweep.own_code.places import is_own
from pie_dist.sweep.own_code.recording import Recording
from pie_dist.sweep.own_code.workspace import LAYOUT, WRITTEN
from pie_dist.sweep.plan import Plan
from pie_dist.sweep.work import Work, Works

_SECONDS_A_FIT = 20
_SECONDS_IN_ALL = 60


@dataclass(frozen=True)
class Needs:
    """Files, and the folders from which modules among them were imported."""

    files: frozenset[Path]
    roots: frozenset[Path]


def gather(plan: Plan, bundle: Path) -> list[Path]:
    """Copy into `bundle` what the plan's own code needs, and return the originals."""
    workspace = plan.workspace
    needs = _rehearse(_rehearsals(plan))
    files = sorted({file for each in needs for file in each.files})
    used = {root for each in needs for root in each.roots}
    roots = [workspace.folder, *(each for each in workspace.roots if each in used), *sorted(used)]
    places = [workspace.folder, workspace.cwd, *dict.fromkeys(roots)]
    common = os.path.commonpath([*places, *files])

    def copy_of(path: Path) -> Path:
        return Path("own", path.relative_to(common))

    originals = {**_beside_links(files), **{file: file for file in files}}
    for folder in {*places, *(file.parent for file in originals)}:
        (bundle / copy_of(folder)).mkdir(parents=True, exist_ok=True)
    for file, original in originals.items():
        shutil.copyfile(original, bundle / copy_of(file))
    (bundle / LAYOUT).write_text(json.dumps([copy_of(place).as_posix() for place in places]))
    return files


def _beside_links(files: list[Path]) -> dict[Path, Path]:
    """The copy of a linked module is no link, so it will look beside itself for what lay beside its target."""
    links = {
        file.parent: file.resolve().parent for file in files if file.is_symlink() and file.suffix == ".py"
    }
    return {
        here / file.relative_to(there): file
        for here, there in links.items()
        for file in files
        if file.is_relative_to(there)
    }


def check_size(bundle: Path, remedy: str) -> None:
    sizes = {file: file.stat().st_size for file in bundle.rglob("*")}
    if (total := sum(sizes.values())) > MAX_UPLOAD_BYTES:
        raise InputError(
            f"The sweep's files come to {total / 2**20:.0f} MiB, and Ray can send {MAX_UPLOAD_BYTES / 2**20:.0f}. "
            f"The largest is {max(sizes, key=sizes.__getitem__).name}. {remedy}"
        )


def _rehearsals(plan: Plan) -> list[Work]:
    """Work for each combination of the settings of the user's classes, since any of them may choose a file."""
    works, chosen = Works(plan, pickle.dumps), dict[str, Work]()
    for cell in sorted(plan.cells, key=lambda cell: cell.scenario.n_values):
        if cell.has_own_code:
            spaces = {k: (v.low,) if isinstance(v, Range) else v for k, v in cell.spaces.items()}
            for work in map(works.of(cell).having, combinations(spaces)):
                chosen.setdefault(repr(work.own_parts), work)
    # Time may run out, so those whose texts are new go first.
    kinds = {(work.own_names, work.own_texts): work for work in reversed(chosen.values())}
    ordered = {id(work): work for work in (*reversed(kinds.values()), *chosen.values())}.values()
    return [replace(work, time_limit=min(work.time_limit, _SECONDS_A_FIT)) for work in ordered]


def _rehearse(works: list[Work]) -> list[Needs]:
    """Run one fit of each in another process, which goes on from the next if a learner crashes or hangs."""
    path = os.pathsep.join(filter(None, [str(PACKAGE.parent), os.environ.get("PYTHONPATH")]))
    deadline, needs = time.monotonic() + _SECONDS_IN_ALL, list[Needs]()
    while len(needs) < len(works):
        with TemporaryDirectory(prefix="pie-") as scratch:
            done = subprocess.run(
                [sys.executable, "-P", "-c", f"from {__name__} import rehearse; rehearse()", scratch],
                input=pickle.dumps((works[len(needs) :], deadline - time.monotonic())),
                capture_output=True,
                env=os.environ | {"PYTHONPATH": path},
            )
            if not (found := [pickle.loads(file.read_bytes()) for file in Path(scratch).glob("*.pickle")]):
                raise InputError(
                    f"Your code cannot be loaded in a new process: {done.stderr.decode(errors='replace')[-500:]}"
                )
        needs += found
    return needs


def rehearse() -> None:
    """The other process's side. It reports once the code is imported, and again once it has fitted."""
    works, seconds = pickle.load(sys.stdin.buffer)
    deadline = time.monotonic() + seconds
    for number, work in enumerate(works):
        for n_fits in (0, work.n_players if work.joint else 1):
            if not n_fits or time.monotonic() < deadline:
                fitting.run(work, range(n_fits))
                draft = Path(sys.argv[1], str(number))
                draft.write_bytes(pickle.dumps(_needs(fitting.recording_of(work))))
                draft.replace(draft.with_suffix(".pickle"))


def _needs(recording: Recording) -> Needs:
    """What was used, and what the code mentions: another fit may take a branch that this one did not."""
    workspace, mentioned = recording.workspace, recording.mentioned()
    tops = {*recording.tops(), *filter(None, mentioned.values())}
    files = set(mentioned)
    inputs = [name for name, state in recording.inputs().items() if state != WRITTEN]
    files |= {path for name in inputs if not name.startswith("import:") and (path := workspace.path(name))}
    files |= {path for name in inputs if name.startswith("list:") for path in workspace.listed(name)}
    # A copy of a data file that is opened by its full path would never be read.
    in_full = (Path(name.removeprefix("full:")) for name in inputs if name.startswith("full:"))
    files -= {path for path in in_full if path.suffix != ".py" and not path.is_relative_to(workspace.folder)}
    # A folder without __init__.py can be imported too, but may hold anything.
    files |= {file for top in tops if (top / "__init__.py").exists() for file in _within(top)}
    sent = frozenset(file for file in files if _travels(file, workspace.folder))
    return Needs(sent, frozenset(top.parent for top in tops))


def _within(package: Path) -> Iterator[Path]:
    hidden = {*package.rglob(".*")}
    return (each for each in package.rglob("*") if hidden.isdisjoint([each, *each.parents]))


def _travels(file: Path, folder: Path) -> bool:
    """A file that is too large to send, and lies outside the project, is left for the nodes to have."""
    if not (file.is_file() and is_own(file, folder)):
        return False
    return file.is_relative_to(folder) or file.stat().st_size < MAX_UPLOAD_BYTES
