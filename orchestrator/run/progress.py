"""The kinds of progress event. Each is a `str`, so a caller's `progress(name, text)` can just print it.

Text of neither kind is a line for the user to read, such as a warning.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

# A shorter wait is not worth announcing.
_NOTICEABLE_SECONDS = 5


class Activity(str):
    """A progress message that says what a platform is doing now. On screen, it replaces that platform's last one.

    Messages about the same task, such as "1 of 9 done" and "2 of 9 done", have the same `step`. When progress goes to a
    log, only the first message of each `step` is written.
    """

    step: Hashable

    def __new__(cls, text: str, step: Hashable = None) -> Activity:
        activity = super().__new__(cls, text)
        activity.step = text if step is None else step
        return activity


class Finished(Activity):
    """The progress event that says that a platform is done."""


@dataclass
class Pace:
    """Describes the progress of a piece of work, and estimates the time left from the rate so far.

    `is_estimate` says that the `total` is not exact, and `may_grow` that the work may turn out to be much larger.
    """

    total: int = 0
    is_estimate: bool = False
    may_grow: bool = field(default=False, kw_only=True)
    clock: Callable[[], float] = time.monotonic
    _first: tuple[int, float] | None = field(default=None, init=False)

    def describe(self, done: int, noun: str) -> str:
        """Text such as "3 of 9 runs done, about 20 s left", for `done` 3 and `noun` "runs".

        Call it as each part of the work begins.
        """
        now = self.clock()
        done_before, start = self._first = self._first or (done, now)
        if done >= self.total:
            return f"{done:,} {noun} done"
        text = f"{done:,} of {'about ' * self.is_estimate}{self.total:,} {noun} done"
        left = (now - start) / (done - done_before) * (self.total - done) if done > done_before else 0
        if left < _NOTICEABLE_SECONDS:
            return text
        time_left = f"{left / 60:.0f} min" if left >= 90 else f"{round(left / 5) * 5} s"
        return f"{text}, {time_left} or more left" if self.may_grow else f"{text}, about {time_left} left"
