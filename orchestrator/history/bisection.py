"""The outcome of `samerun bisect`: the versions at which rows changed, and the sentence that sums that up."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from orchestrator.compare.assessment import Assessment, assess
from orchestrator.compare.finding import as_lines, compose, few_names
from orchestrator.compare.gates import GATES
from orchestrator.compare.model import Comparison, Row
from orchestrator.errors import EXIT_CHANGED, EXIT_OK
from orchestrator.history.versions import VersionLine
from orchestrator.text import count_of


@dataclass(frozen=True)
class RowChange:
    """A version of the tool that changed one query's answer. `row` compares `previous` with `version`.

    `candidates` are the versions that may have made the change: any just before `version` that could not be measured,
    then `version`. `is_confirmed` says that both sides kept their answers in repeated runs.
    """

    version: str
    previous: str
    candidates: Sequence[str]
    subject: str
    is_confirmed: bool
    row: Row


@dataclass(frozen=True)
class RowHistory:
    """The versions at which one row changed. `flaky_at` is a version that gave it two different answers."""

    row: Row
    changes: Sequence[RowChange]
    flaky_at: str | None = None


@dataclass(frozen=True)
class FirstMiss:
    """What `bisect` found for a --min or --min-each threshold (`floor`): the first `version` that falls below it.

    `previous` is the last version known to pass. The other fields are as in `RowChange`.
    """

    floor: str
    version: str
    previous: str
    candidates: Sequence[str]
    subject: str
    is_confirmed: bool


@dataclass(frozen=True)
class Bisection:
    """The outcome of `samerun bisect`.

    `ends` compares the oldest version with the newest, and is None if nothing was run. `skipped` says why each
    version that could not be measured was left out.
    """

    line: VersionLine
    ends: Comparison | None = None
    rows: Sequence[RowHistory] = ()
    measured: Sequence[str] = ()
    skipped: dict[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()
    first_miss: FirstMiss | None = None

    def name_of(self, change: RowChange | FirstMiss) -> str:
        first, last = map(self.line.short, (change.candidates[0], change.version))
        return last if len(change.candidates) == 1 else f"one of {first} to {last}"

    @property
    def assessment(self) -> Assessment:
        if self.ends is None:
            return Assessment(EXIT_OK, "Nothing was run.", is_compared=False)
        of_ends = assess(self.ends)
        if not self.rows and self.first_miss is None:
            return of_ends
        line = self.line
        good, bad = (
            line.short(version) if version.startswith(name) else name
            for name, version in zip(
                line.ends or ("", ""), (line.versions[0], line.versions[-1]), strict=True
            )
        )
        first, *remarks = self._clauses()
        # The clauses above already speak of the rows that changed.
        remarks += [
            reason.text
            for reason in of_ends.reasons
            if reason.exit_code != EXIT_CHANGED or reason.name not in GATES
        ]
        if of_ends.exit_code == EXIT_OK:
            remarks.insert(0, "the gate allows that")
        finding, left_over = compose(f"From {good} to {bad}, {first}", remarks, of_ends.unchecked)
        return dataclasses.replace(of_ends, finding=finding, details=as_lines(left_over))

    def _clauses(self) -> Iterator[str]:
        noun, changes = self.line.noun, [change for history in self.rows for change in history.changes]
        if (miss := self.first_miss) is not None:
            yield f"{miss.floor} first fails at {self.name_of(miss)}"
            yield from ["that could not be repeated"] * (not miss.is_confirmed)
            return
        if culprits := Counter(map(self.name_of, changes)):
            with_rows = [f"{name} ({count_of(rows, 'row')})" for name, rows in culprits.items()]
            named = few_names(with_rows if len(culprits) > 1 else list(culprits))
            changed = count_of(sum(bool(history.changes) for history in self.rows), "row")
            yield f"{changed} changed, in {count_of(len(culprits), noun)}: {named}"
        if doubtful := sum(history.row.verdict == "undetermined" for history in self.rows if history.changes):
            yield f"{doubtful:,} of them may be only ties broken another way"
        if not all(change.is_confirmed for change in changes):
            yield "not every change could be repeated"
        if flaky := sum(history.flaky_at is not None for history in self.rows):
            yield f"the tool is flaky in {count_of(flaky, 'row')}, for which no {noun} is to blame"
        if unplaced := sum(not history.changes and history.flaky_at is None for history in self.rows):
            yield f"no single {noun} accounts for {count_of(unplaced, 'row')}"
