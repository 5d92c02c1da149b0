"""Lets many experiments share their runs of the tool.

An experiment is a function, here called a search, that asks for runs one after another. Each run is made once, and
the runs that are wanted at the same time are batched.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import CancelledError, Future
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

Run = TypeVar("Run")
Outcome = TypeVar("Outcome")
T = TypeVar("T")

# Each search holds a thread. Those that start later mostly find their runs already made.
_SEARCHES_AT_ONCE = 128


class _Search(threading.Thread, Generic[T]):
    """A thread that runs one experiment's function, and pauses whenever that needs a run of the tool.

    Only one such thread goes at a time, so they need no locks.
    """

    def __init__(self, search: Callable[[], T]) -> None:
        super().__init__(daemon=True)
        self._search = search
        self._needs: SimpleQueue[list[Any]] = SimpleQueue()
        self._may_go_on: SimpleQueue[bool] = SimpleQueue()
        self.found: Future[T] = Future()

    def run(self) -> None:
        try:
            self.found.set_result(self._search())
        except BaseException as error:
            self.found.set_exception(error)
        self._needs.put([])

    def wait_for(self, runs: list[Any]) -> None:
        self._needs.put(runs)
        if not self._may_go_on.get():
            raise CancelledError

    def advance(self) -> list[Any]:
        """Resumes the experiment until it needs more runs of the tool, and returns those. Empty once it has ended."""
        if self.ident is None:
            self.start()
        else:
            self._may_go_on.put(True)
        return self._needs.get()

    def abandon(self) -> None:
        self._may_go_on.put(False)


class Driver(Generic[Run, Outcome]):
    """Performs runs of the tool on request, each only once, and remembers their outcomes.

    The callback `perform` is given all the runs that are wanted at one time, and may make them in any order or at once.
    """

    def __init__(self, perform: Callable[[Sequence[Run]], Mapping[Run, Outcome]]) -> None:
        self._perform = perform
        self.outcomes: dict[Run, Outcome] = {}

    def run(self, runs: Iterable[Run]) -> None:
        if not (wanted := [run for run in dict.fromkeys(runs) if run not in self.outcomes]):
            return
        if isinstance(search := threading.current_thread(), _Search):
            search.wait_for(wanted)
        else:
            self.outcomes.update(self._perform(wanted))

    def outcome(self, run: Run) -> Outcome:
        self.run([run])
        return self.outcomes[run]

    def side_by_side(
        self, searches: Sequence[Callable[[], T]], should_stop: Callable[[], bool] = lambda: False
    ) -> list[T] | None:
        """Calls the functions in `searches` by turns, so that the runs of the tool that they ask for are batched.

        Returns what each function returned, or None as soon as `should_stop()` is true.
        """
        found: list[T] = []
        for start in range(0, len(searches), _SEARCHES_AT_ONCE):
            waiting = threads = [_Search(search) for search in searches[start : start + _SEARCHES_AT_ONCE]]
            try:
                while waiting:
                    if should_stop():
                        return None
                    needs = {thread: thread.advance() for thread in waiting}
                    waiting = [thread for thread, runs in needs.items() if runs]
                    self.run(run for runs in needs.values() for run in runs)
            finally:
                for thread in waiting:
                    thread.abandon()
            found += [thread.found.result() for thread in threads]
        return found
