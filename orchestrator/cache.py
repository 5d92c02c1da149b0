"""The controller's cache, which concurrent runs share.

An entry appears whole or not at all, is checked against its hash whenever it is used, and is rebuilt if it is damaged.
Once a process has used an entry, nothing evicts it until that process ends.
"""

from __future__ import annotations

import atexit
import functools
import hashlib
import json
import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

import platformdirs

from orchestrator import limits
from orchestrator.files import size_setting
from orchestrator.worker import eviction, seals
from orchestrator.worker.leases import Lease, clear_leftovers
from orchestrator.worker.seals import file_digest as file_digest
from orchestrator.worker.tree import remove_tree

# Older releases stored values without a checksum, under the bare hash. The suffix keeps the two formats apart.
_VALUE_SUFFIX = ".sealed"
_VALUES = r"[0-9a-f]{64}(\.sealed)?"
_FOLDERS = "[0-9a-f]{32}"


class Section(NamedTuple):
    """One subfolder of samerun's cache.

    `holds` describes its contents to the user. `names` is a regular expression for the names that samerun stores there;
    any other file in it is the user's.
    """

    holds: str
    names: str = _VALUES


SECTIONS = {
    "store": Section("corpora and packages as targets get them, and tools' own caches"),
    "git": Section("fetched commits", _FOLDERS),
    "releases": Section("downloaded archives"),
    "wheels": Section("wheels built from checkouts", _FOLDERS),
    "parcels": Section("which pin gave which corpus"),
    "resolutions": Section("resolved package versions"),
    "packages": Section("which packages each platform gets"),
    "workers": Section("the worker, compiled"),
    "experiments": Section("results of experiments"),
    "tokens": Section("token counts of corpus files"),
    "grep": Section("grep baselines"),
    "written": Section("hashes of the summaries, tables and replies that samerun wrote"),
    "scratch": Section("work in progress"),
}
LAYOUT = {
    **{name: section.names for name, section in SECTIONS.items()},
    **{f"store/{folder}".rstrip("/"): names for folder, names in eviction.STORE_LAYOUT.items()},
    **eviction.LOCKS_LAYOUT,
}


def cache_root() -> Path:
    return Path(os.environ.get("SAMERUN_CACHE_DIR") or platformdirs.user_cache_path("samerun")).absolute()


def cache_limit() -> int:
    """The largest size of a cache in bytes, on this machine and on each host."""
    return size_setting("SAMERUN_CACHE_MIB", limits.CACHE_BYTES)


def cache_folder(name: str) -> Path:
    folder = cache_root() / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@functools.cache
def _lease_on(root: Path) -> Lease:
    lease, limit = Lease(root), cache_limit()
    clear_leftovers(root)
    atexit.register(_trim_and_end_lease, lease, limit)
    return lease


def _trim_and_end_lease(lease: Lease, limit: int) -> None:
    if lease.path.exists():
        # These sections are evicted last: they are small, and cannot be rebuilt.
        eviction.trim(lease.cache, LAYOUT, limit, last_to_go=["resolutions", "written"])
    lease.end()


def held_entry(section: str, name: str) -> Path:
    """The path of the file or folder `name` in the cache's subfolder `section`. It need not exist yet.

    Until this process ends, it is protected from eviction.
    """
    assert section in SECTIONS, f"`{section}` would never be evicted or cleared"
    return _lease_on(cache_root()).hold(cache_root() / section / name)


def put_in_place(built: Path, entry: Path) -> None:
    """Moves `built`, a finished temporary file or folder, to its path in the cache, replacing a damaged one there."""
    entry.parent.mkdir(parents=True, exist_ok=True)
    if entry.is_dir() or built.is_dir():
        remove_tree(entry)
    built.replace(entry)
    eviction.note_growth(cache_root())


def digest_of(value: object) -> str:
    """The SHA-256 of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def locked(name: str) -> AbstractContextManager[None]:
    """A file lock for a `with` block, held by one thread or process at a time. `name` is like `parcel-HASH`."""
    return _lease_on(cache_root()).locked(name)


def scratch_folder() -> AbstractContextManager[Path]:
    """A temporary folder on the cache's file system, so that what is built in it can be renamed into place."""
    return _lease_on(cache_root()).partial_folder(cache_root() / "scratch")


def recall(section: str, key: object) -> bytes | None:
    """The bytes cached for `key` in the cache's subfolder `section`. None if they are missing or damaged."""
    return seals.read_sealed(held_entry(section, digest_of(key) + _VALUE_SUFFIX))


def remember(section: str, key: object, value: bytes) -> None:
    entry = held_entry(section, digest_of(key) + _VALUE_SUFFIX)
    with scratch_folder() as scratch:
        (scratch / "value").write_bytes(seals.sealed(entry.name, value))
        put_in_place(scratch / "value", entry)


def remembered(
    section: str,
    key: object,
    compute: Callable[[], bytes],
    still_valid: Callable[[bytes], bool] = lambda _: True,
) -> bytes:
    """The cached value for `key`, which is computed and stored if it is missing or no longer valid.

    When several runs ask at once, one computes it and the others wait.
    """

    def stored() -> bytes | None:
        value = recall(section, key)
        return value if value is not None and still_valid(value) else None

    if (value := stored()) is not None:
        return value
    with locked(f"{section}-{digest_of(key)}"):
        if (value := stored()) is None:
            remember(section, key, value := compute())
        return value


def remembered_folder(section: str, key: object, fill: Callable[[Path], None]) -> Path:
    """Returns the folder cached for `key` in the cache's subfolder `section`. Callers must not change it.

    If it is missing or damaged, `fill(folder)` is called on an empty folder, which is then moved into the cache. The
    parent of that empty folder is temporary too.
    """
    folder = held_entry(section, digest_of(key)[:32])
    with locked(f"{section}-{folder.name}"):
        if seals.read_seal(folder) != seals.fingerprints(folder):
            with scratch_folder() as scratch:
                (built := scratch / "built").mkdir()
                fill(built)
                seals.write_seal(built, seals.fingerprints(built))
                put_in_place(built, folder)
    return folder


def section_sizes() -> dict[str, int]:
    sizes = dict.fromkeys(SECTIONS, 0)
    for entry in eviction.entries_in(cache_root(), LAYOUT):
        if (section := entry.path.relative_to(cache_root()).parts[0]) in sizes:
            sizes[section] += entry.size
    return sizes


def clear_cache() -> int:
    """Empties the cache, except for items that a run in progress is using, and returns how many of those it kept."""
    root = cache_root()
    if not root.is_dir():
        return 0
    clear_leftovers(root)
    entries = eviction.entries_in(root, LAYOUT)
    kept = eviction.evict(root, entries, 0)
    if entries and not kept:
        for folder in sorted({root / "scratch", *(entry.path.parent for entry in entries)}, reverse=True):
            if folder.is_dir() and not folder.is_symlink() and not os.listdir(folder):
                folder.rmdir()
    return len(kept)
