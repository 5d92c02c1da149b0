"""What triage concludes. See docs/triage.md."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from orchestrator.compare.model import Cause, Pair, Row
from orchestrator.errors import EXIT_CHANGED, EXIT_NOT_COMPARABLE, EXIT_OK
from orchestrator.triage.runs import Run

Outcome = Literal["reproduced", "explained", "unexplained", "not-comparable"]
WORST_FIRST: tuple[Outcome, ...] = ("unexplained", "not-comparable", "explained", "reproduced")
EXIT_CODES: dict[Outcome, int] = {
    "reproduced": EXIT_OK,
    "explained": EXIT_OK,
    "unexplained": EXIT_CHANGED,
    "not-comparable": EXIT_NOT_COMPARABLE,
}


@dataclass(frozen=True)
class Difference:
    """One measure on both sides. `reported` holds each distinct value of the report's repeats."""

    measure: str
    reference: float | str
    reported: list[float] | list[str]


@dataclass
class Judged:
    """A row without a query is a repository's total, and without a repository the whole run's."""

    row: Row
    outcome: Outcome
    differences: list[Difference] = field(default_factory=list)


@dataclass
class Case:
    """One run of the report against the reference."""

    run: Run
    rows: list[Judged]
    obstacles: list[str]
    caveats: list[str]
    pair: Pair | None = None  # If both sides recorded hits.

    @property
    def has_differences(self) -> bool:
        return any(judged.outcome in ("unexplained", "explained") for judged in self.rows)


@dataclass
class Finding:
    reference: Run
    cases: list[Case]
    understood: list[str]
    passed_over: list[str]
    screenshots: int = 0
    replayed: bool = False
    experiments: list[str] = field(default_factory=list)

    @property
    def rows(self) -> Iterator[Judged]:
        return (judged for case in self.cases for judged in case.rows)

    @property
    def outcome(self) -> Outcome:
        outcomes = {judged.outcome for judged in self.rows}
        if any(case.obstacles for case in self.cases):
            outcomes.add("not-comparable")
        return next((outcome for outcome in WORST_FIRST if outcome in outcomes), "not-comparable")

    @property
    def obstacles(self) -> list[str]:
        return list(dict.fromkeys(obstacle for case in self.cases for obstacle in case.obstacles))

    @property
    def caveats(self) -> list[str]:
        return list(dict.fromkeys(caveat for case in self.cases for caveat in case.caveats))

    @property
    def causes(self) -> list[tuple[Cause, int]]:
        """Each cause and proof with the number of its rows, the surest first."""
        found: dict[tuple[str, str], list[Cause]] = {}
        for judged in self.rows:
            for cause in judged.row.causes:
                found.setdefault((cause.name, cause.proof), []).append(cause)
        counted = [(causes[0], len(causes)) for causes in found.values()]
        return sorted(counted, key=lambda each: (each[0].proof, each[0].name))
