"""Measuring two versions by turns on one machine, so that its drift falls on both alike."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

import msgspec

from orchestrator.compare.model import Comparison
from orchestrator.compare.rows import compare, compare_pair
from orchestrator.compare.timing_ratios import timing_ratios
from orchestrator.errors import Interrupted
from orchestrator.platforms.model import Platform
from orchestrator.results.metrics import derive_figures
from orchestrator.results.model import Result
from orchestrator.run.matrix import Report, run_once
from orchestrator.run.plan import Plan
from orchestrator.text import count_of

DEFAULT_ROUNDS = 6
# While a gated interval still holds the tolerated ratio, up to this many times the rounds are taken.
_PATIENCE = 5

Round = tuple[Result, Result]


def _with_timings_of(first: Result, later: Sequence[Result]) -> Result:
    """The first round's answers, with the samples of the rounds that count."""
    if not later:
        return first
    for repository, *again in zip(first.repositories, *(each.repositories for each in later), strict=True):
        repository.cold_index_ms = [ms for each in again for ms in each.cold_index_ms]
        repository.warm_index_ms = [ms for each in again for ms in each.warm_index_ms]
        for query, *repeats in zip(repository.queries, *(each.queries for each in again), strict=True):
            query.search_ms = [ms for each in repeats for ms in each.search_ms]
    counts = ("cold_index_runs", "warm_index_runs", "search_runs")
    first.profile = msgspec.structs.replace(
        first.profile, **{n: getattr(first.profile, n) * len(later) for n in counts}
    )
    derive_figures(first)
    return first


def _note_other_rounds(first: Result, later: Sequence[Result]) -> set[tuple[str, str]]:
    """Records in `first` what a later round ranked otherwise, and returns those rows."""
    for row in (row for again in later for row in compare_pair(first, again).rows):
        if row.base and row.other and row.verdict in ("real-change", "undetermined", "tie-break"):
            row.base.other_round = row.other.hits
    return {(repository.id, query.id) for repository, query in first.rows() if query.other_round is not None}


def _compared(rounds: Sequence[Round], tolerated: float, notes: list[str]) -> Comparison:
    ratios, sides = timing_ratios(rounds[1:], tolerated), list(zip(*rounds, strict=True))
    if flaky := {row for first, *later in sides for row in _note_other_rounds(first, later)}:
        notes.append(
            f"The tool is flaky: in {count_of(len(flaky), 'row')}, one version disagreed with itself."
        )
    base, other = (_with_timings_of(first, later) for first, *later in sides)
    comparison = compare(base, [other], with_stored=False)
    if failed := [side.first_error for pair in rounds[1:] for side in pair if not side.is_whole]:
        notes.append(
            f"Rounds in which something failed are left out of the ratios. The first said: {failed[0]}"
        )
    return dataclasses.replace(comparison, notes=notes, timings=ratios)


def take_turns(
    plans: tuple[Plan, Plan],
    platform: Platform,
    rounds: int,
    tolerated: float,
    report: Report,
    *,
    is_gated: bool,
) -> Comparison:
    """A first round gives the verdicts and warms the machine. Each one after it starts with the other version."""
    done: list[Round] = []
    notes: list[str] = []

    def wants_more() -> bool:
        if not plans[0].profile.timed or not all(side.is_whole for side in done[0]):
            return False
        is_undecided = is_gated and any(each.is_undecided for each in timing_ratios(done[1:], tolerated))
        return len(done) <= rounds * (_PATIENCE if is_undecided else 1)

    try:
        while not done or wants_more():
            report("diff", f"round {len(done)}" if done else "measuring both versions")
            turn = (1, 0) if len(done) % 2 else (0, 1)
            results = {n: run_once(dataclasses.replace(plans[n], baselines=not done), platform) for n in turn}
            if done and any(results[n].is_whole and results[n].tool != done[0][n].tool for n in turn):
                notes.append("The tool was changed while it was being measured, so the rounds stopped there.")
                break
            done.append((results[0], results[1]))
    except KeyboardInterrupt:
        if not done:
            raise
        raise Interrupted(_compared(done, tolerated, ["The rounds were interrupted."])) from None
    return _compared(done, tolerated, notes)
