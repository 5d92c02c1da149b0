"""What triage concludes. See docs/triage.md."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from orchestrator.compare.assessment import failed_gate
from orchestrator.compare.model import Cause, Pair, Row
from orchestrator.errors import EXIT_CHANGED, EXIT_NOT_COMPARABLE, EXIT_OK
from orchestrator.triage.doubts import Doubt
from orchestrator.triage.report import Figure, Stated, Statement
from orchestrator.triage.runs import ReportedRun

TriageOutcome = Literal["reproduced", "explained", "unexplained", "not-comparable"]
WORST_FIRST: tuple[TriageOutcome, ...] = ("unexplained", "not-comparable", "explained", "reproduced")
_EXIT_CODES: dict[TriageOutcome, int] = {
    "reproduced": EXIT_OK,
    "explained": EXIT_OK,
    "unexplained": EXIT_CHANGED,
    "not-comparable": EXIT_NOT_COMPARABLE,
}


class Difference(NamedTuple):
    """One measure on both sides, with each distinct value of the report's repeats. `printed` is one of them."""

    measure: str
    reference: float | str
    reported: list[float] | list[str]
    printed: Figure = Figure(0)


@dataclass
class JudgedRow:
    """A row and its figures. Without a query it is a repository's total, and without a repository the run's."""

    row: Row
    differences: list[Difference] = field(default_factory=list)
    measures: list[str] = field(default_factory=list)  # Those that were compared.
    is_edited: bool = False  # Its token counts do not follow from its answers.

    @property
    def outcome(self) -> TriageOutcome:
        row = self.row
        if row.verdict in ("missing", "not-comparable"):
            return "not-comparable"
        if row.verdict == "same":
            return "unexplained" if self.is_edited else "reproduced"
        if any(cause.proof == "confirmed" and cause.name != "flaky" for cause in row.causes):
            return "explained"
        if failed_gate(row, ("real-change", "undetermined", "tokens")):
            return "unexplained"
        return "explained" if row.verdict == "tie-break" else "reproduced"


@dataclass
class JudgedRun:
    """One run of the report against the reference."""

    run: ReportedRun
    rows: list[JudgedRow]
    obstacles: list[str]
    caveats: list[str]
    pair: Pair | None = None  # If both sides recorded hits.

    @property
    def has_differences(self) -> bool:
        return any(judged.outcome in ("unexplained", "explained") for judged in self.rows)


@dataclass
class Finding:
    """What triage concludes about one report."""

    reference: ReportedRun
    stated: Stated
    runs: list[JudgedRun]
    understood: list[str]
    passed_over: list[str]
    doubts: list[Doubt] = field(default_factory=list)
    uncompared: list[Statement] = field(default_factory=list)  # Of measures that the reference lacks.
    replayed: bool = False
    command: str = ""  # With which the reporter can measure what the reference did, if that is known.
    experiments: list[str] = field(default_factory=list)

    @property
    def rows(self) -> Iterator[JudgedRow]:
        return (judged for each in self.runs for judged in each.rows)

    @property
    def outcome(self) -> TriageOutcome:
        outcomes = {judged.outcome for judged in self.rows}
        if self.doubts or any(each.obstacles for each in self.runs):
            outcomes.add("not-comparable")
        return next((outcome for outcome in WORST_FIRST if outcome in outcomes), "not-comparable")

    @property
    def exit_code(self) -> int:
        return _EXIT_CODES[self.outcome]

    @property
    def obstacles(self) -> list[str]:
        return list(dict.fromkeys(obstacle for each in self.runs for obstacle in each.obstacles))

    @property
    def caveats(self) -> list[str]:
        return list(dict.fromkeys(caveat for each in self.runs for caveat in each.caveats))

    @property
    def causes(self) -> list[tuple[Cause, int]]:
        """Each cause and proof with the number of its rows, the surest first."""
        found: dict[tuple[str, str], list[Cause]] = {}
        for judged in self.rows:
            for cause in judged.row.causes:
                found.setdefault((cause.name, cause.proof), []).append(cause)
        counted = [(causes[0], len(causes)) for causes in found.values()]
        return sorted(counted, key=lambda each: (each[0].proof, each[0].name))
