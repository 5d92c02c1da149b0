"""Reads the files of a corpus on the controller, straight from its archive."""

from __future__ import annotations

import codecs
import io
import os
import posixpath
import unicodedata
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from orchestrator.corpus.archives import SNIFF_BYTES
from orchestrator.parcels import Parcel
from orchestrator.worker.parcel import FOLDER, LINK, ParcelEntry, read_content, read_entries
from orchestrator.worker.walk_order import is_git_data

_BLOCK_BYTES = 1 << 20


def paths_in(parcel: Parcel) -> set[str]:
    """The paths of the files and links in a corpus's archive, in Unicode form NFC."""
    return {
        unicodedata.normalize("NFC", entry.path)
        for entry in read_entries(parcel.path)
        if entry.kind != FOLDER
    }


def _pieces(file: BinaryIO, entry: ParcelEntry) -> Iterator[str]:
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8")("replace"), translate=True)
    for start in range(0, entry.size, _BLOCK_BYTES):
        file.seek(entry.offset + start)
        left = entry.size - start
        yield decoder.decode(file.read(min(left, _BLOCK_BYTES)), final=left <= _BLOCK_BYTES)


def read_in_pieces(parcel: Parcel, paths: Iterable[str] | None = None) -> Iterator[tuple[str, Iterator[str]]]:
    """Yields the path of each file in a corpus's archive, and its text in chunks, with universal newlines.

    It reads those of `paths` that exist, or by default every text file.
    """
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
            yield path, _pieces(file, entry)


def read_texts(parcel: Parcel, paths: Iterable[str] | None = None) -> Iterator[tuple[str, str]]:
    return ((path, "".join(pieces)) for path, pieces in read_in_pieces(parcel, paths))


def texts_found_in(parcel: Parcel, texts: Iterable[str]) -> set[str]:
    """Those of `texts` that occur anywhere in the corpus."""
    needles = {text: text.encode() for text in texts}
    overlap, found = max(map(len, needles.values()), default=0), set[str]()
    with parcel.path.open("rb") as file:
        window = b""
        while len(found) < len(needles) and (block := file.read(_BLOCK_BYTES)):
            window = window[-overlap:] + block
            found |= {text for text in needles.keys() - found if needles[text] in window}
    return found
