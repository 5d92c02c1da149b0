"""Guesses conditions that the results do not record, for rows that the recorded differences do not reproduce."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from orchestrator.compare.model import Row
from orchestrator.conditions.base import Change, Observation
from orchestrator.conditions.differences import Difference, unrecorded
from orchestrator.explain.cause_search import CauseSearch, Changes
from orchestrator.explain.guessing import Guessing, rival_causes
from orchestrator.explain.row_experiment import Guessed, RowExperiment
from orchestrator.explain.runner import RowKey
from orchestrator.results.model import QueryResult


def _merged(changes: Sequence[Change], later: Sequence[Change]) -> list[Change]:
    return list({change.key: change for change in (*changes, *later)}.values())


def _add_differences(experiment: RowExperiment, added: Sequence[Difference]) -> None:
    names = {difference.condition.name for difference in added}
    experiment.differences = [*(d for d in experiment.differences if d.condition.name not in names), *added]


def _guess(
    experiments: Sequence[RowExperiment], rows: Sequence[Row], guesses: Sequence[Change], *, for_base: bool
) -> list[tuple[RowExperiment, Changes]]:
    """Tries combinations of `guesses`, such as `git=absent`, to reproduce as many of one repository's `rows` as it can.

    The answers to reproduce are the base's if `for_base`, and otherwise the other side's. Returns (experiment, best
    combination) for each of `experiments` whose row it reproduces. Empty if two combinations do equally well.
    """
    first, by_key = experiments[0], {(row.repo, row.query): row for row in rows}
    runner, setup = first.search.runner, _merged(first.search.control, () if for_base else first.changes)

    def reproduces(key: RowKey, answer: QueryResult) -> bool:
        row, comparer = by_key[key], runner.comparer
        assert row.base is not None and row.other is not None
        is_in_payload = row.verdict != "same" and comparer.same_ranking(row.base, row.other)
        alike = comparer.same_answer if is_in_payload else comparer.same_ranking
        return alike(row.base if for_base else row.other, answer)

    searches = {key: CauseSearch(runner, key, setup) for key in by_key}
    runner.run(search.trial() for search in searches.values())
    searches = {key: search for key, search in searches.items() if not search.failure()}
    if not searches:
        return []
    guessing, found = Guessing(list(searches.values()), reproduces), []
    best = guessing.best(guesses)
    for experiment in (experiment for experiment in experiments if experiment.search.key in searches):
        search = searches[experiment.search.key]
        experiment.guessed = Guessed(moving=guessing.moving(search), untested=list(guessing.untested))
        if best[0] and (answer := search.answer_if_any(best[0])) and reproduces(search.key, answer):
            if len(best) == 1:
                found.append((experiment, best[0]))
            else:
                experiment.guessed.rivals = rival_causes(best)
    return found


def guess_unrecorded_conditions(
    experiments: Sequence[RowExperiment], rows: Sequence[Row], base: Observation, other: Observation
) -> None:
    """Looks for a row's cause among the machine settings that the two results do not record, by running the tool.

    A setting that gives the row's other answer once becomes a suspect in that row's entry of `experiments`. One run
    is no proof, so that entry's `test` must still repeat it.
    """
    tool = experiments[0].search.runner.plan.tool
    controlled = [experiment for experiment in experiments if experiment.investigation.is_controlled]
    brought_to_base: list[RowExperiment] = []
    if uncontrolled := [
        experiment for experiment in experiments if not experiment.investigation.is_controlled
    ]:
        for experiment, changes in _guess(uncontrolled, rows, unrecorded(base, other, tool), for_base=True):
            recorded = {change.key: change for change in (*experiment.search.control, *experiment.changes)}
            experiment.search = replace(
                experiment.search, control=_merged(experiment.search.control, changes)
            )
            undone = [
                Difference(
                    c.condition,
                    f"not recorded; tried {c} for the base",
                    recorded.get(c.key, Change(c.condition, None)),
                )
                for c in changes
            ]
            _add_differences(experiment, [one for one in undone if one.change not in changes])
            brought_to_base.append(experiment)
    for group in filter(None, (controlled, brought_to_base)):
        for experiment, changes in _guess(group, rows, unrecorded(other, base, tool), for_base=False):
            _add_differences(
                experiment, [Difference(c.condition, f"not recorded; tried {c}", c) for c in changes]
            )
