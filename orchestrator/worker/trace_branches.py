"""Records the branches that a Python tool takes in its own code. It runs inside the tool, as `samerun_branches`.

A branch is `8>11`, from line 8 to line 11. Line 0 stands for leaving the function. A choice inside one
line, as in `a if test else b`, is `8.1>y` or `8.1>n`: whether the line's first conditional jump was made.
`8.0>N` says that line 8 asked `platform` about the machine, and N is a checksum of the answer.
`8>?` says that line 8 was not watched to the end, because its function ran very often and did nothing new.
"""

from __future__ import annotations

import binascii
import dis
import functools
import os
import platform
import sys
import threading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import CodeType, FrameType
    from typing import Any

    Tracer = Callable[[FrameType, str, Any], Any]

_JUMPS = {code for name, code in dis.opmap.items() if "JUMP" in name and "_IF_" in name}
_LOOP, _CACHE = dis.opmap["FOR_ITER"], dis.opmap.get("CACHE")
# A function is no longer watched after this many lines without a new branch, or hot loops would take most of the time.
_PATIENCE = 10_000
_SUSPENDS = 0x20 | 0x80 | 0x200  # The flags of generators and coroutines.


class _Source:
    def __init__(self, path: str) -> None:
        self.path = path
        try:
            with open(path, "rb") as file:
                self.lines = file.read().splitlines()
        except OSError:
            self.lines = []
        self.guarded_lines = set(self._guarded_lines())

    def _guarded_lines(self) -> Iterator[int]:
        """Yields the numbers of the source lines in a `try` or `with suppress` block, where an exception is a branch.

        It goes by indentation, because parsing the file would take far longer.
        """
        outer_indent = None
        for number, line in enumerate(self.lines, 1):
            if not (text := line.lstrip()) or text.startswith(b"#"):
                continue
            indent = len(line) - len(text)
            if outer_indent is not None and indent > outer_indent:
                yield number
            elif text.startswith(b"try:") or (text.startswith(b"with ") and b"suppress(" in text):
                outer_indent = indent
                yield number
            else:
                outer_indent = None


class _Function:
    """Records the branches that one Python function takes. Its tracer runs for every line, so it does little."""

    def __init__(self, code: CodeType, source: _Source, note: Callable[..., None]) -> None:
        self._code, self._source, self._note = (
            code,
            source,
            note,
        )  # Keeping a reference stops Python from reusing the code object's id.
        self.branching_lines: set[int] = set()
        # By line and by offset, a conditional jump's name and the offset that follows when it is not made.
        self._open_choices: dict[int, dict[int, tuple[str, int]]] = {}
        self._is_inline = code.co_name.startswith("<") and code.co_name != "<module>"
        self._find_branches()
        self._taken: set[int] = set()
        self.patience = _PATIENCE
        self._ways: dict[int, set[str]] = {}
        # Do not record leaving a coroutine, which depends on timing, or a lambda, whose line goes on after it.
        self._notes_leaving = not self._is_inline and not code.co_flags & _SUSPENDS

    def _find_branches(self) -> None:
        operations, starts, line = self._code.co_code[::2], dict(dis.findlinestarts(self._code)), 0
        for index, operation in enumerate(operations):
            line = starts.get(2 * index) or line
            if operation in _JUMPS or operation == _LOOP or line in self._source.guarded_lines:
                self.branching_lines.add(line)
            # Skip a line that ends in a colon, such as `if x:`. The next line to run shows which way it went.
            if operation in _JUMPS and not b"".join(self._source.lines[line - 1 : line]).rstrip().endswith(
                b":"
            ):
                following = index + 1
                while operations[following] == _CACHE:
                    following += 1
                jumps = self._open_choices.setdefault(line, {})
                # A lambda or comprehension shares its line with other code, so its jumps get a separate range.
                number = len(jumps) + 1 + 100 * (len(operations) % 10_000) * self._is_inline
                jumps[2 * index] = f"{line}.{number}", 2 * following

    def _note_branch(self, start: int, end: int) -> None:
        self._taken.add(start << 24 | end)
        self.patience = _PATIENCE
        if start in self.branching_lines and start != end and (end or self._notes_leaving):
            self._note("branch", self._source.path, f"{start}>{end}")

    def _give_up(self, frame: FrameType) -> None:
        frame.f_trace_lines = frame.f_trace_opcodes = self._notes_leaving = False
        for line in self.branching_lines:
            self._note("branch", self._source.path, f"{line}>?")
        self.branching_lines = set()

    def _note_choice(self, line: int, offset: int, arrival: int) -> None:
        jumps = self._open_choices.get(line, {})
        if jump := jumps.get(offset):
            way, ways = "n" if arrival == jump[1] else "y", self._ways.setdefault(offset, set())
            if way not in ways:
                ways.add(way)
                self._note("branch", self._source.path, f"{jump[0]}>{way}")
            # Tracing single instructions is slow, so stop once the jump has been seen to go both ways.
            if len(ways) == 2:
                jumps.pop(offset, None)
                if not jumps:
                    self._open_choices.pop(line, None)

    def tracer(self, write_log: Callable[[], None]) -> Tracer:
        taken, open_choices = self._taken, self._open_choices
        last_line, last_offset = 0, -1

        def trace(frame: FrameType, event: str, _: Any) -> Tracer:
            nonlocal last_line, last_offset
            if last_offset >= 0 and event != "exception":
                self._note_choice(last_line, last_offset, frame.f_lasti)
            last_offset = -1
            if event == "line":
                line = frame.f_lineno
                if last_line << 24 | line not in taken:
                    self._note_branch(last_line, line)
                last_line = line
                frame.f_trace_opcodes = line in open_choices
                self.patience -= 1
                if self.patience < 0:
                    self._give_up(frame)
            elif event == "opcode" and frame.f_lasti in open_choices.get(last_line, ()):
                last_offset = frame.f_lasti
            elif event == "return":
                if last_line << 24 not in taken:
                    self._note_branch(last_line, 0)
                write_log()
            return trace

        return trace


def _watch_questions(own_code: tuple[str, ...], note: Callable[..., None]) -> None:
    """Patches `platform.system`, `machine` and `processor` to log, with `note`, what they return to the tool.

    Only calls from paths under `own_code` count. A tool may use the value as a key of a dict, and so behave differently
    on another system without taking another branch.
    """

    def ask(real: Callable[[], str]) -> str:
        answer, caller = real(), sys._getframe(1)
        if (path := os.path.abspath(caller.f_code.co_filename)).startswith(own_code):
            note("branch", path, f"{caller.f_lineno}.0>{binascii.crc32(str(answer).encode()) % 10**7}")
        return answer

    for name in ("system", "machine", "processor"):
        setattr(platform, name, functools.partial(ask, getattr(platform, name)))


def watch(own_code: tuple[str, ...], note: Callable[..., None], write_log: Callable[[], None]) -> None:
    """Starts recording the branches taken in files whose paths start with a prefix in `own_code`.

    `note` is called with each new branch, and `write_log` whenever a watched function returns.
    """
    sources: dict[str, _Source | None] = {}  # None for a file that is not the tool's own.
    other_files: set[str] = set()
    functions: dict[int, _Function] = {}

    def on_call(frame: FrameType, _event: str, _argument: Any) -> Tracer | None:
        # Reading `f_code` and calling `id` each raise an audit event, which is slow. This runs for every call.
        if frame.f_globals.get("__file__") in other_files:
            return None
        code = frame.f_code
        if (name := code.co_filename) not in sources:
            path = name if name.startswith("<") else os.path.abspath(name)
            sources[name] = _Source(path) if path.startswith(own_code) else None
            other_files.update([name] * (sources[name] is None))
        if (source := sources[name]) is None:
            return None
        if (function := functions.get(identity := object.__hash__(code))) is None:
            function = functions[identity] = _Function(code, source, note)
        if not function.branching_lines:
            return None
        return function.tracer(write_log)

    _watch_questions(own_code, note)
    # Python 3.12 reports single instructions only if some frame asked for them before tracing began.
    sys._getframe().f_trace_opcodes = True
    threading.settrace(on_call)
    sys.settrace(on_call)
