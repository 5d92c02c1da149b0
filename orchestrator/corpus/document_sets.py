"""Packs a corpus of documents into an archive. It holds only `corpus.jsonl`, so that no tool sees the labels."""

from __future__ import annotations

import codecs
import hashlib
import io
from collections.abc import Iterator
from functools import lru_cache

import msgspec

from orchestrator.cache import scratch_folder
from orchestrator.errors import InputError
from orchestrator.parcels import Parcel, ParcelWriter
from orchestrator.suites.beir import DocumentSet, corpus_blocks
from orchestrator.suites.records import shown
from orchestrator.worker.document_order import CORPUS_FILE
from orchestrator.worker.parcel import read_entries


class _Document(msgspec.Struct):
    id: str | int = msgspec.field(name="_id")
    text: str | None = None
    title: str | None = None


_DECODER = msgspec.json.Decoder(_Document)


def _pinned_lines(documents: DocumentSet) -> Iterator[bytes]:
    digest, unfinished = hashlib.sha256(), bytearray()
    for block in corpus_blocks(documents.file):
        digest.update(block)
        for line in io.BytesIO(block):
            unfinished += line
            if line.endswith(b"\n"):
                yield bytes(unfinished)
                unfinished.clear()
    yield bytes(unfinished)
    if digest.hexdigest() != documents.sha256:
        raise InputError(f"{documents.file}: changed while samerun was running.", "Run the command again.")


def _checked_lines(documents: DocumentSet) -> Iterator[bytes]:
    """Yields each document's line without its line end. A malformed document or a repeated id is an error."""
    first_lines: dict[str, int] = {}
    for number, line in enumerate(_pinned_lines(documents), 1):
        if not (line := line.removeprefix(codecs.BOM_UTF8).rstrip()):
            continue
        place = f"{documents.file}, line {number}"
        try:
            name = str(_DECODER.decode(line).id)
        except (ValueError, RecursionError) as error:
            remedy = "Write each document as one line of JSON in UTF-8, with `_id` and `text`."
            raise InputError(f"{place}: is not a document ({error}).", remedy) from error
        if not name:
            raise InputError(f"{place}, field `_id`: is empty.", "Give each document its own id.")
        if first_lines.setdefault(name, number) != number:
            problem = f"{place}, field `_id`: {shown(name)} is also the id in line {first_lines[name]}."
            raise InputError(problem, "Give each document its own id.")
        yield line
    if not first_lines:
        raise InputError(f"{documents.file}: is empty.", "Check that the folder is whole.")


def add_documents(writer: ParcelWriter, documents: DocumentSet, line_endings: str) -> None:
    ending = b"\r\n" if line_endings == "crlf" else b"\n"
    with scratch_folder() as scratch:
        with (scratch / CORPUS_FILE).open("wb") as file:
            file.writelines(line + ending for line in _checked_lines(documents))
        writer.add_file(CORPUS_FILE, scratch / CORPUS_FILE, executable=False)


def read_documents(parcel: Parcel) -> Iterator[tuple[str, str]]:
    """Yields the id and title of each document in a corpus of documents. One without a title gives its text."""
    (entry,) = read_entries(parcel.path)
    with parcel.path.open("rb") as file:
        file.seek(entry.offset)
        while file.tell() < entry.offset + entry.size:
            document = _DECODER.decode(file.readline())
            yield str(document.id), document.title or document.text or ""


@lru_cache(maxsize=2)
def document_ids(parcel: Parcel) -> frozenset[str]:
    return frozenset(name for name, _ in read_documents(parcel))
