"""Quality figures over every order in which the ties could have been broken."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from math import comb
from typing import Any, NamedTuple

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
from orchestrator.results.scores import direction_of, end_of_tie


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


class _Tie(NamedTuple):
    """The run of equal scores that holds a query's first expected hit: `wanted` of its `size` hits.

    It follows `start` hits, and ranks past `cutoff` earn nothing. An open tie goes on past what was recorded.
    Many queries share one, so that the exact arithmetic is done once for each.
    """

    start: int = 0
    size: int = 0
    wanted: int = 0
    cutoff: int = MRR_DEPTH
    is_open: bool = False
    is_exact: bool = True

    @property
    def best(self) -> int | None:
        return self.start + 1 if self.size else None

    @property
    def worst(self) -> int | None:
        last = self.start + self.size - self.wanted + 1
        return None if self.is_open or not self.size or last > self.cutoff else last

    @property
    def chances(self) -> dict[int, Fraction]:
        """Of each rank. What they leave over is the chance of a miss."""
        size, wanted = self.size, self.wanted
        # The first wanted hit is at `place` when all the others are among the hits after it.
        return {
            self.start + place: Fraction(comb(size - place, wanted - 1), comb(size, wanted))
            for place in range(1, min(size, self.cutoff - self.start) + 1)
            if wanted
        }


def _tie_of(query: QueryResult, limit: int, tolerance: float) -> _Tie:
    side = Side("", query, limit, tolerance)
    if not query.hits or not side.is_coherent or direction_of(side.deep, tolerance) is None:
        rank = observed_rank(query.hits, query.expected_hits)
        return _Tie(rank - 1, 1, 1, rank, is_exact=False) if rank else _Tie(is_exact=not query.hits)
    start, cutoff = 0, min(len(query.hits), MRR_DEPTH)
    while start < cutoff:
        end = end_of_tie(side.deep, start, tolerance)
        wanted = sum([is_expected(hit, query.expected_hits) for hit in side.deep[start:end]])
        is_open = end == len(side.deep) and not side.exhausted
        if wanted or is_open:
            return _Tie(start, end - start, wanted, cutoff, is_open, not is_open)
        start = end
    return _Tie()


def _mean_credit(
    ties: Counter[_Tie], chances: Callable[[_Tie], Mapping[Any, Fraction]]
) -> tuple[Fraction, Fraction, Fraction]:
    shares = [
        (rank, p * count / ties.total()) for tie, count in ties.items() for rank, p in chances(tie).items()
    ]
    top1, top3, mrr = (
        sum((share * rank_credit(rank)[metric] for rank, share in shares), Fraction(0)) for metric in range(3)
    )
    return top1, top3, mrr


def quality_ranges(
    queries: Iterable[QueryResult], limit: int = MRR_DEPTH, tolerance: float = 1e-6
) -> QualityRanges | None:
    """None without labels or scores. `expected` takes every order of a tie to be equally likely."""
    labelled = [query for query in queries if query.expected_hits]
    if not any(hit.score is not None for query in labelled for hit in query.hits):
        return None
    ties = Counter(_tie_of(query, limit, tolerance) for query in labelled)
    worst = _mean_credit(ties, lambda tie: {tie.worst: Fraction(1)})
    expected = _mean_credit(ties, lambda tie: tie.chances)
    best = _mean_credit(ties, lambda tie: {tie.best: Fraction(1)})
    top1, top3, mrr = (Range(*map(float, metric)) for metric in zip(worst, expected, best, strict=True))
    return QualityRanges(
        top1,
        top3,
        mrr,
        Range(composite_score(*worst), float(weighted_score(*expected)), composite_score(*best)),
        queries=len(labelled),
        tied=sum(count for tie, count in ties.items() if tie.worst != tie.best),
        inexact=sum(count for tie, count in ties.items() if not tie.is_exact),
    )
