"""How many tokens a tool saves against two baselines: reading grep's top three files, and reading all files."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from orchestrator.compare.labels import listed
from orchestrator.render.table import MAX_ROWS, NOTHING, Cells, Code, Figure, Table, whole
from orchestrator.results.content import gives_only_places
from orchestrator.results.definition_hints import label_hints
from orchestrator.results.model import QueryResult, Result, Usage
from orchestrator.results.trec import is_run_file
from orchestrator.text import count_of

GREP_COLUMNS = ("grep-top-3", "reduction", "ratio")
_READ_ALL_COLUMNS = ("read-all", "reduction vs read-all", "ratio vs read-all")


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
    def _times(self) -> str:
        return NOTHING if self.ratio is None else Figure(f"{self.ratio:,.1f}x")

    def cells(self, headers: Sequence[str] = GREP_COLUMNS) -> Cells:
        reduction = NOTHING if self.reduction is None else Figure(f"{self.reduction:.1%}")
        return dict(zip(headers, (whole(self.baseline), reduction, self._times), strict=True))

    def __str__(self) -> str:
        share = self.reduction or 0
        return f"{abs(share):.1%} {'more' if share < 0 else 'fewer'} ({self._times})"


def _savings(tokens: int | None, usage: Usage) -> tuple[Saving, Saving]:
    return Saving.of(tokens, usage.grep_tokens), Saving.of(tokens, usage.read_all_tokens)


def savings_of(result: Result, usage: Usage, *, stable: bool = False) -> tuple[Saving, Saving]:
    """The tokens that the tool saves against two baselines: reading grep's top three files, and reading all files.

    `usage` holds the token counts of all or part of `result`. With `stable`, the tool's stable tokens are used. Both
    baselines include the code, so a tool whose answers only name files and lines is given no saving.
    """
    if (usage.grep_tokens, usage.read_all_tokens) == (None, None) or gives_only_places(result):
        return _savings(None, usage)
    return _savings(usage.stable_tokens if stable else usage.tokens, usage)


def returned_nothing(query: QueryResult) -> bool:
    return query.error is None and not query.hits


def _fetches(result: Result) -> bool:
    return any(repository.usage.fetch_tokens for repository in result.repositories)


def _cells(usage: Usage, by_step: bool, has_content: bool) -> Cells:
    grep, ceiling = _savings(usage.tokens if has_content else None, usage)
    steps = {"search tokens": whole(usage.search_tokens), "fetch tokens": whole(usage.fetch_tokens)}
    return {
        **(steps if by_step else {}),
        "tokens": whole(usage.tokens),
        **grep.cells(),
        **ceiling.cells(_READ_ALL_COLUMNS),
    }


def savings_table(result: Result) -> Table | None:
    """The table of tokens, and savings against grep, for each repository and in total.

    None if there is neither a baseline nor a split into search and fetch tokens to show.
    """
    by_step, has_content = _fetches(result), not gives_only_places(result)
    if not by_step and all(repository.usage.grep_tokens is None for repository in result.repositories):
        return None
    usages = [*((repo.id, repo.usage) for repo in result.repositories), ("total", result.usage)]
    return Table.of(
        [{"repository": name, **_cells(usage, by_step, has_content)} for name, usage in usages], most=None
    )


def query_table(result: Result) -> Table:
    by_step, has_content = _fetches(result), not gives_only_places(result)
    lines = [
        {
            "repository": repository.id,
            "query": Code(query.id),
            "rank": Figure(query.observed_rank or "none")
            if query.is_labelled and query.error is None
            else NOTHING,
            "stable tokens": whole(query.usage.stable_tokens),
            "bytes": whole(query.usage.bytes if query.usage.tokens is None else None),
            **_cells(query.usage, by_step, has_content),
            "status": "failed" if query.error is not None else "" if query.hits else "returned nothing",
        }
        for repository, query in islice(result.rows(), MAX_ROWS)
    ]
    return Table.of(lines, total=sum(len(repository.queries) for repository in result.repositories))


def describe_savings(result: Result, *, stable: bool = False) -> str | None:
    usage = result.usage
    tokens = usage.stable_tokens if stable else usage.tokens
    grep, ceiling = savings_of(result, usage, stable=stable)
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
    if result.usage.read_all_tokens is not None and gives_only_places(result):
        remarks.append("No token saving is given: the answers name places, and hold no code.")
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
