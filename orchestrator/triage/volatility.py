"""Which differences in a token count a clock or a lifetime counter accounts for.

Neither is a tolerance. A clock adds at most a token to a query. A counter stands in every answer and only
grows, so its width moves all answers alike: a row that moves alone was moved by something else.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from statistics import median_low

# Three digits make a token, so a counter of up to 15 digits adds at most four to an answer.
COUNTER_WIDTH = 4


@dataclass(frozen=True)
class Shift:
    """How far a count lies above its base, which is the reference's stable count if it has one."""

    tokens: float
    answers: tuple[int, ...]  # How many answers make up the count; several numbers if that is not known.
    queries: int = 1
    slack: float = 0.0
    reference: float = 0.0  # The same for the reference's own served count.

    def fits(self, low: int, high: int) -> bool:
        """Whether `low` to `high` tokens an answer, and the clock, account for the shift."""
        room = self.queries + self.slack
        return any(low * answers - room <= self.tokens <= high * answers + room for answers in self.answers)


def fit_counter(shifts: Sequence[Shift]) -> list[bool]:
    """For each shift, in the order of the run, whether the counter that fits most of them fits it."""
    if not shifts:
        return []
    usual = median_low(round(shift.reference / shift.answers[0]) for shift in shifts)
    # Against served counts, either side's counter may be the one that widens.
    steps = (1,) if any(shift.reference for shift in shifts) else (1, -1)
    levels = sorted(range(usual - COUNTER_WIDTH, usual + COUNTER_WIDTH + 1), key=lambda n: abs(n - usual))
    fits = [_best_fit(shifts, level, step, steps) for level in levels for step in steps]
    best = max(fits, key=sum)
    return best if 2 * sum(best) > len(shifts) else [False] * len(shifts)


def _best_fit(shifts: Sequence[Shift], level: int, step: int, steps: Sequence[int]) -> list[bool]:
    """A counter that costs `level` tokens an answer and takes `step` at most once."""
    before = [shift.fits(level, level) for shift in shifts]
    after = [shift.fits(level + step, level + step) for shift in shifts]
    during = [shift.fits(*sorted((level, level + step))) for shift in shifts]
    # A step must show in two queries on each side of it, or it could excuse any one row.
    show_before = list(
        accumulate(s.queries * (d and not a) for s, d, a in zip(shifts, during, after, strict=True))
    )
    show_after = _from_the_end(
        s.queries * (d and not b) for s, d, b in zip(shifts, during, before, strict=True)
    )
    # A new counter starts at zero and gains its digits during the first query.
    before[0] = any(shifts[0].fits(*sorted((level - way, level))) for way in steps)
    fit_before, fit_after = [0, *accumulate(before)], [*_from_the_end(after), 0]
    counts = {len(shifts): sum(before)} | {
        at: fit_before[at] + during[at] + fit_after[at + 1]
        for at in range(len(shifts))
        if show_before[at] > 1 and show_after[at] > 1
    }
    best = max(counts, key=counts.__getitem__)
    return [*before[:best], *during[best : best + 1], *after[best + 1 :]]


def _from_the_end(values: Iterable[int]) -> list[int]:
    """For each position, the sum from there on."""
    return list(accumulate(reversed(list(values))))[::-1]
