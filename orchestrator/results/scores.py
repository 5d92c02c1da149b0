"""When two scores are a tie."""

from __future__ import annotations

import math
from collections.abc import Sequence

from orchestrator.results.model import Hit


def equal_scores(first: float | None, second: float | None, tolerance: float) -> bool:
    if first is None or second is None:
        return first is second
    return first == second or math.isclose(first, second, rel_tol=tolerance)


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
