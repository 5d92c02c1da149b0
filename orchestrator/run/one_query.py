"""Reduces a run's settings to one query, for `samerun try`."""

from __future__ import annotations

import dataclasses

from msgspec.structs import replace

from orchestrator.errors import InputError, suggest
from orchestrator.results.model import Result
from orchestrator.run.plan import Plan
from orchestrator.suites.model import Query
from orchestrator.worker.failure import TRY_IT


def with_one_query(plan: Plan, wanted: str | None, repository_id: str | None, mode: str | None) -> Plan:
    """A copy of the run's settings, `plan`, whose suite has only one query, for `samerun try`.

    `wanted` is the id or text of a query in the suite, or else a new text. None picks the first query.
    """
    candidates = [repository for repository in plan.repositories if repository_id in (None, repository.id)]
    if not candidates:
        known = (repository.id for repository in plan.repositories)
        raise InputError(
            f"{plan.suite.path}: has no repository `{repository_id}`.", suggest(repository_id or "", known)
        )
    rows = (
        (candidate, query)
        for candidate in candidates
        for query in candidate.queries
        if wanted in (None, query.id, query.text)
    )
    repository, query = next(rows, (candidates[0], Query(id="trial", text=wanted or "")))
    only = replace(repository, queries=[replace(query, mode=mode or query.mode)])
    suite = dataclasses.replace(plan.suite, suite=replace(plan.suite.suite, repositories=[only]))
    return dataclasses.replace(plan, suite=suite, baselines=False, keeps_run=True)


def drop_advice_to_try(result: Result) -> None:
    for repository, query in result.rows():
        repository.notes = [note.replace(TRY_IT, "") for note in repository.notes]
        query.error = query.error and query.error.replace(TRY_IT, "")
