"""The outcome of `samerun triage`, for each row and for the whole report. See docs/triage.md."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, cast, get_args

from orchestrator.compare.assessment import Assessment, assess_checks
from orchestrator.compare.checks import Check, CheckState
from orchestrator.compare.comparability import Caveat
from orchestrator.compare.gates import failed_gate
from orchestrator.compare.model import Cause, Pair, Row
from orchestrator.triage.doubts import Doubt
from orchestrator.triage.published import Cell
from orchestrator.triage.report import Figure, Report, Statement
from orchestrator.triage.runs import ReportedRun

TriageOutcome = Literal["reproduced", "explained", "unexplained", "not-comparable"]
# The evidence behind a finding, weakest first: figures in a text, figures that the maintainer confirmed, or hits.
Basis = Literal["figures", "confirmed", "hits"]
CHECK_STATES: dict[TriageOutcome, CheckState] = {
    "unexplained": "failed",
    "not-comparable": "broke",
    "explained": "passed",
    "reproduced": "passed",
}


class Difference(NamedTuple):
    """One metric or count for which a user's figure differs from the reference's.

    `reported` has each distinct value from the user's repeated runs, and `printed` is one of them with the precision
    that it was written in.
    """

    measure: str
    reference: float | str
    reported: list[float] | list[str]
    printed: Figure = Figure(0)
    said: Statement | None = None
    # Whether `reference` is no exact value, but the nearer end of the range that the reference's hits allow.
    is_bound: bool = False


@dataclass
class JudgedRow:
    """One row of a report, compared with the reference. Without a query it is a repository's or the run's total."""

    row: Row
    differences: list[Difference] = field(default_factory=list)
    measures: list[str] = field(default_factory=list)  # The metrics and counts that were compared.
    is_edited: bool = False  # Its token counts do not match its answers, so the result file was edited.
    has_rivals: bool = False  # Each of several causes gives its figures, and nothing tells which one did.
    is_stale: bool = False  # An unchanged run here gives the reported figures, and not the reference's.

    @property
    def outcome(self) -> TriageOutcome:
        row = self.row
        if row.verdict in ("missing", "not-comparable"):
            return "not-comparable"
        if row.verdict == "same":
            return "unexplained" if self.is_edited else "reproduced"
        if self.has_rivals or any(
            cause.proof == "confirmed" and cause.name != "flaky" for cause in row.causes
        ):
            return "explained"
        if failed_gate(row, ("real-change", "undetermined", "tokens")):
            return "unexplained"
        return "explained" if row.verdict == "tie-break" else "reproduced"


@dataclass
class JudgedRun:
    """One platform's run in a report, compared with the reference."""

    run: ReportedRun
    rows: list[JudgedRow]
    obstacles: list[str]
    caveats: list[Caveat]
    pair: Pair | None = None  # The comparison of the two results, if both sides recorded hits.

    @property
    def has_differences(self) -> bool:
        return any(judged.outcome in ("unexplained", "explained") for judged in self.rows)


@dataclass
class Finding:
    """What `samerun triage` concludes about a user's report: each run's comparison, and what stayed unclear."""

    reference: ReportedRun
    report: Report
    runs: list[JudgedRun]
    basis: Basis = "figures"
    required: Basis = "figures"
    # The figures that were read as the reporter's own.
    figures: list[Statement] = field(default_factory=list)
    lookalikes: dict[Statement, Cell] = field(default_factory=dict)
    passed_over: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    uncompared: list[Statement] = field(default_factory=list)  # Figures for metrics that the reference lacks.
    replayed: bool = False
    command: str = ""  # The command with which the reporter can repeat the reference's run, if known.
    experiments: list[str] = field(default_factory=list)

    @property
    def rows(self) -> Iterator[JudgedRow]:
        return (judged for judged_run in self.runs for judged in judged_run.rows)

    @property
    def lacks_basis(self) -> bool:
        return get_args(Basis).index(self.basis) < get_args(Basis).index(self.required)

    @property
    def assessment(self) -> Assessment:
        """Triage's overall outcome and exit code: the worst among the report's rows and the points that stayed unclear.

        The returned object's `brief` is the name of that outcome, such as `unexplained`.
        """
        rows: dict[str, list[Row]] = {}
        for judged in () if self.lacks_basis else self.rows:
            rows.setdefault(judged.outcome, []).append(judged.row)
        if any(doubt.differs_anyway for doubt in self.doubts) and not self.lacks_basis:
            rows.setdefault("unexplained", [])
        if self.doubts or self.obstacles or not rows:
            rows.setdefault("not-comparable", [])
        states = CHECK_STATES.items()
        return assess_checks(
            Check(name, state, name, name, rows[name]) for name, state in states if name in rows
        )

    @property
    def outcome(self) -> TriageOutcome:
        return cast(TriageOutcome, self.assessment.brief)

    @property
    def exit_code(self) -> int:
        return self.assessment.exit_code

    @property
    def obstacles(self) -> list[str]:
        return list(dict.fromkeys(obstacle for judged_run in self.runs for obstacle in judged_run.obstacles))

    @property
    def caveats(self) -> list[Caveat]:
        return list(dict.fromkeys(caveat for judged_run in self.runs for caveat in judged_run.caveats))

    @property
    def causes(self) -> list[tuple[Cause, int]]:
        """Each cause found for the differing rows, with its number of rows, confirmed causes first.

        A cause that is confirmed in some rows and only suspected in others is listed once for each.
        """
        found: dict[tuple[str, str], list[Cause]] = {}
        for judged in self.rows:
            for cause in judged.row.causes:
                found.setdefault((cause.name, cause.proof), []).append(cause)
        counted = [(causes[0], len(causes)) for causes in found.values()]
        return sorted(counted, key=lambda counted_cause: (counted_cause[0].proof, counted_cause[0].name))
