"""The orders in which file systems list a folder, and the order in which one really did."""

from __future__ import annotations

import functools
import hashlib
import json
import os
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

# The names in each folder, in order, by the folder's path from the root; the root itself is "".
Listings = dict[str, list[str]]
Arrange = Callable[[str, Iterable[str]], list[str]]


def _bytes(name: str) -> bytes:
    return name.encode("utf-8", "surrogatepass")


def _ntfs_key(name: str) -> tuple[bytes, bytes]:
    # NTFS maps one UTF-16 unit to one, so "ß" stays as it is.
    upper = "".join(c.upper() if len(c.upper()) == 1 and ord(c) < 0x10000 else c for c in name)
    return upper.encode("utf-16-be", "surrogatepass"), _bytes(name)


@functools.cache
def _crc32c_table() -> list[int]:
    table = []
    for value in range(256):
        for _ in range(8):
            value = (value >> 1) ^ (0x82F63B78 if value & 1 else 0)
        table.append(value)
    return table


def _apfs_key(name: str) -> tuple[int, bytes]:
    folded = unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).casefold())
    table, crc = _crc32c_table(), 0xFFFFFFFF
    for byte in folded.encode("utf-32-le", "surrogatepass"):
        crc = table[(crc ^ byte) & 0xFF] ^ (crc >> 8)
    return crc & 0x3FFFFF, _bytes(name)


NAMED_ORDERS: dict[str, Arrange] = {
    "sorted": lambda _, names: sorted(names, key=_bytes),
    "reversed": lambda _, names: sorted(names, key=_bytes, reverse=True),
    "ntfs": lambda _, names: sorted(names, key=_ntfs_key),
    "apfs": lambda _, names: sorted(names, key=_apfs_key),
}


def arranger(order: str, recorded: Mapping[str, list[str]] | None = None) -> Arrange:
    """Returns a function `(folder, names)` that sorts a folder's names in a walk order, such as `ntfs` or `shuffle:1`.

    If `recorded` is given, it wins: it holds each folder's names in the order in which an earlier run saw them.
    """
    if recorded is not None:
        # The record may come from a system that spells accents in the other form.
        nfc = functools.partial(unicodedata.normalize, "NFC")
        folders = {nfc(folder): names for folder, names in recorded.items()}

        def replay(folder: str, names: Iterable[str]) -> list[str]:
            position = {nfc(name): index for index, name in enumerate(folders.get(nfc(folder), ()))}
            return sorted(names, key=lambda name: (position.get(nfc(name), len(position)), _bytes(name)))

        return replay
    if order.startswith("shuffle:"):
        # Hashes, not `random`, so that a seed means the same order in every Python.
        return lambda folder, names: sorted(
            names, key=lambda name: hashlib.sha256(_bytes(f"{order}/{folder}/{name}")).digest()
        )
    return NAMED_ORDERS[order]


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def is_git_data(folder: str) -> bool:
    return folder == ".git" or folder.startswith(".git/")


def observe(root: Path) -> Listings:
    """Lists every folder under `root` except `.git`, and returns each one's names in the file system's own order."""
    listings: Listings = {}
    waiting = [""]
    while waiting:
        folder = waiting.pop()
        with os.scandir(os.path.join(root, folder)) as scan:
            entries = list(scan)
        listings[folder] = [entry.name for entry in entries]
        inner = (join(folder, entry.name) for entry in entries if entry.is_dir(follow_symlinks=False))
        waiting += [path for path in inner if not is_git_data(path)]
    return listings


def follows(listings: Listings, arrange: Arrange) -> bool:
    return all(names == arrange(folder, names) for folder, names in listings.items())


def describe(listings: Listings, method: str, asked: str | None) -> dict[str, Any]:
    """The walk order as a result stores it: a name such as `sorted` if one fits, or else all of `listings`.

    `listings` holds each folder's names in order. `asked` is the order that was requested, and `method` how it came
    about: `native`, `tmpfs` or `hook`.
    """
    candidates = [asked] if asked and asked != "recorded" else NAMED_ORDERS
    name = next((name for name in candidates if follows(listings, arranger(name))), None)
    ordered = {folder: names for folder, names in sorted(listings.items()) if len(names) > 1}
    return {
        "order": name or "other",
        "digest": hashlib.sha256(json.dumps(ordered).encode()).hexdigest(),
        "method": method,
        "listings": None if name else ordered,
    }
