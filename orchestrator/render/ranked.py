"""A row's ranked lists, laid out to be read side by side."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest

from orchestrator.compare.rankings import Side, sides
from orchestrator.results.model import Hit, QueryResult
from orchestrator.results.payloads import pinned
from orchestrator.results.scores import end_of_tie, equal_scores
from orchestrator.results.targets import Targets

_MOST_COUNTED = 25
_PAST_THE_LIMIT = 3
_CONTEXT = 48


@dataclass(frozen=True, slots=True)
class RankedHit:
    """`tie` is the size of the hit's tie, 0 for none. `elsewhere` is its rank on the other side, if known.

    `skipped` counts the hits left out just before it, and `below_cut` marks the first that was not counted.
    """

    rank: int
    hit: Hit
    expected: bool
    counted: bool
    below_cut: bool
    skipped: int
    tie: int
    opens_tie: bool
    closes_tie: bool
    moved: bool
    elsewhere: int | None
    rescored: bool


@dataclass(frozen=True)
class RankedList:
    """`more` counts the hits after the last entry that were counted, or that share its tie.

    A hit with no rank on the other side may be below rank `unknown_past` there; if that is None, it is absent.
    """

    entries: list[RankedHit]
    more: int
    unknown_past: int | None = None


@dataclass(frozen=True)
class Excerpt:
    """Where two payloads first part."""

    step: str
    shared: str
    base: str
    other: str


def _whole_list(side: Side) -> tuple[list[Hit], list[str]]:
    # A deep list that starts otherwise than the counted one is no continuation of it.
    return (side.deep, side.deep_keys) if side.is_coherent else (side.hits, side.keys)


def _ties(side: Side, until: int) -> Iterator[range]:
    """Scores that do not rank the list show no tie."""
    hits, start = _whole_list(side)[0], 0
    while start <= until:
        is_ranked = side.direction is not None and hits[start].score is not None
        end = end_of_tie(hits, start, side.tolerance) if is_ranked else start + 1
        yield range(start, end)
        start = end


def _chosen(side: Side, opposite: Side, tolerance: float) -> list[int]:
    """The counted hits, the start of the tie that crosses the limit, and what the other side counted."""
    hits, keys = _whole_list(side)
    counted = len(side.hits)
    chosen = set(range(min(counted, _MOST_COUNTED)))
    if counted and hits[counted - 1].score is not None:
        chosen.update(
            range(counted - 1, min(end_of_tie(hits, counted - 1, tolerance), counted + _PAST_THE_LIMIT))
        )
    theirs = {key: index for index, key in enumerate(opposite.keys)}
    moved = (i for i, key in enumerate(keys) if theirs.get(key, None if i < counted else i) != i)
    return sorted(chosen.union(islice(moved, _MOST_COUNTED)))


def _ranked(side: Side, opposite: Side, query: QueryResult, tolerance: float) -> RankedList:
    hits, keys = _whole_list(side)
    chosen = _chosen(side, opposite, tolerance)
    if not chosen:
        return RankedList([], 0)
    tie_of = {index: tie for tie in _ties(side, chosen[-1]) for index in tie}
    counted, targets, entries = len(side.hits), Targets(query), []
    for before, index in zip([-1, *chosen], chosen, strict=False):
        hit, tie, there = hits[index], tie_of[index], opposite.known.get(keys[index])
        elsewhere = opposite.ranks.get(keys[index])
        entries.append(
            RankedHit(
                rank=index + 1,
                hit=hit,
                expected=bool(targets.met_by(hit)),
                counted=index < counted,
                below_cut=before < counted <= index,
                skipped=index - before - 1,
                tie=len(tie) if len(tie) > 1 else 0,
                opens_tie=before not in tie,
                closes_tie=index == tie[-1],
                moved=elsewhere != index + 1 and (elsewhere is not None or index < counted),
                elsewhere=elsewhere,
                rescored=there is not None
                and None not in (hit.score, there.score)
                and not equal_scores(hit.score, there.score, tolerance),
            )
        )
    more = max(counted, tie_of[chosen[-1]].stop) - chosen[-1] - 1
    return RankedList(entries, more, None if opposite.is_recorded_whole else len(opposite.ranks))


def ranked_list(query: QueryResult, opposite: QueryResult, limit: int, tolerance: float) -> RankedList:
    """The hits of `query`, each with what became of it in `opposite`."""
    return _ranked(*sides(query, opposite, limit, tolerance), query, tolerance)


def first_difference(base: QueryResult, other: QueryResult) -> Excerpt | None:
    for ours, theirs in zip(base.payloads, other.payloads, strict=False):
        first, second = pinned(ours), pinned(theirs)
        if first != second:
            at = next(i for i, (a, b) in enumerate(zip_longest(first, second)) if a != b)
            shared = first[max(0, at - _CONTEXT) : at]
            return Excerpt(ours.step, shared, first[at : at + _CONTEXT], second[at : at + _CONTEXT])
    return None
