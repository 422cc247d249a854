"""Gathering the user's files for a cluster, in the same layout as they have here."""

import json
import os
import pickle
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from pie_dist.arrays import PACKAGE
from pie_dist.cluster.jobs import MAX_UPLOAD_BYTES
from pie_dist.errors import InputError
from pie_dist.sweep import fitting
from pie_dist.sweep.axes import Range, combinations
from pie_dist.sweep.own_code.modules import places_of
from pie_dist.sweep.own_code.places import is_own
from pie_dist.sweep.own_code.recording import Recording
from pie_dist.sweep.own_code.source import files_named, read_source
from pie_dist.sweep.own_code.workspace import LAYOUT, Workspace, normalised
from pie_dist.sweep.plan import Plan
from pie_dist.sweep.work import Work, Works

_SECONDS_A_FIT = 20
_SECONDS_IN_ALL = 120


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
    (bundle / LAYOUT).write_text(json.dumps([copy_of(place).as_posix() for place in places]))
    return files


def check_size(bundle: Path, remedy: str) -> None:
    if (size := sum(file.stat().st_size for file in bundle.rglob("*"))) > MAX_UPLOAD_BYTES:
        raise InputError(
            f"The sweep's files come to {size / 2**20:.0f} MiB, and Ray can send {MAX_UPLOAD_BYTES / 2**20:.0f}. "
            + remedy
        )


def _rehearsals(plan: Plan) -> list[Work]:
    """Work on the smallest game, for each combination of the settings that could choose a file."""
    works, chosen = Works(plan, pickle.dumps), dict[str, Work]()
    for cell in sorted(plan.cells, key=lambda cell: cell.scenario.n_values):
        if cell.has_own_code:
            spaces = {
                k: (space.low,) if isinstance(space, Range) else space for k, space in cell.spaces.items()
            }
            for work in map(works.of(cell).having, combinations(spaces)):
                chosen.setdefault(work.own_parts(ignoring=float), work)
    return [replace(work, time_limit=min(work.time_limit, _SECONDS_A_FIT)) for work in chosen.values()]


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
    """What was used, and what the modules name: another fit may take a branch that this one did not."""
    workspace, inputs = recording.workspace, recording.inputs()
    files = {path for name in inputs if not name.startswith("import:") and (path := workspace.path(name))}
    files |= {path for name in inputs if name.startswith("list:") for path in workspace.listed(name)}
    files |= set(files_named(_relative(recording.strings), [workspace.folder, workspace.cwd]))
    loaded = recording.modules.loaded.items()
    tops = [normalised(place) for name, module in loaded if "." not in name for place in places_of(module)]
    workspace = replace(workspace, roots=(*workspace.roots, *(top.parent for top in tops)))
    # A folder without __init__.py can be imported too, but may hold anything.
    files |= _within(top for top in tops if (top / "__init__.py").exists())
    unread = [file for file in files if file.suffix == ".py" and file.is_file()]
    while unread:
        source = read_source(module := unread.pop())
        imported = [top for name in source.imports | source.strings if (top := _find(name, workspace))]
        tops += imported
        new = {
            *files_named(_relative(source.strings), {module.parent, workspace.cwd}),
            *_within(imported),
        } - files
        files |= new
        unread += [file for file in new if file.suffix == ".py" and is_own(file, workspace.folder)]
    sent = frozenset(file for file in files if _travels(file, workspace.folder))
    return Needs(sent, frozenset(top.parent for top in tops))


def _relative(strings: Iterable[str]) -> list[str]:
    return [text for text in strings if not Path(text).is_absolute()]


def _find(name: str, workspace: Workspace) -> Path | None:
    file = workspace.path(f"import:{name}") if name.isidentifier() else None
    if file is None or not is_own(file, workspace.folder):
        return None
    return file.parent if file.stem == "__init__" else file


def _within(tops: Iterable[Path]) -> set[Path]:
    return {file for top in tops for file in _walk(top)}


def _walk(path: Path) -> Iterator[Path]:
    if path.is_dir():
        for each in path.iterdir():
            yield from () if each.name.startswith((".", "__pycache__")) else _walk(each)
    else:
        yield path


def _travels(file: Path, folder: Path) -> bool:
    """A file that is too large to send, and lies outside the project, is left for the nodes to have."""
    if not (file.is_file() and is_own(file, folder)):
        return False
    return file.is_relative_to(folder) or file.stat().st_size < MAX_UPLOAD_BYTES
