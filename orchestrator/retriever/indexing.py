"""Walks a tree in the file system's own order and indexes the sources that it finds."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator

from .languages import LANGUAGES, Scanner, scanner_for
from .store import Entry, IndexedFile, UnusableIndexError, read_index, write_index
from .terms import split_terms

MAX_FILE_BYTES = 1_000_000
MAX_SHOWN_SIGNATURE = 200


def build_index(root: str, location: str, max_files: int) -> dict[str, object]:
    """Write the index, reusing the entries of unchanged files, and say what it covers."""
    try:
        previous = read_index(location)
    except UnusableIndexError:
        previous = None
    known = {file.path: file for file in previous or []}

    files: list[IndexedFile] = []
    skipped: Counter[str] = Counter()
    for path, item in walk(root):
        scanner = scanner_for(path)
        if item.is_symlink():
            skipped["symlink"] += 1
        elif scanner is None or not item.is_file():
            skipped["unsupported"] += 1
        elif max_files and len(files) >= max_files:
            skipped["max_files"] += 1
        elif file := index_file(path, item.path, scanner, known.get(path)):
            files.append(file)
        else:
            skipped["max_file_bytes"] += 1
    if files != previous:
        write_index(location, files)

    return {
        "files": [file.path for file in files],
        "symbols": sum(len(file.entries) for file in files),
        "complete": "max_files" not in skipped,
        "capabilities": {"languages": LANGUAGES, "max_files": max_files, "max_file_bytes": MAX_FILE_BYTES},
        "skipped": dict(sorted(skipped.items())),
    }


def walk(folder: str, prefix: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Everything but folders, depth first. Unsorted on purpose, as in many real tools."""
    with os.scandir(folder) as listing:
        items = [item for item in listing if item.name != ".git"]
    for item in items:
        if item.is_dir(follow_symlinks=False):
            yield from walk(item.path, f"{prefix}{item.name}/")
        else:
            yield prefix + item.name, item


def index_file(path: str, location: str, scanner: Scanner, known: IndexedFile | None) -> IndexedFile | None:
    """The file's entries, or None if it is too large."""
    status = os.stat(location)
    stamp = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ino}"
    if known and known.stamp == stamp:
        return known
    # The cap applies after CRLF has become LF, so that line endings cannot change the file set.
    with open(location, "rb") as stream:
        content = stream.read(2 * MAX_FILE_BYTES + 1).replace(b"\r\n", b"\n")
    if len(content) > MAX_FILE_BYTES:
        return None
    entries = [
        Entry(
            symbol.line,
            symbol.name,
            symbol.kind,
            symbol.signature[:MAX_SHOWN_SIGNATURE],
            [" ".join(split_terms(field)) for field in (symbol.name, symbol.signature, symbol.doc)],
        )
        for symbol in scanner(content.decode("utf-8-sig", "replace"))
    ]
    return IndexedFile(path, stamp, entries)
