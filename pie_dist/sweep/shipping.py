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
    roots = dict.fromkeys(
        [workspace.folder, *(each for each in workspace.roots if each in used), *sorted(used)]
    )
    places = [workspace.folder, workspace.cwd, *roots]
    common = os.path.commonpath([*places, *files])

    def copy_of(path: Path) -> Path:
        return Path("own", path.relative_to(common))

    for folder in {*places, *(file.parent for file in files)}:
        (bundle / copy_of(folder)).mkdir(parents=True, exist_ok=True)
    for file in files:
        shutil.copyfile(file, bundle / copy_of(file))
    # The copy of a linked module is no link, so it will look beside itself for what lay beside its target.
    for link in (file for file in files if file.is_symlink() and file.suffix == ".py"):
        for neighbour in (file for file in files if file.is_relative_to(link.resolve().parent)):
            if not (
                copy := bundle / copy_of(link.parent) / neighbour.relative_to(link.resolve().parent)
            ).exists():
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(neighbour, copy)
    (bundle / LAYOUT).write_text(json.dumps([copy_of(place).as_posix() for place in places]))
    return files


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
            spaces = {
                k: (space.low,) if isinstance(space, Range) else space for k, space in cell.spaces.items()
            }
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
    for name in (name for name, state in recording.inputs().items() if state != WRITTEN):
        # A copy of a file that is opened by its full path would never be read.
        if name.startswith(("file:", "cwd:")) or (name.startswith("full:") and name.endswith(".py")):
            files.add(workspace.path(name) or Path())
        elif name.startswith("list:"):
            files.update(workspace.listed(name))
    # A folder without __init__.py can be imported too, but may hold anything.
    files |= {file for top in tops if (top / "__init__.py").exists() for file in _within(top)}
    sent = frozenset(file for file in files if _travels(file, workspace.folder))
    return Needs(sent, frozenset(top.parent for top in tops))


def _within(package: Path) -> Iterator[Path]:
    return (
        each
        for each in package.rglob("*")
        if not any(p.startswith(".") for p in each.relative_to(package).parts)
    )


def _travels(file: Path, folder: Path) -> bool:
    """A file that is too large to send, and lies outside the project, is left for the nodes to have."""
    if not (file.is_file() and is_own(file, folder)):
        return False
    return file.is_relative_to(folder) or file.stat().st_size < MAX_UPLOAD_BYTES
