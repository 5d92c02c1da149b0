"""How much slower one version is than another, from alternating rounds on one machine."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, geometric_mean

from orchestrator.compare.significance import interval_of_mean
from orchestrator.results.model import Result, Timing


@dataclass(frozen=True)
class TimingRatio:
    """How many times as long one step, such as search, takes in the other version as in the base.

    `ratio` is a geometric mean over `rounds`. The version is slower if the whole confidence `interval` lies above the
    `tolerated` ratio.
    """

    step: str
    base_ms: float
    other_ms: float
    ratio: float
    interval: tuple[float, float]
    rounds: int
    tolerated: float

    @property
    def is_slower(self) -> bool:
        return self.interval[0] > self.tolerated

    @property
    def is_undecided(self) -> bool:
        return self.interval[0] <= self.tolerated < self.interval[1]

    @property
    def answer(self) -> str:
        """The verdict on the timing in words, such as "slower", "faster" or "not slower"."""
        low, high = self.interval
        if self.is_slower or self.is_undecided:
            return "slower" if self.is_slower else "too noisy or too close to tell"
        return "faster" if high < 1 else "slightly slower, within the tolerance" if low > 1 else "not slower"

    def describe(self, version: str) -> str:
        """A clause on how long the step takes in `version`, the one that is compared with the base."""
        low, high = self.interval
        return f"{self.step} takes {self.ratio:.2f} times as long in {version} (between {low:.2f} and {high:.2f})"


def timing_ratios(rounds: Sequence[tuple[Result, Result]], tolerated: float) -> list[TimingRatio]:
    """For each timed step, how many times as long the other version took as the base.

    Each of the `rounds` is one run of each version, as (base, other). A round in which anything failed is left out. A
    step needs two rounds, since one gives no confidence interval. `tolerated` is the highest ratio that does not count
    as slower.
    """
    ratios = []
    for field in Timing.__struct_fields__:
        times = [
            [getattr(side.timing, field) for side in pair] for pair in rounds if all(s.is_whole for s in pair)
        ]
        if len(times := list(filter(all, times))) > 1:
            logs = [math.log(other / base) for base, other in times]
            low, high = map(math.exp, interval_of_mean(logs))
            base_ms, other_ms = map(geometric_mean, zip(*times, strict=True))
            step = field.removesuffix("_ms").replace("_", " ")
            ratios.append(
                TimingRatio(step, base_ms, other_ms, math.exp(fmean(logs)), (low, high), len(logs), tolerated)
            )
    return ratios
