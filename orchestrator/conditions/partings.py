"""Finds partings: the lines of a tool's own code at which two traced runs took different branches."""

from __future__ import annotations

import bisect
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from orchestrator.results.trace import CodeRun, Trace, TracedStep

_BRANCH = re.compile(r"(?<!\S)(\d{1,7}(?:\.\d{1,7})?)>(\d{1,7}|[yn?])(?!\S)", re.ASCII)
_RANGE = re.compile(r"(?<!\S)(\d{1,7})\.(\d{1,9})([-~])(\d{1,7})\.(\d{1,9})(?!\S)", re.ASCII)

_ASKS_THE_SYSTEM = "0"

Place = tuple[int, int]  # A line and a column.


class Parting(NamedTuple):
    """A line of the tool's source code at which two runs took different branches, such as the two arms of an `if`.

    `step` says whether it was while indexing or searching. `sha256` is the file's hash, which is equal in both runs.
    """

    file: str
    line: int
    step: TracedStep
    sha256: str


class _Found(NamedTuple):
    """The number of a source line at which two runs of the tool took different branches.

    `is_clear` marks strong evidence: one run went on to code that the other never ran, or the two never took the same
    branch at this line.
    """

    line: int
    is_clear: bool


class _Branches:
    def __init__(self, run: CodeRun) -> None:
        self.ways: dict[str, set[str]] = defaultdict(set)  # In the order in which they were first taken.
        self.partly_watched: set[str] = set()
        for start, end in _BRANCH.findall(run.branches):
            if end == "?":
                self.partly_watched.add(start)
            else:
                self.ways[start].add(end)
        self.reached = {"0", "y", "n", *self.ways, *(end for ends in self.ways.values() for end in ends)}


def _python_partings(base: CodeRun, other: CodeRun, is_one_python: bool) -> Iterator[_Found]:
    ours, theirs = _Branches(base), _Branches(other)
    reached_by_both = ours.reached & theirs.reached
    for start, ends in ours.ways.items():
        their_ends = theirs.ways.get(start)
        if their_ends is None:
            continue
        line, _, choice = start.partition(".")
        if choice == _ASKS_THE_SYSTEM:
            # The tool may only be logging what `platform` returned, so rank this below any real branch.
            yield from [_Found(int(line), is_clear=False)] * (ends != their_ends)
            continue
        # A side that was not watched to the end may have gone the other's way later.
        only_ours = set() if line in theirs.partly_watched else ends - their_ends
        only_theirs = set() if line in ours.partly_watched else their_ends - ends
        is_opposite = not ends & their_ends
        differing = ends | their_ends if is_opposite else only_ours | only_theirs
        leads_elsewhere = not differing <= reached_by_both
        # Python versions order lines and jumps differently, so across versions only unshared code counts.
        if leads_elsewhere or (differing and is_one_python):
            yield _Found(int(line), leads_elsewhere or is_opposite)


def _ranges(run: CodeRun) -> list[tuple[Place, Place, bool]]:
    """The ranges of a Node script's source that did not run, each as `(start, end, is_branch)`.

    `start` and `end` are `(line, column)`. `is_branch` is True for a branch that was not taken, and False for other
    code, such as a function that was never called.
    """
    found = _RANGE.findall(run.not_run or "")
    return sorted(((int(a), int(b)), (int(c), int(d)), mark == "-") for a, b, mark, c, d in found)


def _node_partings(base: CodeRun, other: CodeRun) -> Iterator[_Found]:
    """The lines of a Node script at which a branch starts that one traced run skipped and the other ran."""
    sides, lines = (_ranges(base), _ranges(other)), set()
    for ours, theirs in (sides, sides[::-1]):
        for start, _, is_branch in ours:
            before = bisect.bisect_right(theirs, start, key=lambda entry: entry[0])
            if is_branch and (before == 0 or theirs[before - 1][1] <= start):
                lines.add(start[0])
    return (_Found(line, is_clear=True) for line in sorted(lines))


def _python(trace: Trace) -> set[str]:
    return {watcher for watcher in trace.watchers if watcher.startswith("python")}


def partings(base: Trace, other: Trace, *, only_clear: bool = False) -> list[Parting]:
    """The lines of the tool's code at which two traced runs took different branches, each line once.

    Clear ones come first, then those met in searching, then the earliest. A line is clear if it leads to code that only
    one run reached, or if the runs never went the same way there.
    """
    theirs = {(run.file, run.step, run.sha256): run for run in other.code}
    is_one_python = _python(base) == _python(other)
    found: list[tuple[bool, Parting]] = []
    for run in {(run.file, run.step): run for run in base.code}.values():
        if (opposite := theirs.get((run.file, run.step, run.sha256))) is None:
            continue
        is_node = run.not_run is not None and opposite.not_run is not None
        lines = _node_partings(run, opposite) if is_node else _python_partings(run, opposite, is_one_python)
        found += [(is_clear, Parting(run.file, line, run.step, run.sha256)) for line, is_clear in lines]
    found.sort(key=lambda entry: (not entry[0], entry[1].step != "search"))
    first: dict[tuple[str, int], Parting] = {}
    for is_clear, parting in found:
        if is_clear or not only_clear:
            first.setdefault((parting.file, parting.line), parting)
    return list(first.values())
