"""Finds where the definitions that a commit changed are at the pin, the commit that the suite searches.

A label starts at the declaration of the definition that was changed, since many tools report only that line.
Definitions are found by indentation, so that no language needs a parser.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from orchestrator.suites.mining.filters import is_mechanical
from orchestrator.suites.mining.history import Hunk

Span = tuple[int, int]

_MAX_SPANS = 3
_CONTAINER = re.compile(
    r"""\s*(?:(?:export|default|public|private|protected|internal|abstract|final|static|sealed|partial|open|data|unsafe
                |declare|pub(?:\(\w+\))?)\s+)*
        (?:class|interface|impl|trait|namespace|module|mod|defmodule|object|extension|struct|enum)[\s<]
        | [;!]?\(function\b | (?:var|const|type)\ \(""",
    re.VERBOSE,
)
_IMPORT = re.compile(r"\s*(?:import|from \S+ import|using|use|package|#\s*include)\s|.*\brequire\(")
_COMMENT_OR_DECORATOR = re.compile(r"\s*(?:#|//|/\*|\*|--|@)")
# The end of a signature that spans lines, a brace on its own line, or a label such as `public:` or `retry:`.
_CONTINUATION = re.compile(r"\s*(?:[)\]}{]|where\b|(?!try|else|except|finally)\w+:\s*(?://|$))")


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _opens_nothing(line: str) -> bool:
    return not line.strip() or bool(_COMMENT_OR_DECORATOR.match(line) or _CONTINUATION.match(line))


def _enclosing(lines: Sequence[str], number: int, indent: int) -> list[int]:
    """The numbers of the lines that open the code blocks around line `number`, outermost first.

    Blocks are found by indentation, and `indent` is that of line `number`.
    """
    found = []
    for above in range(number - 1, 0, -1):
        if indent == 0:
            break
        line = lines[above - 1]
        if _indent(line) < indent and not _opens_nothing(line):
            found.append(above)
            indent = _indent(line)
    return found[::-1]


def _definition_around(lines: Sequence[str], number: int, indent: int) -> int | None:
    """The number of the line that declares the function containing line `number`, or None if there is none.

    The function is taken to be the outermost enclosing block that is no class or namespace.
    """
    blocks = _enclosing(lines, number, indent)
    return next((start for start in blocks if not _CONTAINER.match(lines[start - 1])), None)


def _span_of_line(lines: Sequence[str], number: int) -> Span | None:
    line = lines[number - 1]
    if not line.strip():
        return None
    if start := _definition_around(lines, number, _indent(line) + bool(_CONTINUATION.match(line))):
        return start, number
    # A comment or a decorator belongs to the declaration below it.
    end = number
    while end < len(lines) and _COMMENT_OR_DECORATOR.match(lines[end - 1]):
        end += 1
    return (end, end) if lines[end - 1].strip() else None


def _changed_spans(lines: Sequence[str], hunks: Sequence[Hunk]) -> Iterator[Span | None]:
    """For each line that `hunks` change, yields the line range from its function's declaration down to that line.

    `lines` is the file before the change. Code added between functions yields nothing.
    """
    for hunk in hunks:
        if is_mechanical([hunk]):
            continue
        for number in range(hunk.old_start, hunk.old_start + len(hunk.removed)):
            yield _span_of_line(lines, number)
        if not hunk.removed:
            indent = _indent(next(line for line in hunk.added if line.strip()))
            if start := _definition_around(lines, hunk.old_start, indent):
                yield start, hunk.old_start - 1


def _line_at_pin(number: int, since_pin: Sequence[Hunk]) -> int | None:
    """Translates a line number in a later version of a file to its number at the suite's pinned commit.

    `since_pin` is the diff between the two versions. Returns None if the line was written after the pinned commit.
    """
    shift = 0
    for hunk in since_pin:
        if number < hunk.new_start:
            break
        if number < hunk.new_start + len(hunk.added):
            return None
        shift += len(hunk.removed) - len(hunk.added)
    return number + shift


def spans_at_pin(lines: Sequence[str], hunks: Sequence[Hunk], since_pin: Sequence[Hunk]) -> list[Span]:
    """The line ranges of the definitions that a commit changed in one file, numbered as at the suite's pinned commit.

    `lines` is the file before the commit, `hunks` is the commit's diff, and `since_pin` is the diff from the pinned
    commit to `lines`. Empty if none of the definitions can be traced back, or if there are so many that the change is
    to the file as a whole.
    """
    ends: dict[int, int] = {}
    for start, end in filter(None, _changed_spans(lines, hunks)):
        if not _IMPORT.match(lines[start - 1]):
            ends[start] = max(end, ends.get(start, end))
    spans: list[Span] = []
    for start, end in sorted(ends.items()):
        if first := _line_at_pin(start, since_pin):
            last = next(
                filter(None, (_line_at_pin(number, since_pin) for number in range(end, start - 1, -1)))
            )
            if spans and first <= spans[-1][1] + 1:
                first, earlier_last = spans.pop()
                last = max(last, earlier_last)
            spans.append((first, last))
    return spans if len(spans) <= _MAX_SPANS else []
