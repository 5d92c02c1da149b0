"""Sharing a machine's cores between the repositories of an untimed run."""

from __future__ import annotations

import contextlib
import math
import threading
from collections.abc import Iterator


class Cores:
    """Lets at most `count` commands of the tool run at once. Those that must wait take turns."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._free = threading.Semaphore(count)
        self._next_in_line = threading.Lock()

    @contextlib.contextmanager
    def one(self) -> Iterator[None]:
        """Waits for a free core, and holds it for a `with` block."""
        # Without the lock, a thread that has just freed a core would take it again before the waiting one.
        with self._next_in_line:
            self._free.acquire()
        try:
            yield
        finally:
            self._free.release()

    def evenly_at_once(self, repositories: int) -> int:
        """How many of the `repositories` to measure at once, so that cores do not stand idle at the end of the run.

        With three repositories and two cores it is 3: they share the cores, instead of the third running alone at the
        end.
        """
        return max(self.count, math.ceil(repositories / max(1, repositories // self.count)))
