"""Where a submitted sweep's results lie on the head node, which is where this module runs.

Two people may well both call a spec sweep.yaml. So a folder belongs to one *owner*, a person's spec file. The
first owner of a name gets the folder of that name, and each later one gets it with a suffix.
"""

import json
import os
import re
import sys
from pathlib import Path

from filelock import FileLock

from pie_dist.cluster.owners import person_of
from pie_dist.errors import InputError
from pie_dist.sweep.fingerprints import digest

_CLAIM = ".pie-owner.json"


def claim(name: str, owner: str, spec_digest: str) -> Path:
    """The owner's folder for the sweep `name`, made if need be."""
    first = _first_folder(name)
    first.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(first.parent / ".pie.lock"):
        owners = _owners(name)
        if owner in owners:
            return owners[owner]
        # A folder from before owners were recorded is known by the spec that it last ran.
        free = not first.exists() or (owners.get("") == first and _spec_digest(first) == spec_digest)
        folder = first if free else first.with_name(f"{first.name}-{digest(owner)[:8]}")
        folder.mkdir(exist_ok=True)
        (draft := folder / f"{_CLAIM}.partial").write_text(json.dumps([name, owner]))
        draft.replace(folder / _CLAIM)
    return folder


def find(name: str, owner: str) -> Path:
    """An owner's folder. Given a person alone, it is that person's, or else the only one of that name."""
    owners = _owners(name)
    folders = [folder for each, folder in owners.items() if owner in (each, person_of(each))]
    if name.startswith("./"):
        folders = [_first_folder(name).with_name(Path(name).name)]
    elif not owner:
        folders = [_first_folder(name)]
    elif not folders and owner == person_of(owner):
        folders = list(owners.values())
    if len(folders) > 1:
        listed = ", ".join(sorted(f"./{folder.name}" for folder in folders))
        raise InputError(
            f"Several sweeps have that name. Give a job's id, or one of these folders: {listed}."
        )
    if not folders or not (folders[0] / "store/plan.json").exists():
        raise InputError("Check the name with `pie jobs list`.")
    return folders[0]


def slug(name: str) -> str:
    return re.sub(r"[^a-zA-Z0-9_]+", "-", name).strip("-")[:60] or "sweep"


def _first_folder(name: str) -> Path:
    """A job's own folder would not do, since it is deleted when the job ends."""
    results = Path(os.environ.get("PIE_RESULTS") or Path.home() / "pie-results")
    return results / (name if name == slug(name) else f"{slug(name)}-{digest(name)[:6]}")


def _owners(name: str) -> dict[str, Path]:
    first = _first_folder(name)
    files = first.parent.glob(f"{first.name}*/{_CLAIM}")
    claims = {file.parent: json.loads(file.read_bytes()) for file in files}
    unclaimed = {"": first} if first.exists() and first not in claims else {}
    return unclaimed | {owner: folder for folder, (sweep, owner) in claims.items() if sweep == name}


def _spec_digest(folder: Path) -> str:
    plan = folder / "store/plan.json"
    return digest(json.loads(plan.read_bytes())["spec"]) if plan.exists() else ""


if __name__ == "__main__":
    print(claim(*sys.argv[1:]))
