"""Makes the runs of experiments: in batches, from the cache where possible, and within a budget."""

from __future__ import annotations

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import Literal, NamedTuple, TypeVar

from msgspec.structs import replace

from orchestrator.conditions.base import Change, Observation, Setup, describe, with_changes
from orchestrator.conditions.registry import BUILTIN
from orchestrator.errors import InputError, SamerunError
from orchestrator.explain import run_cache
from orchestrator.explain.comparer import AnswerComparer
from orchestrator.explain.driver import Driver
from orchestrator.explain.paired_runs import Pairing, can_share_the_machine
from orchestrator.explain.repeat_command import repeat_command
from orchestrator.platforms.model import Platform
from orchestrator.results.metrics import derive_figures
from orchestrator.results.model import Profile, RepositoryResult, Result
from orchestrator.results.rounds import disagree
from orchestrator.run.matrix import ProgressCallback, ignore_progress, run_once, run_side_by_side
from orchestrator.run.plan import PROFILES, Plan
from orchestrator.run.progress import Activity, Pace
from orchestrator.text import count_of

T = TypeVar("T")
RowKey = tuple[str, str]

DEFAULT_BUDGET = 64
DEEP_HITS = 20_000
_DISTURBED = (
    " The tool failed or answered differently when two runs shared the machine, so those were repeated one at a time."
    " It may depend on the load, or keep a file or a port that all its runs share."
)


class Trial(NamedTuple):
    """One run of an experiment: one repository under one set of conditions.

    `attempt` numbers the repeats, each a separate run. `is_deep` asks for DEEP_HITS hits, far past the suite's limit.
    With several `rounds`, each query is searched that many times, and timed. `platform` is set to run on another
    platform than the usual one. Repeats marked `is_paired` may be run at the same time as each other.
    """

    repo: str
    setup: Setup
    attempt: int = 0
    is_deep: bool = False
    rounds: int = 1
    platform: ExperimentRunner | None = None
    is_traced: bool = False
    is_paired: bool = False

    @property
    def first(self) -> Trial:
        """Attempt 0 of the same repository, conditions and platform, with no extra hits, rounds, tracing or pairing."""
        return Trial(self.repo, self.setup, platform=self.platform)


def _batches(trials: Iterable[Trial]) -> list[list[Trial]]:
    """Groups the runs that differ only in repository, because one worker can make them."""
    batches: dict[Trial, list[Trial]] = defaultdict(list)
    for trial in trials:
        batches[trial._replace(repo="")].append(trial)
    return list(batches.values())


def _described(batch: list[Trial]) -> str:
    first = batch[0]
    how = ["again"] * bool(first.attempt) + [f"with {describe(first.setup)}"] * bool(first.setup)
    how += ["for longer lists"] * first.is_deep + ["with a trace"] * first.is_traced
    how += [f"with {first.rounds} searches of each query"] * (first.rounds > 1)
    return " ".join([", ".join(trial.repo for trial in batch), *how])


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
        self._pairing = Pairing(self.comparer)
        self._probes: dict[Setup, Result] = {}
        self._commands: dict[Setup, str] = {}

    def say(self, text: str) -> None:
        self._report("experiment", text)

    def command(self, setup: Setup) -> str:
        if setup not in self._commands:
            self._commands[setup] = repeat_command(self.plan, setup, self._platform_spec)
        return self._commands[setup]

    def cost(self) -> str:
        """A sentence on how many runs the experiments made, and how many they took from the cache."""
        fresh = count_of(max(self.runs.values()), "run") if self.runs else "no new run"
        if len(self.runs) > 1:
            fresh = f"up to {fresh} of each of {len(self.runs):,} repositories"
        cached = (
            f", and reused {count_of(self._recalled, 'earlier run')} from the cache" if self._recalled else ""
        )
        disturbed = _DISTURBED if self._pairing.was_disturbed else ""
        return f"The experiments on {self.platform.name} took {fresh}{cached}.{disturbed}"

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

    def can_pair(self, setups: Iterable[Setup]) -> bool:
        """Whether two runs may be made at the same time, under any of the sets of conditions in `setups`.

        That needs a local platform with more than one core, runs that share nothing such as a cache folder, and no
        condition that concerns the machine's load.
        """
        changes = [change for setup in setups for change in setup]
        has_spare_cores = self.platform.kind == "local" and self._cores > 1
        return has_spare_cores and can_share_the_machine(self.plan.tool.tool, changes)

    @cached_property
    def _cores(self) -> int:
        return int(BUILTIN["threads"].observe(Observation(self.probe(), RepositoryResult(id=""))) or 1)

    def _run_trials(self, trials: Sequence[Trial]) -> dict[Trial, Observation]:
        """Makes the given runs, batching those that differ only in repository, and returns the outcome of each.

        A run that could not be made has the reason in its repository's `error`.
        """
        outcomes: dict[Trial, Observation] = {}
        for batch in _batches(trial for trial in trials if not trial.is_paired):
            runner = batch[0].platform or self
            outcomes |= runner._recall_or_run(batch, runner._run_fresh)
        self._compare_with_first_runs(outcomes)
        if paired := [trial for trial in trials if trial.is_paired]:
            outcomes |= (made := self._recall_or_run(paired, self._run_paired))
            self._compare_with_first_runs(made)
        return outcomes

    def _compare_with_first_runs(self, outcomes: Mapping[Trial, Observation]) -> None:
        for trial, outcome in outcomes.items():
            first = (self.outcomes.get(trial.first) or outcomes.get(trial.first, outcome)).repository
            self._note_flaky_rows(trial, first, outcome.repository)
            if trial.attempt and trial._replace(attempt=0) == trial.first:
                self._pairing.note_repeat(first, outcome.repository)

    def _note_flaky_rows(self, trial: Trial, first: RepositoryResult, again: RepositoryResult) -> None:
        # ZFS, for one, lists every copy of a folder in another order, and then the conditions are not equal.
        runs = [first, again] if first.walk == again.walk and first.queries else [again]
        for answers in zip(*(run.queries for run in runs), strict=False):
            if disagree(answers, self.comparer.tolerance):
                (trial.platform or self).flaky.setdefault((trial.repo, answers[0].id), trial.setup)

    def _plan_for(self, trial: Trial) -> Plan:
        plan = dataclasses.replace(
            self.plan.under(trial.setup),
            lists_past_limit=trial.attempt < self.runs_with_lists,
            is_traced=trial.is_traced,
        )
        if trial.rounds > 1:
            plan = dataclasses.replace(plan, profile=Profile("rounds", search_runs=trial.rounds, timed=True))
        return plan

    def _cache_for(self, trial: Trial) -> run_cache.RunCache:
        if (probe := self.probe(trial.setup)).error is not None:
            raise SamerunError(probe.error)
        kind = trial.attempt, trial.is_deep, trial.rounds, trial.is_traced, trial.is_paired
        return run_cache.RunCache(self._plan_for(trial), probe, kind)

    def _not_made(
        self, trial: Trial, reason: str, not_run: Literal["out-of-budget"] | None = None
    ) -> Observation:
        return Observation(self.probe(), RepositoryResult(id=trial.repo, error=reason, not_run=not_run))

    def _recall_or_run(
        self, trials: Sequence[Trial], run: Callable[[Sequence[Trial]], Mapping[Trial, Observation]]
    ) -> dict[Trial, Observation]:
        """Takes what it can from the cache, has `run` make the other runs, and caches those."""
        outcomes: dict[Trial, Observation] = {}
        try:
            caches: dict[Trial, run_cache.RunCache] = {}
            for batch in _batches(trials):
                caches |= dict.fromkeys(batch, self._cache_for(batch[0]))
            for trial in trials if self._use_cache else ():
                if recalled := caches[trial].recall(trial.repo):
                    outcomes[trial] = recalled
                    self._recalled += 1
            for trial, outcome in run([trial for trial in trials if trial not in outcomes]).items():
                outcomes[trial] = outcome
                caches[trial].remember(outcome)
        except SamerunError as error:
            return {trial: outcomes.get(trial) or self._not_made(trial, str(error)) for trial in trials}
        return outcomes

    def _run_paired(self, trials: Sequence[Trial]) -> Mapping[Trial, Observation]:
        one_at_a_time = partial(self._run_fresh, trials, cores=1)
        if self.flaky or not trials:
            return one_at_a_time()
        # A control and a change go together. So do both pairs of a proof, if there is a core for each of their runs.
        at_once = 4 if self._cores >= 4 * max(map(len, _batches(trials))) else 2
        side_by_side = partial(self._run_fresh, trials, at_once, cores=self._cores // at_once)
        first_runs = {trial: self.outcomes[trial.first] for trial in trials}
        return self._pairing.run(side_by_side, one_at_a_time, first_runs)

    def _run_fresh(
        self, trials: Sequence[Trial], at_once: int = 1, cores: int | None = None
    ) -> dict[Trial, Observation]:
        """Makes the runs `trials` without looking in the cache, and returns the outcome of each.

        Runs that differ only in repository form a batch. `at_once` batches run at a time, each given `cores` CPU cores.
        A run that the budget does not allow is not made, and its outcome says so.
        """
        spent = f"The budget of {count_of(self.budget, 'run')} is spent; raise it with --budget."
        outcomes = {trial: self._not_made(trial, spent, "out-of-budget") for trial in trials}
        waiting = _batches(trials)
        if at_once > 1:  # Partners of one size end together, so neither has the machine to itself.
            waiting.sort(key=lambda batch: (-len(batch), batch[0].attempt))
        for start in range(0, len(waiting), at_once):
            done = self.runs.total()
            if batches := list(filter(None, map(self._spend_budget, waiting[start : start + at_once]))):
                self._announce(batches, done)
                for batch, result in zip(batches, self._run_batches(batches, cores), strict=True):
                    for repository in result.repositories:
                        outcomes[batch[0]._replace(repo=repository.id)] = Observation(result, repository)
        return outcomes

    def _spend_budget(self, batch: list[Trial]) -> list[Trial]:
        """Counts the runs of a batch against the budget, and returns those that it allows."""
        allowed = [trial for trial in batch if self.runs[trial.repo] < self.budget]
        self.runs.update(trial.repo for trial in allowed)
        return allowed

    def _announce(self, batches: Sequence[list[Trial]], done: int) -> None:
        step = f"running {', beside '.join(dict.fromkeys(map(_described, batches)))}"
        self._report("experiment", Activity(f"{step} ({self.pace.describe(done, 'runs')})", step))

    def _run_batches(self, batches: Sequence[list[Trial]], cores: int | None) -> list[Result]:
        plans = []
        for batch in batches:
            plan = self._plan_for(batch[0])
            tool = plan.tool.changed(depth=max(plan.tool.tool.depth, DEEP_HITS * batch[0].is_deep))
            only = frozenset(trial.repo for trial in batch)
            plans.append(dataclasses.replace(plan, tool=tool, only=only, cores=cores))
        if len(plans) == 1:
            return [run_once(plans[0], self.platform)]
        return run_side_by_side(plans, self.platform)
