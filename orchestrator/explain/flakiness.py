"""Catching a tool that seldom disagrees with itself, and finding out why one does."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping
from functools import partial

from orchestrator.compare.model import Cause
from orchestrator.conditions.base import Change, Setup
from orchestrator.conditions.registry import BUILTIN, conditions_of
from orchestrator.explain.investigation import REPEATS, Unmeasured, investigate
from orchestrator.explain.runner import ExperimentRunner, RowKey, Trial
from orchestrator.results.rounds import disagree

# Searching again is far cheaper than running again.
_FEW_ROUNDS, _MOST_ROUNDS, _ROUNDS_MS = 2, 64, 10_000
_ELSEWHERE = "look for a random seed, the order of a hash map, or a clock"


def flaky_note(key: RowKey, why: str = "") -> str:
    return (
        f"The tool is flaky: two runs under the same conditions ranked `{key[1]}` on {key[0]} differently, so no "
        f"difference between the sides is blamed. {why or '`samerun verify` shows what moves.'}"
    )


def _many_rounds(runner: ExperimentRunner, trial: Trial) -> int:
    """As many as fit in a few seconds, going by a run with few."""
    each_ms = (runner.outcome(trial._replace(rounds=_FEW_ROUNDS)).repository.tool_ms or 1) / _FEW_ROUNDS
    return max(_FEW_ROUNDS, min(_MOST_ROUNDS, int(_ROUNDS_MS / each_ms)))


def expose(runner: ExperimentRunner, trials: Iterable[Trial]) -> None:
    """Searches many times over, so that `runner.flaky` gains the rows that move only now and then."""
    for trial in dict.fromkeys(trials):
        if not runner.flaky:
            runner.run([trial._replace(rounds=_many_rounds(runner, trial))])


def _agrees(
    runner: ExperimentRunner, first: Trial, runs: int, changes: tuple[Change, ...], batch: int
) -> bool:
    """Whether a fresh batch of runs, and all their rounds, ranked every query alike."""
    setup = runner.setup(first.setup, changes)
    trials = [first._replace(setup=setup, attempt=batch * runs + number) for number in range(runs)]
    runner.run(trials)
    measured = [runner.outcomes[trial].repository for trial in trials]
    for each in measured:
        if all(query.error for query in each.queries):
            raise Unmeasured(each.error or "")
    by_query = zip(*(repository.queries for repository in measured), strict=True)
    return not any(disagree(answers, runner.comparer.tolerance) for answers in by_query)


def _steadies(runner: ExperimentRunner, trial: Trial, change: Change) -> bool | None:
    """None if that stayed open. The answer that is proved is whether a batch agrees.

    A tool that seldom disagrees gets a second, larger size of batch. Two chances of 1 in 256 stay under 1%.
    """
    for runs in (2, 3):
        rounds = _FEW_ROUNDS if runs == 2 else _many_rounds(runner, trial)
        agrees = partial(_agrees, runner, trial._replace(rounds=rounds), runs)
        try:
            if not agrees((change,), 0):
                return False
        except Unmeasured:
            return None
        found = investigate(
            agrees, [change], is_control=operator.not_, reproduces=bool, same=operator.eq, controls=0
        )
        if found.confirmed or found.flaky_under:
            return bool(found.confirmed)
    return None


def why_flaky(
    runner: ExperimentRunner, rows: Mapping[RowKey, Setup]
) -> tuple[dict[RowKey, list[Cause]], str]:
    """The cause of each row's disagreeing under its setup, where a condition steadies it, and a sentence."""
    rows = dict(rows)  # The runs below may add to the runner's.
    causes: dict[RowKey, list[Cause]] = {}
    sentences: list[str] = []
    # A definition's own condition of that name takes the built-in one's place, if it lists the value.
    changes = [
        Change(condition, value)
        for name, condition in conditions_of(runner.plan.tool).items()
        if (value := BUILTIN.get(name, condition).steadying) in condition.sweep
    ]
    for trial in {repo: Trial(repo, setup) for (repo, _), setup in reversed(rows.items())}.values():
        for change in (c for c in changes if runner.setup(trial.setup, [c]) != trial.setup):
            is_steadied = _steadies(runner, trial, change)
            if is_steadied:
                detail = (
                    f"with {change} it agreed with itself in {REPEATS} batches of runs, and in none without"
                )
                cause = Cause(
                    change.cause, "confirmed", detail, runner.command(runner.setup(trial.setup, [change]))
                )
                causes |= {key: [cause] for key in (*rows, *runner.flaky) if key[0] == trial.repo}
                sentences.insert(0, f"It is steady with {change}. {change.condition.hint}")
            elif is_steadied is not None:
                sentences.append(f"It disagrees with itself with {change} too: {_ELSEWHERE}.")
    return causes, next(iter(sentences), "")
