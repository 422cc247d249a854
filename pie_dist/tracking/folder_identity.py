"""Telling a sweep's folder from its copies, which share its store's id but not its parent run in MLflow."""

import uuid

from pie_dist.sweep.migration import FIRST_SEEN
from pie_dist.sweep.store import Store

ID_FILE = "folder.id"


def folder_id(store: Store) -> str:
    """An id that survives renaming, and moves within a file system. A copy draws its own.

    Those keep a folder's inode, and a copy has another. The inode is not itself the id, because a deleted
    folder's is soon given to the next. Paths and host names tell nothing: they change, and are used again.
    """
    path, inode = store.root / ID_FILE, str(store.root.stat().st_ino)
    saved = path.read_text().split() if path.exists() else []
    if saved[1:] != [inode]:
        saved = [uuid.uuid4().hex, inode]
        path.write_text(" ".join(saved))
    return saved[0]


def existed_at(store: Store, milliseconds: int) -> bool:
    """Whether this very folder was there, in format 1, at that time."""
    path = store.root / FIRST_SEEN
    inode, since = path.read_text().split() if path.exists() else ("", "")
    return inode == str(store.root.stat().st_ino) and int(since) <= milliseconds
