"""Summarizes a failed tool's output: the line that names the cause, advice for it, and the output's start and end."""

from __future__ import annotations

import re
import threading
from collections.abc import Sequence
from typing import NamedTuple

from .redaction import Redactor

_KEPT_BYTES = 32 * 1024
# A secret that is cut by the omitted middle would escape redaction, so drop this much more on both sides.
_MARGIN = 512
_CAUSE_LENGTH = 400
_END_LENGTH = 300
_LINE_BREAK = " | "

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_PYTHON_TRACEBACK = "Traceback (most recent call last):"
_GROUP_MARGIN = re.compile(r"^ +(\| ?|\+[-+].*)", re.MULTILINE)
_PYTHON_CAUSE = "The above exception was the direct cause"
_PYTHON_CONTEXT = "During handling of the above exception"
# How runtimes and compilers announce a failure.
_HEADLINE = re.compile(
    r"""(Uncaught\ |Unhandled\ exception\.\ |Exception\ in\ thread\ "[^"]*"\ )?
            [\w.$]*(Error|Exception)(\ \[[^]]+\])?(:|$)     # Python, Node, Java and .NET
      | \[[\w.]*Error:                                      # Node, for an error without a stack
      | Exception\ in\ thread\ "
      | panic: | thread\ .*\ panicked\ at                   # Go and Rust
      | \s*what\(\):                                        # C++
      | \S+:\d+:in\ .*\([\w:]+\)$                           # Ruby
      | (\S+:\ )?(?i:error|fatal|fatal\ error)(\[\w+\])?:""",
    re.VERBOSE,
)
_CAUSED_BY = re.compile(r"\s*(Caused by:|\[cause\]:)")
_NOISE = re.compile(
    r"""\s+(at\ |File\ "|from\ |\.\.\.\ |\d+:\ |/)          # stack frames
      | \W*$ | \(Use\ `node | Node\.js\ v\d | note:\ run\ with | stack\ backtrace: | exit\ status\ \d
      | (?i:try|see|run|for\ more)\ .*(--help|\ -h\b)""",
    re.VERBOSE,
)
_NODE_FOOTER = re.compile(r"Node\.js v\d")
_USAGE = re.compile(r"usage\b", re.IGNORECASE)
_WARNING = re.compile(r"\b(\w*Warning|(?i:warn|warning)|INFO|DEBUG)\b|: W ")
_COMPLAINT = re.compile(r"\b(error|fatal|failed|cannot|could not|unable to|denied)\b", re.IGNORECASE)
_LOADER = re.compile(
    "cannot open shared object file|[Ee]rror (while )?loading shared librar|Library not loaded|DLL load failed"
    r"|version \S+ not found \(required|undefined symbol|[Ss]ymbol not found|incompatible architecture"
    "|invalid ELF header|wrong ELF class"
)
LIBRARY_ADVICE = "A system library that it needs is missing or does not fit. Install it on this platform."
_ADVICE = (
    (_LOADER, LIBRARY_ADVICE),
    (
        re.compile("No module named"),
        "In the tool's definition, add that module's package to the `install` list, or its file to the `files` list.",
    ),
    (
        re.compile("Cannot find (module|package)"),
        "In the tool's definition, add that package to the key `npm`, or that file to `files`.",
    ),
    (
        re.compile("ClassNotFoundException|NoClassDefFoundError"),
        "Add that class's jar to `files` and to the class path.",
    ),
)


class Transcript:
    """Keeps the first and last bytes of a process's output and drops the middle, so that memory use is bounded."""

    def __init__(self) -> None:
        self._head, self._tail = b"", b""
        self.has_gap = False
        self._lock = threading.Lock()

    @property
    def is_empty(self) -> bool:
        return not self._head.strip()

    def add(self, chunk: bytes) -> None:
        with self._lock:
            room = _KEPT_BYTES - len(self._head)
            self._head += chunk[:room]
            tail = self._tail + chunk[room:]
            self.has_gap = self.has_gap or len(tail) > _KEPT_BYTES
            self._tail = tail[-_KEPT_BYTES:]

    def end(self, size: int) -> bytes:
        return (self._head + self._tail)[-size:]

    def text(self, redactor: Redactor) -> str:
        if not self.has_gap:
            return redactor.text((self._head + self._tail).decode(errors="replace"))
        head, tail = (redactor.text(part.decode(errors="replace")) for part in (self._head, self._tail))
        return f"{head[:-_MARGIN]}\n...\n{tail[_MARGIN:]}"


class LastWords(NamedTuple):
    """The summary of a failed tool's output: the line that names the `cause`, and `advice` on fixing it.

    `is_crash` says that a runtime or the tool announced an error. `ends` holds the output's start and end, and is
    empty if `cause` is the whole output.
    """

    cause: str
    advice: str = ""
    is_crash: bool = False
    ends: str = ""

    def after(self, event: str, advice: str = "") -> str:
        """Builds the error message "EVENT: CAUSE. ADVICE It said: OUTPUT".

        `event` is a clause such as "The index command exited with code 1". `advice` is used unless the cause has its
        own.
        """
        parts = [f"{event}: {self.cause.rstrip('.')}.", self.advice or advice.strip()]
        parts += [f"It said: {self.ends}"] if self.ends else []
        return " ".join(filter(None, parts))


def read_last_words(output: str) -> LastWords:
    output = _COLOUR.sub("", output)
    if "+ Exception Group Traceback" in output:
        output = _GROUP_MARGIN.sub("", output)
    lines = [line.rstrip() for line in output.splitlines() if line.strip()]
    if not lines:
        return LastWords("no message")
    crash = _crash_in(lines)
    cause = start_of(crash or _likeliest_line(lines), _CAUSE_LENGTH)
    advice = next((advice for pattern, advice in _ADVICE if pattern.search(cause)), "")
    # Omit Python's "Traceback" line: it adds nothing, and would look like a crash of samerun itself.
    whole = _LINE_BREAK.join(line.strip() for line in lines if _PYTHON_TRACEBACK not in line)
    is_crash = crash is not None or _NODE_FOOTER.match(lines[-1]) is not None
    return LastWords(cause, advice, is_crash, "" if whole == cause else _both_ends(whole))


def _crash_in(lines: Sequence[str]) -> str | None:
    """The last error message in a tool's output, with the error that led to it. None if it shows no error."""
    headlines = _headlines(lines)
    # Prefer the dynamic loader's error, which libraries bury in pages of advice. Ignore one from before the last error,
    # because the tool survived it.
    since_the_crash = lines[headlines[-1] :] if headlines else lines
    for line in since_the_crash:
        if _LOADER.search(line) and not _WARNING.search(line):
            return line.strip()
    if not headlines:
        return None
    message, root = _message_at(lines, headlines[-1]), _root_cause(lines, headlines)
    if root is None or root in message:
        return message
    return f"{start_of(message, _CAUSE_LENGTH // 2).rstrip('.')}, caused by {root}"


def _headlines(lines: Sequence[str]) -> list[int]:
    found, is_in_traceback = [], False
    for number, line in enumerate(lines):
        # A Python exception may have any name. It is the first line after the frames.
        ends_traceback = is_in_traceback and not line[0].isspace()
        if ends_traceback or _HEADLINE.match(line):
            found.append(number)
        is_in_traceback = line == _PYTHON_TRACEBACK or (is_in_traceback and not ends_traceback)
    return found


def _message_at(lines: Sequence[str], number: int) -> str:
    """The message at this line, joined with the next line if it ends in a colon."""
    line = lines[number].strip()
    has_more = line.endswith(":") and number + 1 < len(lines)
    return f"{line} {lines[number + 1].strip()}" if has_more else line.removesuffix(" {")


def _root_cause(lines: Sequence[str], headlines: Sequence[int]) -> str | None:
    """The error that caused the last error in a tool's output, or None. `headlines` are the errors' line numbers.

    Java, Node and Rust print causes after an error, and Python before it.
    """
    for number in reversed(range(headlines[-1] + 1, len(lines))):
        if label := _CAUSED_BY.match(lines[number]):
            return lines[number][label.end() :].strip().removesuffix(" {") or _last_listed(
                lines[number + 1 :]
            )
    root = None
    for earlier, later in reversed(list(zip(headlines, headlines[1:]))):
        between = lines[earlier:later]
        is_context = any(line.startswith(_PYTHON_CONTEXT) for line in between)
        # An exception that was merely being handled is often harmless. Follow it only if it is the dynamic loader's.
        is_cause = any(line.startswith(_PYTHON_CAUSE) for line in between)
        if not (is_cause or (is_context and _LOADER.search(lines[earlier]))):
            break
        root = _message_at(lines, earlier)
    return root


def _last_listed(lines: Sequence[str]) -> str | None:
    """The last of the indented lines at the start of `lines`, such as the items under Rust's "Caused by:".

    A leading number such as `1: ` is removed. None if the first line is not indented.
    """
    last = None
    for line in lines:
        if not line[0].isspace():
            break
        last = re.sub(r"^\d+: ", "", line.strip())
    return last


def _likeliest_line(lines: Sequence[str]) -> str:
    # A program that refuses its arguments says why, and then prints its usage.
    usage = next((number for number, line in enumerate(lines) if number and _USAGE.match(line)), len(lines))
    said = [line for line in lines[:usage] if not _NOISE.match(line)] or lines
    not_warnings = [line for line in said if not _WARNING.search(line)] or said
    # Look only at the last lines. The tool has probably recovered from an earlier complaint.
    complaints = [line for line in not_warnings[-5:] if _COMPLAINT.search(line)]
    return (complaints or not_warnings)[-1].strip()


def start_of(text: str, length: int) -> str:
    """Shortens `text` to about `length` characters.

    It cuts between words if it can, since the controller redacts only whole paths and addresses.
    """
    if len(text) <= length:
        return text
    return f"{text[:length].rpartition(' ')[0] or text[:length]} ..."


def _both_ends(text: str) -> str:
    if len(text) <= 2 * _END_LENGTH:
        return text
    end = text[-_END_LENGTH:]
    return f"{start_of(text, _END_LENGTH)} {end.partition(' ')[2] or end}"
