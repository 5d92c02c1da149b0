"""The files of a report: one file, a folder or an archive of attachments, or standard input."""

import io
import os
import re
import sys
import zipfile
import zlib
from pathlib import Path
from typing import IO, NamedTuple

from orchestrator import limits
from orchestrator.errors import InputError
from orchestrator.limits import MIB
from orchestrator.triage.readers.plain import one_line

IMAGE = "an image"
_SIGNATURES = {
    (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"RIFF"): IMAGE,
    (b"%PDF",): "a PDF; copy its text to a file",
    (b"\x1f\x8b", b"7z\xbc\xaf", b"Rar!"): "an archive; unpack it",
    (b"\xd0\xcf\x11\xe0",): "a workbook; save the sheet as CSV",
}


class Source(NamedTuple):
    """One file of a report: its bytes, or else, in `not_text`, what kind of file it is, such as "an image"."""

    name: str
    data: bytes = b""
    not_text: str = ""


def open_sources(path: Path) -> list[Source]:
    sources: list[Source] = []
    try:
        if str(path) == "-":
            _read("standard input", sys.stdin.buffer, sources)
        elif path.is_dir():
            _read_folder(path, sources)
        else:
            with path.open("rb") as stream:
                _read(one_line(path.name), stream, sources)
    except OSError as error:
        remedy = "Give a file, a folder of attachments, or - for standard input."
        raise InputError(f"{error.filename or path}: cannot be read ({error.strerror}).", remedy) from None
    # A reporter's stored evidence is not trusted: only experiments made here count as proof.
    return [source for source in sources if not source.name.endswith("evidence.jsonl")]


def _read_folder(folder: Path, sources: list[Source]) -> None:
    entries = 0
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "__MACOSX")
        limits.check_report(entries := entries + len(folders) + len(files), "files", str(folder))
        limits.check_report(len(Path(parent).relative_to(folder).parts), "levels of folders", str(folder))
        for path in sorted(Path(parent, name) for name in files if not name.startswith(".")):
            name = one_line(path.relative_to(folder).as_posix())
            # A link in an unpacked attachment could point at any of the maintainer's files.
            if path.is_symlink() or not path.is_file():
                sources.append(Source(name, not_text="a link or a special file"))
                continue
            with path.open("rb") as stream:
                _read(name, stream, sources)


def _read(name: str, stream: IO[bytes], sources: list[Source], *, is_packed: bool = False) -> None:
    used = sum(len(source.data) for source in sources)
    data = stream.read(limits.IN_A_REPORT["MiB for a report"] * MIB - used + 1)
    if kind := next((kind for signatures, kind in _SIGNATURES.items() if data.startswith(signatures)), ""):
        return sources.append(Source(name, not_text=kind))
    limits.check_report((used + len(data)) / MIB, "MiB for a report", name)
    if not data.startswith(b"PK\x03\x04"):
        return sources.append(Source(name, data))
    try:
        not_text = "an archive within an archive" if is_packed else _unzip(name, data, sources)
    except (zipfile.BadZipFile, zlib.error, OSError, RuntimeError, ValueError, EOFError):
        not_text = "an archive that is damaged or encrypted"
    return sources.extend([Source(name, not_text=not_text)] if not_text else [])


def _unzip(name: str, data: bytes, sources: list[Source]) -> str:
    """Adds a zip archive's files to `sources`, and returns "" or why it was not opened.

    It unpacks in memory, and limits the bytes that come out, since an archive may lie about its sizes.
    """
    archive = zipfile.ZipFile(io.BytesIO(data))
    if "[Content_Types].xml" in archive.namelist():
        return "a workbook or a document; save it as CSV or text"
    if any(info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for info in archive.filelist):
        return "an archive in an unusual compression; unpack it"
    limits.check_report(len(sources) + len(archive.filelist), "files", name)
    for member in sorted(archive.filelist, key=lambda member: member.filename):
        if not re.search(r"(^|/)(\.[^./]|__MACOSX/|$)", member.filename):
            _read(one_line(f"{name}/{member.filename}"), archive.open(member), sources, is_packed=True)
    return ""
