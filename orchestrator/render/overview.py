"""The tables of figures: one line per platform, one per repository, and the queries that stand out."""

from __future__ import annotations

import heapq
from collections.abc import Mapping, Sequence
from statistics import fmean

from orchestrator.compare.labels import listed, names_by_fact, tool_labels, with_tool
from orchestrator.compare.row_checks import partly_indexed
from orchestrator.compare.trend import tool_names
from orchestrator.render.quality import figures_in, metric_cells
from orchestrator.render.savings import GREP_COLUMNS, savings_of
from orchestrator.render.table import MAX_ROWS, NOTHING, Cells, Code, Figure, Table, whole
from orchestrator.render.timings import timed_samples, timing_cells
from orchestrator.results.metric_table import Metric, metrics_of
from orchestrator.results.model import QueryResult, RepositoryResult, Result
from orchestrator.results.trec import is_run_file
from orchestrator.text import count_of

_SLOWEST = 5


def figure_cells(
    metrics: Sequence[Metric], result: Result, repository: RepositoryResult | None = None
) -> Cells:
    """The table cells of metrics, tokens and timings, for the whole result or one of its repositories."""
    usage = (repository or result).usage
    return {
        **metric_cells(metrics, figures_in(metrics, repository or result)),
        "tokens": whole(usage.tokens),
        "stable tokens": whole(usage.stable_tokens),
        "bytes": whole(usage.bytes if usage.tokens is None else None),
        **timing_cells(result, repository),
    }


def _failures(queries: Sequence[QueryResult]) -> str:
    failed = sum(query.error is not None for query in queries)
    return f"{count_of(failed, 'query', 'queries')} failed" if failed else ""


def status_of(result: Result) -> str:
    if not result.has_measurements and not result.is_whole:
        return "failed (optional)" if result.platform.optional else "failed"
    if not result.is_whole:
        return _failures([query for _, query in result.rows()]) or "incomplete"
    return "incomplete index" if partly_indexed(result) else ""


def _repository_status(repository: RepositoryResult) -> str:
    if repository.error:
        return "failed"
    return _failures(repository.queries) or (
        "incomplete index" if repository.indexed.complete is False else ""
    )


def overview_table(named: Sequence[tuple[str, Result]], faults: Mapping[str, str] | None = None) -> Table:
    """The table with a line of figures for each (name, result) in `named`.

    With several tools, it names each and gives the tokens that it saves over grep. `faults` maps the name of a result
    that fails the comparison to a label for its status column, such as "differs".
    """
    results = [result for _, result in named]
    metrics = metrics_of(*results)
    tools, has_rivals = tool_labels(results), len(set(tool_names(results))) > 1
    lines = [
        {
            "platform": name.replace(with_tool(tool), "", 1) if has_rivals else name,
            "tool": tool,
            "status": ", ".join(filter(None, [(faults or {}).get(name), status_of(result)])),
            "os": result.environment.os or NOTHING,
            "arch": result.environment.arch or NOTHING,
            **figure_cells(metrics, result),
            **savings_of(result, result.usage)[0].cells(),
        }
        for tool, (name, result) in zip(tools, named, strict=True)
    ]
    if has_rivals:
        by_platform = names_by_fact(zip(lines, (result.platform.label for result in results), strict=True))
        lines = [line for group in by_platform.values() for line in group]
        return Table.of(lines, most=None).without(["os", "arch"])
    measured = [line for line, result in zip(lines, results, strict=True) if result.has_measurements]
    is_said = len({line["tool"] for line in measured}) < 2 or all(
        line["tool"] in line["platform"] for line in measured
    )
    return Table.of(lines, most=None).without([*GREP_COLUMNS, *(["tool"] if is_said else [])])


def repository_table(result: Result) -> Table:
    metrics = metrics_of(result)
    lines = [
        {
            "repository": r.id,
            "queries": whole(len(r.queries)),
            "files": whole(r.indexed.file_count),
            "symbols": whole(r.indexed.symbol_count),
            **figure_cells(metrics, result, r),
            "status": _repository_status(r),
        }
        for r in result.repositories
    ]
    return Table.of(lines, most=None)


def slowest_queries(result: Result) -> list[tuple[RepositoryResult, QueryResult]]:
    timed = (row for row in result.rows() if row[1].search_ms and row[1].error is None)
    return heapq.nlargest(_SLOWEST, timed, key=lambda row: fmean(row[1].search_ms))


def slowest_table(result: Result) -> Table:
    rows = [
        [repository.id, Code(query.id), query.mode, str(timed_samples(query.search_ms, result))]
        for repository, query in slowest_queries(result)
    ]
    return Table(["repository", "query", "mode", "warm search"], rows, ["warm search"])


def top1_misses(result: Result) -> list[tuple[RepositoryResult, QueryResult]]:
    """The labelled queries whose first hit is not an expected one, the worst rank first."""
    missed = [row for row in result.rows() if row[1].wanted and row[1].observed_rank != 1]
    return sorted(missed, key=lambda row: -(row[1].observed_rank or result.suite.limit + 1))


def miss_table(result: Result) -> Table:
    misses = top1_misses(result)
    lines = [
        {
            "repository": repository.id,
            "query": Code(query.id),
            "rank": Figure("failed" if query.error is not None else query.observed_rank or "none"),
            "expected": Code(listed(query.wanted, 2)),
            "top hit": Code(query.top_hit) if query.top_hit else NOTHING,
        }
        for repository, query in misses[:MAX_ROWS]
    ]
    return Table.of(lines, total=len(misses))


def describe_benchmark(results: Sequence[Result], tools: Sequence[str], *, is_committed: bool = False) -> str:
    """The sentence above an overview table, which names the suite, its size and the tool.

    A page that `is_committed` lists the queries' modes even if all are `auto`, so that its words never change.
    """
    suite = max((result.suite for result in results), key=lambda suite: suite.coverage.queries)
    coverage = suite.coverage
    # Several releases of one tool name it once.
    first, *others = dict.fromkeys(tools)
    name = f"{results[0].tool.name} "
    is_one_tool = all(tool.startswith(name) for tool in tools)
    tools = [first, *(tool.removeprefix(name) if is_one_tool else tool for tool in others)]
    if all(map(is_run_file, results)):
        return f"TREC runs of {count_of(coverage.queries, 'query', 'queries')}, tagged {listed(tools, 8)}."
    has_modes = is_committed or set(coverage.modes) != {"auto"}
    modes = ", ".join(f"{count:,} {mode}" for mode, count in coverage.modes.items()) if has_modes else ""
    size = (
        f"{count_of(coverage.repositories, 'repository', 'repositories')}, "
        f"{count_of(coverage.queries, 'query', 'queries')}{f' ({modes})' if modes else ''}, "
    )
    return (
        f"Suite {suite.id} v{suite.version}: {size if coverage.queries else ''}limit {suite.limit}. "
        f"Tool {listed(tools, 8)}, profile {listed([result.profile.name for result in results])}."
    )
