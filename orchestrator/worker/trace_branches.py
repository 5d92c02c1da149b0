"""Records the branches that a Python tool takes in its own code. It runs inside the tool, as `samerun_branches`.

A branch is `8>11`, from line 8 to line 11. Line 0 stands for entering or leaving a function. A choice inside one
line, as in `a if test else b`, is `8.1>y` or `8.1>n`: whether the line's first conditional jump was made.
"""

from __future__ import annotations

import dis
import os
import sys
import threading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, FrameType
    from typing import Any

    Tracer = Callable[[FrameType, str, Any], Any]

_JUMPS = {code for name, code in dis.opmap.items() if "JUMP" in name and "_IF_" in name}
_CACHE = dis.opmap.get("CACHE")
_SUSPENDS = 0x20 | 0x80 | 0x200  # The flags of generators and coroutines.


def _source_lines(path: str) -> list[bytes]:
    try:
        with open(path, "rb") as file:
            return file.read().splitlines()
    except OSError:
        return []


def _choices_inside_lines(code: CodeType, source: list[bytes]) -> dict[int, dict[int, tuple[str, int]]]:
    """By line and by offset, each conditional jump's name and the offset that follows when it is not made."""
    choices: dict[int, dict[int, tuple[str, int]]] = {}
    operations, starts, line = code.co_code[::2], dict(dis.findlinestarts(code)), 0
    for index, operation in enumerate(operations):
        line = starts.get(2 * index) or line
        # The line that follows tells which way the head of a block went.
        if operation in _JUMPS and 0 < line <= len(source) and not source[line - 1].rstrip().endswith(b":"):
            following = index + 1
            while operations[following] == _CACHE:
                following += 1
            jumps = choices.setdefault(line, {})
            jumps[2 * index] = f"{line}.{len(jumps) + 1}", 2 * following
    return choices


class _Function:
    """What was seen of one code object. Its tracer runs for every line, so it does as little as it can."""

    def __init__(self, code: CodeType, source: list[bytes], note: Callable[[str], None]) -> None:
        self._code, self._note = code, note  # Holding the code keeps its id from being reused.
        self._taken: set[int] = set()
        self._open_choices = _choices_inside_lines(code, source)
        self._ways: dict[int, set[str]] = {}
        # Whether a coroutine is suspended depends on timing, and a lambda's end says nothing of its line.
        is_inline = code.co_name.startswith("<") and code.co_name != "<module>"
        self._notes_leaving = not is_inline and not code.co_flags & _SUSPENDS

    def _note_branch(self, start: int, end: int) -> None:
        self._taken.add(start << 24 | end)
        if start != end and (end or self._notes_leaving):
            self._note(f"{start}>{end}")

    def _note_choice(self, line: int, offset: int, arrival: int) -> None:
        jumps = self._open_choices.get(line, {})
        if jump := jumps.get(offset):
            way, ways = "n" if arrival == jump[1] else "y", self._ways.setdefault(offset, set())
            if way not in ways:
                ways.add(way)
                self._note(f"{jump[0]}>{way}")
            # Watching single instructions is slow, so it ends once there is nothing left to learn.
            if len(ways) == 2 and jumps.pop(offset, None) and not jumps:
                self._open_choices.pop(line, None)

    def tracer(self, on_leaving: Callable[[], None] | None) -> Tracer:
        taken, open_choices = self._taken, self._open_choices
        last_line, last_offset = 0, -1

        def trace(frame: FrameType, event: str, _: Any) -> Tracer:
            nonlocal last_line, last_offset
            if last_offset >= 0:
                if event != "exception":
                    self._note_choice(last_line, last_offset, frame.f_lasti)
                last_offset = -1
            if event == "line":
                line = frame.f_lineno
                if last_line << 24 | line not in taken:
                    self._note_branch(last_line, line)
                last_line = line
                if (has_choice := line in open_choices) != frame.f_trace_opcodes:
                    frame.f_trace_opcodes = has_choice
            elif event == "opcode":
                if frame.f_lasti in open_choices.get(last_line, ()):
                    last_offset = frame.f_lasti
            elif event == "return":
                if last_line << 24 not in taken:
                    self._note_branch(last_line, 0)
                if on_leaving:
                    on_leaving()
            return trace

        return trace


def watch(own_code: tuple[str, ...], note: Callable[..., None], write_log: Callable[[], None]) -> None:
    """`own_code` holds the starts of the paths of the tool's own files."""
    sources: dict[str, list[bytes] | None] = {}  # None for a file that is not the tool's own.
    functions: dict[int, _Function] = {}

    def on_call(frame: FrameType, _event: str, _argument: Any) -> Tracer | None:
        code = frame.f_code
        if (name := code.co_filename) not in sources:
            path = name if name.startswith("<") else os.path.abspath(name)
            sources[name] = _source_lines(path) if path.startswith(own_code) else None
        if (source := sources[name]) is None:
            return None
        if (function := functions.get(id(code))) is None:
            path = os.path.abspath(name)
            function = functions[id(code)] = _Function(code, source, lambda way: note("branch", path, way))
        is_outermost = frame.f_back is None or frame.f_back.f_trace is None
        return function.tracer(write_log if is_outermost else None)

    # Python 3.12 reports single instructions only if some frame asked for them before tracing began.
    sys._getframe().f_trace_opcodes = True
    threading.settrace(on_call)
    sys.settrace(on_call)
