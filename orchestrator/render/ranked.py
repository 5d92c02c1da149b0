"""Prepares the two ranked lists of a differing row, for the HTML report to show side by side."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest

from orchestrator.compare.rankings import Side, sides
from orchestrator.results.hit_lists import scores_of
from orchestrator.results.model import Hit, QueryResult
from orchestrator.results.payloads import pinned
from orchestrator.results.scores import end_of_tie, equal_scores
from orchestrator.results.targets import Targets

_MOST_COUNTED = 25
_PAST_THE_LIMIT = 3
_CONTEXT = 48


@dataclass(frozen=True, slots=True)
class RankedHit:
    """One hit in the HTML report's side-by-side view of two ranked lists.

    `tie` is the number of hits that share its score, 0 if it is not tied. `elsewhere` is its rank in the other list, if
    known. `skipped` counts the hits left out of the view just before it, and `below_cut` marks the first one shown past
    the suite's limit.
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
    """One column of the HTML report's side-by-side view of two answers: the hits to show from one of them.

    `more` counts the later hits that are not shown, but are within the suite's limit or tied with the last one shown.
    If only the top N hits of the other answer were recorded, `unknown_past` is N: a hit that seems to be missing from
    that answer may just rank below N. Otherwise it is None.
    """

    entries: list[RankedHit]
    more: int
    unknown_past: int | None = None


@dataclass(frozen=True)
class Excerpt:
    """The text around the first difference between two answers: the `shared` text before it, then each one's own."""

    step: str
    shared: str
    base: str
    other: str


def _whole_list(side: Side) -> tuple[Sequence[Hit], list[str]]:
    # The list past the limit is used only if it starts with the hits within the limit.
    return (side.deep, side.deep_keys) if side.is_coherent else (side.hits, side.keys)


def _ties(side: Side, until: int) -> Iterator[range]:
    """Yields the range of indexes of each run of equal scores in a list of hits, up to the index `until`.

    If scores do not order the list, each hit is a range of its own.
    """
    scores, start = scores_of(_whole_list(side)[0]), 0
    while start <= until:
        is_ranked = side.direction is not None and scores[start] is not None
        end = end_of_tie(scores, start, side.tolerance) if is_ranked else start + 1
        yield range(start, end)
        start = end


def _chosen(side: Side, opposite: Side, tolerance: float) -> list[int]:
    """Picks which hits of one answer (`side`) the HTML report shows beside the `opposite` answer, by index.

    They are those within the suite's limit, the first few of a tie that continues past it, and those that moved.
    """
    hits, keys = _whole_list(side)
    counted = len(side.hits)
    chosen = set(range(min(counted, _MOST_COUNTED)))
    if counted and hits[counted - 1].score is not None:
        chosen.update(
            range(
                counted - 1,
                min(end_of_tie(scores_of(hits), counted - 1, tolerance), counted + _PAST_THE_LIMIT),
            )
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
        hit, tie, score_there = hits[index], tie_of[index], opposite.known.get(keys[index])
        elsewhere = opposite.rank_of(keys[index])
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
                rescored=None not in (hit.score, score_there)
                and not equal_scores(hit.score, score_there, tolerance),
            )
        )
    more = max(counted, tie_of[chosen[-1]].stop) - chosen[-1] - 1
    return RankedList(entries, more, None if opposite.is_recorded_whole else len(opposite.ranked_keys))


def ranked_list(query: QueryResult, opposite: QueryResult, limit: int, tolerance: float) -> RankedList:
    """Picks the hits of `query` to show beside `opposite`, another answer to the same query.

    Each is marked with its rank there, and with whether its score differs.
    """
    return _ranked(*sides(query, opposite, limit, tolerance), query, tolerance)


def first_difference(base: QueryResult, other: QueryResult) -> Excerpt | None:
    for ours, theirs in zip(base.payloads, other.payloads, strict=False):
        first, second = pinned(ours), pinned(theirs)
        if first != second:
            at = next(i for i, (a, b) in enumerate(zip_longest(first, second)) if a != b)
            shared = first[max(0, at - _CONTEXT) : at]
            return Excerpt(ours.step, shared, first[at : at + _CONTEXT], second[at : at + _CONTEXT])
    return None
