"""Statistical power: how small a change a suite can detect, and how many queries a change needs.

A change is detected if the paired randomisation test finds it significant in four of five suites of similar queries.
See docs/changes.md.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import NormalDist

from orchestrator.compare.significance import SIGNIFICANT

POWER = 0.8
# If fewer queries than this moved, the change is not significant even if all moved in one direction.
FEWEST_FOR_SIGNIFICANCE = math.ceil(math.log2(2 / SIGNIFICANT))

# Where this many queries are expected to move, at least FEWEST_FOR_SIGNIFICANCE do in four suites of five.
_EXPECTED_TO_MOVE = 8
# How many standard errors from zero a change must lie.
_STANDARD_ERRORS = NormalDist().inv_cdf(1 - SIGNIFICANT / 2) + NormalDist().inv_cdf(POWER)


def detectable_change(changes: Sequence[float]) -> float | None:
    """The smallest change in a metric's mean that this many queries could detect, given each query's `changes`.

    None if no query moved, so that the size of a typical move is unknown, or if the queries are too few to show any
    change.
    """
    steps = [abs(change) for change in changes if change]
    if not steps or len(changes) < FEWEST_FOR_SIGNIFICANCE:
        return None
    if len(steps) < _EXPECTED_TO_MOVE:
        # More queries would have to move, and all one way.
        total = math.fsum(steps) / len(steps) * min(_EXPECTED_TO_MOVE, len(changes))
    else:
        total = min(_STANDARD_ERRORS * math.hypot(*steps), math.fsum(steps))
    return total / len(changes)


def queries_needed(changes: Sequence[float]) -> int | None:
    """How many queries a suite needs to detect the mean of these per-query `changes` in a metric.

    The number is rounded up to two significant digits. None if the mean is 0.
    """
    moved = [change for change in changes if change]
    total = math.fsum(moved)
    if abs(total) <= 1e-9 * math.fsum(map(abs, moved)):
        return None
    if min(moved) > 0 or max(moved) < 0:
        # When all go one way, p depends only on how many moved.
        growth = _EXPECTED_TO_MOVE / len(moved)
    else:
        growth = (_STANDARD_ERRORS * math.hypot(*moved) / total) ** 2
    needed = math.ceil(growth * len(changes))
    unit: int = 10 ** max(0, len(str(needed)) - 2)
    return math.ceil(needed / unit) * unit
