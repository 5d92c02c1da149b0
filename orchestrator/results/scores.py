"""Decides when two scores are equal, and so which hits are tied."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Sequence

from msgspec.structs import replace

from orchestrator.results.model import Hit

# A score smaller than this share of the largest may be a zero with rounding error.
NOISE = 1e-12


def equal_scores(first: float | None, second: float | None, tolerance: float) -> bool:
    if first is None or second is None or first == second:
        return first == second
    # Whole numbers are counts or dates, which carry no rounding error.
    return bool(first % 1 or second % 1) and math.isclose(first, second, rel_tol=tolerance)


def noise_floor(hits: Sequence[Hit]) -> float:
    """The threshold below which a score is treated as 0 plus rounding error: a tiny share of the largest in `hits`."""
    return NOISE * max([abs(hit.score) for hit in hits if hit.score], default=0.0)


def without_noise(hits: Sequence[Hit], floor: float) -> list[Hit]:
    return [replace(hit, score=0.0) if hit.score and abs(hit.score) < floor else hit for hit in hits]


def holds_noise(ascending: Sequence[float], floor: float) -> bool:
    """Whether any of these sorted, non-zero scores is closer to zero than `floor`."""
    index = bisect_right(ascending, -floor)
    return index < len(ascending) and ascending[index] < floor


def certain_tie_start(scores: Sequence[float | None], index: int, earliest: int, tolerance: float) -> int:
    """Finds an index, at or before `index`, at which a list of hits can be cut without splitting a tie.

    It steps back until two neighbouring scores are much further apart than the tolerance, or until `earliest`, which
    must be a safe cut itself. A tie has no such gap, as all its scores are within the tolerance of its first.
    """
    while index > earliest and math.isclose(
        scores[index - 1] or 0, scores[index] or 0, rel_tol=4 * tolerance
    ):
        index -= 1
    return index


def end_of_tie(scores: Sequence[float | None], index: int, tolerance: float) -> int:
    """The index just past the run of scores that equal `scores[index]`."""
    end = index + 1
    while end < len(scores) and equal_scores(scores[end], scores[index], tolerance):
        end += 1
    return end


def direction_of(scores: Sequence[float | None], tolerance: float) -> int | None:
    """-1 if scores descend, 1 if they ascend, 0 if all are equal; None if the list is not ranked by them."""
    direction, previous = 0, None
    for score in scores:
        if score is None:
            return None
        if previous is not None and score != previous:
            step = 1 if score > previous else -1
            if step != direction and not equal_scores(previous, score, tolerance):
                if direction:
                    return None
                direction = step
        previous = score
    return direction
