"""Leases: files in which runs note the cache entries, folders and processes that they are using.

A lease is locked while its run lives. Eviction spares what a live lease names, and the next run clears away what a
dead one names.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import json
import os
import platform
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from .file_locks import locked_file, open_lock, try_lock
from .process_tree import kill_scopes
from .tree import remove_tree

LOCKS = "locks"
RUN_FOLDER_PREFIX = "samerun-"
_SUFFIX = ".samerun-lease"
# A lock may not be seen from another machine that shares the folder, so such a lease ends by its age.
_UNSEEN_LEASE_SECONDS = 24 * 3600


def _host() -> str:
    return hashlib.sha256(os.fsencode(platform.node())).hexdigest()[:8]


def leases_locked(cache: Path) -> AbstractContextManager[None]:
    """Locks the cache's leases, the files in which runs list what they use, for a `with` block.

    This keeps a run from starting to use a cached file while another run is evicting it.
    """
    return locked_file(cache / LOCKS / "samerun-leases.lock")


def partial_name() -> str:
    """A random name for a cache folder that is being built or removed. It may be deleted once no run is using it."""
    return f"samerun-partial-{os.urandom(8).hex()}"


class Lease:
    """A file in which one run lists the cached files, temporary folders and groups of processes that it uses.

    Other runs do not evict what it lists, and clean up after this run if it is killed.
    """

    def __init__(self, cache: Path) -> None:
        self.cache = cache
        self.path = cache / LOCKS / f"{_host()}-{os.urandom(8).hex()}{_SUFFIX}"
        self.folders: list[Path] = []
        self._descriptor: int | None = None
        self._written: set[tuple[str, str]] = set()

    def _note(self, kind: str, value: str) -> None:
        if (kind, value) in self._written:
            return
        with leases_locked(self.cache):
            if self._descriptor is None:
                self._descriptor = open_lock(self.path)
                try_lock(self._descriptor)
            os.write(self._descriptor, json.dumps([kind, value]).encode() + b"\n")
            self._written.add((kind, value))

    def hold(self, entry: Path) -> Path:
        """Protects a path in the cache from eviction, marks it as just used, and returns it. It need not exist yet."""
        self._note("entry", entry.relative_to(self.cache).as_posix())
        with contextlib.suppress(OSError):
            os.utime(entry)
        return entry

    def note_folder(self, folder: Path) -> None:
        self._note("folder", str(folder))
        self.folders.append(folder)

    def note_scope(self, scope: str) -> None:
        self._note("scope", scope)

    def locked(self, name: str) -> AbstractContextManager[None]:
        """A file lock in the cache, held by one thread or process at a time. `name` is like `unpacked-HASH`."""
        return locked_file(self.hold(self.cache / LOCKS / f"{name}.lock"))

    @contextlib.contextmanager
    def partial_folder(self, parent: Path) -> Iterator[Path]:
        folder = self.hold(parent / partial_name())
        folder.mkdir(mode=0o777 if os.name == "nt" else 0o700, parents=True)
        try:
            yield folder
        finally:
            remove_tree(folder)

    def end(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        self._written.clear()
        if descriptor is not None:
            os.close(descriptor)
            with contextlib.suppress(OSError):
                self.path.unlink()


@functools.cache
def process_lease(cache: Path) -> Lease:
    return Lease(cache)


def _noted(lease: Path, kind: str) -> list[str]:
    values = []
    with contextlib.suppress(OSError):
        for line in lease.read_bytes().splitlines():
            with contextlib.suppress(ValueError, TypeError):
                noted_kind, value = json.loads(line)
                values += [value] if noted_kind == kind else []
    return values


def _is_live(lease: Path) -> bool:
    try:
        descriptor = os.open(lease, os.O_RDWR)
    except OSError:
        return lease.exists()
    try:
        was_free, age = try_lock(descriptor), time.time() - os.fstat(descriptor).st_mtime
    finally:
        os.close(descriptor)
    if was_free is None or (was_free and not lease.name.startswith(_host())):
        return age < _UNSEEN_LEASE_SECONDS
    return not was_free


def _leases(cache: Path) -> list[Path]:
    return list((cache / LOCKS).glob(f"*{_SUFFIX}"))


def held_entries(cache: Path) -> set[Path]:
    """The cached files and folders that runs in progress are using. Call it inside `leases_locked`."""
    return {cache / name for lease in filter(_is_live, _leases(cache)) for name in _noted(lease, "entry")}


def clear_leftovers(cache: Path) -> None:
    """Ends the processes and removes the folders of runs that were killed."""
    with leases_locked(cache):
        dead = [lease for lease in _leases(cache) if not _is_live(lease)]
    for lease in dead:
        kill_scopes(_noted(lease, "scope"))
        folders = [*map(Path, _noted(lease, "folder")), *(cache / name for name in _noted(lease, "entry"))]
        with contextlib.suppress(OSError):
            for folder in folders:
                if folder.name.startswith(RUN_FOLDER_PREFIX):
                    remove_tree(folder)
            lease.unlink()
