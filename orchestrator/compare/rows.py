"""Giving every row its verdict."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from orchestrator.compare.answers import judge, score_tolerance
from orchestrator.compare.causes import fitting_causes, recorded_differences
from orchestrator.compare.comparability import Obstacle, caveats, repository_obstacle, result_obstacle
from orchestrator.compare.model import Comparison, Pair, Row
from orchestrator.results.model import RepositoryResult, Result
from orchestrator.text import numbered


def _why_missing(row: Row, other: Result, obstacle: Obstacle | None) -> str | None:
    if row.other is not None and row.other.error is not None:
        return row.other.error
    if row.base is not None and row.base.error is not None:
        return f"In the base: {row.base.error}"
    if obstacle is not None:  # Another suite has other rows, and none of them failed.
        return None
    if row.other is None:
        return other.error or "This result has no such row."
    return "The base has no such row." if row.base is None else None


def _repository_rows(
    name: str, base: Result, other: Result, ours: RepositoryResult, theirs: RepositoryResult
) -> Iterator[Row]:
    obstacle = result_obstacle(base, other) or repository_obstacle(ours, theirs)
    differences = recorded_differences(base, other, ours, theirs)
    tolerance = score_tolerance(base, other)
    base_queries, other_queries = ({query.id: query for query in each.queries} for each in (ours, theirs))
    for query_id in {**base_queries, **other_queries}:
        row = Row(
            name,
            ours.id,
            query_id,
            "missing",
            base=base_queries.get(query_id),
            other=other_queries.get(query_id),
        )
        if reason := _why_missing(row, other, obstacle):
            row.reason = reason
        elif obstacle is not None:
            row.verdict, row.reason, row.fields = "not-comparable", obstacle.reason, [obstacle.field]
        elif row.base is not None and row.other is not None:
            row = judge(row.base, row.other, base.suite.limit, tolerance, name, ours.id)
            if row.verdict != "same":
                row.causes = fitting_causes(row, differences)
        yield row


def compare_pair(base: Result, other: Result, name: str | None = None) -> Pair:
    name = name or other.platform.name
    ours, theirs = ({repository.id: repository for repository in each.repositories} for each in (base, other))
    rows = [
        row
        for id in {**ours, **theirs}
        for row in _repository_rows(
            name,
            base,
            other,
            ours.get(id) or RepositoryResult(id=id),
            theirs.get(id) or RepositoryResult(id=id),
        )
    ]
    return Pair(name, other, rows, caveats(base, other))


def compare(base: Result, others: Sequence[Result], *, against_reference: bool = False) -> Comparison:
    names = numbered(other.platform.name for other in others)
    pairs = [compare_pair(base, other, name) for other, name in zip(others, names, strict=True)]
    return Comparison(base, pairs, against_reference)


def compare_platforms(results: Sequence[Result], reference: Result | None = None) -> Comparison:
    """Against the reference, or else the first platform. If that failed, a whole result stands in for it."""
    if reference is not None:
        return compare(reference, results, against_reference=True)
    best = max(results, key=lambda result: (result.is_whole, result.has_measurements))
    return compare(best, [result for result in results if result is not best])
