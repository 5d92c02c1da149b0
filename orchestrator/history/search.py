"""Finding, in a line of versions, each one that changed a row. It runs nothing itself."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Generic, NamedTuple, TypeVar

Answer = TypeVar("Answer")
RowKey = tuple[str, str]

# Both sides of a change are run this often, so that a coin of any bias passes for one less than once in 100.
RUNS_OF_EACH_SIDE = 4


class VersionRun(NamedTuple):
    """One repository at one version. Each `attempt` is a run of its own."""

    version: str
    repo: str
    attempt: int = 0


@dataclass(frozen=True)
class Boundary:
    """A row changed after `before`, in one of `candidates`. Only the last of those could be measured."""

    before: str
    candidates: tuple[str, ...]

    @property
    def after(self) -> str:
        return self.candidates[-1]


class VersionSearch(Generic[Answer]):
    """`measure` gives each run's answers by query. It leaves out a query that failed, and a run past the budget.

    `differ` says whether two answers are a change. `flaky` gains each row that two runs of one version changed.
    """

    def __init__(
        self,
        measure: Callable[[Sequence[VersionRun]], Mapping[VersionRun, Mapping[str, Answer]]],
        differ: Callable[[Answer, Answer], bool],
    ) -> None:
        self._measure, self._differ = measure, differ
        self._answers: dict[VersionRun, Mapping[str, Answer]] = {}
        self._unaffordable: set[VersionRun] = set()
        self.flaky: dict[RowKey, str] = {}

    def _run(self, runs: Collection[VersionRun]) -> None:
        if wanted := [run for run in dict.fromkeys(runs) if run not in self._answers]:
            self._answers.update(self._measure(wanted))
            self._unaffordable.update(set(wanted) - self._answers.keys())

    def answer(self, row: RowKey, version: str, attempt: int = 0) -> Answer | None:
        return self._answers.get(VersionRun(version, row[0], attempt), {}).get(row[1])

    def _boundaries(
        self, row: RowKey, line: Sequence[str], differ: Callable[[Answer, Answer], bool]
    ) -> Iterator[Boundary]:
        known = [(at, answer) for at, v in enumerate(line) if (answer := self.answer(row, v)) is not None]
        for (low, before), (high, after) in pairwise(known):
            if differ(before, after):
                yield Boundary(line[low], tuple(line[low + 1 : high + 1]))

    def _next_run(self, repo: str, boundary: Boundary) -> VersionRun | None:
        runs = [VersionRun(version, repo) for version in boundary.candidates]
        if self._unaffordable.intersection(runs):
            return None
        tried = [-1, *(at for at, run in enumerate(runs) if run in self._answers)]
        low, high = max(pairwise(tried), key=lambda stretch: stretch[1] - stretch[0])
        # One failure is stepped round. Several suggest a broken stretch, which halving leaves sooner.
        middle = (len(runs) - 2) // 2 if len(tried) <= 3 else (low + high) // 2
        return runs[min(max(middle, low + 1), high - 1)] if high - low > 1 else None

    def narrow(
        self,
        line: Sequence[str],
        rows: Collection[RowKey],
        differ: Callable[[Answer, Answer], bool] | None = None,
    ) -> dict[RowKey, list[Boundary]]:
        """Halves every stretch of `line` whose ends differ, for all rows at once."""
        self._run([VersionRun(version, repo) for version in (line[0], line[-1]) for repo, _ in rows])
        while True:
            found = {row: list(self._boundaries(row, line, differ or self._differ)) for row in rows}
            wanted = [
                self._next_run(row[0], each) for row, boundaries in found.items() for each in boundaries
            ]
            if not any(wanted):
                return found
            self._run(list(filter(None, wanted)))

    def repeat(self, versions: Mapping[RowKey, Collection[str]], runs: int = RUNS_OF_EACH_SIDE) -> None:
        """Runs each row's versions until they have had `runs` runs, or the row has proved flaky."""
        for attempt in range(1, runs):
            open_ = [(row, version) for row in versions if row not in self.flaky for version in versions[row]]
            self._run([VersionRun(version, row[0], attempt) for row, version in open_])
            for row, version in open_:
                first, again = self.answer(row, version), self.answer(row, version, attempt)
                if first is not None and again is not None and self._differ(first, again):
                    self.flaky.setdefault(row, version)

    def is_confirmed(self, row: RowKey, boundary: Boundary) -> bool:
        return row not in self.flaky and all(
            self.answer(row, version, attempt) is not None
            for version in (boundary.before, boundary.after)
            for attempt in range(RUNS_OF_EACH_SIDE)
        )

    def find(
        self,
        line: Sequence[str],
        rows: Collection[RowKey],
        drift: Callable[[Answer, Answer], bool] | None = None,
        branch_of: Callable[[str], Sequence[str]] = lambda _version: (),
    ) -> dict[RowKey, list[Boundary]]:
        """The changes of each row that is not flaky, oldest first. `rows` differ between the ends of `line`.

        `drift` is a slighter difference, looked for where no single step is a change. `branch_of` gives the line
        that a merge brought in.
        """
        self._run([VersionRun(version, repo) for version in (line[0], line[-1]) for repo, _ in rows])
        self.repeat(dict.fromkeys(rows, (line[0], line[-1])), runs=2)
        found = self._through_merges(line, [row for row in rows if row not in self.flaky], branch_of)
        found |= self.narrow(line, [row for row, boundaries in found.items() if not boundaries], drift)
        self.repeat({row: [v for each in found[row] for v in (each.before, each.after)] for row in found})
        return {row: boundaries for row, boundaries in found.items() if row not in self.flaky}

    def _through_merges(
        self, line: Sequence[str], rows: Collection[RowKey], branch_of: Callable[[str], Sequence[str]]
    ) -> dict[RowKey, list[Boundary]]:
        found = self.narrow(line, rows)
        for merge in dict.fromkeys(each for boundaries in list(found.values()) for each in boundaries):
            branch = branch_of(merge.after) if len(merge.candidates) == 1 else ()
            if not branch:
                continue
            moved = [row for row in rows if merge in found[row]]
            self._run([VersionRun(version, repo) for version in (branch[0], branch[-1]) for repo, _ in moved])
            # Otherwise the change needed both parents, and the merge itself made it.
            brought_in = [
                row
                for row in moved
                if self._agree(row, branch[0], merge.before) and self._agree(row, branch[-1], merge.after)
            ]
            for row, inner in self._through_merges(branch, brought_in, branch_of).items():
                at = found[row].index(merge)
                found[row][at : at + 1] = inner or [merge]
        return found

    def _agree(self, row: RowKey, one: str, another: str) -> bool:
        first, second = self.answer(row, one), self.answer(row, another)
        return first is not None and second is not None and not self._differ(first, second)
