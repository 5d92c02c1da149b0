"""Reading tar and zip archives into a parcel, without ever unpacking them on the controller."""

from __future__ import annotations

import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

from orchestrator.parcels import ParcelWriter
from orchestrator.worker.parcel import EXECUTABLE, FILE, FOLDER, LINK

# Git looks this far into a file to tell text from binary.
SNIFF_BYTES = 8000
_LARGEST_TEXT_BYTES = 64 << 20


class Member(NamedTuple):
    path: str
    kind: str
    size: int = 0
    content: IO[bytes] | bytes | None = None


def _file_kind(mode: int) -> str:
    return EXECUTABLE if mode & 0o100 else FILE


def _clean(name: str) -> str:
    return name.removeprefix("./").rstrip("/")


def tar_members(archive: tarfile.TarFile) -> Iterator[Member]:
    for info in archive:
        path = _clean(info.name)
        if info.isdir():
            yield Member(path, FOLDER)
        elif info.issym():
            yield Member(path, LINK, content=info.linkname.encode("utf-8", "surrogateescape"))
        elif info.isfile() or info.islnk():
            yield Member(path, _file_kind(info.mode), info.size, archive.extractfile(info))
        else:
            raise tarfile.TarError(f"{path} is a device or pipe")


def _zip_members(archive: zipfile.ZipFile) -> Iterator[Member]:
    for info in archive.infolist():
        mode = info.external_attr >> 16
        if info.is_dir():
            yield Member(_clean(info.filename), FOLDER)
            continue
        with archive.open(info) as content:
            kind = LINK if stat.S_ISLNK(mode) else _file_kind(mode)
            yield Member(_clean(info.filename), kind, info.file_size, content)


def _with_line_ends(data: bytes, line_endings: str) -> bytes:
    if b"\0" in data[:SNIFF_BYTES]:
        return data
    data = data.replace(b"\r\n", b"\n")
    return data.replace(b"\n", b"\r\n") if line_endings == "crlf" else data


def add_member(writer: ParcelWriter, member: Member, line_endings: str | None = None) -> None:
    if member.path in ("", "."):
        return
    if isinstance(member.content, bytes):
        writer.add_bytes(member.path, member.content, member.kind)
    elif line_endings and member.content and member.kind != LINK and member.size <= _LARGEST_TEXT_BYTES:
        writer.add_bytes(member.path, _with_line_ends(member.content.read(), line_endings), member.kind)
    else:
        writer.add(member.path, member.kind, member.content, member.size)


def add_archive(writer: ParcelWriter, file: Path, line_endings: str) -> None:
    """Copies the files of the tar or zip `file` into the corpus's archive, `writer`, at the same paths.

    Text files get `line_endings`.
    """
    try:
        if zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as zipped:
                writer.check_room(sum(info.file_size for info in zipped.infolist()), len(zipped.infolist()))
                for member in _zip_members(zipped):
                    add_member(writer, member, line_endings)
        else:
            with tarfile.open(file, encoding="utf-8") as tarred:
                for member in tar_members(tarred):
                    add_member(writer, member, line_endings)
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError) as error:
        raise writer.refuse(f"is not a tar or zip archive that can be read ({error})") from error
