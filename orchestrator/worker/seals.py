"""Seals: hashes that are kept with a cached value or folder, so that damage shows when it is next used."""

from __future__ import annotations

import hashlib
import json
import os
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path

SEAL_FILE = ".samerun-seal"


def file_digest(path: str | Path) -> str:
    digest = hashlib.sha256()
    with open(path, "rb", buffering=0) as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def has_digest(path: Path, digest: str) -> bool:
    try:
        return file_digest(path) == digest
    except OSError:
        return False


def sealed(name: str, value: bytes) -> bytes:
    """The value with a first line that holds its hash. The name is hashed too, so entries cannot be swapped."""
    return hashlib.sha256(name.encode() + b"\n" + value).hexdigest().encode() + b"\n" + value


def read_sealed(path: Path) -> bytes | None:
    """The value in a sealed file, or None if the file is missing or damaged."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    value = stored.partition(b"\n")[2]
    return value if sealed(path.name, value) == stored else None


def files_under(folder: Path, prefix: str = "") -> Iterator[str]:
    """Yields the relative paths of a folder's files and links, except the seal."""
    try:
        with os.scandir(f"{folder}/{prefix}") as scan:
            entries = list(scan)
    except OSError:
        return
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            yield from files_under(folder, f"{prefix}{entry.name}/")
        elif prefix + entry.name != SEAL_FILE:
            yield prefix + entry.name


def fingerprint(folder: Path, name: str) -> str | None:
    """What a seal stores for a path: a link's target, or a file's hash and executable bit. None for anything else."""
    path = f"{folder}/{name}"
    try:
        mode = os.lstat(path).st_mode
        if stat.S_ISLNK(mode):
            return f"-> {os.readlink(path)}"
        return file_digest(path) + ("x" if mode & stat.S_IXUSR else "") if stat.S_ISREG(mode) else None
    except OSError:
        return None


def fingerprints(folder: Path) -> dict[str, str]:
    return {name: found for name in files_under(folder) if (found := fingerprint(folder, name))}


def changed_files(folder: Path, seal: Mapping[str, str]) -> list[str]:
    return [name for name, expected in seal.items() if fingerprint(folder, name) != expected]


def write_seal(folder: Path, seal: Mapping[str, str]) -> None:
    (folder / SEAL_FILE).write_bytes(sealed(SEAL_FILE, json.dumps(seal).encode()))


def read_seal(folder: Path) -> dict[str, str] | None:
    value = read_sealed(folder / SEAL_FILE)
    return None if value is None else dict(json.loads(value))
