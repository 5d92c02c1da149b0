"""Searching for the conditions of a report that does not record them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from orchestrator.compare.model import Cause
from orchestrator.conditions.base import Change, Observation, describe
from orchestrator.conditions.differences import Difference, differences
from orchestrator.conditions.registry import RELEASE, WALK
from orchestrator.explain.cause_search import CauseSearch, Changes, flaky_note
from orchestrator.explain.investigation import REPEATS, Unmeasured, investigate
from orchestrator.explain.runner import ExperimentRunner, RowKey
from orchestrator.results.model import QueryResult, RepositoryResult, Result
from orchestrator.text import count_of

Predicate = Callable[[RowKey, QueryResult], bool]

# What the search for a combination leaves of the budget, so that what it finds can still be proved.
_RUNS_KEPT_TO_PROVE = 4 * REPEATS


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


@dataclass
class Guessing:
    """Trying conditions that nothing recorded. `searches` are all the rows of the repositories that need it."""

    searches: Sequence[CauseSearch]
    reproduces: Predicate
    scores: dict[Changes, int] = field(default_factory=dict)
    obstacles: list[str] = field(default_factory=list)

    def _try(self, changes: Changes) -> None:
        self.searches[0].runner.run(search.trial(changes) for search in self.searches)
        self.scores[changes] = 0
        for search in self.searches:
            try:
                self.scores[changes] += self.reproduces(search.key, search.answer(changes))
            except Unmeasured as error:
                self.obstacles.append(f"{describe(changes)} could not be tried. {error}")

    def _moves(self, change: Change) -> bool:
        pairs = ((search.answer_if_any(), search.answer_if_any((change,))) for search in self.searches)
        return any(a and b and not self.searches[0].runner.comparer.same_answer(a, b) for a, b in pairs)

    def _combinations(self, guesses: Sequence[Change]) -> Iterator[Changes]:
        yield ()
        yield from ((change,) for change in guesses)
        live = sorted(filter(self._moves, guesses), key=lambda change: -self.scores[change,])
        # What moves nothing by itself may still do so in another release.
        idle = itertools.product([c for c in live if c.key == RELEASE], [c for c in guesses if c not in live])
        pairs, *larger = (itertools.combinations(live, size) for size in range(2, len(live) + 3))
        groups = itertools.chain(pairs, idle, *larger)
        yield from (group for group in groups if len({change.key for change in group}) == len(group))

    def best(self, guesses: Sequence[Change]) -> list[Changes]:
        """The smallest set that reproduces the most rows, and then the sets of other conditions that do as well."""
        runner, whole = self.searches[0].runner, len(self.searches)
        for changes in self._combinations(guesses):
            if any(score == whole and len(tried) < len(changes) for tried, score in self.scores.items()):
                break
            kept = _RUNS_KEPT_TO_PROVE if len(changes) > 1 else 0
            if changes and max(runner.runs.values(), default=0) + kept >= runner.budget:
                self.obstacles.append(
                    f"The budget of {count_of(runner.budget, 'run')} ended the search; raise it with --budget."
                )
                break
            self._try(changes)
        # The first of equals is the smallest and the likeliest.
        first, *equals = (each for each, score in self.scores.items() if score == max(self.scores.values()))
        return [first, *(each for each in equals if not {c.key for c in first} <= {c.key for c in each})]


def _test(
    search: CauseSearch, best: Sequence[Changes], reproduces: Callable[[QueryResult], bool]
) -> Replayed:
    changes, *rivals = best
    row = Replayed(control=search.answer(), measured=search.answer_if_any(changes))
    if row.measured is None or not reproduces(row.measured):
        return row
    if rivals:
        detail = "one of several conditions that each give these figures"
        row.causes = [
            Cause(name, detail=detail) for name in dict.fromkeys(c.cause for each in best for c in each)
        ]
        return row
    same = search.runner.comparer.same_ranking
    evidence = investigate(
        search.answer,
        changes,
        is_control=lambda answer: not reproduces(answer),
        reproduces=reproduces,
        same=same,
    )
    if evidence.flaky_under is not None:
        row.causes = [search.flaky_cause(evidence)]
    elif evidence.confirmed:
        row.reproduced, row.needs = True, evidence.confirmed[0]
        row.measured, sides = search.answer(row.needs), (search.observation(), search.observation(changes))
        tried = [Difference(c.condition, c.condition.difference(*sides) or str(c), c) for c in changes]
        row.causes = search.causes(tried, evidence)
        if all(change.key != WALK for change in changes):
            row.causes += search.walk_acquittal(row.needs, reproduces)
    return row


def _control_for(base: Result, repo: str, runner: ExperimentRunner, notes: list[str]) -> list[Change]:
    seen = Observation(base, next((r for r in base.repositories if r.id == repo), RepositoryResult(id=repo)))
    made = differences(seen, seen, runner.plan.tool)
    notes += made.refusals
    return made.control


def replay(
    runner: ExperimentRunner,
    rows: Collection[RowKey],
    reproduces: Predicate,
    guesses: Sequence[Change],
    base: Result | None = None,
) -> Replay:
    """`guesses` come likeliest first, and those with one key are alternatives. The control imitates `base`."""
    found = Replay(rows={key: Replayed() for key in rows})
    repos = dict.fromkeys(repo for repo, _ in rows)
    controls = {repo: _control_for(base, repo, runner, found.notes) if base else [] for repo in repos}
    searches = [CauseSearch(runner, key, controls[key[0]]) for key in rows]
    guesses = [c for c in dict.fromkeys(guesses) if any(each.trial([c]) != each.trial() for each in searches)]
    runner.say(
        f"Plan: run {', '.join(repos)} on {runner.platform.name}, then with changes until the report is reproduced, "
        f"and then {REPEATS} times each way to prove it; at most {count_of(runner.budget, 'run')} of each."
    )
    runner.say(f"Changes to try, alone and then together: {', '.join(map(str, guesses)) or 'none'}")
    runner.run(search.trial(attempt=attempt) for attempt in range(REPEATS // 2) for search in searches)
    measured = []
    for search in searches:
        try:
            answer = search.answer()
            found.rows[search.key] = Replayed(reproduces(search.key, answer), control=answer, measured=answer)
            measured.append(search)
        except Unmeasured as error:
            found.notes.append(f"The control could not run. {error}")
    open_rows = [search for search in measured if not found.rows[search.key].reproduced]
    if open_rows and not runner.flaky:
        affected = {search.key[0] for search in open_rows}
        guessing = Guessing([search for search in measured if search.key[0] in affected], reproduces)
        best = guessing.best(guesses)
        tested = runner.settle(
            [partial(_test, each, best, partial(reproduces, each.key)) for each in open_rows]
        )
        found.rows.update(zip((search.key for search in open_rows), tested or (), strict=False))
        found.changes, found.notes = best[0] if tested else (), found.notes + guessing.obstacles
    for search in open_rows if runner.flaky else ():
        found.rows[search.key].causes = [search.flaky_cause()]
    found.notes = list(dict.fromkeys([*found.notes, *map(flaky_note, list(runner.flaky)[:1]), runner.cost()]))
    return found
