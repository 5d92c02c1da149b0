"""What `bisect`, `verify` and `triage` found, in the formats for other programs: CSV, JUnit and a badge."""

from __future__ import annotations

from collections.abc import Sequence

from orchestrator.compare.model import Row
from orchestrator.compare.row_checks import row_key
from orchestrator.explain.verify import Verification
from orchestrator.history.bisection import Bisection
from orchestrator.render.badge import assessment_badge
from orchestrator.render.junit import rows_junit
from orchestrator.render.spreadsheet import rows_csv
from orchestrator.render.triage_wording import assess_finding, outcome_label
from orchestrator.results.model import Result
from orchestrator.triage.finding import Finding

EXPORT_FORMATS = ("csv", "junit", "badge")
# A row, and what the command found out about it, by column.
RowWithDetails = tuple[Row, dict[str, str]]


def _rows_of(subject: Bisection | Verification | Finding) -> Sequence[RowWithDetails]:
    if isinstance(subject, Finding):
        return [
            (judged.row, {"outcome": outcome_label(judged.outcome, subject.basis)}) for judged in subject.rows
        ]
    if isinstance(subject, Verification):
        moved = [
            (row, {"condition": tried.change.key}) for tried in subject.sensitivities for row in tried.rows
        ]
        return [*((row, {}) for row in subject.repeats.rows), *moved]
    culprits = {
        row_key(history.row): {"changed_in": ", ".join(map(subject.name_of, history.changes))}
        for history in subject.rows
    }
    return [(row, culprits.get(row_key(row), {})) for row in (subject.ends.rows if subject.ends else ())]


def _results_of(subject: Bisection | Verification | Finding) -> Sequence[Result]:
    """The results behind a bisect, verify or triage outcome. Its badge must show their labels, such as `simulated`."""
    if isinstance(subject, Finding):
        return [subject.reference.result] if subject.reference.result else []
    comparison = subject.repeats if isinstance(subject, Verification) else subject.ends
    return [comparison.base] if comparison else []


def render_export(subject: Bisection | Verification | Finding, format: str) -> str:
    assessment = assess_finding(subject) if isinstance(subject, Finding) else subject.assessment
    if format == "badge":
        return assessment_badge(assessment, _results_of(subject))
    # Keyed by `id()`, because `verify` has several rows for one query.
    failing = {id(row): check for check in reversed(assessment.reasons) for row in check.rows}
    rows = [(row, failing.get(id(row)), details) for row, details in _rows_of(subject)]
    return rows_csv(rows) if format == "csv" else rows_junit(rows, assessment)
