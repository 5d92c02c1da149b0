"""Reading files as people save them: any common encoding, any line ends."""

from __future__ import annotations

import codecs
import gzip
import io
import json
import zlib
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from orchestrator.errors import InputError
from orchestrator.limits import in_mib

GZIP_START = b"\x1f\x8b"


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("cp1252", _as_cp1252)


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            too_large = path.stat().st_size > limit
            data = b"" if too_large else file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).", "Check the path.") from error
    if too_large or len(data) > limit:
        raise InputError(
            f"{path}: is larger than the limit of {in_mib(limit)}.", "Check that it is the right file."
        )
    return data


def read_unpacked(path: Path, limit: int) -> bytes:
    """The file's content, unpacked if it is gzipped. `limit` holds for the unpacked size too."""
    data = read_bytes(path, limit)
    if not data.startswith(GZIP_START):
        return data
    try:
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limit + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(
            f"{path}: is a damaged gzip file ({error}).", "Pack or download it again."
        ) from error
    if len(data) > limit:
        raise InputError(
            f"{path}: unpacks to more than the limit of {in_mib(limit)}.", "Check that it is the right file."
        )
    return data


def decode(data: bytes, source: str, fallback: Literal["strict", "replace", "cp1252"] = "strict") -> str:
    """UTF-8, -16 or -32 as text with LF line ends. `fallback` is the error handler for any other bytes."""
    try:
        text = data.decode(json.detect_encoding(data), fallback)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{source}, line {line}: is not valid {error.encoding.upper()}.", "Save it as UTF-8."
        ) from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int) -> str:
    return decode(read_bytes(path, limit), str(path))


def count_of(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def last_lines(output: str | bytes, count: int = 3) -> str:
    """The end of a program's output, on one line: that is where programs say what went wrong."""
    text = output if isinstance(output, str) else output.decode("utf-8", errors="replace")
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    return " ".join(lines[-count:])[-600:]


def numbered(names: Iterable[str]) -> list[str]:
    """With `#2`, `#3` and so on after a name that has come before."""
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name}#{seen[name]}")
    return unique
