"""Statistics of paired differences. They are seeded, so one comparison always gets the same figures."""

from __future__ import annotations

import functools
import math
import random
from bisect import bisect_left
from collections.abc import Sequence
from operator import getitem
from statistics import fmean

CONFIDENCE = 0.95
SIGNIFICANT = 0.05

_MOST_ENUMERATED = 28
_RESAMPLES = 19_999


def _signed_sums(values: Sequence[float]) -> list[float]:
    sums = [0.0]
    for value in values:
        sums = [total + value for total in sums] + [total - value for total in sums]
    return sums


def randomisation_p(differences: Sequence[float]) -> float:
    """The two-sided p-value of the paired randomisation test.

    It is the share of all assignments of signs whose sum lies at least as far from zero as the one observed.
    """
    return _randomisation_p(tuple(sorted(filter(None, differences))))


@functools.lru_cache(maxsize=64)  # The finding and the tables ask for the same ones.
def _randomisation_p(moved: tuple[float, ...]) -> float:
    # Sums that are equal in exact arithmetic must count as equal.
    bound = abs(math.fsum(moved)) - 1e-12 * sum(map(abs, moved))
    if bound <= 0:
        return 1.0
    if len(moved) <= _MOST_ENUMERATED:
        left, right = _signed_sums(moved[::2]), sorted(_signed_sums(moved[1::2]))
        return 2 * sum(len(right) - bisect_left(right, bound - total) for total in left) / (1 << len(moved))
    # One random byte chooses the signs of eight differences.
    tables = [_signed_sums([*moved[at : at + 8], *[0.0] * 8][:8]) for at in range(0, len(moved), 8)]
    draw = random.Random(0).randbytes
    as_far = sum(abs(sum(map(getitem, tables, draw(len(tables))))) >= bound for _ in range(_RESAMPLES))
    return (as_far + 1) / (_RESAMPLES + 1)


def _t_coverage(angle: float, freedom: int) -> float:
    """The probability that |t| < sqrt(freedom) * tan(angle), for Student's t with `freedom` degrees of freedom.

    It uses the series in Abramowitz and Stegun, 26.7.3-4.
    """
    is_odd = freedom % 2
    term, total = math.cos(angle) if is_odd else 1.0, 0.0
    for power in range(is_odd, freedom - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    return 2 / math.pi * (angle + math.sin(angle) * total) if is_odd else math.sin(angle) * total


@functools.cache
def _t_critical(freedom: int) -> float:
    low, high = 0.0, math.pi / 2
    for _ in range(45):
        middle = (low + high) / 2
        low, high = (middle, high) if _t_coverage(middle, freedom) < CONFIDENCE else (low, middle)
    return math.sqrt(freedom) * math.tan(high)


def interval_of_mean(values: Sequence[float]) -> tuple[float, float]:
    """The 95% confidence interval of the mean, by Student's t. It is infinite for fewer than two values."""
    if len(values) < 2:
        return -math.inf, math.inf
    mean, freedom = fmean(values), len(values) - 1
    error = math.dist(values, [mean] * len(values)) / math.sqrt(freedom * len(values))
    margin = error and error * _t_critical(freedom)
    return mean - margin, mean + margin
