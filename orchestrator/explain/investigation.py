"""Proves which changes cause a difference, by repeated runs with and without them.

It knows nothing of tools: it is given a function that makes a run.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Generic, Literal, TypeVar

from orchestrator.compare.model import CheckOutcome

C = TypeVar("C")  # A change.
A = TypeVar("A")  # An answer.

# A tool that answers at random passes four runs each way at most once in 256 times.
REPEATS = 4
# The last runs each way, which may go side by side.
_PAIRS = 2

# Given the changes and the attempt of several runs, makes them side by side and returns their answers, or returns None.
RunTogether = Callable[[Sequence[tuple[tuple[C, ...], int]]], Sequence[A] | None]


class Unmeasured(Exception):
    """Raised when a run that an experiment needs failed or was not made, and so proves nothing either way."""

    def __init__(
        self, reason: str, state: Literal["broke", "out-of-budget", "impossible", "flaky"] = "broke"
    ) -> None:
        super().__init__(reason)
        self.outcome = CheckOutcome(state, reason)


class _Flaky(Exception):
    """Raised when two runs under equal conditions give different answers. `args` holds the changes they ran with."""


@dataclass
class Investigation(Generic[C]):
    """What the runs showed about which changes cause a difference.

    Each set in `confirmed` reproduces the row, and none of its members can be left out. `is_controlled` says that the
    run without changes gave the base's answer. `tried_in_vain` were run, and did not reproduce the row. `flaky_under`
    holds the changes under which two runs disagreed. `obstacle` is why a run could not be made.
    """

    confirmed: list[tuple[C, ...]] = field(default_factory=list)
    ruled_out: list[C] = field(default_factory=list)
    is_controlled: bool = False
    flaky_under: tuple[C, ...] | None = None
    obstacle: Unmeasured | None = None
    tried_in_vain: list[C] = field(default_factory=list)

    @property
    def needed(self) -> list[C]:
        return list(dict.fromkeys(change for changes in self.confirmed for change in changes))


def _minimal_subset(kept: tuple[C, ...], reproduces: Callable[[tuple[C, ...]], bool]) -> tuple[C, ...]:
    size = len(kept) // 2
    while len(kept) > 1:
        smaller = (kept[:start] + kept[start + size :] for start in range(0, len(kept), size))
        if found := next((subset for subset in smaller if subset and reproduces(subset)), None):
            kept, size = found, min(size, max(1, len(found) // 2))
        elif size == 1:
            break
        else:
            size //= 2
    return kept


def narrow(changes: tuple[C, ...], reproduces: Callable[[tuple[C, ...]], bool]) -> tuple[C, ...]:
    """Bisects `changes` to a subset for which `reproduces` is true, and from which no member can be left out.

    `reproduces` must be true of `changes` and false of the empty set. Most rows have one cause, so if one half fails,
    the cause is assumed to be in the other without a test: one cause among 2**n takes at most n + 1 tests.
    """
    suspects = known = changes
    while len(suspects) > 1:
        middle = len(suspects) // 2
        if reproduces(suspects[:middle]):
            suspects = known = suspects[:middle]
        else:
            suspects = suspects[middle:]
    return suspects if reproduces(suspects) else _minimal_subset(known, reproduces)


def changes_with_effect(
    changes: tuple[C, ...], moves: Callable[[tuple[C, ...]], bool]
) -> list[tuple[C, ...]]:
    """Bisects `changes` into the small subsets for which `moves` is true: single changes, or ones that act together.

    If `moves` is false of them all together, that one test is all that it takes, and the list is empty.
    """
    if not changes or not moves(changes):
        return []
    half = len(changes) // 2
    found = (
        changes_with_effect(changes[:half], moves) + changes_with_effect(changes[half:], moves)
        if half
        else []
    )
    return found or [narrow(changes, moves)]


@dataclass
class _Investigator(Generic[C, A]):
    run: Callable[[tuple[C, ...], int], A]
    candidates: tuple[C, ...]
    is_control: Callable[[A], bool]
    is_other: Callable[[A], bool]
    same: Callable[[A, A], bool]
    investigation: Investigation[C]
    is_picked: bool
    run_together: RunTogether[C, A]

    def reproduces(self, changes: tuple[C, ...]) -> bool:
        return bool(changes) and self.is_other(self.run(changes, 0))

    def _check_repeat(self, changes: tuple[C, ...], answer: A) -> None:
        first = self.run(changes, 0)
        # Equality within a tolerance is not transitive, so also compare each repeat with both sides.
        changed_sides = any(test(first) != test(answer) for test in (self.is_control, self.is_other))
        if changed_sides or not self.same(first, answer):
            raise _Flaky(*changes)

    def repeat(self, changes: tuple[C, ...], times: int) -> A:
        first = self.run(changes, 0)
        for attempt in range(1, times):
            self._check_repeat(changes, self.run(changes, attempt))
        return first

    def _repeat_in_pairs(self, changes: tuple[C, ...], times: int) -> bool:
        """Makes the last two repeats with `changes` and the last two without them, running them at the same time.

        `times` is the total number of runs with `changes` that confirming them takes. Returns False if the runs cannot
        be made at the same time, and raises _Flaky if a repeat disagrees with its first run.
        """
        runs = [
            run for back in range(_PAIRS, 0, -1) for run in ((changes, times - back), ((), REPEATS - back))
        ]
        if (answers := self.run_together(runs)) is None:
            return False
        for (made, _), answer in zip(runs, answers, strict=True):
            self._check_repeat(made, answer)
        return True

    def confirm(self, changes: tuple[C, ...]) -> None:
        found = narrow(changes, self.reproduces)
        # The run that selected these changes cannot also confirm them.
        times = REPEATS + (self.is_picked or len(self.candidates) > 1)
        self.repeat(found, times - _PAIRS)
        for member in found if len(found) > 1 else ():
            self.repeat(tuple(change for change in found if change != member), REPEATS - 1)
        # Repeat the unchanged run afterwards too, or answers that drift over time would be blamed on the change.
        if not self._repeat_in_pairs(found, times):
            self.repeat(found, times)
            self.repeat((), REPEATS)
        self.investigation.confirmed.append(found)

    def _without_those_found(self) -> tuple[C, ...] | None:
        """Looks for another cause of the row, independent of those confirmed so far. Returns its changes, or None.

        It reruns with all candidate changes except one from each confirmed set, which disables the known causes.
        """
        rests = (
            tuple(c for c in self.candidates if c not in out)
            for out in product(*self.investigation.confirmed)
        )
        return next(filter(self.reproduces, rests), None)

    def _search_each_alone(self) -> None:
        """Tests each change by itself. One may reproduce the row even where all of them together do not."""
        for change in self.candidates:
            try:
                if self.reproduces((change,)):
                    self.confirm((change,))
                else:
                    self.investigation.tried_in_vain.append(change)
            except Unmeasured as error:
                self.investigation.obstacle = self.investigation.obstacle or error

    def search(self) -> None:
        try:
            is_reproduced = self.reproduces(self.candidates)
        except Unmeasured as error:
            is_reproduced, self.investigation.obstacle = False, error
        if not is_reproduced:
            return self._search_each_alone()
        enough: tuple[C, ...] | None = self.candidates
        while enough:
            self.confirm(enough)
            enough = self._without_those_found()
        self.investigation.ruled_out = [
            change for change in self.candidates if change not in self.investigation.needed
        ]
        self.investigation.tried_in_vain = list(self.investigation.ruled_out)
        return None


def investigate(
    run: Callable[[tuple[C, ...], int], A],
    candidates: Sequence[C],
    *,
    is_picked: bool = False,
    is_control: Callable[[A], bool],
    reproduces: Callable[[A], bool],
    same: Callable[[A, A], bool],
    controls: int = REPEATS,
    run_together: RunTogether[C, A] = lambda _: None,
) -> Investigation[C]:
    """Proves by repeated runs which of the `candidates` changes turn the base's answer into the other side's.

    `run(changes, attempt)` returns the answer under the base's conditions plus `changes`; with none, that is the
    control. It must make a fresh run for each attempt, and cache the answer. `is_control` recognizes the base's answer,
    `reproduces` the other side's, and `same` says whether two repeats agree.

    If no cause is confirmed, the control is run `controls` times, to expose a flaky tool. `is_picked` says that the
    candidates were chosen because their first run matched, so that run cannot also confirm them. `run_together` makes a
    proof's last four runs at the same time, two with the changes and two without, or returns None if it cannot.
    """
    investigation: Investigation[C] = Investigation()
    investigator = _Investigator(
        run, tuple(candidates), is_control, reproduces, same, investigation, is_picked, run_together
    )
    try:
        control = investigator.repeat((), REPEATS // 2)
        investigation.is_controlled = is_control(control) and not reproduces(control)
        if investigation.is_controlled:
            investigator.search()
        if not investigation.confirmed:
            investigator.repeat((), controls)
    except _Flaky as flaky:
        return Investigation(flaky_under=flaky.args)
    except Unmeasured as error:
        investigation.obstacle = investigation.obstacle or error
    return investigation
