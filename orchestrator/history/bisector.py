"""Runs `bisect`: searches for the versions that changed each row, or for the first that misses a --min floor."""

from __future__ import annotations

import math
import operator
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from orchestrator.compare.answers import judge
from orchestrator.compare.checks import Check
from orchestrator.compare.effects import Effects
from orchestrator.compare.labels import LabelledResult
from orchestrator.compare.model import CHANGED, Comparison, Row
from orchestrator.compare.rows import compare
from orchestrator.compare.threshold_checks import floor_checks
from orchestrator.compare.thresholds import Threshold
from orchestrator.compare.tie_ranges import row_ranges
from orchestrator.errors import InputError, Interrupted, SamerunError
from orchestrator.explain.investigation import REPEATS
from orchestrator.explain.runner import DEFAULT_BUDGET, ExperimentRunner, RowKey, Trial
from orchestrator.history.bisection import Bisection, FirstMiss, RowChange, RowHistory
from orchestrator.history.search import Boundary, VersionRun, VersionSearch
from orchestrator.history.versions import VersionLine
from orchestrator.platforms.model import Platform
from orchestrator.results.metric_table import MRR, Metric, leading_metric
from orchestrator.results.model import QueryResult, Result
from orchestrator.run.matrix import ProgressCallback
from orchestrator.run.plan import Plan
from orchestrator.run.progress import Activity, Pace
from orchestrator.text import count_of
from orchestrator.tools.load import with_version

# A --min threshold is about the whole suite, so the search for it treats the suite as a single row with this key.
_SUITE: RowKey = ("suite", "misses")


def _worst_first(ends: Comparison, *, moved_only: bool) -> list[Row]:
    """The rows that differ between the oldest and the newest version, the largest fall in the main metric first.

    The main metric is the first that the user chose, or else MRR. Rows in which no metric moved come last, or with
    `moved_only` are left out.
    """
    effects = Effects(ends.base, ends.pairs[0])
    moved = {id(shift.row): effects.leading_change(shift) for shift in effects.shifts if any(shift.changes)}
    rows = [row for row in ends.rows if row.verdict in CHANGED and (id(row) in moved or not moved_only)]
    return sorted(rows, key=lambda row: (id(row) not in moved, moved.get(id(row), 0)))


class Bisector:
    """Measures versions of a tool to find those that changed each row. All versions share one budget of runs."""

    def __init__(
        self,
        plan: Plan,
        line: VersionLine,
        platform: Platform,
        budget: int | None,
        report: ProgressCallback,
        *,
        use_cache: bool,
    ) -> None:
        self._plan, self._line, self._platform, self._report = plan, line, platform, report
        self._budget, self._use_cache = DEFAULT_BUDGET if budget is None else budget, use_cache
        self._spent: Counter[str] = Counter()
        self._runners: dict[str, ExperimentRunner] = {}
        self._unbuilt: dict[str, str] = {}
        self._failed: dict[str, str] = {}
        self._is_spent = False
        self._announced: set[tuple[str, str, str]] = set()
        self._limit, self._tolerance = plan.suite.suite.limit, plan.tool.tool.score_tolerance
        self._steps = math.ceil(math.log2(len(line.versions) - 1))
        self._pace = Pace(is_estimate=True, may_grow=True)  # Each merge or further change adds a search.

    def plan(self) -> list[str]:
        line, repositories = self._line, count_of(len(self._plan.repositories), "repository", "repositories")
        steps, repeats = self._steps, 2 * (REPEATS - 1)
        return [
            f"{count_of(len(line.versions), line.noun)}, from {line.short(line.versions[0])} to "
            f"{line.short(line.versions[-1])}. Both ends run on {repositories}, and again where a row changed.",
            f"Each change then takes about {count_of(steps, 'run')} of its repository to find and {repeats} to "
            f"confirm, which rows share. The budget is {count_of(self._budget, 'run')} of each repository.",
        ]

    def _report_run(self, version: str, text: str) -> None:
        step = version, text.step if isinstance(text, Activity) else text
        self._report("bisect", Activity(f"at {version}, {text}", step))

    def _runner(self, version: str) -> ExperimentRunner | None:
        if version not in self._runners and version not in self._unbuilt:
            name = self._line.short(version)
            try:
                runner = ExperimentRunner(
                    replace(self._plan, tool=with_version(self._plan.tool, version)),
                    self._platform,
                    budget=self._budget,
                    report=lambda _, text: self._report_run(name, text),
                    use_cache=self._use_cache,
                )
                runner.runs, runner.pace = self._spent, self._pace
                if error := runner.probe().error:
                    raise SamerunError(error)
                self._runners[version] = runner
            except SamerunError as failure:
                self._unbuilt[version] = str(failure)
                self._report(name, f"skipped: {failure}")
        return self._runners.get(version)

    def _measure(self, runs: Sequence[VersionRun]) -> dict[VersionRun, dict[str, QueryResult]]:
        answers: dict[VersionRun, dict[str, QueryResult]] = {}
        for version in dict.fromkeys(run.version for run in runs):
            trials = {
                run: Trial(run.repo, frozenset(), run.attempt) for run in runs if run.version == version
            }
            if (runner := self._runner(version)) is None:
                answers |= {run: {} for run in trials}
                continue
            runner.run(trials.values())
            for run, trial in trials.items():
                repository = runner.outcomes[trial].repository
                if repository.not_run == "out-of-budget":
                    self._is_spent = True
                    continue
                answers[run] = {query.id: query for query in repository.queries if query.error is None}
                if not repository.is_whole:
                    errors = [repository.error, *(query.error for query in repository.queries)]
                    self._failed.setdefault(version, f"{run.repo}: {next(filter(None, errors))}")
        return answers

    def _judge(self, before: QueryResult, after: QueryResult, repo: str = "") -> Row:
        return judge(before, after, self._limit, self._tolerance, self._platform.name, repo)

    def _result(self, version: str, attempt: int = 0) -> Result | None:
        """The result of one version on the whole suite, or None if the version does not build.

        Runs are cached. To measure the version again, pass an `attempt` number that was not used before.
        """
        if (runner := self._runner(version)) is None:
            return None
        result = runner.result(
            [Trial(repository.id, frozenset(), attempt) for repository in self._plan.repositories]
        )
        self._is_spent |= any(repository.not_run == "out-of-budget" for repository in result.repositories)
        return result

    def _compare(self, *versions: str) -> Comparison:
        results = []
        for version in versions:
            if (result := self._result(version)) is None:
                problem = f"{self._line.short(version)} cannot be measured: {self._unbuilt[version]}"
                raise InputError(problem, "Both ends must build.")
            results.append(result)
        return compare(results[0], results[1:], with_stored=False)

    def _expect(self, repositories: int) -> None:
        """Updates the number of runs that the progress lines expect the bisection to take.

        The estimate assumes one search for one change in each repository. `repositories` is their number.
        """
        self._pace.total = self._spent.total() + repositories * (self._steps + 2 * (REPEATS - 1))

    def _search_rows(self, rows: Sequence[Row], metric: Metric) -> Iterator[list[RowHistory]]:
        """Finds the versions that changed `rows`, and after each stage of the search yields all that is found so far.

        Of a row's changes, the one that moved `metric` most comes first.
        """

        def value(query: QueryResult) -> float:
            if not query.is_labelled:
                return 0
            return row_ranges([metric], query, self._limit, self._tolerance)[0].expected

        search = VersionSearch(
            self._measure,
            differ=lambda before, after: self._judge(before, after).verdict in CHANGED,
            size=lambda before, after: abs(value(after) - value(before)),
        )

        def drifted(before: QueryResult, after: QueryResult) -> bool:
            return "score" in self._judge(before, after).fields

        def change(key: RowKey, at: Boundary) -> RowChange:
            before, after = search.answer(key, at.before), search.answer(key, at.after)
            assert before is not None and after is not None
            step, subject = self._judge(before, after, key[0]), self._line.subject(at.after)
            return RowChange(at.after, at.before, at.candidates, subject, search.is_confirmed(key, at), step)

        self._expect(len({row.repo for row in rows}))
        by_key = {(row.repo, row.query): row for row in rows}
        for found in search.find_in_stages(self._line.versions, list(by_key), drifted, self._line.branch_of):
            yield [
                RowHistory(by_key[key], [change(key, at) for at in boundaries], search.flaky.get(key))
                for key, boundaries in found.items()
            ]

    def _misses(self, result: Result | None, floors: Sequence[Threshold]) -> bool | None:
        """Whether the result misses one of the --min or --min-each `floors`. None if that cannot be told."""
        if result is None or not result.is_whole:
            return None
        states = {check.state for check in floor_checks([LabelledResult("", result)], floors).checks}
        return "failed" in states or (False if states == {"passed"} else None)

    def _search_floor(self, floors: Sequence[Threshold], ends: Comparison) -> Bisection:
        """Bisects for the first version that misses --min or --min-each, and lists the rows that changed in it."""

        def measure(runs: Sequence[VersionRun]) -> dict[VersionRun, dict[str, bool]]:
            answers = {}
            for run in runs:
                result = self._result(run.version, run.attempt)
                misses = self._misses(result, floors)
                if self._is_spent and misses is None:
                    break
                answers[run] = {} if misses is None else {_SUITE[1]: misses}
                if result is not None and misses is None:
                    self._failed.setdefault(
                        run.version, result.first_error or "its ties leave the floor open"
                    )
            return answers

        self._expect(len(self._plan.repositories))
        search = VersionSearch(measure, operator.ne)
        boundaries = search.find(self._line.versions, [_SUITE], branch_of=self._line.branch_of).get(_SUITE)
        if not boundaries:
            text = "the tool is flaky around the floor, so no version is named"
            ends.checks.append(Check("bisection", "unchecked", text))
            return self._found(ends, [])
        at = boundaries[0]
        step = (
            at.after,
            at.before,
            at.candidates,
            self._line.subject(at.after),
            search.is_confirmed(_SUITE, at),
        )
        rows = _worst_first(self._compare(at.before, at.after), moved_only=True)
        missed = [floor for floor in floors if self._misses(self._result(at.after), [floor])]
        histories = [RowHistory(row, [RowChange(*step[:4], self._repeats(row, at), row)]) for row in rows]
        return replace(self._found(ends, histories), first_miss=FirstMiss(str(missed[0]), *step))

    def _repeats(self, row: Row, at: Boundary) -> bool:
        """Whether a row's change between two versions (`at`) is repeatable: each gave one answer in all its runs."""
        for version, first in ((at.before, row.base), (at.after, row.other)):
            outcomes = self._runners[version].outcomes
            runs = [outcomes.get(Trial(row.repo, frozenset(), attempt)) for attempt in range(REPEATS)]
            answers = [
                query for run in runs if run for query in run.repository.queries if query.id == row.query
            ]
            assert first is not None
            if len(answers) < REPEATS or any(
                self._judge(first, again).verdict in CHANGED for again in answers
            ):
                return False
        return True

    def _found(self, ends: Comparison, histories: Sequence[RowHistory]) -> Bisection:
        skipped = self._unbuilt | self._failed
        return Bisection(self._line, ends, histories, list(self._runners), skipped, self._notes())

    def _announce(self, found: Bisection) -> None:
        """Prints "QUERY changed in VERSION" for each change in `found` that was not printed before."""
        for history in found.rows:
            repo, query = history.row.repo, history.row.query
            for change in history.changes:
                if (repo, query, change.version) not in self._announced:
                    self._announced.add((repo, query, change.version))
                    where = f"{found.name_of(change)} {change.subject}".strip()
                    self._report("bisect", f"{repo} {query} changed in {where}")

    def run(self, floors: Sequence[Threshold] = (), *, moved_only: bool = False) -> Bisection:
        """Bisects for the versions that changed each row, or with `moved_only` each row in which a metric moved.

        If the oldest version meets the --min or --min-each `floors` and the newest misses them, it finds the first
        version that misses them instead. On Ctrl-C, raises Interrupted with what it had found.
        """
        for sentence in self.plan():
            self._report("bisect", sentence)
        self._pace.total = 2 * len(self._plan.repositories)
        ends = self._compare(self._line.versions[0], self._line.versions[-1])
        rows, found = _worst_first(ends, moved_only=moved_only), self._found(ends, [])
        try:
            if floors and [self._misses(result, floors) for result in ends.results] == [False, True]:
                return self._search_floor(floors, ends)
            for histories in self._search_rows(rows, leading_metric(*ends.results, default=MRR)):
                found = self._found(ends, histories)
                self._announce(found)
        except KeyboardInterrupt:
            searched = f"{len(found.rows):,} of {count_of(len(rows), 'row')}"
            text = f"the search was interrupted after {searched}, and may have missed changes"
            ends.checks.append(Check("bisection", "unchecked", text))
            raise Interrupted(self._found(ends, found.rows)) from None
        notes = list(found.notes)
        if floors:
            notes.append(
                "No floor is met at the first end and missed at the last, so the rows were searched."
            )
        if left_out := sum(row.verdict in CHANGED for row in ends.rows) - len(rows):
            notes.append(f"Not searched, as they moved no metric: {count_of(left_out, 'changed row')}.")
        return replace(found, notes=notes)

    def _notes(self) -> list[str]:
        fresh = self._spent.total()
        cost = f"which took {count_of(fresh, 'new run')}" if fresh else "all from runs that were remembered"
        notes = [f"{count_of(len(self._runners), self._line.noun)} measured, {cost}."]
        if self._is_spent:
            notes.append(f"The budget of {count_of(self._budget, 'run')} is spent; raise it with --budget.")
        if flaky := {row for runner in self._runners.values() for row in runner.flaky}:
            notes.append(f"The tool is flaky: one version ranked {count_of(len(flaky), 'row')} in two ways.")
        return notes
