"""The runs in a report: one for each platform, from a full result or from the figures alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from orchestrator.results.model import Result
from orchestrator.results.shards import merge_shards
from orchestrator.results.tokens import count_tokens
from orchestrator.triage.figures import RunFigures, lay_out
from orchestrator.triage.names import words
from orchestrator.triage.readers.limits import MAX_PLATFORMS, too_large
from orchestrator.triage.readers.results import rows_of, stated_by, volatile_kinds
from orchestrator.triage.report import Hints, Report, Stated, Statement


@dataclass
class ReportedRun:
    name: str
    table: RunFigures
    stated: Stated
    result: Result | None = None
    set_aside: list[str] = field(default_factory=list)

    @property
    def version(self) -> str:
        return self.stated.versions[0] if len(self.stated.versions) == 1 else ""

    def hints(self) -> Hints:
        """The names by which a report on this run can be read."""
        entries = self.table.entries.items()
        queries = dict.fromkeys(
            name for key, entry in entries if key.query for name in (entry.text, key.query)
        )
        return Hints(
            repos=tuple(self.table.repos), queries=tuple(queries), tool=self.stated.tool, version=self.version
        )


def run_of(result: Result, reference: RunFigures | None = None) -> ReportedRun:
    table = lay_out(rows_of(result), reference)
    table.volatile = volatile_kinds(result)
    return ReportedRun(result.platform.name, table, stated_by(result), result)


def runs_in(report: Report, reference: RunFigures | None, repos: Sequence[str] = ()) -> list[ReportedRun]:
    """Adds what it leaves out to `report.passed_over`. With no `reference`, the report is the reference."""
    if report.results:
        if any(row.holds_a_result for row in report.rows):
            report.passed_over.append("the figures in tables and text, since a full result came with them")
        for result in report.results:
            count_tokens(result)
        return [run_of(result, reference) for result in merge_shards(report.results)]
    rows = _preferred_rows(report, is_reference=reference is None)
    runs = []
    platforms = {words(row.platform): row.platform for row in reversed(rows) if row.holds_a_result}
    for platform in dict.fromkeys(words(row.platform) for row in rows if row.holds_a_result):
        own = [
            row for row in rows if words(row.platform) == platform or not (row.platform or row.holds_a_result)
        ]
        name = platforms[platform] or "report"
        runs.append(ReportedRun(name, lay_out(own, reference, repos), replace(report.stated)))
        report.passed_over += [f"{row}, which the reference lacks" for row in runs[-1].table.foreign]
        if len(runs) > MAX_PLATFORMS:
            raise too_large(report.name, f"{MAX_PLATFORMS} platforms")
    return runs


def _preferred_rows(report: Report, *, is_reference: bool) -> list[Statement]:
    """A quotation counts only if nothing else holds results; published figures only in the reference."""
    present = {row.side for row in report.rows if row.holds_a_result}
    sides = ("published", "own", "quoted") if is_reference else ("own", "quoted")
    chosen = next((side for side in sides if side in present), "own")
    for side, why in (
        ("published", "given as the published ones"),
        ("quoted", "in a quotation"),
        ("own", "not given as published"),
    ):
        if side != chosen and side in present:
            place = next(row.place for row in report.rows if row.side == side and row.holds_a_result)
            report.passed_over.append(f"{place} and on: figures {why}")
    return [
        row for row in report.rows if row.side == chosen or (row.side == "own" and not row.holds_a_result)
    ]
