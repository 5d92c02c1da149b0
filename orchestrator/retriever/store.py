"""The index file: each source file's symbols, in the order in which the files were walked."""

from __future__ import annotations

import json
import os
from typing import NamedTuple

from . import VERSION


class UnusableIndexError(Exception):
    """The index is absent, damaged or written by another version."""


class Entry(NamedTuple):
    """A symbol as it is shown, and the space-separated terms of its name, signature and doc comment."""

    line: int
    name: str
    kind: str
    signature: str
    terms: list[str]


class IndexedFile(NamedTuple):
    path: str
    stamp: str
    entries: list[Entry]


def read_index(location: str) -> list[IndexedFile]:
    try:
        with open(location, encoding="ascii") as stream:
            stored = json.load(stream)
        if stored["version"] != VERSION:
            raise ValueError(f"written by version {stored['version']}")
        return [
            IndexedFile(path, stamp, [Entry(*entry) for entry in entries])
            for path, stamp, entries in stored["files"]
        ]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UnusableIndexError(f"cannot use the index {location} ({error}); run `index` first") from error


def write_index(location: str, files: list[IndexedFile]) -> None:
    os.makedirs(os.path.dirname(os.path.abspath(location)), exist_ok=True)
    partial = f"{location}.{os.getpid()}.partial"
    with open(partial, "w", encoding="ascii") as stream:
        stream.write(json.dumps({"version": VERSION, "files": files}, separators=(",", ":")))
    os.replace(partial, location)
