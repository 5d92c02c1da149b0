"""The files of a report: one file, a folder of attachments, or standard input."""

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from orchestrator.errors import InputError
from orchestrator.limits import in_mib
from orchestrator.triage.readers import limits
from orchestrator.triage.readers.plain import one_line

_SIGNATURES = {
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"GIF8": "an image",
    b"RIFF": "an image",
    b"%PDF": "a PDF; copy its text to a file",
    b"PK\x03\x04": "an archive or a workbook; unpack it, or save the sheet as CSV",
    b"\x1f\x8b": "an archive; unpack it",
    b"\xd0\xcf\x11\xe0": "a workbook; save the sheet as CSV",
}


@dataclass(frozen=True)
class Source:
    """A file's bytes, or else what it is instead of text."""

    name: str
    data: bytes = b""
    not_text: str = ""

    @property
    def is_image(self) -> bool:
        return self.not_text == "an image"


def open_sources(path: Path) -> list[Source]:
    try:
        if str(path) == "-":
            return [_read("standard input", sys.stdin.buffer, limits.MAX_BYTES)]
        if path.is_dir():
            return _read_folder(path)
        with path.open("rb") as stream:
            return [_read(one_line(path.name), stream, limits.MAX_BYTES)]
    except OSError as error:
        raise InputError(
            f"{error.filename or path}: cannot be read ({error.strerror}).",
            "Give a file, a folder of attachments, or - for standard input.",
        ) from None


def _read_folder(folder: Path) -> list[Source]:
    sources: list[Source] = []
    room = limits.MAX_BYTES
    for path in sorted(_walk(folder)):
        name = one_line(path.relative_to(folder).as_posix())
        # A link in an unpacked attachment could point at any of the maintainer's files.
        if path.is_symlink() or not path.is_file():
            sources.append(Source(name, not_text="a link or a special file"))
            continue
        with path.open("rb") as stream:
            sources.append(_read(name, stream, room))
        room -= len(sources[-1].data)
    return sources


def _walk(folder: Path) -> Iterator[Path]:
    entries = 0
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "__MACOSX"]
        entries += len(folders) + len(files)
        if entries > limits.MAX_FILES:
            raise limits.too_large(str(folder), f"{limits.MAX_FILES} files")
        if len(Path(parent).relative_to(folder).parts) > limits.MAX_FOLDER_DEPTH:
            raise limits.too_large(str(folder), f"{limits.MAX_FOLDER_DEPTH} levels of folders")
        yield from (Path(parent, name) for name in files if not name.startswith("."))


def _read(name: str, stream: BinaryIO, room: int) -> Source:
    data = stream.read(room + 1)
    for signature, kind in _SIGNATURES.items():
        if data.startswith(signature):
            return Source(name, not_text=kind)
    if len(data) > room:
        raise limits.too_large(name, f"{in_mib(limits.MAX_BYTES)} for a report")
    return Source(name, data)
