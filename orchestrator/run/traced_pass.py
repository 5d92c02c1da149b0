"""Turns the worker's data from an extra, traced run into the list of what the tool used, for the result."""

from __future__ import annotations

import dataclasses

from msgspec.structs import replace

from orchestrator.results.model import Indexed, QueryResult, RepositoryResult
from orchestrator.results.rounds import ranks_alike
from orchestrator.results.trace import Trace
from orchestrator.run.collect import Collector
from orchestrator.run.events import RepositoryRecord


def _why_unusable(counted: RepositoryResult, traced: RepositoryResult, tolerance: float) -> str | None:
    """Compares the measured run, `counted`, with `traced`, its repeat that logged the files and programs used.

    If they answered a query differently, the log says nothing reliable about the measured run, and a sentence on that
    is returned. Otherwise None. A query that fails in both is no difference, and the log may show why it failed.
    """
    for query, again in zip(counted.queries, traced.queries, strict=True):
        if again.error is not None and query.error is None:
            return f"`{query.id}` failed in the traced pass. {again.error}"
        if (again.error is None) != (query.error is None) or not ranks_alike(
            query.hits, again.hits, tolerance
        ):
            return f"The traced pass answered `{query.id}` differently from the counted one."
    return None


def _checked(counted: RepositoryResult, record: RepositoryRecord, collector: Collector) -> Trace:
    """The trace, a list of what the tool used, from the worker's `record` of repeating a run with tracing on.

    It is marked unusable if it is too large, or if the answers differ from those of the measured run, `counted`.
    """
    queries = [QueryResult(id=query.id, text=query.text) for query in counted.queries]
    traced = replace(counted, notes=[], indexed=Indexed(), queries=queries)
    dataclasses.replace(collector, served={}).fill(traced, record)
    if record.trace is None:
        return Trace(unusable=f"The traced pass did not start. {traced.error}")
    reason = record.trace.excess or _why_unusable(counted, traced, collector.tool.score_tolerance)
    return Trace(record.trace.watchers, unusable=reason) if reason else record.trace


def trace_of(counted: RepositoryResult, record: RepositoryRecord, collector: Collector) -> Trace:
    """Makes the trace to store with the result `counted`: the programs, files and variables that the tool used.

    `record` is the raw data from repeating that run with tracing on. `counted` gains a note if the trace is
    partial or unusable.
    """
    trace = _checked(counted, record, collector)
    if trace.unusable:
        counted.notes.append(f"Its trace is unusable. {trace.unusable}")
    elif not trace.watchers:
        counted.notes.append(
            f"Its trace is partial: the tool is neither Python nor Node, and strace could not be run. "
            f"{trace.unseen}"
        )
    return trace
