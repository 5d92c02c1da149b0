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
    """The bytes to store in the cache file `name`: a line with a checksum, and then `value`.

    The checksum covers the name too, so that one file cannot pass for another.
    """
    return hashlib.sha256(name.encode() + b"\n" + value).hexdigest().encode() + b"\n" + value


def read_sealed(path: Path) -> bytes | None:
    """The value in a file that was written with `sealed`, or None if the file is missing or fails its checksum."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    value = stored.partition(b"\n")[2]
    return value if sealed(path.name, value) == stored else None


def files_under(folder: Path, prefix: str = "") -> Iterator[str]:
    """Yields the relative paths of all files and links under a folder, except its checksum file, `SEAL_FILE`.

    With a `prefix` such as `lib/`, only that subfolder is listed. The paths are still relative to `folder`.
    """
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
    """A text that changes when the file `name` in `folder` does: its hash and executable bit, or a link's target.

    None if it is neither a readable file nor a link.
    """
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
