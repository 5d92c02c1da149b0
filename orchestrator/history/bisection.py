"""Running the search for the versions that changed each row, and saying what it found."""

from __future__ import annotations

import dataclasses
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from orchestrator.compare.answers import judge
from orchestrator.compare.assessment import GATES, Assessment, assess
from orchestrator.compare.finding import as_lines, compose, few
from orchestrator.compare.model import Comparison, Row
from orchestrator.compare.rows import compare
from orchestrator.errors import EXIT_CHANGED, EXIT_OK, InputError, SamerunError
from orchestrator.explain.investigation import REPEATS
from orchestrator.explain.runner import DEFAULT_BUDGET, ExperimentRunner, Trial
from orchestrator.history.search import Boundary, VersionRun, VersionSearch
from orchestrator.history.versions import VersionLine
from orchestrator.platforms.model import Platform
from orchestrator.results.model import QueryResult
from orchestrator.run.matrix import Report
from orchestrator.run.plan import Plan
from orchestrator.text import count_of
from orchestrator.tools.load import with_version

_CHANGES = ("real-change", "undetermined")


@dataclass(frozen=True)
class RowChange:
    """One step at which a row changed: `row` compares `previous` with `version`.

    `candidates` holds `version`, after any that could not be measured and may have made the change instead.
    `is_confirmed` says that both sides kept their answers in repeated runs.
    """

    version: str
    previous: str
    candidates: Sequence[str]
    subject: str
    is_confirmed: bool
    row: Row


@dataclass(frozen=True)
class RowHistory:
    """A row that differs between the ends. `flaky_at` is a version that disagreed with itself on it."""

    row: Row
    changes: Sequence[RowChange]
    flaky_at: str | None = None


@dataclass(frozen=True)
class Bisection:
    """`ends` compares the two ends; None if nothing was run. `skipped` gives the reason for each version."""

    line: VersionLine
    ends: Comparison | None = None
    rows: Sequence[RowHistory] = ()
    measured: Sequence[str] = ()
    skipped: dict[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()

    def name_of(self, change: RowChange) -> str:
        first, last = map(self.line.short, (change.candidates[0], change.version))
        return last if len(change.candidates) == 1 else f"one of {first} to {last}"

    @property
    def assessment(self) -> Assessment:
        if self.ends is None:
            return Assessment(EXIT_OK, "Nothing was run.", is_compared=False)
        of_ends = assess(self.ends)
        if not self.rows:
            return of_ends
        line = self.line
        good, bad = (
            line.short(version) if version.startswith(name) else name
            for name, version in zip(
                line.ends or ("", ""), (line.versions[0], line.versions[-1]), strict=True
            )
        )
        first, *remarks = self._clauses()
        # The clauses above already speak of the rows that changed.
        remarks += [
            reason.text
            for reason in of_ends.reasons
            if reason.exit_code != EXIT_CHANGED or reason.name not in GATES
        ]
        if of_ends.exit_code == EXIT_OK:
            remarks.insert(0, "the gate allows that")
        finding, left_over = compose(f"From {good} to {bad}, {first}", remarks, of_ends.unchecked)
        return dataclasses.replace(of_ends, finding=finding, details=as_lines(left_over))

    def _clauses(self) -> Iterator[str]:
        noun, changes = self.line.noun, [change for history in self.rows for change in history.changes]
        if culprits := Counter(map(self.name_of, changes)):
            named = few([f"{name} ({count_of(rows, 'row')})" for name, rows in culprits.items()])
            changed = count_of(sum(bool(history.changes) for history in self.rows), "row")
            yield f"{changed} changed, in {count_of(len(culprits), noun)}: {named}"
        if doubtful := sum(history.row.verdict == "undetermined" for history in self.rows if history.changes):
            yield f"{doubtful:,} of them may be only ties broken another way"
        if not all(change.is_confirmed for change in changes):
            yield "not every change could be repeated"
        if flaky := sum(history.flaky_at is not None for history in self.rows):
            yield f"the tool is flaky in {count_of(flaky, 'row')}, for which no {noun} is to blame"
        if unplaced := sum(not history.changes and history.flaky_at is None for history in self.rows):
            yield f"no single {noun} accounts for {count_of(unplaced, 'row')}"


class Bisector:
    """Has a runner for each version, and they all spend one budget."""

    def __init__(
        self,
        plan: Plan,
        line: VersionLine,
        platform: Platform,
        budget: int | None,
        report: Report,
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

    def plan(self) -> list[str]:
        line, repositories = self._line, count_of(len(self._plan.repositories), "repository", "repositories")
        steps, repeats = math.ceil(math.log2(len(line.versions) - 1)), 2 * (REPEATS - 1)
        return [
            f"{count_of(len(line.versions), line.noun)}, from {line.short(line.versions[0])} to "
            f"{line.short(line.versions[-1])}. Both ends run on {repositories}, and again where a row changed.",
            f"Each change then takes about {count_of(steps, 'run')} of its repository to find and {repeats} to "
            f"confirm, which rows share. The budget is {count_of(self._budget, 'run')} of each repository.",
        ]

    def _runner(self, version: str) -> ExperimentRunner | None:
        if version not in self._runners and version not in self._unbuilt:
            name = self._line.short(version)
            try:
                runner = ExperimentRunner(
                    dataclasses.replace(self._plan, tool=with_version(self._plan.tool, version)),
                    self._platform,
                    budget=self._budget,
                    report=lambda _, text: self._report(name, text),
                    use_cache=self._use_cache,
                )
                runner.runs = self._spent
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
        limit, tolerance = self._plan.suite.suite.limit, self._plan.tool.tool.score_tolerance
        return judge(before, after, limit, tolerance, self._platform.name, repo)

    def _compare_ends(self) -> Comparison:
        results = []
        for version in (self._line.versions[0], self._line.versions[-1]):
            if (runner := self._runner(version)) is None:
                problem = f"{self._line.short(version)} cannot be measured: {self._unbuilt[version]}"
                raise InputError(problem, "Both ends must build.")
            results.append(runner.result([Trial(each.id, frozenset()) for each in self._plan.repositories]))
            self._is_spent |= any(each.not_run == "out-of-budget" for each in results[-1].repositories)
        return compare(results[0], results[1:], with_stored=False)

    def run(self) -> Bisection:
        for sentence in self.plan():
            self._report("bisect", sentence)
        ends = self._compare_ends()
        rows = {(row.repo, row.query): row for row in ends.rows if row.verdict in _CHANGES}
        search = VersionSearch(self._measure, lambda *two: self._judge(*two).verdict in _CHANGES)
        found = search.find(
            self._line.versions, rows, lambda *two: "score" in self._judge(*two).fields, self._line.branch_of
        )

        def change(key: tuple[str, str], at: Boundary) -> RowChange:
            before, after = search.answer(key, at.before), search.answer(key, at.after)
            assert before is not None and after is not None
            step, subject = self._judge(before, after, key[0]), self._line.subject(at.after)
            return RowChange(at.after, at.before, at.candidates, subject, search.is_confirmed(key, at), step)

        histories = [
            RowHistory(row, [change(key, at) for at in found.get(key, ())], search.flaky.get(key))
            for key, row in rows.items()
        ]
        return Bisection(
            self._line, ends, histories, list(self._runners), self._unbuilt | self._failed, self._notes()
        )

    def _notes(self) -> list[str]:
        fresh = self._spent.total()
        cost = f"which took {count_of(fresh, 'new run')}" if fresh else "all from runs that were remembered"
        notes = [f"{count_of(len(self._runners), self._line.noun)} measured, {cost}."]
        if self._is_spent:
            notes.append(f"The budget of {count_of(self._budget, 'run')} is spent; raise it with --budget.")
        if flaky := {row for runner in self._runners.values() for row in runner.flaky}:
            notes.append(f"The tool is flaky: one version ranked {count_of(len(flaky), 'row')} in two ways.")
        return notes
