"""Detects a tool that only now and then disagrees with itself, and finds the conditions that make it steady."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from orchestrator.compare.labels import names_by_fact
from orchestrator.compare.model import Cause
from orchestrator.conditions.base import Change, Setup, describe
from orchestrator.conditions.registry import BUILTIN, conditions_of
from orchestrator.explain.cause_search import Changes
from orchestrator.explain.investigation import REPEATS, Unmeasured, investigate
from orchestrator.explain.runner import ExperimentRunner, RowKey, Trial
from orchestrator.results.rounds import disagree

# Searching again is far cheaper than running again.
_FEW_ROUNDS, _MOST_ROUNDS, _ROUNDS_MS = 2, 64, 10_000
_STEADY_RUNS = 12
_ELSEWHERE = "look for a hash map, a random seed or a clock in compiled code, or for a service that it calls"


def flaky_note(key: RowKey, why: str = "") -> str:
    return (
        f"The tool is flaky: two runs under the same conditions ranked `{key[1]}` on {key[0]} differently, so no "
        f"difference between the sides is blamed. {why or '`samerun verify` shows what moves.'}"
    )


def _many_rounds(runner: ExperimentRunner, trial: Trial) -> int:
    """How many times each query can be repeated in about ten seconds, judged by a short timed run."""
    each_ms = (runner.outcome(trial._replace(rounds=_FEW_ROUNDS)).repository.tool_ms or 1) / _FEW_ROUNDS
    return max(_FEW_ROUNDS, min(_MOST_ROUNDS, int(_ROUNDS_MS / each_ms)))


def search_for_flakiness(runner: ExperimentRunner, trials: Iterable[Trial]) -> None:
    """Repeats each query many times, and records in `runner.flaky` those whose ranking changes now and then."""
    for trial in dict.fromkeys(trials):
        if not runner.flaky:
            runner.run([trial._replace(rounds=_many_rounds(runner, trial))])


def _agree(runner: ExperimentRunner, first: Trial, changes: Changes, attempts: range) -> bool:
    """Whether the tool ranks every query the same way each time, when it is rerun with the conditions `changes`.

    `first` is the run to repeat, once for each of `attempts`. Repeated searches within one run must agree too.
    """
    setup = runner.setup(first.setup, changes)
    trials = [first._replace(setup=setup, attempt=attempt) for attempt in attempts]
    runner.run(trials)
    outcomes = [runner.outcomes[trial] for trial in trials]
    for repository in (outcome.repository for outcome in outcomes):
        if all(query.error for query in repository.queries):
            raise Unmeasured(repository.error or repository.queries[0].error or "")
    for change in changes:
        if reason := change.condition.without_effect(change.value or "", outcomes[0]):
            raise Unmeasured(reason, "impossible")
    by_query = zip(*(outcome.repository.queries for outcome in outcomes), strict=True)
    return not any(disagree(answers, runner.comparer.tolerance) for answers in by_query)


def _batch_agrees(runner: ExperimentRunner, first: Trial, size: int, changes: Changes, batch: int) -> bool:
    return _agree(runner, first, changes, range(batch * size, (batch + 1) * size))


def _steadied_by(runner: ExperimentRunner, trial: Trial, changes: Changes) -> Changes:
    """Tests whether the conditions `changes`, such as a fixed seed, stop a tool being flaky. Returns those needed.

    Empty if it stays flaky. For a proof, batches of repeated runs must agree with the changes and disagree without. If
    the tool disagrees too seldom for that, larger batches are tried once. Raises Unmeasured if it is still undecided.
    """
    short = trial._replace(rounds=_FEW_ROUNDS)
    for size in (2, 3):
        first = short if size == 2 else trial._replace(rounds=_many_rounds(runner, trial))
        agrees = partial(_batch_agrees, runner, first, size)
        if not agrees(changes, 0):
            return ()
        found = investigate(
            agrees, changes, is_control=operator.not_, reproduces=bool, same=operator.eq, controls=0
        )
        if found.confirmed:
            # A small batch can agree by luck, so require many runs to give the same answer.
            return (
                found.confirmed[0] if _agree(runner, short, found.confirmed[0], range(_STEADY_RUNS)) else ()
            )
        if found.obstacle:
            raise found.obstacle
        if found.flaky_under:
            return ()
    raise Unmeasured("The tool disagrees with itself too seldom to tell.", "flaky")


@dataclass
class _Steadying:
    """The attempts to make a flaky tool steady on one repository: changes that worked, failed or were not tested."""

    proved: list[Changes] = field(default_factory=list)
    in_vain: list[Change] = field(default_factory=list)
    untested: dict[Change, str] = field(default_factory=dict)

    @property
    def sentence(self) -> str:
        if self.proved:
            hints = " ".join(change.condition.hint for change in self.proved[0])
            nouns = " and ".join(change.condition.noun for change in self.proved[0])
            return f"It became steady with {describe(self.proved[0])}, where samerun controls the {nouns}. {hints}"
        tried = " or ".join(map(str, self.in_vain))
        sentences = [f"It disagrees with itself with {tried} too: {_ELSEWHERE}."] if tried else []
        for reason, names in names_by_fact(
            (change.key, why) for change, why in self.untested.items()
        ).items():
            sentences.append(f"Not tested: {', '.join(names)}. {reason}")
        return " ".join(sentences)


def _steady(runner: ExperimentRunner, trial: Trial, changes: Iterable[Change]) -> _Steadying:
    """Tries the conditions `changes`, such as a fixed seed, to see which make a flaky tool give repeatable answers.

    Each is tried alone. If none works, they are tried together, as the tool may have several sources of randomness.
    """
    found = _Steadying()
    for change in (change for change in changes if runner.setup(trial.setup, [change]) != trial.setup):
        try:
            if proved := _steadied_by(runner, trial, (change,)):
                found.proved.append(proved)
            else:
                found.in_vain.append(change)
        except Unmeasured as error:
            found.untested[change] = str(error)
    if not found.proved and len(found.in_vain) > 1:
        with suppress(Unmeasured):
            found.proved += filter(None, [_steadied_by(runner, trial, tuple(found.in_vain))])
    return found


def _steadying_changes(runner: ExperimentRunner) -> Iterator[Change]:
    for name, condition in conditions_of(runner.plan.tool).items():
        value = BUILTIN.get(name, condition).steadying
        # The tool's definition may redefine a built-in condition. Then use the value only if the definition lists it.
        if value and (condition is BUILTIN.get(name) or value in condition.sweep):
            yield Change(condition, value)


def _causes(runner: ExperimentRunner, trial: Trial, changes: Changes) -> list[Cause]:
    detail = (
        f"with {describe(changes)} it gave one answer in {_STEADY_RUNS} runs; "
        f"without, it disagreed with itself in each of {REPEATS} batches of runs"
    )
    command = runner.command(runner.setup(trial.setup, changes))
    return [Cause(change.cause, "confirmed", detail, command) for change in changes]


def why_flaky(
    runner: ExperimentRunner, rows: Mapping[RowKey, Setup]
) -> tuple[dict[RowKey, list[Cause]], str]:
    """Finds the conditions, such as a single core or a fixed random seed, under which flaky rows stop varying.

    Returns those conditions as causes by repository and query, and a sentence that sums up the search.
    """
    rows = dict(rows)  # A copy, since the runs below may add to the runner's flaky rows.
    causes: dict[RowKey, list[Cause]] = {}
    outcomes = []
    for trial in {repo: Trial(repo, setup) for (repo, _), setup in reversed(rows.items())}.values():
        outcomes.append(found := _steady(runner, trial, _steadying_changes(runner)))
        if proved := [cause for changes in found.proved for cause in _causes(runner, trial, changes)]:
            causes |= {key: proved for key in (*rows, *runner.flaky) if key[0] == trial.repo}
    best = max(outcomes, key=lambda found: bool(found.proved), default=_Steadying())
    return causes, best.sentence
