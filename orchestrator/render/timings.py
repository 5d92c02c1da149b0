"""Formats mean timings with their spread between repeats."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from orchestrator.render.table import NOTHING, Cells, Figure, duration
from orchestrator.results.model import RepositoryResult, Result

STEPS = ("cold index", "warm index", "warm search", "batch")
# The share of the mean past which repeats disagree too much for the mean to be quoted.
UNSTABLE_SPREAD = 0.10


@dataclass(frozen=True)
class MeanTime:
    """The mean time of a step, such as a search, in milliseconds.

    `deviation` is the standard deviation between repeats, averaged over queries and repositories as the mean is.
    """

    mean: float
    deviation: float | None
    emulated: bool

    @property
    def spread(self) -> float | None:
        return self.deviation / self.mean if self.deviation is not None and self.mean > 0 else None

    @property
    def is_unstable(self) -> bool:
        return (self.spread or 0) > UNSTABLE_SPREAD

    def __str__(self) -> str:
        spread = "" if self.spread is None else f" ±{self.spread:.0%}"
        return f"{duration(self.mean)}{spread}{' (emulated)' if self.emulated else ''}"


def _deviation(samples: Sequence[float]) -> float | None:
    if len(samples) < 2:
        return None
    # statistics.stdev works in exact fractions, which takes seconds on a large matrix.
    return math.dist(samples, [fmean(samples)] * len(samples)) / math.sqrt(len(samples) - 1)


def _average(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def timed_samples(samples: Sequence[float], result: Result) -> MeanTime | None:
    return MeanTime(fmean(samples), _deviation(samples), result.platform.emulated) if samples else None


def timings_of(result: Result, repository: RepositoryResult | None = None) -> dict[str, MeanTime | None]:
    """The mean time of each step, such as "cold index", over the whole result or one of its repositories."""
    parts = result.repositories if repository is None else [repository]
    timing = (repository or result).timing
    means = (timing.cold_index_ms, timing.warm_index_ms, timing.warm_search_ms, timing.batch_ms)
    deviations = (
        _average([_deviation(part.cold_index_ms) for part in parts]),
        _average([_deviation(part.warm_index_ms) for part in parts]),
        _average([_average([_deviation(query.search_ms) for query in part.queries]) for part in parts]),
        _average([_deviation(part.batch_ms) for part in parts]),
    )
    return {
        step: None if mean is None else MeanTime(mean, deviation, result.platform.emulated)
        for step, mean, deviation in zip(STEPS, means, deviations, strict=True)
    }


def timing_cells(result: Result, repository: RepositoryResult | None = None) -> Cells:
    return {step: Figure(timed or NOTHING) for step, timed in timings_of(result, repository).items()}
