"""What a tool's answers cost against the two baselines."""

from __future__ import annotations

from itertools import islice
from typing import NamedTuple

from orchestrator.compare.labels import listed
from orchestrator.render.table import MAX_ROWS, NOTHING, Code, Table, whole
from orchestrator.results.definition_hints import label_hints
from orchestrator.results.model import QueryResult, Result, Usage
from orchestrator.results.trec import is_run_file
from orchestrator.text import count_of

GREP_COLUMNS = ["grep-top-3", "reduction", "ratio"]
READ_ALL_COLUMNS = ["read-all", "reduction vs read-all", "ratio vs read-all"]
_STEP_COLUMNS = ["search tokens", "fetch tokens"]
_COLUMNS = [*_STEP_COLUMNS, "tokens", *GREP_COLUMNS, *READ_ALL_COLUMNS]


class Saving(NamedTuple):
    baseline: int | None
    reduction: float | None
    ratio: float | None

    @classmethod
    def of(cls, tokens: int | None, baseline: int | None) -> Saving:
        if tokens is None or not baseline:
            return cls(baseline, None, None)
        return cls(baseline, 1 - tokens / baseline, baseline / tokens if tokens else None)

    @property
    def cells(self) -> list[str]:
        return [
            whole(self.baseline),
            NOTHING if self.reduction is None else f"{self.reduction:.1%}",
            NOTHING if self.ratio is None else f"{self.ratio:,.1f}x",
        ]

    def __str__(self) -> str:
        share = self.reduction or 0
        return f"{abs(share):.1%} {'more' if share < 0 else 'fewer'} ({self.cells[2]})"


def returned_nothing(query: QueryResult) -> bool:
    return query.error is None and not query.hits


def _cells(usage: Usage) -> list[str]:
    return [
        *map(whole, (usage.search_tokens, usage.fetch_tokens, usage.tokens)),
        *Saving.of(usage.tokens, usage.grep_tokens).cells,
        *Saving.of(usage.tokens, usage.read_all_tokens).cells,
    ]


def _trimmed(table: Table, result: Result) -> Table:
    fetches = any(repository.usage.fetch_tokens for repository in result.repositories)
    return table.without(() if fetches else _STEP_COLUMNS).without_empty_columns()


def savings_table(result: Result) -> Table | None:
    """By repository, with the total."""
    if not any(r.usage.grep_tokens is not None or r.usage.fetch_tokens for r in result.repositories):
        return None
    rows = [[repository.id, *_cells(repository.usage)] for repository in result.repositories]
    return _trimmed(
        Table(["repository", *_COLUMNS], [*rows, ["total", *_cells(result.usage)]], _COLUMNS), result
    )


def query_table(result: Result) -> Table | None:
    rows = [
        [
            repository.id,
            Code(query.id),
            str(query.observed_rank or "none") if query.is_labelled and query.error is None else NOTHING,
            whole(query.usage.stable_tokens),
            whole(query.usage.bytes if query.usage.tokens is None else None),
            *_cells(query.usage),
            "failed" if query.error is not None else "returned nothing" if returned_nothing(query) else "",
        ]
        for repository, query in islice(result.rows(), MAX_ROWS)
    ]
    numeric = ["rank", "stable tokens", "bytes", *_COLUMNS]
    total = sum(len(repository.queries) for repository in result.repositories)
    table = Table(["repository", "query", *numeric, "status"], rows, numeric, left_out=total - len(rows))
    return _trimmed(table, result) if rows else None


def describe_savings(result: Result, *, stable: bool = False) -> str | None:
    usage = result.usage
    tokens = usage.stable_tokens if stable else usage.tokens
    grep, ceiling = (Saving.of(tokens, each) for each in (usage.grep_tokens, usage.read_all_tokens))
    if grep.reduction is None or ceiling.reduction is None:
        return None
    # A saving is worth quoting only beside answers that are right.
    finds_nothing = result.quality is not None and not any(query.observed_rank for _, query in result.rows())
    worth = (
        "not to be quoted while the hits miss"
        if finds_nothing or label_hints(result)
        else "the figure to quote"
    )
    return (
        f"{tokens:,} {'stable tokens' if stable else 'tokens'}: {grep} than grep-top-3, {worth}; "
        f"{ceiling} than read-all, the ceiling."
    )


def savings_remarks(result: Result) -> list[str]:
    if is_run_file(result):
        return []
    remarks = []
    if staged := [r.id for r in result.repositories if r.baseline_files == "staged"]:
        where = "" if len(staged) == len(result.repositories) else f" of {listed(staged)}"
        remarks.append(
            f"The baselines{where} come from the staged text files: the tool lists no indexed files."
        )
    if empty := [
        f"{repository.id} {query.id}" for repository, query in result.rows() if returned_nothing(query)
    ]:
        remarks.append(
            f"{count_of(len(empty), 'query', 'queries')} returned nothing, which saves tokens without "
            f"answering: {listed(empty)}."
        )
    return remarks
