"""Builds the variables of the summary and report templates: tables and sentences, not yet in any format."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from orchestrator.compare.assessment import Assessment, assess_results
from orchestrator.compare.labels import (
    LabelledResult,
    base_label,
    label_comparison,
    label_results,
    listed,
    names_by_fact,
    pair_labels,
    tool_labels,
)
from orchestrator.compare.model import Comparison
from orchestrator.compare.trend import Trend, benchmarks, trends
from orchestrator.render import overview, releases, row_tables, savings
from orchestrator.render.effects import effects_table, ratios_table
from orchestrator.render.next_step import lines_under_finding
from orchestrator.render.quality import breakdown_table
from orchestrator.render.remarks import first_errors, remarks, timing_remarks
from orchestrator.render.table import Phrase, Table
from orchestrator.render.ties import tie_ranges
from orchestrator.results.model import Result
from orchestrator.results.trec import is_run_file


@dataclass(frozen=True)
class Benchmark:
    """The results that measured one benchmark, with its description and their overview table."""

    named: list[LabelledResult]
    description: str
    table: Table


@dataclass(frozen=True)
class PlatformSection:
    name: str
    repositories: Table
    saving: str | None
    savings: Table | None
    queries: Table | None
    slowest: Table | None
    misses: Table | None
    breakdown: Table | None


def benchmark_sections(
    named: Sequence[LabelledResult], faults: Mapping[int, str] | None = None, *, is_committed: bool = False
) -> list[Benchmark]:
    fault_by_name = {named[position].name: word for position, word in (faults or {}).items()}
    names = {id(result): name for name, result in named}
    sections = []
    for group in benchmarks([result for _, result in named]):
        members = [LabelledResult(names[id(result)], result) for result in group]
        measured = [result for result in group if result.has_measurements] or group
        description = overview.describe_benchmark(measured, tool_labels(measured), is_committed=is_committed)
        table = overview.overview_table(members, fault_by_name)
        sections.append(Benchmark(members, Phrase(description), table))
    return sections


def _platform_section(name: str, result: Result) -> PlatformSection:
    return PlatformSection(
        name,
        overview.repository_table(result),
        savings.describe_savings(result),
        savings.savings_table(result),
        savings.query_table(result),
        overview.slowest_table(result),
        overview.miss_table(result),
        breakdown_table(result),
    )


def _shared(named: Sequence[LabelledResult], absent: Sequence[str], assessment: Assessment) -> dict[str, Any]:
    errors = first_errors(named)
    return {
        "assessment": assessment,
        "headline": Phrase(assessment.finding),
        "details": [*errors, *map(Phrase, assessment.details)],
        "errors_in_details": errors,
        "tone": assessment.tone,
        "benchmarks": benchmark_sections(named, assessment.faults),
        "notes": remarks(named, absent) + timing_remarks(named),
        "tie_ranges": tie_ranges(named),
        "platforms": [_platform_section(name, result) for name, result in named if result.has_measurements],
    }


def _caveats(comparison: Comparison) -> list[str]:
    labels = pair_labels(comparison)
    # A tool that says why it cannot know whether its index is complete has a note of its own.
    is_explained = all(
        repository.indexed.completeness_unknown or repository.indexed.complete is not None or repository.error
        for result in comparison.results
        for repository in result.repositories
    )
    left_out = {"completeness-unknown"} if is_explained else set()
    if all(map(is_run_file, comparison.results)):  # A TREC run has no repository to speak of.
        left_out = {"completeness-unknown", "commit-unknown"}
    platforms_of = names_by_fact(
        (labels[pair.name], caveat)
        for pair in comparison.pairs
        for caveat in pair.caveats
        if caveat.kind not in left_out
    )
    return [
        Phrase(caveat if len(names) == len(labels) else f"{listed(names)}: {caveat}")
        for caveat, names in platforms_of.items()
    ]


def summary_context(comparison: Comparison, assessment: Assessment) -> dict[str, Any]:
    context = _shared(label_comparison(comparison), comparison.absent, assessment)
    context["notes"] += _caveats(comparison)
    context["details"] = lines_under_finding(comparison, assessment)
    return {
        **context,
        "comparison": comparison,
        "groups": row_tables.row_groups(comparison, assessment),
        "experiments": row_tables.experiment_table(comparison),
        "effects": effects_table(comparison, assessment),
        "base_name": base_label(comparison),
        "ratios": ratios_table(comparison),
        "movement": row_tables.movement_table(comparison),
    }


def in_release_order(results: Sequence[Result], found: Sequence[Trend]) -> list[Result]:
    """Reorders the results so that the releases of one tool on one platform run oldest first.

    `found` holds those series of releases. The other results keep their positions.
    """
    ordered = list(results)
    for trend in found:
        members = {id(step.result) for step in trend.steps}
        places = [place for place, result in enumerate(results) if id(result) in members]
        for place, step in zip(places, trend.steps, strict=True):
            ordered[place] = step.result
    return ordered


def report_context(results: Sequence[Result], absent: Sequence[str]) -> dict[str, Any]:
    found = trends(results)
    results = in_release_order(results, found)
    return {
        **_shared(label_results(results), absent, assess_results(results, absent)),
        "results": results,
        "trends": [releases.trend_tables(trend) for trend in found],
    }
