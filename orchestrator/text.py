"""Reading files as people save them: any common encoding, any line ends."""

from __future__ import annotations

import codecs
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from orchestrator.errors import InputError
from orchestrator.limits import in_mib

# UTF-32 comes first because its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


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


def _encoding_of(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    head = data[:400]
    if head[1::2].count(0) > len(head) // 4:
        return "utf-16-le"
    if head[0::2].count(0) > len(head) // 4:
        return "utf-16-be"
    return "utf-8-sig"


def decode(data: bytes, source: str, fallback: str | None = None) -> str:
    """Text with LF line ends. Bytes that are not Unicode are read as `fallback`, or refused without one."""
    encoding = _encoding_of(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        if fallback is None:
            line = data.count(b"\n", 0, error.start) + 1
            name = encoding.removesuffix("-sig").upper()
            raise InputError(f"{source}, line {line}: is not valid {name}.", "Save it as UTF-8.") from error
        text = data.decode(fallback, errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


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
