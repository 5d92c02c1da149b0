"""Giving every row its verdict."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from orchestrator.compare import fields
from orchestrator.compare.causes import fitting_causes, recorded_differences
from orchestrator.compare.comparability import Obstacle, caveats, repository_obstacle, result_obstacle
from orchestrator.compare.model import Comparison, Pair, Row
from orchestrator.compare.rankings import Side, judge_differing, sides
from orchestrator.results.model import QueryResult, RepositoryResult, Result
from orchestrator.text import numbered


def score_tolerance(base: Result, other: Result) -> float:
    """The stricter of the two, so that neither result can widen what passes for a tie."""
    return max(0.0, min(base.tool.score_tolerance, other.tool.score_tolerance))


def judge(row: Row, base: QueryResult, other: QueryResult, limit: int, tolerance: float) -> None:
    """Sets the verdict of a row that both sides measured, and what goes with it."""
    # Most rows have the very same hits, and need no keys to show it.
    both = None if base.hits == other.hits else sides(base, other, limit, tolerance)
    before, after = base.usage.stable_tokens, other.usage.stable_tokens
    moved_tokens = 0 if before is None or after is None else after - before
    row.fields = [] if both is None else fields.moved_in_hits(*both, tolerance)
    if both is None or both[0].keys == both[1].keys:
        row.fields += fields.moved_in_payloads(base, other)
        if moved_tokens and not (base.payloads and other.payloads):
            row.fields.append("stable_tokens")
        if row.fields:
            row.verdict, row.reason, row.real_tokens = (
                "same-hits",
                "The same hits in the same order.",
                moved_tokens,
            )
        else:
            row.verdict, row.causes = "same", fields.volatile_causes(base, other)
        return
    judgement = judge_differing(*both, tolerance)
    row.verdict, row.reason, row.ties = judgement.verdict, judgement.reason, list(judgement.ties)
    row.real_tokens = moved_tokens
    if row.verdict == "tie-break":
        _book_to_tie(row, base, other, both)


def book_to_tie(row: Row, base: QueryResult, other: QueryResult, limit: int, tolerance: float) -> None:
    """Books a row's token change to its tie, except for what moved in the hits that both sides show."""
    _book_to_tie(row, base, other, sides(base, other, limit, tolerance))


def _book_to_tie(row: Row, base: QueryResult, other: QueryResult, both: tuple[Side, Side]) -> None:
    shared, shared_tokens = fields.moved_in_shared_hits(base, other, both)
    row.fields += shared
    row.tie_tokens, row.real_tokens = row.tie_tokens + row.real_tokens - shared_tokens, shared_tokens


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
            judge(row, row.base, row.other, base.suite.limit, tolerance)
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
