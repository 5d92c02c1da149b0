"""Searches for conditions that neither result records, and that reproduce the rows."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from orchestrator.compare.model import Cause
from orchestrator.conditions.base import Change, compatible_groups, describe
from orchestrator.conditions.registry import RELEASE
from orchestrator.explain.cause_search import CauseSearch, Changes
from orchestrator.explain.investigation import REPEATS, Unmeasured, changes_with_effect
from orchestrator.explain.runner import RowKey
from orchestrator.results.model import QueryResult
from orchestrator.text import count_of

Predicate = Callable[[RowKey, QueryResult], bool]

# The search for a combination leaves this many runs of the budget, to prove the combination that it finds.
_RUNS_KEPT_TO_PROVE = 4 * REPEATS


def rival_causes(best: Sequence[Changes]) -> list[Cause]:
    names = dict.fromkeys(change.cause for changes in best for change in changes)
    return [Cause(name, detail="one of several conditions that each give these figures") for name in names]


@dataclass
class Guessing:
    """Tries guessed conditions, alone and combined, and counts how many rows each set reproduces.

    `searches` holds a CauseSearch for every row of the repositories concerned, each already run with no condition
    changed. `untested` collects the conditions that could not be made to take effect.
    """

    searches: Sequence[CauseSearch]
    reproduces: Predicate
    scores: dict[Changes, int] = field(default_factory=dict)
    obstacles: list[str] = field(default_factory=list)
    untested: dict[str, None] = field(default_factory=dict)

    def _run(self, changes: Changes) -> None:
        self.searches[0].runner.run(search.trial(changes) for search in self.searches)
        for search in (search for search in self.searches if not search.failure(changes)):
            seen = search.observation(changes)
            self.untested |= {c.key: None for c in changes if c.condition.without_effect(c.value or "", seen)}

    def _try(self, changes: Changes) -> None:
        self._run(changes)
        self.scores[changes] = 0
        for search in self.searches:
            try:
                self.scores[changes] += self.reproduces(search.key, search.answer(changes))
            except Unmeasured as error:
                self.obstacles.append(f"{describe(changes)} could not be tried. {error}")

    def _moves_or_fails(self, changes: Changes) -> bool:
        self._run(changes)
        return any(search.failure(changes) or _moves(search, changes) for search in self.searches)

    def _screened(self, guesses: Sequence[Change]) -> list[Changes]:
        """Narrows `guesses`, the conditions to try, down to those that change some answer, alone or in a small group.

        It sets many in one run, and bisects. Returns a tuple for each such condition or group, the smallest first. A
        guess is kept untested if it needs another installation or is no --vary condition, such as another tool version.
        """
        alone = [c for c in guesses if not c.condition.is_varied or c.condition.changes_installation]
        groups = compatible_groups(change for change in guesses if change not in alone)
        found = [(c,) for c in alone] + [
            subset for group in groups for subset in changes_with_effect(group, self._moves_or_fails)
        ]
        return sorted(found, key=lambda changes: (len(changes), guesses.index(changes[0])))

    def _combinations(self, guesses: Sequence[Change]) -> Iterator[Changes]:
        yield ()
        yield from (screened := self._screened(guesses))
        moving = [subset for subset in screened if any(_moves(search, subset) for search in self.searches)]
        live = [
            change for subset in sorted(moving, key=lambda subset: -self.scores[subset]) for change in subset
        ]
        # A condition that changes no answer in this release of the tool may still do so in another.
        idle = itertools.product([c for c in live if c.key == RELEASE], [c for c in guesses if c not in live])
        pairs, *larger = (itertools.combinations(live, size) for size in range(2, len(live) + 3))
        groups = itertools.chain(pairs, idle, *larger)
        yield from (group for group in groups if len({change.key for change in group}) == len(group))

    def _is_worth_trying(self, change: Change) -> bool:
        return any(
            search.trial([change]) != search.trial()
            and change.condition.is_worth_sweeping(change.value or "", search.observation())
            for search in self.searches
        )

    def explains_all(self, changes: Changes) -> bool:
        """Whether running with the conditions `changes` reproduces all the rows being investigated.

        The attempt is not recorded, so it does not compete in a later call of `best`.
        """
        self._try(changes)
        return self.scores.pop(changes) == len(self.searches)

    def best(self, guesses: Sequence[Change]) -> list[Changes]:
        """Tries combinations of the conditions `guesses`, and returns those that reproduce the most rows.

        The first is the smallest and likeliest. Any others are alternatives that reproduce as many rows.
        """
        runner, whole = self.searches[0].runner, len(self.searches)
        for changes in self._combinations(list(filter(self._is_worth_trying, dict.fromkeys(guesses)))):
            if any(score == whole and len(tried) < len(changes) for tried, score in self.scores.items()):
                break
            kept = _RUNS_KEPT_TO_PROVE if len(changes) > 1 else 0
            if changes and max(runner.runs.values(), default=0) + kept >= runner.budget:
                self.obstacles.append(
                    f"The budget of {count_of(runner.budget, 'run')} ended the search; raise it with --budget."
                )
                break
            self._try(changes)
            if self.scores[()] == whole:
                break
        # Of the sets with the best score, the first that was tried is the smallest and the likeliest.
        first, *equals = (tried for tried, score in self.scores.items() if score == max(self.scores.values()))
        return [first, *(rival for rival in equals if not {c.key for c in first} <= {c.key for c in rival})]

    def moving(self, search: CauseSearch) -> list[Change]:
        """The guessed conditions that, each by itself, changed the answer to the query of `search`."""
        return [tried[0] for tried in self.scores if len(tried) == 1 and _moves(search, tried)]


def _moves(search: CauseSearch, changes: Changes) -> bool:
    before, after = search.answer_if_any(), search.answer_if_any(changes)
    return bool(before and after and not search.runner.comparer.same_answer(before, after))
