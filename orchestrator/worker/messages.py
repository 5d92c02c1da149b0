"""What a tool printed on standard error while it worked: its distinct lines, the warnings first."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable
from typing import Any

from .last_words import Transcript, start_of
from .redaction import Redactor

LINE_LENGTH = 300
MOST_LINES = 20

_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_WARNING = re.compile(
    r"warn|error|fatal|fail|cannot|can't|could not|couldn't|unable|denied|refused|missing|not found|unavailable"
    r"|not (installed|available|supported)|unsupported|fall(ing|s)? ?back|instead|degraded|disabled|skipp|ignor"
    r"|timed? ?out|corrupt|stale|truncat|deprecat|⚠",
    re.IGNORECASE,
)
_TEMPORARY_PATH = re.compile(r"""[^\s"'(=]*[/\\](?:tmp|temp|var/folders)[/\\][^\s"')]*""", re.IGNORECASE)
_FOLDERS = re.compile(r"""[^\s"'(=]*[/\\](?=[^\s/\\])""")
_VOLATILE = re.compile(
    r"""\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)\b,?(?:\ \d+)?
      | \b(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\b(?:\ +\d+)?
      | \d+(?:[-/:.,T]\d+)+(?:Z|\ ?[AP]M)?(?:\ ?(?:[nuµm]?s|sec\w*|[kKMG]i?B)\b)?   # dates, times, decimals
      | \d+\ ?(?:%|(?:[nuµm]?s|m|min\w*|\w*sec\w*|[kKMG]i?B)\b)                       # durations and sizes
      | \d+(?=\ ?\w*/s\b)                                                            # rates
      | \b0x[0-9a-fA-F]+ | \b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}
      | \b(?=[a-f]*\d)[0-9a-f]{8,}\b | \btmp\w{6,}                                   # ids and random names
      | \*(?!\*)                                                                     # what was masked
      | \d{4,} | (?<=[\[:#])\d+ | (?i:pid|process|thread|worker|errno|winerror)\W{0,2}\d+""",
    re.VERBOSE,
)


def is_warning(line: str) -> bool:
    return _WARNING.search(line) is not None


@functools.lru_cache(maxsize=4096)
def steady_part(line: str) -> str:
    """Normalizes a log line for comparing, by masking times and ids and removing the folders from paths.

    Those differ between runs or machines anyway.
    """
    line = _VOLATILE.sub("0", _TEMPORARY_PATH.sub("0", line))
    return " ".join(_FOLDERS.sub("", line).split())


def distinct_lines(lines: Iterable[str]) -> list[str]:
    """The log lines without repeats, shortened, and with warnings first.

    Lines that differ only in times, ids or folders count as repeats.
    """
    by_kind: dict[str, str] = {}
    for line in dict.fromkeys(start_of(line.strip(), LINE_LENGTH) for line in lines):
        if any(map(str.isalpha, line)):
            by_kind.setdefault(steady_part(line), line)
    return sorted(by_kind.values(), key=lambda line: not is_warning(line))


class MessageLog:
    """Collects the distinct lines that the tool's processes print to stderr, up to `MOST_LINES` of them.

    `kept` says how complete `lines` is: `all` if nothing was dropped, `warnings` if lines were dropped but no warning,
    and `some` if warnings may have been dropped too.
    """

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self.lines: list[str] = []
        self.kept = "all"

    def add(self, transcript: Transcript | None) -> None:
        if transcript is None or transcript.is_empty:
            return
        printed = _TERMINAL_CODE.sub("", transcript.text(self._redactor)).splitlines()
        lines = distinct_lines([*self.lines, *printed])
        self.lines, left_out = lines[:MOST_LINES], lines[MOST_LINES:]
        if transcript.has_gap or any(map(is_warning, left_out)):
            self.kept = "some"
        elif left_out and self.kept == "all":
            self.kept = "warnings"

    def as_record(self) -> dict[str, Any]:
        return {"lines": self.lines, "kept": self.kept}
