"""The tar stream that copies the worker and its parcels into a container. A mount would fail on a remote engine."""

from __future__ import annotations

import tarfile
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path

STORE = "samerun"
_CHUNK_BYTES = 1 << 20


class Abandoned(Exception):
    """The run was cancelled while its files were being copied into the container."""


def shipment(files: Iterable[Path], cancelled: threading.Event) -> Iterator[bytes]:
    """Yields a tar archive of `files`, to copy into a container.

    It comes in chunks, because a file may be larger than the memory.
    """
    folder = tarfile.TarInfo(STORE)
    # The image's user need not be root, and the worker unpacks packages here.
    folder.type, folder.mode = tarfile.DIRTYPE, 0o777
    yield folder.tobuf()
    for path in dict.fromkeys(files):
        entry = tarfile.TarInfo(f"{STORE}/{path.name}")
        entry.size = path.stat().st_size
        yield entry.tobuf()
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                if cancelled.is_set():
                    raise Abandoned
                yield chunk
        if padding := -entry.size % tarfile.BLOCKSIZE:
            yield bytes(padding)
    yield bytes(2 * tarfile.BLOCKSIZE)
