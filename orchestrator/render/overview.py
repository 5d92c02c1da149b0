"""The tables of figures: one line per platform, and one per repository."""

from __future__ import annotations

from collections.abc import Sequence

from orchestrator.render.table import NOTHING, Table, duration, fraction, whole
from orchestrator.results.model import RepositoryResult, Result, Usage
from orchestrator.text import count_of

_FIGURES = [
    "top1",
    "top3",
    "MRR",
    "score",
    "tokens",
    "stable tokens",
    "bytes",
    "cold index",
    "warm index",
    "warm search",
]
_BASELINES = [
    "tokens",
    "grep-top-3",
    "reduction",
    "ratio",
    "read-all",
    "reduction vs read-all",
    "ratio vs read-all",
]


def _figures(scope: Result | RepositoryResult) -> list[str]:
    quality, usage, timing = scope.quality, scope.usage, scope.timing
    return [
        *(
            [*map(fraction, (quality.top1, quality.top3, quality.mrr)), str(quality.score)]
            if quality
            else [NOTHING] * 4
        ),
        whole(usage.tokens),
        whole(usage.stable_tokens),
        whole(usage.bytes if usage.tokens is None else None),
        *map(duration, (timing.cold_index_ms, timing.warm_index_ms, timing.warm_search_ms)),
    ]


def status_of(result: Result) -> str:
    failed = sum(query.error is not None for _, query in result.rows())
    if not result.has_measurements and not result.is_whole:
        return "failed (optional)" if result.platform.optional else "failed"
    if failed:
        return f"{count_of(failed, 'query', 'queries')} failed"
    return "incomplete" if result.error else "provisional" if result.provisional else ""


def overview_table(named: Sequence[tuple[str, Result]]) -> Table:
    rows = [
        [name, r.environment.os or NOTHING, r.environment.arch or NOTHING, *_figures(r), status_of(r)]
        for name, r in named
    ]
    return Table(["platform", "os", "arch", *_FIGURES, "status"], rows, _FIGURES).without_empty_columns()


def repository_table(result: Result) -> Table:
    rows = [
        [
            r.id,
            whole(len(r.queries)),
            whole(r.indexed.file_count),
            whole(r.indexed.symbol_count),
            *_figures(r),
        ]
        for r in result.repositories
    ]
    headers = ["repository", "queries", "files", "symbols", *_FIGURES]
    return Table(headers, rows, headers[1:]).without_empty_columns()


def _against_baselines(usage: Usage) -> list[str]:
    cells = [whole(usage.tokens)]
    for baseline in (usage.grep_tokens, usage.read_all_tokens):
        cells.append(whole(baseline))
        cells.append(
            f"{1 - usage.tokens / baseline:.1%}" if baseline and usage.tokens is not None else NOTHING
        )
        cells.append(f"{baseline / usage.tokens:.1f}x" if baseline and usage.tokens else NOTHING)
    return cells


def baseline_table(result: Result) -> Table | None:
    if result.usage.grep_tokens is None:
        return None
    rows = [[repository.id, *_against_baselines(repository.usage)] for repository in result.repositories]
    return Table(
        ["repository", *_BASELINES], [*rows, ["total", *_against_baselines(result.usage)]], _BASELINES
    )


def describe_run(result: Result) -> str:
    suite, tool = result.suite, result.tool
    modes = ", ".join(f"{count} {mode}" for mode, count in suite.coverage.modes.items())
    return (
        f"Suite {suite.id} v{suite.version}: {count_of(suite.coverage.repositories, 'repository', 'repositories')}, "
        f"{count_of(suite.coverage.queries, 'query', 'queries')} ({modes}), limit {suite.limit}. "
        f"Tool {' '.join(filter(None, (tool.name, tool.version)))}, profile {result.profile.name}."
    )


def remarks_on(result: Result) -> list[str]:
    """Everything that a reader must know before trusting this result's figures."""
    remarks = []
    if result.provisional:
        remarks.append(f"Provisional, not fit to publish: {' '.join(result.objections)}")
    if result.conditions:
        imitated = ", ".join(f"{name}={value}" for name, value in result.conditions.items())
        remarks.append(f"Simulated ({imitated}): not a measurement of another system.")
    if result.platform.emulated:
        remarks.append(f"Emulated ({result.environment.emulation}): timings say nothing about real hardware.")
    errors = {result.error: ""} if result.error else {}
    for repository, query in result.rows():
        if query.error is not None:
            errors.setdefault(query.error, f"{repository.id}{'' if repository.error else f' `{query.id}`'}: ")
    remarks += [place + error for error, place in list(errors.items())[:10]]
    return remarks + [f"{r.id}: {note}" for r in result.repositories for note in r.notes[:10]]
