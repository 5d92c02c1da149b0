"""Quality figures over every order in which the ties could have been broken."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import comb
from typing import NamedTuple

from orchestrator.compare.rankings import Side
from orchestrator.results.metrics import (
    MRR_DEPTH,
    composite_score,
    is_expected,
    observed_rank,
    rank_credit,
    weighted_score,
)
from orchestrator.results.model import QueryResult
from orchestrator.results.scores import end_of_tie


@dataclass(frozen=True)
class Range:
    worst: float
    expected: float
    best: float


@dataclass(frozen=True)
class QualityRanges:
    """`tied` counts the queries whose figures a tie can move.

    `inexact` counts those with a tie deeper than was recorded, whose bounds are the widest possible, and
    those without usable scores, which are taken as observed.
    """

    top1: Range
    top3: Range
    mrr: Range
    score: Range
    queries: int
    tied: int
    inexact: int


class _Ranks(NamedTuple):
    """Where a query's first expected hit can stand. What `chances` leaves over is the chance of a miss."""

    worst: int | None
    chances: dict[int, Fraction]
    best: int | None
    is_exact: bool = True


def _as_observed(query: QueryResult, *, is_exact: bool) -> _Ranks:
    rank = observed_rank(query.hits, query.expected_hits)
    return _Ranks(rank, {rank: Fraction(1)} if rank else {}, rank, is_exact)


def _ranks_of(query: QueryResult, limit: int, tolerance: float) -> _Ranks:
    side = Side("", query, limit, tolerance, by_id=True)
    if not query.hits or not side.is_coherent or side.direction is None:
        return _as_observed(query, is_exact=not query.hits)
    start, cutoff = 0, min(len(query.hits), MRR_DEPTH)
    while start < cutoff:
        end = end_of_tie(side.deep, start, tolerance)
        size = end - start
        wanted = sum(is_expected(hit, query.expected_hits) for hit in side.deep[start:end])
        is_open = end == len(side.deep) and not side.exhausted
        if wanted or is_open:
            # The first wanted hit is at `place` when all the others are among the hits after it.
            chances = {
                start + place: Fraction(comb(size - place, wanted - 1), comb(size, wanted))
                for place in range(1, min(size, cutoff - start) + 1)
                if wanted
            }
            last = end - wanted + 1
            return _Ranks(None if is_open or last > cutoff else last, chances, start + 1, not is_open)
        start = end
    return _Ranks(None, {}, None)


def _mean_credit(queries: Sequence[dict[int, Fraction]]) -> tuple[Fraction, Fraction, Fraction]:
    top1, top3, mrr = (
        sum(
            (chance * rank_credit(rank)[metric] for chances in queries for rank, chance in chances.items()),
            Fraction(0),
        )
        / len(queries)
        for metric in range(3)
    )
    return top1, top3, mrr


def quality_ranges(
    queries: Iterable[QueryResult], limit: int = MRR_DEPTH, tolerance: float = 1e-6
) -> QualityRanges | None:
    """None without labels or scores. `expected` takes every order of a tie to be equally likely."""
    labelled = [query for query in queries if query.expected_hits]
    if not any(hit.score is not None for query in labelled for hit in query.hits):
        return None
    ranks = [_ranks_of(query, limit, tolerance) for query in labelled]
    worst = _mean_credit([{each.worst: Fraction(1)} if each.worst else {} for each in ranks])
    expected = _mean_credit([each.chances for each in ranks])
    best = _mean_credit([{each.best: Fraction(1)} if each.best else {} for each in ranks])
    top1, top3, mrr = (Range(*map(float, metric)) for metric in zip(worst, expected, best, strict=True))
    return QualityRanges(
        top1,
        top3,
        mrr,
        Range(composite_score(*worst), float(weighted_score(*expected)), composite_score(*best)),
        queries=len(labelled),
        tied=sum(each.worst != each.best for each in ranks),
        inexact=sum(not each.is_exact for each in ranks),
    )
