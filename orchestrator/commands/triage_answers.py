"""Parses and applies triage's --lines and --read, with which the maintainer corrects how a report was read."""

from __future__ import annotations

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from orchestrator.errors import InputError, suggest
from orchestrator.triage.claims import read_figures, without_corrected
from orchestrator.triage.measures import measure_in
from orchestrator.triage.names import find_repo, words
from orchestrator.triage.readers.numbers import read_number
from orchestrator.triage.readers.plain import prose_of
from orchestrator.triage.readers.sentences import read_sentences
from orchestrator.triage.report import Hints, Report, Statement
from orchestrator.triage.runs import ReportedRun

_SPAN = re.compile(r"(?:(?P<part>\d{1,4}):)?(?P<first>\d{1,9})(?:-(?P<last>\d{1,9})|\.(?P<figure>\d{1,4}))?")
_OWNERS = {"theirs": "own", "ours": "published", "skip": "published"}


class Position(NamedTuple):
    """The position of a number in a user's bug report. All three fields count from 1.

    `part` is which file or comment it is in, `line` which line of that, and `figure` which number on that line.
    """

    part: int
    line: int
    figure: int


class Span(NamedTuple):
    """The range of lines in a user's report that triage's --lines or --read selects.

    `part` narrows it to the Nth file or comment, and `figure` to the Nth number on a line. 0 means all of them.
    """

    lines: range
    part: int = 0
    figure: int = 0

    def holds(self, at: Position) -> bool:
        return at.line in self.lines and self.part in (0, at.part) and self.figure in (0, at.figure)


class Correction(NamedTuple):
    """One parsed --read value, such as `7=MRR`, by which the maintainer corrects how a report was read.

    `typed` is its text, `span` the lines that it selects, and `changes` the fields to set on the figures read there.
    """

    typed: str
    span: Span
    changes: dict[str, Any]


@dataclass(frozen=True)
class Confirmation:
    """The maintainer's instructions on how triage should read a user's report, parsed from --lines and --read.

    `spans` are the lines that hold the user's own figures, or None without --lines. `corrections` come from --read.
    """

    spans: Sequence[Span] | None = None
    corrections: Sequence[Correction] = ()

    def applied(self, said: list[Statement], report: Report) -> list[Statement]:
        """Applies --lines and --read to `said`, the figures and remarks that were extracted from the report.

        Figures outside --lines are marked as quotes of published ones, and so are ignored.
        """
        # On a line that holds both the reporter's figure and a quoted published one, keep the quote as published.
        mixed = {statement.place for statement in said if statement.is_result and statement.is_reporters}
        applied, unused = [], {correction.typed for correction in self.corrections}
        for statement, at in zip(said, positions_of(said, report), strict=True):
            if self.spans is not None and (statement.is_result or statement.remark):
                is_chosen = any(span.holds(at) for span in self.spans)
                if statement.remark and not (is_chosen and statement.remark == "unread"):
                    continue
                is_theirs = is_chosen and (statement.is_reporters or statement.place not in mixed)
                statement = _corrected(
                    statement, {"owner": "own" if is_theirs else "published", "edition": 0}
                )
            for typed, span, changes in self.corrections:
                if statement.is_result and span.holds(at):
                    statement, unused = _corrected(statement, changes), unused - {typed}
            applied.append(statement)
        for typed in unused:
            raise InputError(f"--read {typed}: no figure was read there.", "Name a line that has one.")
        return applied

    def unread_figures(self, report: Report, hints: Hints) -> Iterator[Statement]:
        """Yields figures from lines of the report that --lines selects, but in which the first parse found none.

        It parses each such line again, keeping only its numbers and its names of metrics, repositories, queries and
        methods.
        """
        read = [
            at
            for statement, at in zip(report.statements, positions_of(report.statements, report), strict=True)
            if statement.is_result
        ]
        names = {*words(" ".join((*hints.repos, *hints.queries, *hints.methods))).split()}
        for span in (span for span in self.spans or () if not any(map(span.holds, read))):
            for part, (source, lines) in enumerate(report.lines.items(), start=1):
                for number in (number for number in lines if span.holds(Position(part, number, 0))):
                    pieces = re.findall(r"[^\W\d][\w@/-]*|[\d.,]*\d%?", prose_of(lines[number]))
                    kept = (
                        p
                        for p in pieces
                        if not p[0].isalpha() or measure_in(p) or {*words(p).split()} <= names
                    )
                    yield from read_sentences(" ".join(kept), Statement(source, number), hints)


def positions_of(said: list[Statement], report: Report) -> Iterator[Position]:
    parts, seen = {source: part for part, source in enumerate(report.lines, start=1)}, Counter[str]()
    for statement in said:
        seen[statement.place] += statement.is_result
        yield Position(parts.get(statement.source, 0), statement.line, seen[statement.place])


def _corrected(said: Statement, changes: dict[str, Any]) -> Statement:
    is_settled = {"row": "repo"}.get(said.guess, said.guess) in changes
    figure = read_number(said.text, changes["measure"]) if said.figure and "measure" in changes else None
    return replace(said, **changes, guess="" if is_settled else said.guess, figure=figure or said.figure)


class Answers(NamedTuple):
    """The maintainer's unparsed answers on how to read a report: the text of --lines, and of each --read."""

    lines: str = ""
    read: Sequence[str] = ()

    @property
    def flags(self) -> str:
        return shlex.join(
            ["--lines", self.lines, *(word for typed in self.read for word in ("--read", typed))]
        )

    def parsed(self, hints: Hints) -> Confirmation:
        corrections = [_correction(typed, hints) for typed in self.read]
        if self.lines in ("", "none", "all"):
            return Confirmation({"": None, "none": [], "all": [Span(range(10**9))]}[self.lines], corrections)
        return Confirmation(
            [_span(part, f"--lines {self.lines}") for part in self.lines.split(",")], corrections
        )


def _span(text: str, flag: str) -> Span:
    if not (found := _SPAN.fullmatch(text)):
        raise InputError(f"{flag}: is not a list of lines.", "Write it like 3-12,15.")
    lines = range(int(found["first"]), int(found["last"] or found["first"]) + 1)
    return Span(lines, int(found["part"] or 0), int(found["figure"] or 0))


def _correction(typed: str, hints: Hints) -> Correction:
    where, _, what = typed.partition("=")
    if not what or not _SPAN.fullmatch(where):
        raise InputError(
            f"--read {typed}: is not a correction.", "Write it like 7=ours, 7.2=MRR or 3-5=gorilla/mux."
        )
    changes: dict[str, Any]
    if what in _OWNERS:
        changes = {"owner": _OWNERS[what]}
    elif what == "total":
        changes = {"repo": "", "query": "", "query_id": ""}
    elif repo := find_repo(what, hints.repos):
        changes = {"repo": repo}
    elif method := find_repo(what, hints.methods):
        changes = {"method": method}
    elif what in hints.queries:
        changes = {"query": what, "query_id": ""}
    elif measure := words(what) if words(what) in hints.measures else measure_in(what):
        changes = {"measure": measure}
    else:
        names = [*_OWNERS, "total", *hints.repos, *hints.methods, *hints.measures]
        raise InputError(f"--read {typed}: {what} is no owner, row or metric.", suggest(what, names))
    return Correction(typed, _span(where, f"--read {typed}"), changes)


@dataclass(frozen=True)
class Reading:
    """What triage extracted from an outsider's report, for the maintainer to confirm or correct."""

    report: Report
    reference: ReportedRun
    repos: Sequence[str]

    @cached_property
    def _said(self) -> list[Statement]:
        return read_figures(self.report, self.reference, self.repos)

    def confirmed(self, answers: Answers) -> list[Statement]:
        """The report's figures and remarks, after applying --lines, --read and the reporter's own corrections."""
        confirmation = answers.parsed(hints := self.reference.hints())
        unread = [*confirmation.unread_figures(self.report, hints)]
        report = replace(self.report, statements=[*self.report.statements, *unread])
        said = read_figures(report, self.reference, self.repos) if unread else self._said
        return list(without_corrected(confirmation.applied(said, report)))

    def _line(self, at: Position) -> str:
        return f"{at.part}:{at.line}" if len(self.report.lines) > 1 else str(at.line)

    def proposed_lines(self) -> str:
        """The --lines value, such as "3-5,9", for the lines that seem to hold the reporter's own figures."""
        standing = {
            said.place for said in without_corrected(self._said) if said.is_result and said.is_reporters
        }
        spans: list[list[Position]] = []
        both = zip(self._said, positions_of(self._said, self.report), strict=True)
        for at in sorted({at._replace(figure=0) for said, at in both if said.place in standing}):
            if spans and spans[-1][-1] == at._replace(line=at.line - 1):
                spans[-1].append(at)
            else:
                spans.append([at])
        return (
            ",".join(self._line(span[0]) + f"-{span[-1].line}" * (len(span) > 1) for span in spans) or "none"
        )

    def figures(self, answers: Answers) -> dict[str, list[Statement]]:
        """The figures found in the report, grouped by line, after applying the --lines and --read values in `answers`.

        Each key is a line's number in the form that --lines accepts.
        """
        said = answers.parsed(self.reference.hints()).applied(self._said, self.report)
        lines: dict[str, list[Statement]] = {}
        for at, statement in sorted(
            zip(positions_of(said, self.report), said, strict=True), key=lambda both: both[0]
        ):
            if statement.is_result:
                lines.setdefault(self._line(at), []).append(statement)
        return lines

    @property
    def remarks(self) -> list[Statement]:
        """What the report holds besides figures, such as screenshots and complaints. With --lines they are ignored."""
        return [said for said in without_corrected(self._said) if said.remark]
