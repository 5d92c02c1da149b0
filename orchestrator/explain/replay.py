"""Searching for the conditions of a report that does not record them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from orchestrator.compare.model import Cause
from orchestrator.explain.bench import Bench
from orchestrator.explain.changes import RELEASE, Change, describe
from orchestrator.explain.controls import flaky_cause, run_controls
from orchestrator.explain.inquiry import Changes, Inquiry, RowKey, Unmeasured, pursue
from orchestrator.explain.likeness import Likeness
from orchestrator.explain.recorded import Recorded
from orchestrator.results.model import QueryResult, Result
from orchestrator.text import count_of

Predicate = Callable[[RowKey, QueryResult], bool]

# What the search for a combination leaves of the budget, so that what it finds can still be narrowed.
_RUNS_KEPT_TO_NARROW = 4


@dataclass
class Replayed:
    """`needs` is minimal, and empty if the control already reproduces the row."""

    reproduced: bool = False
    needs: Changes = ()
    causes: list[Cause] = field(default_factory=list)
    control: QueryResult | None = None
    measured: QueryResult | None = None


@dataclass
class Replay:
    """`changes` is the one set that reproduces the most rows: a report comes from one machine."""

    changes: Changes = ()
    rows: dict[RowKey, Replayed] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class _Guessing:
    """`inquiries` are all the rows of the repositories that have a row to explain."""

    def __init__(self, bench: Bench, inquiries: Sequence[Inquiry], reproduces: Predicate) -> None:
        self._bench, self._inquiries, self._reproduces = bench, inquiries, reproduces
        self.scores: dict[Changes, int] = {}
        self.obstacles: list[str] = []

    def _try(self, changes: Changes) -> None:
        self._bench.run(inquiry.trial(changes) for inquiry in self._inquiries)
        self.scores[changes] = 0
        for inquiry in self._inquiries:
            try:
                self.scores[changes] += self._reproduces(inquiry.key, inquiry.answer(changes))
            except Unmeasured as error:
                self.obstacles.append(f"{describe(changes)} could not be tried. {error}")

    def _combinations(self, candidates: Sequence[Change]) -> Iterator[Changes]:
        yield ()
        yield from ((change,) for change in candidates)
        # What moves nothing by itself may still do so in another release.
        live = [each for each in candidates if any(inquiry.moves((each,)) for inquiry in self._inquiries)]
        live.sort(key=lambda change: -self.scores[change,])
        idle = [change for change in candidates if change not in live]
        groups = (group for size in range(2, len(live) + 1) for group in itertools.combinations(live, size))
        for group in itertools.chain(groups, itertools.product([c for c in live if c.key == RELEASE], idle)):
            if len({change.key for change in group}) == len(group):
                yield group

    def best(self, candidates: Sequence[Change]) -> Changes:
        bench = self._bench
        for changes in self._combinations(candidates):
            kept = _RUNS_KEPT_TO_NARROW if len(changes) > 1 else 0
            if changes and max(bench.runs.values(), default=0) + kept >= bench.budget:
                self.obstacles.append(
                    f"The budget of {count_of(bench.budget, 'run')} ended the search; raise it with --budget."
                )
                break
            self._try(changes)
            if self.scores[changes] == len(self._inquiries):
                break
        # The first of equals is the smallest and the likeliest.
        return max(self.scores, key=self.scores.__getitem__)


def _new_to(inquiries: Sequence[Inquiry], candidates: Sequence[Change]) -> list[Change]:
    return [
        change
        for change in dict.fromkeys(candidates)
        if any(inquiry.trial([change]) != inquiry.trial() for inquiry in inquiries)
    ]


def replay(
    bench: Bench,
    rows: Collection[RowKey],
    reproduces: Predicate,
    candidates: Sequence[Change],
    base: Result | None = None,
    base_path: Path | None = None,
) -> Replay:
    """`candidates` come likeliest first, and those with one key are alternatives. The control imitates `base`."""
    plan = bench.plan
    likeness = Likeness(plan.suite.suite.limit, plan.tool.tool.score_tolerance)
    recorded = Recorded(base, plan.tool, base_path) if base else None
    inquiries = [
        Inquiry(bench, likeness, key, list(recorded.changes_for(key[0]).values()) if recorded else [])
        for key in rows
    ]
    candidates = _new_to(inquiries, candidates)
    bench.say(
        f"Plan: run {', '.join(dict.fromkeys(repo for repo, _ in rows))} twice on {bench.platform.name}, and then "
        f"with changes until the report is reproduced; at most {count_of(bench.budget, 'run')} of each."
    )
    bench.say(f"Changes to try, alone and then together: {', '.join(map(str, candidates)) or 'none'}")
    flakiness = run_controls(bench, inquiries)
    found = Replay(notes=list(recorded.refused.values()) if recorded else [])
    measured = []
    for inquiry in inquiries:
        row = found.rows[inquiry.key] = Replayed()
        try:
            row.control = row.measured = inquiry.answer()
            inquiry.answer(attempt=1)
        except Unmeasured as error:
            found.notes.append(f"The control could not run. {error}")
            continue
        row.reproduced = reproduces(inquiry.key, row.control)
        row.causes = [flaky_cause(inquiry)] if flakiness and not row.reproduced else []
        measured.append(inquiry)
    if not flakiness:
        _search(bench, found, measured, reproduces, candidates)
    found.notes = list(dict.fromkeys(filter(None, [*found.notes, flakiness, bench.cost()])))
    return found


def _search(
    bench: Bench,
    found: Replay,
    inquiries: Sequence[Inquiry],
    reproduces: Predicate,
    candidates: Sequence[Change],
) -> None:
    open_rows = [inquiry for inquiry in inquiries if not found.rows[inquiry.key].reproduced]
    affected = {inquiry.key[0] for inquiry in open_rows}
    guessing = _Guessing(bench, [inquiry for inquiry in inquiries if inquiry.key[0] in affected], reproduces)
    found.changes = guessing.best(candidates)
    found.notes += guessing.obstacles
    for inquiry in open_rows:
        answer = inquiry.known_answer(found.changes)
        found.rows[inquiry.key].measured = answer
        if answer is not None and reproduces(inquiry.key, answer):
            inquiry.changes, inquiry.tests = found.changes, [partial(reproduces, inquiry.key)]
    pursue(bench, open_rows, lambda inquiry: inquiry.walk is None, thrifty=False)
    for inquiry in open_rows:
        row = found.rows[inquiry.key]
        row.causes = inquiry.causes()
        if inquiry.found:
            row.reproduced, row.needs = True, inquiry.found[0]
            row.measured = inquiry.known_answer(row.needs)
        elif inquiry.obstacle:
            found.notes.append(f"{describe(found.changes)} could not be narrowed. {inquiry.obstacle}")
