"""The bisection algorithm: finds each version in a sequence that changed a row. The caller does the measuring."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count, pairwise, product
from typing import Generic, NamedTuple, TypeVar

from orchestrator.explain.driver import Driver
from orchestrator.explain.investigation import Unmeasured, investigate
from orchestrator.explain.runner import RowKey

Answer = TypeVar("Answer")


class VersionRun(NamedTuple):
    """Identifies one run of one version of the tool on one repository. `attempt` numbers the repeats."""

    version: str
    repo: str
    attempt: int = 0


@dataclass(frozen=True)
class Boundary:
    """The range of versions in which a row changed: after the version `before`, in one of the `candidates`.

    The last candidate has the new answer. Any before it have none, for example because they did not build.
    """

    before: str
    candidates: tuple[str, ...]

    @property
    def after(self) -> str:
        return self.candidates[-1]


class VersionSearch(Generic[Answer]):
    """Bisects a sequence of versions for many rows at once, sharing runs between them.

    `measure` gives each run's answers by query. It leaves out a query that failed, and a run past the budget. `differ`
    says whether two answers count as a change, and `size` how much that change matters. `flaky` maps a row to a version
    whose repeated runs disagreed on it.
    """

    def __init__(
        self,
        measure: Callable[[Sequence[VersionRun]], Mapping[VersionRun, Mapping[str, Answer]]],
        differ: Callable[[Answer, Answer], bool],
        size: Callable[[Answer, Answer], float] = lambda _before, _after: 0,
    ) -> None:
        self._differ, self._size = differ, size
        # A run past the budget has None for its outcome.
        self._driver: Driver[VersionRun, Mapping[str, Answer] | None] = Driver(
            lambda runs: {**dict.fromkeys(runs), **measure(runs)}
        )
        self.flaky: dict[RowKey, str] = {}
        self._confirmed: set[tuple[RowKey, Boundary]] = set()

    def _run_ends(self, line: Sequence[str], rows: Collection[RowKey], attempt: int = 0) -> None:
        self._driver.run(VersionRun(end, repo, attempt) for end in (line[0], line[-1]) for repo, _ in rows)

    def answer(self, row: RowKey, version: str, attempt: int = 0) -> Answer | None:
        """The row's answer at a version, from a run that was already made. None if there is none."""
        return (self._driver.outcomes.get(VersionRun(version, row[0], attempt)) or {}).get(row[1])

    def _boundaries(
        self, row: RowKey, line: Sequence[str], differ: Callable[[Answer, Answer], bool], most: int | None
    ) -> list[Boundary]:
        """The ranges in which the runs so far show that a row changed, oldest first. `most` keeps only the largest."""
        known = [(at, answer) for at, v in enumerate(line) if (answer := self.answer(row, v)) is not None]
        sizes = {
            Boundary(line[low], tuple(line[low + 1 : high + 1])): self._size(before, after)
            for (low, before), (high, after) in pairwise(known)
            if differ(before, after)
        }
        largest = sorted(sizes, key=sizes.__getitem__, reverse=True)[:most]
        return [boundary for boundary in sizes if boundary in largest]

    def _next_run(self, repo: str, boundary: Boundary) -> VersionRun | None:
        runs = [VersionRun(version, repo) for version in boundary.candidates]
        outcomes = self._driver.outcomes
        if any(outcomes.get(run, {}) is None for run in runs):
            return None
        tried = [-1, *(at for at, run in enumerate(runs) if run in outcomes)]
        low, high = max(pairwise(tried), key=lambda stretch: stretch[1] - stretch[0])
        # After one version that fails, try its neighbour. Several suggest a broken stretch, so halve it.
        middle = (len(runs) - 2) // 2 if len(tried) <= 3 else (low + high) // 2
        return runs[min(max(middle, low + 1), high - 1)] if high - low > 1 else None

    def narrow(
        self,
        line: Sequence[str],
        rows: Collection[RowKey],
        differ: Callable[[Answer, Answer], bool] | None = None,
        most: int | None = None,
    ) -> dict[RowKey, list[Boundary]]:
        """Bisects the versions in `line` for all `rows` at once. Returns the version ranges in which each row changed.

        `differ` says whether two answers count as a change. By default it is the test that this search was created
        with. `most` limits the search to that many of each row's changes, the largest.
        """
        self._run_ends(line, rows)
        while True:
            found = {row: self._boundaries(row, line, differ or self._differ, most) for row in rows}
            wanted = [
                self._next_run(row[0], boundary)
                for row, boundaries in found.items()
                for boundary in boundaries
            ]
            if not any(wanted):
                return found
            self._driver.run(filter(None, wanted))

    def _prove(self, row: RowKey, boundary: Boundary, differ: Callable[[Answer, Answer], bool]) -> None:
        """Reruns the versions just before and after a row's change, and records it as confirmed or the row as flaky."""

        def run(changes: tuple[str, ...], attempt: int) -> Answer:
            version = boundary.after if changes else boundary.before
            self._driver.run([VersionRun(version, row[0], attempt)])
            if (answer := self.answer(row, version, attempt)) is None:
                raise Unmeasured(f"{version} gave no answer.")
            return answer

        investigation = investigate(
            run,
            [boundary.after],
            is_control=lambda answer: not differ(run((), 0), answer),
            reproduces=lambda answer: not differ(run((boundary.after,), 0), answer),
            same=lambda one, another: not self._differ(one, another),
        )
        if investigation.flaky_under is not None:
            self.flaky.setdefault(row, boundary.after if investigation.flaky_under else boundary.before)
        elif investigation.confirmed:
            self._confirmed.add((row, boundary))

    def is_confirmed(self, row: RowKey, boundary: Boundary) -> bool:
        return (row, boundary) in self._confirmed

    def _screen_ends(self, line: Sequence[str], rows: Collection[RowKey]) -> None:
        """Runs the oldest and the newest version twice, so that no search is spent on a row that is plainly flaky."""
        for attempt in (0, 1):
            self._run_ends(line, rows, attempt)
        for row, end in product(rows, (line[0], line[-1])):
            first, again = self.answer(row, end), self.answer(row, end, 1)
            if first is not None and again is not None and self._differ(first, again):
                self.flaky.setdefault(row, end)

    def find(
        self,
        line: Sequence[str],
        rows: Collection[RowKey],
        drift: Callable[[Answer, Answer], bool] | None = None,
        branch_of: Callable[[str], Sequence[str]] = lambda _version: (),
        most: int | None = None,
    ) -> dict[RowKey, list[Boundary]]:
        """Bisects the versions in `line` to find where each of `rows` changed, and checks each change by repeated runs.

        Returns each row's changes, oldest first, without flaky rows. If no two neighbouring versions differ enough to
        count as a change, the more sensitive comparison `drift` is used. `branch_of` gives the commits that a merge
        brought in, which are then bisected too. `most` is as in `narrow`, and holds within each merge again.
        """
        self._screen_ends(line, rows)
        steps = self._through_merges(line, [row for row in rows if row not in self.flaky], branch_of, most)
        drifts = self.narrow(line, [row for row, boundaries in steps.items() if not boundaries], drift, most)
        found = steps | drifts
        self._driver.side_by_side(
            [
                partial(self._prove, row, boundary, drift if drift and row in drifts else self._differ)
                for row, boundaries in found.items()
                for boundary in boundaries
                if not self.is_confirmed(row, boundary)
            ]
        )
        return {row: boundaries for row, boundaries in found.items() if row not in self.flaky}

    def find_in_stages(
        self,
        line: Sequence[str],
        rows: Sequence[RowKey],
        drift: Callable[[Answer, Answer], bool] | None = None,
        branch_of: Callable[[str], Sequence[str]] = lambda _version: (),
    ) -> Iterator[dict[RowKey, list[Boundary]]]:
        """Does the work of `find` in stages, so that what matters most is known soon, and before the budget is spent.

        It finds the largest change of the first row, then of more and more rows, and then their smaller changes. After
        each stage it yields the changes so far of each row that it has begun. A flaky row has none.
        """

        def stage(taken: Sequence[RowKey], most: int) -> dict[RowKey, list[Boundary]]:
            found = self.find(line, taken, drift, branch_of, most)
            return {row: found.get(row, []) for row in taken}

        batch = 1
        while batch < len(rows):
            yield stage(rows[:batch], 1)
            batch *= 4
        so_far = None
        for most in count(1):
            found = stage(rows, most)
            if found == so_far:  # No row has a further change.
                return
            yield found
            so_far = found

    def _through_merges(
        self,
        line: Sequence[str],
        rows: Collection[RowKey],
        branch_of: Callable[[str], Sequence[str]],
        most: int | None,
    ) -> dict[RowKey, list[Boundary]]:
        found = self.narrow(line, rows, most=most)
        for merge in dict.fromkeys(
            boundary for boundaries in list(found.values()) for boundary in boundaries
        ):
            branch = branch_of(merge.after) if len(merge.candidates) == 1 else ()
            if not branch:
                continue
            moved = [row for row in rows if merge in found[row]]
            self._run_ends(branch, moved)
            # The rows that the branch changed by itself. The others needed both parents, so the merge is to blame.
            brought_in = [
                row
                for row in moved
                if self._agree(row, branch[0], merge.before) and self._agree(row, branch[-1], merge.after)
            ]
            for row, inner in self._through_merges(branch, brought_in, branch_of, most).items():
                at = found[row].index(merge)
                found[row][at : at + 1] = inner or [merge]
        return found

    def _agree(self, row: RowKey, one: str, another: str) -> bool:
        first, second = self.answer(row, one), self.answer(row, another)
        return first is not None and second is not None and not self._differ(first, second)
