"""When two scores are a tie."""

from __future__ import annotations

import math
from collections.abc import Sequence

from msgspec.structs import replace

from orchestrator.results.model import Hit


def equal_scores(first: float | None, second: float | None, tolerance: float) -> bool:
    if first is None or second is None or first == second:
        return first == second
    # Whole numbers are counts or dates, which carry no rounding error.
    return bool(first % 1 or second % 1) and math.isclose(first, second, rel_tol=tolerance)


def noise_floor(hits: Sequence[Hit]) -> float:
    """Below this, a score among `hits` is what rounding left of a zero."""
    return 1e-12 * max([abs(hit.score) for hit in hits if hit.score], default=0.0)


def without_noise(hits: Sequence[Hit], floor: float) -> list[Hit]:
    return [replace(hit, score=0.0) if hit.score and abs(hit.score) < floor else hit for hit in hits]


def end_of_tie(hits: Sequence[Hit], index: int, tolerance: float) -> int:
    """The index just past the run of hits whose score equals that of `hits[index]`."""
    end = index + 1
    while end < len(hits) and equal_scores(hits[end].score, hits[index].score, tolerance):
        end += 1
    return end


def direction_of(hits: Sequence[Hit], tolerance: float) -> int | None:
    """-1 if scores descend, 1 if they ascend, 0 if all are equal; None if the list is not ranked by them."""
    direction, previous = 0, None
    for hit in hits:
        score = hit.score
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
