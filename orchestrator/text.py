"""Reading files as people save them: any common encoding, any line ends."""

from __future__ import annotations

import codecs
import gzip
import io
import json
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Literal

from orchestrator.errors import InputError
from orchestrator.limits import in_mib

GZIP_START = b"\x1f\x8b"
_BLOCK_BYTES = 1 << 20
_CHECK_THE_FILE = "Check that it is the right file."


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("cp1252", _as_cp1252)


@contextmanager
def opened(path: Path, *, unpack: bool = False) -> Iterator[io.BufferedReader]:
    """Opens a file for binary reading in a `with` block. With `unpack`, a gzipped file is decompressed as it is read.

    A failure to read raises `InputError`.
    """
    try:
        with path.open("rb") as file:
            is_packed = unpack and file.peek().startswith(GZIP_START)
            yield io.BufferedReader(gzip.GzipFile(fileobj=file)) if is_packed else file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(
            f"{path}: is a damaged gzip file ({error}).", "Pack or download it again."
        ) from error
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).", "Check the path.") from error


def read_up_to(file: IO[bytes], most: int, expected: int = 0) -> bytes:
    """Reads at most `most` bytes: the `expected` number at once, which is quickest, and any others in blocks.

    `file.read(most)` would allocate that much even for a short file.
    """
    content = io.BytesIO(file.read(min(expected, most)))
    content.seek(0, io.SEEK_END)
    while block := file.read(min(most - content.tell(), _BLOCK_BYTES)):
        content.write(block)
    return content.getvalue()


def read_rest(file: io.BufferedReader, path: Path, limit: int, remedy: str = _CHECK_THE_FILE) -> bytes:
    """Reads an open file to its end. Raises InputError if it holds, or unpacks to, more than `limit` bytes."""
    is_packed = isinstance(file.raw, gzip.GzipFile)
    stored = path.stat().st_size
    if stored > limit or len(data := read_up_to(file, limit + 1, stored)) > limit:
        size = "unpacks to more" if is_packed else "is larger"
        raise InputError(f"{path}: {size} than the limit of {in_mib(limit)}.", remedy)
    return data


def read_bytes(path: Path, limit: int) -> bytes:
    with opened(path) as file:
        return read_rest(file, path, limit)


def read_unpacked(path: Path, limit: int) -> bytes:
    """The file's content, unpacked if it is gzipped. `limit` holds for the unpacked size too."""
    with opened(path, unpack=True) as file:
        return read_rest(file, path, limit)


def decode(data: bytes, source: str, fallback: Literal["strict", "replace", "cp1252"] = "strict") -> str:
    """Decodes UTF-8, -16 or -32 to text with LF line ends. `fallback` is the error handler for invalid bytes."""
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
    """Makes names unique, by adding `#2`, `#3` and so on to those that repeat."""
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name}#{seen[name]}")
    return unique
