"""The platform's cache of archives, unpacked packages and tools' own caches. Each is verified before use."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from . import seals
from .eviction import HOST_LAYOUT, note_growth, trim
from .failure import Failure
from .leases import Lease, held_entries, leases_locked, process_lease
from .parcel import SUFFIX
from .tree import remove_tree
from .unpack import Unpacker

COMPILED_MARK = ".compiled-"
_BYTECODE = re.compile(rf"(^|/)__pycache__/[^/]+\.pyc$|^{re.escape(COMPILED_MARK)}")


def _remove(folder: Path, names: list[str]) -> None:
    for name in names:
        with contextlib.suppress(FileNotFoundError):
            remove_tree(folder / name)


class Store:
    def __init__(self, target: Mapping[str, Any]) -> None:
        self.folder = Path(target["store"]).expanduser().resolve()
        self._outlives_run = "cache" in target
        self._limit: int | None = target.get("cache_bytes")
        self.lease = process_lease(Path(target.get("cache", self.folder)).resolve())
        if self.lease.cache not in (self.folder, *self.folder.parents):  # `store` is a link to another disk.
            self.folder = self.lease.cache / Path(target["store"]).name
        self._packages: list[Path] = []
        self._tool_cache: tuple[Path, Lease] | None = None
        self._checked: dict[str, tuple[str, int]] = {}

    def parcel(self, digest: str) -> Path:
        return self.lease.hold(self.folder / f"{digest}{SUFFIX}")

    def unpack_tool(self, digest: str, folder: Path) -> None:
        unpacker = Unpacker()
        unpacker.unpack(self.parcel(digest), folder)
        if unpacker.notes and unpacker.symlinks != "text":
            raise Failure(
                f"The tool's files do not fit this platform ({unpacker.notes[0]}). Rename that file."
            )

    def packages(self, digest: str) -> Path:
        """Unpacks the archive of the tool's packages whose hash is `digest`, and returns its folder in the cache.

        Packages are large and read-only, so later runs reuse the folder and its bytecode, after checking and
        repairing it.
        """
        folder = self.lease.hold(self.folder / "packages" / digest[:16])
        with self.lease.locked(f"unpacked-{folder.name}"):
            seal = seals.read_seal(folder)
            if seal is None or seals.changed_files(folder, seal):
                self._restore(digest, folder)
            else:
                # Delete bytecode that has no stored checksum, since it cannot be verified. Python recreates it.
                _remove(
                    folder, [n for n in seals.files_under(folder) if n not in seal and _BYTECODE.search(n)]
                )
        self._packages.append(folder)
        return folder

    def _restore(self, digest: str, folder: Path) -> None:
        with self.lease.partial_folder(folder.parent) as partial:
            self.unpack_tool(digest, fresh := partial / "p")
            seal = seals.fingerprints(fresh)
            if folder.is_dir():
                # File by file, because another run may be using the rest.
                _remove(folder, [name for name in seals.files_under(folder) if _BYTECODE.search(name)])
                for name in seals.changed_files(folder, seal):
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    (fresh / name).replace(folder / name)
            else:
                remove_tree(folder)
                fresh.rename(folder)
        seals.write_seal(folder, seal)
        note_growth(self.lease.cache)

    def built(self, name: str, build: Callable[[Path], None]) -> Path:
        """Returns the cached folder for `name`, calling `build(folder)` to fill it if it is missing or was altered."""
        folder = self.lease.hold(self.folder / "packages" / hashlib.sha256(name.encode()).hexdigest()[:16])
        with self.lease.locked(f"unpacked-{folder.name}"):
            if not (seal := seals.read_seal(folder)) or seals.changed_files(folder, seal):
                remove_tree(folder)
                folder.mkdir(parents=True)
                build(folder)
                seals.write_seal(folder, seals.fingerprints(folder))
                note_growth(self.lease.cache)
        return folder

    def seal_bytecode(self) -> None:
        for folder in self._packages if self._outlives_run else ():
            with self.lease.locked(f"unpacked-{folder.name}"):
                if (seal := seals.read_seal(folder)) is not None:
                    new = [n for n in seals.files_under(folder) if n not in seal and _BYTECODE.search(n)]
                    if added := {name: found for name in new if (found := seals.fingerprint(folder, name))}:
                        seals.write_seal(folder, {**seal, **added})

    def _tool_cache_locked(self, folder: Path) -> contextlib.AbstractContextManager[None]:
        return self.lease.locked(f"tool-{hashlib.sha256(folder.name.encode()).hexdigest()}")

    def tool_cache(self, name: str) -> Path:
        """Returns the folder that the tool gets as `{cache}`, which is kept from run to run.

        The checksums of its files are saved when a run ends. If the files have changed since then, the folder is
        emptied first.
        """
        lease = Lease(self.lease.cache)
        folder = lease.hold(self.folder / "tool-caches" / name)
        self._tool_cache = folder, lease
        with self._tool_cache_locked(folder):
            seal = seals.read_seal(folder) or {}
            if seals.changed_files(folder, seal):
                remove_tree(folder)
            else:
                self._checked = {name: (seal[name], _changed_at(folder, name)) for name in seal}
            folder.mkdir(parents=True, exist_ok=True)
            (folder / seals.SEAL_FILE).unlink(missing_ok=True)
        return folder

    def _seal_tool_cache(self, folder: Path, lease: Lease) -> None:
        with self._tool_cache_locked(folder):
            lease.end()
            with leases_locked(lease.cache):
                if folder in held_entries(lease.cache):
                    return  # Another run still uses it. The last one saves the checksums.
            self.lease.hold(folder)
            seal = {}
            for name in seals.files_under(folder):
                known, changed_at = self._checked.get(name, (None, None))
                if (
                    found := known
                    if changed_at == _changed_at(folder, name)
                    else seals.fingerprint(folder, name)
                ):
                    seal[name] = found
            if seal:
                seals.write_seal(folder, seal)
            if seal.keys() - self._checked.keys():
                note_growth(lease.cache)

    def close(self) -> None:
        """Saves the cache's checksums, trims it to its size limit, and lets other runs evict what this one used.

        Call it once the tool's processes have ended.
        """
        with contextlib.suppress(OSError):
            self.seal_bytecode()
            if self._tool_cache is not None and self._outlives_run:
                self._seal_tool_cache(*self._tool_cache)
        if self._limit is not None:
            trim(self.lease.cache, HOST_LAYOUT, self._limit)
        if self._tool_cache is not None:
            self._tool_cache[1].end()
        self.lease.end()


def _changed_at(folder: Path, name: str) -> int:
    status = os.lstat(f"{folder}/{name}")
    return max(status.st_mtime_ns, status.st_ctime_ns)
