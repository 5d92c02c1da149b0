"""Deadlines for SSH operations. Paramiko's own timeouts restart with every byte, and its writes have none."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

_LOOK_SECONDS = 0.25


class Watchdog:
    """Calls `cut` when a `with watchdog.limit(seconds)` block takes too long.

    `cut` must wake whatever is blocked, as closing the connection does.
    """

    def __init__(self, cut: Callable[[], None]) -> None:
        self.expired = False
        self._cut = cut
        self._deadlines: list[float] = []
        self._stopped = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    @contextlib.contextmanager
    def limit(self, seconds: float) -> Iterator[None]:
        self._deadlines.append(time.monotonic() + seconds)
        try:
            yield
        finally:
            self._deadlines.pop()

    def stop(self) -> None:
        self._stopped.set()

    def _watch(self) -> None:
        while not self._stopped.wait(_LOOK_SECONDS):
            if any(deadline < time.monotonic() for deadline in list(self._deadlines)):
                self.expired = True
                self._cut()
                return
