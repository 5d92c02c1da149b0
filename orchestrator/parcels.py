"""Writing parcels (see `worker.parcel`) into the cache, where each is named by the hash of its content."""

from __future__ import annotations

import hashlib
import io
import json
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from orchestrator import limits
from orchestrator.cache import cache_root, held_entry, locked, put_in_place, remembered, scratch_folder
from orchestrator.errors import InputError
from orchestrator.worker.parcel import EXECUTABLE, FILE, FOLDER, LINK, OFFSET_DIGITS, SUFFIX, ParcelEntry
from orchestrator.worker.seals import has_digest


@dataclass(frozen=True)
class Parcel:
    digest: str

    @property
    def path(self) -> Path:
        return cache_root() / "store" / f"{self.digest}{SUFFIX}"

    def is_intact(self) -> bool:
        """Whether the cache holds this archive undamaged. Calling this also protects it from eviction."""
        return has_digest(held_entry("store", self.path.name), self.digest)


def in_parcel_order(files: Iterable[Path]) -> list[Path]:
    """Sorts paths case-sensitively, as Linux does, for packing into an archive.

    Windows ignores case, which would give the same files another hash.
    """
    return sorted(files, key=lambda file: file.parts)


class ParcelWriter:
    """Writes a parcel, samerun's archive format for sending files to a platform.

    It refuses a file that would unpack outside the archive's folder, or that exceeds the limits on size and number.
    """

    def __init__(self, file: IO[bytes], source: str) -> None:
        self._file = file
        self._source = source
        self._hash = hashlib.sha256()
        self._size = 0
        self._entries: dict[str, ParcelEntry] = {}

    def refuse(self, problem: str) -> InputError:
        return InputError(f"{self._source}: {problem}.", "Pin another release or commit.")

    def _write(self, data: bytes) -> None:
        self._file.write(data)
        self._hash.update(data)
        self._size += len(data)

    def check_room(self, size: int, files: int = 1) -> None:
        if self._size + size > limits.ARCHIVE_BYTES or len(self._entries) + files > limits.ARCHIVE_FILES:
            raise self.refuse(
                f"unpacks to more than {limits.in_mib(limits.ARCHIVE_BYTES)} or {limits.ARCHIVE_FILES:,} files"
            )

    def add(self, path: str, kind: str, content: IO[bytes] | None = None, size: int = 0) -> None:
        if "\0" in path or any(part in ("", ".", "..") for part in path.split("/")):
            raise self.refuse(f"the entry {path!r} points outside its folder")
        if size > limits.ARCHIVE_FILE_BYTES:
            raise self.refuse(f"{path} is larger than {limits.in_mib(limits.ARCHIVE_FILE_BYTES)}")
        self.check_room(size)
        start = self._size
        while content is not None and (block := content.read(1 << 20)):
            self._write(block)
        self._entries[path] = ParcelEntry(path, kind, start, self._size - start)

    def add_bytes(self, path: str, content: bytes, kind: str = FILE) -> None:
        self.add(path, kind, io.BytesIO(content), len(content))

    def add_file(self, path: str, file: Path, *, executable: bool | None = None) -> None:
        with file.open("rb") as content:
            status = os.fstat(content.fileno())
            executable = bool(status.st_mode & 0o100) if executable is None else executable
            self.add(path, EXECUTABLE if executable else FILE, content, status.st_size)

    def add_path(self, path: str, file: Path) -> None:
        if file.is_file():
            self.add_file(path, file)
        elif file.is_symlink():
            self.add_bytes(path, os.fsencode(file.readlink()), LINK)
        elif file.is_dir():
            self.add(path, FOLDER)

    def add_files(self, folder: Path, files: Iterable[Path]) -> None:
        for file in in_parcel_order(files):
            self.add_path(file.relative_to(folder).as_posix(), file)

    def finish(self) -> str:
        """Ends the archive with its table of contents, and returns the archive's SHA-256."""
        for path in self._entries:
            parent = path.rpartition("/")[0]
            while parent and parent not in self._entries:
                parent = parent.rpartition("/")[0]
            if parent and self._entries[parent].kind != FOLDER:
                raise self.refuse(f"the entry {path!r} lies behind a link or file")
        self._write(f"{json.dumps(list(self._entries.values()))}{self._size:0{OFFSET_DIGITS}}".encode())
        return self._hash.hexdigest()


def build_parcel(source: str, fill: Callable[[ParcelWriter], None]) -> Parcel:
    with scratch_folder() as scratch:
        with (scratch / "parcel").open("wb") as file:
            writer = ParcelWriter(file, source)
            fill(writer)
            parcel = Parcel(writer.finish())
            file.flush()
            os.fsync(file.fileno())
        with locked(f"parcel-{parcel.digest}"):  # Windows cannot replace a file that is being read.
            if not parcel.is_intact():
                put_in_place(scratch / "parcel", parcel.path)
    return parcel


def cached_parcel(key: object, source: str, fill: Callable[[ParcelWriter], None]) -> Parcel:
    digest = remembered(
        "parcels",
        key,
        lambda: build_parcel(source, fill).digest.encode(),
        still_valid=lambda stored: Parcel(stored.decode()).is_intact(),
    )
    return Parcel(digest.decode())
