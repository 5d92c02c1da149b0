"""Makes the runs of experiments: in batches, from the cache where possible, and within a budget."""

from __future__ import annotations

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from orchestrator.conditions.base import Change, Observation, Setup, describe, with_changes
from orchestrator.conditions.registry import BUILTIN
from orchestrator.errors import InputError, SamerunError
from orchestrator.explain import run_cache
from orchestrator.explain.comparer import AnswerComparer
from orchestrator.explain.driver import Driver
from orchestrator.explain.repeat_command import repeat_command
from orchestrator.platforms.model import Platform
from orchestrator.results.metrics import derive_figures
from orchestrator.results.model import Profile, RepositoryResult, Result
from orchestrator.results.rounds import disagree
from orchestrator.run.matrix import ProgressCallback, ignore_progress, run_once
from orchestrator.run.plan import PROFILES, Plan
from orchestrator.run.progress import Activity, Pace
from orchestrator.text import count_of

T = TypeVar("T")
RowKey = tuple[str, str]

DEFAULT_BUDGET = 64
DEEP_HITS = 20_000


class Trial(NamedTuple):
    """One run of an experiment: one repository under one set of conditions.

    `attempt` numbers the repeats, each a separate run. `is_deep` asks for DEEP_HITS hits, far past the suite's limit.
    With several `rounds`, each query is searched that many times, and timed. `platform` is set to run on another
    platform than the usual one.
    """

    repo: str
    setup: Setup
    attempt: int = 0
    is_deep: bool = False
    rounds: int = 1
    platform: ExperimentRunner | None = None
    is_traced: bool = False


def check_platform(platform: Platform) -> None:
    if platform.vary:
        raise InputError(
            f"The platform `{platform.name}` fixes {', '.join(platform.vary)}, and experiments set the conditions.",
            "Name a platform without `vary`.",
        )


class ExperimentRunner(Driver[Trial, Observation]):
    """Runs the tool for experiments on one platform, in batches and with a cache.

    `budget` limits the runs of any one repository; cached runs are free. `platform_spec` is the --platform value to
    print in commands. `flaky` collects each row that two runs under equal conditions ranked differently. For progress
    lines, the caller sets `pace.total` to the number of runs that it expects.
    """

    def __init__(
        self,
        plan: Plan,
        platform: Platform,
        *,
        budget: int | None = None,
        report: ProgressCallback = ignore_progress,
        platform_spec: str | None = None,
        use_cache: bool = True,
    ) -> None:
        super().__init__(self._run_trials)
        check_platform(platform)
        self.plan = dataclasses.replace(
            plan, profile=PROFILES["untimed"], baselines=False, shard=None, is_traced=False, resolved_tools={}
        )
        self.platform, self.budget = platform, DEFAULT_BUDGET if budget is None else budget
        self.comparer = AnswerComparer(plan.suite.suite.limit, plan.tool.tool.score_tolerance)
        self._report, self._platform_spec, self._use_cache = report, platform_spec, use_cache
        # How many attempts record hits past the suite's limit. A repeat need not: it only has to give the same answer.
        self.runs_with_lists = 1
        self.flaky: dict[RowKey, Setup] = {}
        self.runs: Counter[str] = Counter()
        self.pace = Pace(is_estimate=True)
        self._recalled = 0
        self._probes: dict[Setup, Result] = {}
        self._commands: dict[Setup, str] = {}

    def say(self, text: str) -> None:
        self._report("experiment", text)

    def command(self, setup: Setup) -> str:
        if setup not in self._commands:
            self._commands[setup] = repeat_command(self.plan, setup, self._platform_spec)
        return self._commands[setup]

    def cost(self) -> str:
        cached = f"{count_of(self._recalled, 'earlier run')} from the cache" if self._recalled else ""
        most = f"up to {count_of(max(self.runs.values(), default=0), 'run')} of each of"
        fresh = f"{most} {count_of(len(self.runs), 'repository', 'repositories')}" if self.runs else ""
        runs = ", and ".join(filter(None, [fresh, cached])) or "no run"
        return f"The experiments on {self.platform.name} took {runs}."

    def probe(self, setup: Iterable[Change] = ()) -> Result:
        """Installs the tool under the conditions in `setup`, and returns a result with no rows that describes it.

        The result describes the platform too.
        """
        own = frozenset(
            c for c in setup if c.condition.changes_installation or c.condition not in BUILTIN.values()
        )
        if own not in self._probes:
            self._probes[own] = run_cache.probe_installation(self.plan.under(own), self.platform)
        return self._probes[own]

    @cached_property
    def _native(self) -> list[Change]:
        seen = Observation(self.probe(), RepositoryResult(id=""))
        built_in = (
            condition
            for condition in BUILTIN.values()
            if condition.name not in self.plan.tool.tool.conditions
        )
        return [Change(condition, condition.observe(seen)) for condition in built_in]

    def setup(self, control: Iterable[Change], changes: Iterable[Change] = ()) -> Setup:
        """Works out the conditions to set for one experiment: the base's (`control`), overridden by `changes`.

        Those that this platform has anyway are left out.
        """
        return with_changes(control, changes).difference(self._native)

    def result(self, trials: Sequence[Trial]) -> Result:
        """Makes the given runs, each of one repository, and merges their outcomes into one result."""
        self.run(trials)
        outcomes = [self.outcomes[trial] for trial in trials]
        merged = replace(outcomes[0].result, repositories=[outcome.repository for outcome in outcomes])
        derive_figures(merged)
        return merged

    def run_searches(self, searches: Sequence[Callable[[], T]]) -> list[T] | None:
        """Calls functions that each look for the cause of one row, so that they share their runs of the tool.

        Returns what each function returned, or None as soon as the tool proves flaky.
        """
        self.probe()  # Install the tool now, where Ctrl-C works, and not in a search's thread.
        return self.side_by_side(searches, should_stop=lambda: bool(self.flaky))

    def _run_trials(self, trials: Sequence[Trial]) -> dict[Trial, Observation]:
        """Makes the given runs, batching those that differ only in repository, and returns the outcome of each.

        A run that could not be made has the reason in its repository's `error`.
        """
        outcomes: dict[Trial, Observation] = {}
        batches: dict[Trial, list[str]] = defaultdict(list)
        for trial in trials:
            batches[trial._replace(repo="")].append(trial.repo)
        for batch, repos in batches.items():
            try:
                found = (batch.platform or self)._run_batch(batch, repos)
                reason = f"The budget of {count_of(self.budget, 'run')} is spent; raise it with --budget."
                lacking = RepositoryResult(id="", error=reason, not_run="out-of-budget")
            except SamerunError as error:
                found, lacking = {}, RepositoryResult(id="", error=str(error))
            for repo in repos:
                failure = Observation(self.probe(), replace(lacking, id=repo))
                outcomes[batch._replace(repo=repo)] = found.get(repo, failure)
        for trial, outcome in outcomes.items():
            first = trial._replace(attempt=0, is_deep=False, rounds=1, is_traced=False)
            earlier = self.outcomes.get(first) or outcomes.get(first, outcome)
            self._note_flaky_rows(trial, earlier.repository, outcome.repository)
        return outcomes

    def _note_flaky_rows(self, trial: Trial, first: RepositoryResult, again: RepositoryResult) -> None:
        # ZFS, for one, lists every copy of a folder in another order, and then the conditions are not equal.
        runs = [first, again] if first.walk == again.walk and first.queries else [again]
        for answers in zip(*(run.queries for run in runs), strict=False):
            if disagree(answers, self.comparer.tolerance):
                (trial.platform or self).flaky.setdefault((trial.repo, answers[0].id), trial.setup)

    def _announce(self, batch: Trial, repos: list[str]) -> None:
        how = [f"with {describe(batch.setup)}"] if batch.setup else []
        how += ["for longer lists"] * batch.is_deep + ["with a trace"] * batch.is_traced
        how += [f"with {batch.rounds} searches of each query"] * (batch.rounds > 1)
        step = " ".join([f"running {', '.join(repos)}{' again' * bool(batch.attempt)}", *how])
        pace = self.pace.describe(self.runs.total(), "runs")
        self._report("experiment", Activity(f"{step} ({pace})", step))

    def _run_batch(self, batch: Trial, repos: list[str]) -> dict[str, Observation]:
        probe, plan = self.probe(batch.setup), self.plan.under(batch.setup)
        if probe.error is not None:
            raise SamerunError(probe.error)
        plan = dataclasses.replace(
            plan, lists_past_limit=batch.attempt < self.runs_with_lists, is_traced=batch.is_traced
        )
        if batch.rounds > 1:
            plan = dataclasses.replace(plan, profile=Profile("rounds", search_runs=batch.rounds, timed=True))
        cache = run_cache.RunCache(plan, probe, (batch.attempt, batch.is_deep, batch.rounds, batch.is_traced))
        found = {repo: recalled for repo in repos if self._use_cache and (recalled := cache.recall(repo))}
        self._recalled += len(found)
        if to_run := [repo for repo in repos if repo not in found and self.runs[repo] < self.budget]:
            self._announce(batch, to_run)
            self.runs.update(to_run)
            tool = plan.tool.changed(depth=max(plan.tool.tool.depth, DEEP_HITS * batch.is_deep))
            result = run_once(dataclasses.replace(plan, tool=tool, only=frozenset(to_run)), self.platform)
            for repository in result.repositories:
                found[repository.id] = Observation(result, repository)
                cache.remember(found[repository.id])
        return found
