"""The controller's cache. Entries appear whole or not at all, so concurrent runs can share it."""

from __future__ import annotations

import hashlib
import json
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from orchestrator.files import write_atomically
from orchestrator.worker.tree import remove_tree


def cache_root() -> Path:
    return Path(os.environ.get("SAMERUN_CACHE_DIR") or platformdirs.user_cache_path("samerun")).absolute()


def cache_folder(name: str) -> Path:
    folder = cache_root() / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def digest_of(value: object) -> str:
    """The SHA-256 of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def file_digest(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


@contextmanager
def locked(name: str) -> Iterator[None]:
    """Held by one thread or process at a time. The system releases it if the holder dies."""
    from filelock import FileLock

    with FileLock(cache_folder("locks") / f"{name}.lock"):
        yield


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder on the cache's file system, so that what is built in it can be renamed into place."""
    folder = Path(tempfile.mkdtemp(dir=cache_folder("scratch")))
    try:
        yield folder
    finally:
        remove_tree(folder)


def remembered(
    section: str,
    key: object,
    compute: Callable[[], bytes],
    still_valid: Callable[[bytes], bool] = lambda _: True,
) -> bytes:
    """The stored value for `key`. Of several runs that ask at once, one computes it and the others wait."""
    name = digest_of(key)
    path = cache_folder(section) / name

    def stored() -> bytes | None:
        value = path.read_bytes() if path.exists() else None
        return value if value is not None and still_valid(value) else None

    if (value := stored()) is not None:
        return value
    with locked(f"{section}-{name}"):
        if (value := stored()) is None:
            value = compute()
            write_atomically(path, value)
        return value
