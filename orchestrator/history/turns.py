"""Measures two versions in alternating rounds on one machine, so that changes in its speed affect both alike."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

import msgspec

from orchestrator.compare.checks import Check
from orchestrator.compare.model import Comparison
from orchestrator.compare.rows import compare
from orchestrator.compare.timing_ratios import timing_ratios
from orchestrator.errors import Interrupted
from orchestrator.platforms.model import Platform
from orchestrator.results.metrics import derive_figures
from orchestrator.results.model import Result
from orchestrator.results.rounds import record_rounds
from orchestrator.run.matrix import ProgressCallback, run_once
from orchestrator.run.plan import Plan
from orchestrator.run.progress import Activity, Pace
from orchestrator.text import count_of

DEFAULT_ROUNDS = 6
# While --fail-on slower cannot be decided, measuring goes on for up to this many times the rounds asked for.
_MOST_ROUNDS_FACTOR = 5

Round = tuple[Result, Result]


def _with_timings_of(first: Result, later: Sequence[Result]) -> Result:
    """Returns the result `first` with its timings replaced by those of the `later` runs, as the first only warms up."""
    if not later:
        return first
    for repository, *again in zip(
        first.repositories, *(result.repositories for result in later), strict=True
    ):
        repository.cold_index_ms = [ms for repeated in again for ms in repeated.cold_index_ms]
        repository.warm_index_ms = [ms for repeated in again for ms in repeated.warm_index_ms]
        repository.batch_ms = [ms for repeated in again for ms in repeated.batch_ms]
        for query, *repeats in zip(
            repository.queries, *(repeated.queries for repeated in again), strict=True
        ):
            query.search_ms = [ms for repeated in repeats for ms in repeated.search_ms]
    counts = ("cold_index_runs", "warm_index_runs", "search_runs")
    first.profile = msgspec.structs.replace(
        first.profile, **{n: getattr(first.profile, n) * len(later) for n in counts}
    )
    derive_figures(first)
    return first


def _record_later_rounds(first: Result, later: Sequence[Result]) -> None:
    queries = {(repository.id, query.id): query for repository, query in first.rows()}
    for repository, again in (row for result in later for row in result.rows() if row[1].error is None):
        rounds = [again.hits, *again.other_rounds]
        record_rounds(queries[repository.id, again.id], rounds, first.tool.score_tolerance)


def _compared(rounds: Sequence[Round], tolerated: float, *checks: Check) -> Comparison:
    """Builds the comparison of two versions from their alternating runs: verdicts, and ratios of timings.

    Each of `rounds` holds one result of each version. `tolerated` is the ratio of times that still passes. `checks` say
    why measuring ended early, if it did.
    """
    ratios, sides = timing_ratios(rounds[1:], tolerated), list(zip(*rounds, strict=True))
    for first, *later in sides:
        _record_later_rounds(first, later)
    base, other = (_with_timings_of(first, later) for first, *later in sides)
    comparison = compare(base, [other], with_stored=False)
    if errors := [side.first_error for pair in rounds[1:] for side in pair if not side.is_whole]:
        text = f"the tool failed in {len(errors):,} of {count_of(2 * len(rounds[1:]), 'timed run')}"
        comparison.checks.append(Check("timed-rounds", "broke", text, "timed rounds failed"))
        comparison.notes.append(f"Rounds that failed are left out of the ratios. The first said: {errors[0]}")
    if flaky := sum(row.is_confirmed_as("flaky") for row in comparison.rows):
        comparison.notes.append(
            f"The tool is flaky: in {count_of(flaky, 'row')}, one version disagreed with itself."
        )
    comparison.checks += checks
    return dataclasses.replace(comparison, timings=ratios)


def take_turns(
    plans: tuple[Plan, Plan],
    platform: Platform,
    rounds: int,
    tolerated: float,
    report: ProgressCallback,
    *,
    is_gated: bool,
) -> Comparison:
    """Measures two versions of a tool in alternating rounds, and compares their answers and timings.

    The first round gives the verdicts and warms the machine. The version that goes first changes every round.
    `tolerated` is the ratio of times that still passes. With `is_gated` (--fail-on slower), rounds are added while that
    is undecided.
    """
    done: list[Round] = []
    results: dict[int, Result] = {}
    pace = Pace(rounds)

    def wants_more() -> bool:
        if not plans[0].profile.timed or not all(side.is_whole for side in done[0]):
            return False
        is_undecided = is_gated and any(ratio.is_undecided for ratio in timing_ratios(done[1:], tolerated))
        return len(done) <= rounds * (_MOST_ROUNDS_FACTOR if is_undecided else 1)

    try:
        while not done or wants_more():
            timing = f"timing both versions ({pace.describe(len(done) - 1, 'rounds')})" if done else ""
            report("diff", Activity(timing or "measuring both versions", step=bool(done)))
            turn = (1, 0) if len(done) % 2 else (0, 1)
            for side in turn:
                results[side] = run_once(
                    dataclasses.replace(plans[side], baselines=plans[side].baselines and not done), platform
                )
            if done and any(results[n].is_whole and results[n].tool != done[0][n].tool for n in turn):
                text = "the tool was changed while it was being measured, so the rounds stopped there"
                return _compared(done, tolerated, Check("timed-rounds", "broke", text, "tool changed"))
            done.append((results[0], results[1]))
    except KeyboardInterrupt:
        if not results:
            raise
        if not done:
            raise Interrupted(results[0]) from None
        stopped = Check("timed-rounds", "unchecked", "the rounds were interrupted", "interrupted")
        raise Interrupted(_compared(done, tolerated, stopped)) from None
    return _compared(done, tolerated)
