"""Keeping a cache within its size, on the controller and on hosts: the least recently used entries go first.

The folder may be one that the user named, so only files with samerun's own names count as entries.
"""

from __future__ import annotations

import contextlib
import os
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from .leases import LOCKS, held_entries, leases_locked, partial_name
from .seals import files_under
from .tree import remove_tree

# A layout gives, for each folder of a cache, the pattern of its entries' names.
STORE_LAYOUT = {
    "": r"[0-9a-f]{64}\.parcel|worker-[0-9a-f]{16}\.pyz",
    "packages": "[0-9a-f]{16}",
    "tool-caches": r"[\w-]+",
}
LOCKS_LAYOUT = {LOCKS: r"[a-z-]+-[0-9a-f]{16,64}\.lock"}
HOST_LAYOUT = {**STORE_LAYOUT, **LOCKS_LAYOUT}

_PARTIAL = "samerun-partial-[0-9a-f]{16}"
# Even an empty file takes room.
_SMALLEST_BYTES = 4096
_MEASURE_AGAIN_SECONDS = 3600


class CacheEntry(NamedTuple):
    path: Path
    size: int
    used_at: float


def _measured(path: Path) -> CacheEntry:
    status = path.lstat()
    size = max(status.st_size, _SMALLEST_BYTES)
    for name in files_under(path) if not path.is_symlink() else ():
        with contextlib.suppress(OSError):
            size += os.lstat(f"{path}/{name}").st_size
    return CacheEntry(path, size, status.st_mtime)


def entries_in(cache: Path, layout: Mapping[str, str]) -> list[CacheEntry]:
    entries = []
    for folder, pattern in layout.items():
        for name in os.listdir(cache / folder) if (cache / folder).is_dir() else ():
            if re.fullmatch(f"{pattern}|{_PARTIAL}", name):
                with contextlib.suppress(FileNotFoundError):
                    entries.append(_measured(cache / folder / name))
    return entries


def evict(cache: Path, entries: Sequence[CacheEntry], limit: int) -> list[CacheEntry]:
    """Deletes `entries`, the cache's files and folders, in the given order until the rest fit in `limit` bytes.

    Those that a run is using are spared. Returns the entries that were kept.
    """
    excess = sum(entry.size for entry in entries) - limit
    kept, doomed = [], []
    with leases_locked(cache):
        held = held_entries(cache)
        for entry in entries:
            if entry.path in held or (excess <= 0 and not re.fullmatch(_PARTIAL, entry.path.name)):
                kept.append(entry)
                continue
            with contextlib.suppress(OSError):
                # Rename it first, so that an interruption cannot leave a half-deleted folder under its real name.
                doomed.append(entry.path.rename(entry.path.with_name(partial_name())))
                excess -= entry.size
    for path in doomed:
        with contextlib.suppress(OSError):
            remove_tree(path)
    return kept


def _fit_stamp(cache: Path) -> Path:
    """The file whose presence says that the cache was within its limit when it was last measured."""
    return cache / LOCKS / "samerun-fits"


def note_growth(cache: Path) -> None:
    """Records that the cache has grown, so that the next `trim` measures it again."""
    with contextlib.suppress(OSError):
        _fit_stamp(cache).unlink()


def trim(cache: Path, layout: Mapping[str, str], limit: int, last_to_go: Iterable[str] = ()) -> None:
    """Deletes the least recently used files and folders of the cache until it fits in `limit` bytes.

    `layout` maps each subfolder to the pattern of names that may be deleted. The subfolders in `last_to_go` are
    emptied last. Measuring a large cache takes a second, so one that fitted recently and has not grown is skipped.
    """
    stamp, evicted_last = _fit_stamp(cache), {cache / folder for folder in last_to_go}
    with contextlib.suppress(OSError):
        if (
            stamp.read_bytes() == b"%d" % limit
            and time.time() - stamp.stat().st_mtime < _MEASURE_AGAIN_SECONDS
        ):
            return
    # A cache that cannot be trimmed is no reason to fail the run that has just ended.
    with contextlib.suppress(OSError):
        stamp.write_bytes(b"%d" % limit)
        entries = sorted(entries_in(cache, layout), key=lambda e: (e.path.parent in evicted_last, e.used_at))
        if sum(entry.size for entry in evict(cache, entries, limit)) > limit:
            note_growth(cache)
