"""Reading a corpus on the controller, straight from its parcel."""

from __future__ import annotations

import os
import posixpath
import unicodedata
from collections.abc import Iterable, Iterator

from orchestrator.corpus.archives import SNIFF_BYTES
from orchestrator.parcels import Parcel
from orchestrator.worker.parcel import FOLDER, LINK, read_content, read_entries
from orchestrator.worker.walk_order import is_git_data


def paths_in(parcel: Parcel) -> set[str]:
    """Of its files and links."""
    return {
        unicodedata.normalize("NFC", each.path) for each in read_entries(parcel.path) if each.kind != FOLDER
    }


def read_texts(parcel: Parcel, paths: Iterable[str] | None = None) -> Iterator[tuple[str, str]]:
    """The path and text, with universal newlines, of each of `paths` that is there; by default, of every text file."""
    entries = {
        unicodedata.normalize("NFC", entry.path): entry
        for entry in read_entries(parcel.path)
        if entry.kind != FOLDER and not is_git_data(entry.path)
    }
    wanted = [path for path, entry in entries.items() if entry.kind != LINK] if paths is None else paths
    with parcel.path.open("rb") as file:
        for path in wanted:
            entry = entries.get(path)
            if entry is not None and entry.kind == LINK:
                target = posixpath.join(posixpath.dirname(path), os.fsdecode(read_content(file, entry)))
                entry = entries.get(posixpath.normpath(target))
            if entry is None:
                continue
            if paths is None and b"\0" in read_content(
                file, entry._replace(size=min(entry.size, SNIFF_BYTES))
            ):
                continue
            text = read_content(file, entry).decode("utf-8", errors="replace")
            yield path, text.replace("\r\n", "\n").replace("\r", "\n")
