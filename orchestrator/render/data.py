"""The JSON that commands print. Programs read these keys: add to them, and rename none."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from orchestrator.compare.assessment import Assessment, assess_results
from orchestrator.compare.labels import marks_of
from orchestrator.compare.model import VERDICTS, Comparison, Row
from orchestrator.compare.movement import movements
from orchestrator.compare.tie_ranges import ranges_of
from orchestrator.compare.trend import Trend, trends
from orchestrator.render.effects import effects_data
from orchestrator.render.overview import slowest_queries, top1_misses
from orchestrator.render.quality import figures_in
from orchestrator.render.savings import returned_nothing, savings_of
from orchestrator.render.timings import timed_samples, timings_of
from orchestrator.results.breakdown import FACETS, mean_over_languages, queries_by
from orchestrator.results.definition_hints import definition_hints
from orchestrator.results.metric_table import STANDARD, Metric, chosen_metrics, figures_of
from orchestrator.results.model import QueryResult, RepositoryResult, Result, Usage


def _usage(result: Result, usage: Usage) -> dict[str, Any]:
    grep, ceiling = savings_of(result, usage)
    return {
        **msgspec.structs.asdict(usage),
        "grep_reduction": grep.reduction,
        "grep_ratio": grep.ratio,
        "read_all_reduction": ceiling.reduction,
        "read_all_ratio": ceiling.ratio,
    }


def _metrics(result: Result, figures: Mapping[str, float]) -> dict[str, Any]:
    standard = {metric.name: figures.get(metric.name) for metric in STANDARD}
    return {
        **standard,
        "metrics": {metric.name: figures.get(metric.name) for metric in chosen_metrics(result)},
    }


def _every_name(result: Result) -> list[Metric]:
    return [*STANDARD, *chosen_metrics(result)]


def _breakdown(result: Result) -> dict[str, Any]:
    metrics = _every_name(result)
    data: dict[str, Any] = {
        f"by_{facet}": {
            value: {"queries": len(queries), **_metrics(result, figures_of(metrics, queries))}
            for value, queries in queries_by(facet, result).items()
        }
        for facet in FACETS
    }
    means = mean_over_languages(metrics, result)
    return {**data, "mean_over_languages": _metrics(result, means) if means else None}


def _tie_ranges(result: Result) -> dict[str, Any] | None:
    if (ranges := ranges_of(result)) is None:
        return None
    by_name = {metric.name: ranges[metric] for metric in _every_name(result)}
    return {
        **{name: {"worst": r.worst, "expected": r.expected, "best": r.best} for name, r in by_name.items()},
        "queries": ranges.queries,
        "tied": ranges.tied,
        "inexact": ranges.inexact,
        "inexact_metrics": [name for name, span in by_name.items() if not span.is_exact],
    }


def _figures(result: Result, repository: RepositoryResult | None = None) -> dict[str, Any]:
    scope, timings = repository or result, timings_of(result, repository)
    means = msgspec.structs.asdict(scope.timing)
    if timings["batch"] is None:  # So that every other tool's CSV keeps its columns.
        del timings["batch"], means["batch_ms"]
    return {
        **_metrics(result, figures_in(_every_name(result), scope)),
        **_usage(result, scope.usage),
        **means,
        **{f"{step.replace(' ', '_')}_stdev_ms": t and t.deviation for step, t in timings.items()},
        "unstable_timings": any(timed.is_unstable for timed in timings.values() if timed),
    }


def identity_data(result: Result) -> dict[str, Any]:
    return {
        "name": result.platform.name,
        "os": result.environment.os,
        "arch": result.environment.arch,
        **marks_of(result),
        "suite_id": result.suite.id,
        "suite_version": result.suite.version,
        "tool": result.tool.name,
        "tool_version": result.tool.version,
    }


def total_data(result: Result) -> dict[str, Any]:
    return {
        **_figures(result),
        "failed_queries": sum(query.error is not None for _, query in result.rows()),
        "empty_queries": sum(returned_nothing(query) for _, query in result.rows()),
        "error": result.error,
    }


def repository_data(result: Result, repository: RepositoryResult) -> dict[str, Any]:
    return {
        "id": repository.id,
        "files": repository.indexed.file_count,
        "symbols": repository.indexed.symbol_count,
        **_figures(result, repository),
        "baseline_files": repository.baseline_files,
        "error": repository.error,
    }


def query_data(result: Result, query: QueryResult) -> dict[str, Any]:
    timed = timed_samples(query.search_ms, result)
    return {
        "id": query.id,
        "text": query.text,
        "mode": query.mode,
        "category": query.category,
        "rank": query.observed_rank,
        "metrics": {metric.name: metric.of(query) for metric in chosen_metrics(result)},
        "top_hit": query.top_hit,
        **_usage(result, query.usage),
        "returned_nothing": returned_nothing(query),
        "warm_search_ms": timed and timed.mean,
        "warm_search_stdev_ms": timed and timed.deviation,
        "error": query.error,
    }


def platform_data(result: Result, *, with_queries: bool = False) -> dict[str, Any]:
    repositories = [repository_data(result, repository) for repository in result.repositories]
    data = {
        **identity_data(result),
        "objections": result.objections,
        "conditions": result.conditions,
        "tool_options": result.tool.options,
        **total_data(result),
        **_breakdown(result),
        "tie_ranges": _tie_ranges(result),
        "hints": definition_hints(result),
        "repositories": repositories,
    }
    if with_queries:
        for entry, repository in zip(repositories, result.repositories, strict=True):
            entry["queries"] = [query_data(result, query) for query in repository.queries]
        for key, rows in (("slowest_queries", slowest_queries(result)), ("top1_misses", top1_misses(result))):
            data[key] = [{"repo": repository.id, "query": query.id} for repository, query in rows]
    return data


def _trend_data(trend: Trend) -> dict[str, Any]:
    return {
        "tool": trend.tool,
        "platform": trend.steps[0].result.platform.name,
        "ordered": trend.is_ordered,
        "releases": [
            {
                "release": step.release,
                "failed": not step.result.has_measurements,
                **identity_data(step.result),
                **total_data(step.result),
            }
            for step in trend.steps
        ],
        "changes": [
            {"release": step.release, "candidates": step.candidates(row), **row_data(row)}
            for step in trend.steps
            for row in step.changed
        ],
    }


def assessment_data(assessment: Assessment) -> dict[str, Any]:
    reasons = [
        {"name": reason.name, "exit_code": reason.exit_code, "text": reason.text, "rows": len(reason.rows)}
        for reason in assessment.reasons
    ]
    unchecked = [{"name": check.name, "text": check.text} for check in assessment.unchecked]
    return {
        "finding": assessment.finding,
        "details": assessment.details,
        "reasons": reasons,
        "unchecked": unchecked,
    }


def report_data(results: Sequence[Result], absent: Sequence[str] = ()) -> dict[str, Any]:
    return {
        **assessment_data(assess_results(results, absent)),
        "platforms": [platform_data(result, with_queries=True) for result in results],
        "absent": list(absent),
        "trends": [_trend_data(trend) for trend in trends(results)],
    }


def _side(query: QueryResult | None) -> dict[str, Any] | None:
    if query is None or query.error is not None:
        return None
    usage = query.usage
    return {
        "hits": query.hits,
        "rank": query.observed_rank,
        "tokens": usage.tokens,
        "stable_tokens": usage.stable_tokens,
    }


def row_data(row: Row) -> dict[str, Any]:
    data = {field.name: getattr(row, field.name) for field in dataclasses.fields(row)}
    return {**data, "base": _side(row.base), "other": _side(row.other)}


def comparison_data(comparison: Comparison, assessment: Assessment) -> dict[str, Any]:
    counts = Counter(row.verdict for row in comparison.rows)
    return {
        **assessment_data(assessment),
        "exit_code": assessment.exit_code,
        "base": comparison.base.platform.name,
        "counts": {verdict: counts[verdict] for verdict in VERDICTS},
        "platforms": [platform_data(result) for result in comparison.results],
        "absent": comparison.absent,
        "notes": comparison.notes,
        "caveats": [
            {"platform": pair.name, "text": text} for pair in comparison.pairs for text in pair.caveats
        ],
        "movement": [
            {"platform": pair.name, **vars(movement)}
            for pair in comparison.pairs
            for movement in movements(pair)
        ],
        **effects_data(comparison, assessment),
        "rows": [row_data(row) for row in comparison.rows],
    }
