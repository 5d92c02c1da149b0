"""Where experiments run: in batches, from the cache if they can, and within a budget."""

from __future__ import annotations

import dataclasses
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from orchestrator.conditions import BUILTIN
from orchestrator.errors import InputError, SamerunError
from orchestrator.explain import memory
from orchestrator.explain.changes import Change, Setup, describe, over, plan_under
from orchestrator.explain.commands import repeat_command
from orchestrator.platforms.model import Platform
from orchestrator.results.model import RepositoryResult, Result
from orchestrator.run.matrix import Report, run_once
from orchestrator.run.plan import PROFILES, Plan
from orchestrator.text import count_of

DEFAULT_BUDGET = 32


class Trial(NamedTuple):
    """One repository under one setup. Trials that differ only in `attempt` are separate runs."""

    repo: str
    setup: Setup
    attempt: int = 0


class Untried(Exception):
    """A search needs a trial that has not run yet."""

    def __init__(self, trial: Trial) -> None:
        self.trial = trial


def check_platform(platform: Platform) -> None:
    if platform.vary:
        raise InputError(
            f"The platform `{platform.name}` fixes {', '.join(platform.vary)}, and experiments set the conditions.",
            "Name a platform without `vary`.",
        )


class Bench:
    """`budget` limits the runs of any one repository; what the cache holds is free."""

    def __init__(
        self,
        plan: Plan,
        platform: Platform,
        *,
        budget: int = DEFAULT_BUDGET,
        report: Report = lambda _name, _text: None,
        platform_spec: str | None = None,
        use_cache: bool = True,
    ) -> None:
        check_platform(platform)
        self.plan = dataclasses.replace(plan, profile=PROFILES["untimed"], baselines=False, shard=None)
        self.platform, self.budget = platform, budget
        self._report, self._platform_spec, self._use_cache = report, platform_spec, use_cache
        self.outcomes: dict[Trial, RepositoryResult] = {}
        self.runs: Counter[str] = Counter()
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
        cached = f"; {count_of(self._recalled, 'result')} came from the cache" if self._recalled else ""
        repositories = count_of(len(self.runs), "repository", "repositories")
        most = f" up to {count_of(max(self.runs.values()), 'time')}" if self.runs else ""
        return f"The experiments on {self.platform.name} ran {repositories}{most}{cached}."

    def probe(self, setup: Iterable[Change]) -> Result:
        """The platform, and the tool as `setup` installs it there."""
        own = frozenset(change for change in setup if change.key not in BUILTIN)
        if own not in self._probes:
            self._probes[own] = memory.probe_installation(plan_under(self.plan, own), self.platform)
        return self._probes[own]

    def setup(self, control: Iterable[Change], changes: Iterable[Change] = ()) -> Setup:
        """`control` with `changes` made, and without an encoding that needs no imitating on this platform."""
        is_windows = self.platform.os == "windows" or (self.platform.kind == "local" and os.name == "nt")
        native = () if is_windows else [Change("encoding", "utf-8", "encoding")]
        return over(control, changes).difference(native)

    def outcome(self, trial: Trial) -> RepositoryResult:
        if trial not in self.outcomes:
            raise Untried(trial)
        return self.outcomes[trial]

    def settle(self, searches: Sequence[Callable[[], object]]) -> None:
        """Calls each search again and again, running what they lack in between, so that rows share runs."""
        while searches:
            waiting, wanted = [], []
            for search in searches:
                try:
                    search()
                except Untried as untried:
                    waiting.append(search)
                    wanted.append(untried.trial)
            self.run(wanted)
            searches = waiting

    def run(self, trials: Iterable[Trial]) -> None:
        """Gives every trial an outcome. One that could not be measured gets the reason as its `error`."""
        batches: dict[tuple[Setup, int], list[str]] = defaultdict(list)
        for trial in dict.fromkeys(trials):
            if trial not in self.outcomes:
                batches[trial.setup, trial.attempt].append(trial.repo)
        for (setup, attempt), repos in batches.items():
            try:
                found = self._run_batch(setup, attempt, repos)
                reason = f"The budget of {count_of(self.budget, 'run')} is spent; raise it with --budget."
            except SamerunError as error:
                found, reason = {}, str(error)
            for repo in repos:
                self.outcomes[Trial(repo, setup, attempt)] = found.get(repo) or RepositoryResult(
                    id=repo, error=reason
                )

    def _run_batch(self, setup: Setup, attempt: int, repos: list[str]) -> dict[str, RepositoryResult]:
        probe, plan = self.probe(setup), plan_under(self.plan, setup)
        if probe.error is not None:
            raise SamerunError(probe.error)
        installation = memory.installation_digest(plan, probe)
        entries = {
            repo: entry for repo in repos if (entry := memory.entry_for(installation, plan, repo, attempt))
        }
        found = {
            repo: recalled
            for repo, entry in entries.items()
            if self._use_cache and (recalled := memory.recall(entry))
        }
        self._recalled += len(found)
        to_run = [repo for repo in repos if repo not in found and self.runs[repo] < self.budget]
        if to_run:
            self.runs.update(to_run)
            self.say(f"{', '.join(to_run)}{' again' if attempt else ''}: {describe(setup) or 'as it is'}")
            result = run_once(dataclasses.replace(plan, only=frozenset(to_run)), self.platform)
            for repository in result.repositories:
                found[repository.id] = repository
                if repository.id in entries:
                    memory.remember(entries[repository.id], repository)
        return found
