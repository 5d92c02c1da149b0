"""Unpacks a corpus so that its folders list their files in the requested order."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import walk_order
from .failure import WalkOrderImpossible
from .machine import file_system_of
from .unpack import Unpacker
from .walk_order import Arrange, Listings

_PROBE_NAMES = ["b", "e", "a", "d", "c"]


def _creation_direction(folder: Path) -> int | None:
    """1 if the folder's file system lists oldest first, -1 if newest first, None if it does neither."""
    try:
        with tempfile.TemporaryDirectory(prefix="samerun-probe-", dir=folder) as probe:
            for name in _PROBE_NAMES:
                Path(probe, name).touch()
            listed = os.listdir(probe)
    except OSError:
        return None
    return 1 if listed == _PROBE_NAMES else -1 if listed == _PROBE_NAMES[::-1] else None


def find_tmpfs(room_bytes: int = 0) -> tuple[Path, int] | None:
    """Finds a RAM-backed folder with `room_bytes` free that lists files in the order of their creation.

    Returns the folder with 1 if it lists the oldest first, or -1 if the newest. None if there is no such folder.
    """
    named = os.environ.get("SAMERUN_TMPFS")
    candidates = [named] if named else ["/dev/shm", os.environ.get("XDG_RUNTIME_DIR"), tempfile.gettempdir()]
    for folder in (Path(candidate) for candidate in candidates if candidate):
        if folder.is_dir() and file_system_of(folder) in ("tmpfs", "ramfs"):
            direction = _creation_direction(folder)
            if direction and shutil.disk_usage(folder).free > room_bytes:
                return folder, direction
    return None


def stage(
    parcel: Path,
    root: Path,
    *,
    order: str | None,
    recorded: Listings | None,
    tmpfs_direction: int | None,
    links_as_text: bool,
    decomposed: bool = False,
    check: Callable[[], None],
) -> tuple[dict[str, Any], Listings | None]:
    """Unpacks the corpus archive `parcel` into `root`, so that its folders list in the walk order `order`.

    `recorded`, an earlier run's listings, overrides the order that `order` names. `tmpfs_direction` is 1 if `root`
    lists its oldest files first, -1 if its newest, and otherwise None. `links_as_text` writes symbolic links as text
    files, and `decomposed` writes names in Unicode NFD. `check` is called for each folder, and may raise to stop.

    Returns `(facts, listings)`. `facts` go into the result, and include the actual order and the file system.
    `listings` is None unless the file system could not give the order. Then it holds each folder's names in the wanted
    order, which samerun imposes by patching the tool's Python.
    """
    arrange = walk_order.arranger(order, recorded) if order else None
    creation_order: Arrange | None = None
    if arrange and tmpfs_direction:
        creation_order = _in_direction(arrange, tmpfs_direction)
    unpacker = Unpacker(links_as_text=links_as_text, decomposed=decomposed, check=check)
    unpacker.unpack(parcel, root, creation_order)

    listings, method = walk_order.observe(root), "native"
    if arrange and walk_order.follows(listings, arrange):
        method = "tmpfs" if tmpfs_direction else "native"
    elif arrange and tmpfs_direction:
        raise WalkOrderImpossible("the one that was tried did not keep the order of creation")
    elif arrange:
        listings, method = {folder: arrange(folder, names) for folder, names in listings.items()}, "hook"
    record = {
        "walk": walk_order.describe(listings, method, order),
        "file_system": file_system_of(root),
        "symlinks": unpacker.symlinks,
        "notes": unpacker.notes,
    }
    return record, listings if method == "hook" else None


def _in_direction(arrange: Arrange, direction: int) -> Arrange:
    return lambda folder, names: arrange(folder, names)[::direction]
