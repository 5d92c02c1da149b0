"""Searches for conditions that reproduce the figures in somebody's report, which does not record them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from orchestrator.compare.model import Cause
from orchestrator.conditions.base import Change, Observation
from orchestrator.conditions.differences import Difference, differences
from orchestrator.conditions.registry import RELEASE, WALK
from orchestrator.explain.cause_search import CauseSearch, Changes
from orchestrator.explain.flakiness import flaky_note
from orchestrator.explain.guessing import Guessing, Predicate, rival_causes
from orchestrator.explain.investigation import REPEATS, Unmeasured, investigate
from orchestrator.explain.runner import ExperimentRunner, RowKey
from orchestrator.results.model import QueryResult, RepositoryResult, Result
from orchestrator.text import count_of


@dataclass
class Replayed:
    """The outcome of trying to reproduce one query's figures from a user's report.

    `needs` is a minimal set of changed conditions that does it, and is empty if the run without changes already does.
    With `has_rivals`, other changes give the figures too and nothing decides between them, so no cause is confirmed.
    """

    reproduced: bool = False
    needs: Changes = ()
    causes: list[Cause] = field(default_factory=list)
    control: QueryResult | None = None
    measured: QueryResult | None = None
    has_rivals: bool = False


@dataclass
class Replay:
    """The outcome of trying to reproduce all the figures in a user's report.

    `changes` is the one set of changed conditions that reproduces the most rows, since a report comes from one machine.
    """

    changes: Changes = ()
    rows: dict[RowKey, Replayed] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class _Choice(NamedTuple):
    """The changed conditions chosen to explain a user's report, and `rivals`: other sets that reproduced as many rows.

    `is_decided` says that there is no rival, or that the report's hints favour `changes`. `is_picked` says that they
    were the best of several tried. The run that won may have matched by luck, so confirming them takes one more run.
    """

    changes: Changes
    rivals: Sequence[Changes] = ()
    is_decided: bool = True
    is_picked: bool = True


def _choose(guessing: Guessing, guesses: Sequence[Change], indicated: Collection[Change]) -> _Choice:
    releases = [change for change in guesses if change.key == RELEASE and change in indicated]
    for release in releases:
        if guessing.explains_all((release,)):
            return _Choice((release,), is_picked=len(releases) > 1)

    def support(changes: Changes) -> int:
        return sum(change in indicated for change in changes)

    first, *rivals = sorted(guessing.best(guesses), key=support, reverse=True)
    return _Choice(first, rivals, is_decided=not rivals or support(first) > support(rivals[0]))


def _test(search: CauseSearch, choice: _Choice, reproduces: Callable[[QueryResult], bool]) -> Replayed:
    changes = choice.changes
    row = Replayed(control=search.answer(), measured=search.answer_if_any(changes))
    if row.measured is None or not reproduces(row.measured):
        return row
    same = search.runner.comparer.same_ranking
    investigation = investigate(
        search.answer,
        changes,
        is_picked=choice.is_picked,
        is_control=lambda answer: not reproduces(answer),
        reproduces=reproduces,
        same=same,
    )
    if investigation.flaky_under is not None:
        row.causes = [search.flaky_cause(investigation)]
    elif investigation.confirmed:
        row.reproduced, row.needs = True, investigation.confirmed[0]
        row.measured, sides = search.answer(row.needs), (search.observation(), search.observation(changes))
        tried = [Difference(c.condition, c.condition.difference(*sides) or str(c), c) for c in changes]
        row.causes = search.causes(tried, investigation)
        rivals = [
            rival
            for rival in choice.rivals
            if not {*row.needs} <= {*rival} and (answer := search.answer_if_any(rival)) and reproduces(answer)
        ]
        if rivals and not choice.is_decided:
            row.causes, row.has_rivals, row.reproduced = rival_causes([row.needs, *rivals]), True, False
            return row
        named = {cause.name for cause in row.causes}
        detail = "it gives these figures too, but the report points to the confirmed cause"
        row.causes += [Cause(c.name, detail=detail) for c in rival_causes(rivals) if c.name not in named]
        if all(change.key != WALK for tried in (changes, *rivals) for change in tried):
            row.causes += search.rule_out_walk_order(row.needs, reproduces)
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
    indicated: Collection[Change] = (),
) -> Replay:
    """Searches for conditions under which the tool gives the figures in a user's report, and proves them by repeats.

    `reproduces` says whether a row's answer matches the report. `guesses` are the conditions to try, likeliest first,
    on top of those of `base`; values of one condition are alternatives. `indicated` are the guesses that the report
    hints at. If several combinations of guesses do equally well, the one with the most indicated guesses wins. If an
    indicated release of the tool reproduces every row, nothing else is tried.
    """
    found = Replay(rows={key: Replayed() for key in rows})
    repos = dict.fromkeys(repo for repo, _ in rows)
    controls = {repo: _control_for(base, repo, runner, found.notes) if base else [] for repo in repos}
    searches = [CauseSearch(runner, key, controls[key[0]]) for key in rows]
    guesses = [
        c for c in dict.fromkeys(guesses) if any(search.trial([c]) != search.trial() for search in searches)
    ]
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
        choice = _choose(guessing, guesses, indicated)
        tested = runner.run_searches(
            [partial(_test, search, choice, partial(reproduces, search.key)) for search in open_rows]
        )
        found.rows.update(zip((search.key for search in open_rows), tested or (), strict=False))
        found.changes, found.notes = choice.changes if tested else (), found.notes + guessing.obstacles
    for search in open_rows if runner.flaky else ():
        found.rows[search.key].causes = [search.flaky_cause()]
    found.notes = list(dict.fromkeys([*found.notes, *map(flaky_note, list(runner.flaky)[:1]), runner.cost()]))
    return found
