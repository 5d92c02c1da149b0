"""The reproduction log: one JSON line for each report that was triaged."""

from __future__ import annotations

from pathlib import Path

import msgspec

from orchestrator import limits
from orchestrator.cache import digest_of, locked
from orchestrator.errors import InputError
from orchestrator.files import write_atomically
from orchestrator.text import read_text


class LogEntry(msgspec.Struct, kw_only=True):
    """The outcome of one triaged report. Logs are kept for years: add fields with defaults, and rename none."""

    date: str
    outcome: str
    basis: str = ""
    source: str = ""
    os: str = ""
    arch: str = ""
    version: str = ""
    reference_version: str = ""
    rows: int = 0
    reproduced: int = 0
    causes: dict[str, str] = {}


def read_log(path: Path) -> list[LogEntry]:
    entries = []
    for number, line in enumerate(read_text(path, limits.DOCUMENT_BYTES).split("\n"), start=1):
        try:
            entries += [msgspec.json.decode(line, type=LogEntry)] if line.strip() else []
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{path}, line {number}: is not an entry of a reproduction log ({error}).",
                "Correct the line, or give --log another file.",
            ) from error
    return entries


def append_to_log(path: Path, entry: LogEntry) -> None:
    """Adds an entry to the reproduction log. The log is read first, so that no other kind of file is appended to."""
    with locked(f"log-{digest_of(str(path.resolve()))}"):
        text = read_text(path, limits.DOCUMENT_BYTES) if path.exists() and read_log(path) else ""
        lines = [*filter(str.strip, text.split("\n")), msgspec.json.encode(entry).decode()]
        write_atomically(path, "".join(f"{line}\n" for line in lines))
