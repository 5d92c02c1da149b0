"""Compares results, and gives every row (one query on one platform) its verdict."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest

from orchestrator.compare.answers import judge, judge_unless_known, score_tolerance
from orchestrator.compare.causes import suspects, symptoms
from orchestrator.compare.comparability import Obstacle, caveats, repository_obstacle, result_obstacle
from orchestrator.compare.evidence import MAY_BE_TIES
from orchestrator.compare.evidence_store import with_stored_evidence
from orchestrator.compare.leads import recorded_leads
from orchestrator.compare.memo import Memo
from orchestrator.compare.model import (
    Cause,
    CheckOutcome,
    Comparison,
    Move,
    Pair,
    Row,
    gravity,
    likeliest_first,
)
from orchestrator.compare.tool_warnings import one_sided_warnings
from orchestrator.conditions.base import Answer, Observation
from orchestrator.conditions.registry import WALK
from orchestrator.results.model import QueryResult, RepositoryResult, Result
from orchestrator.results.rounds import later_answers
from orchestrator.results.stderr import Messages
from orchestrator.text import numbered


def _why_missing(
    base: QueryResult | None, other: QueryResult | None, result: Result, obstacle: Obstacle | None
) -> str | None:
    if other is not None and other.error is not None:
        return other.error
    if base is not None and base.error is not None:
        return f"In the base: {base.error}"
    if obstacle is not None:  # Another suite has other rows, and none of them failed.
        return None
    if other is None:
        return result.error or "This result has no such row."
    return "The base has no such row." if base is None else None


def _gravest_round(first: Row, limit: int, tolerance: float) -> Row:
    """Judges the repeated searches of a flaky query too, and returns the row with the most serious verdict.

    `first` is the row of the first search. Its token counts are kept, since no other search's are counted.
    """
    assert first.base is not None and first.other is not None
    pairs = [(first.base, later) for later in later_answers(first.other)]
    pairs += [(later, first.other) for later in later_answers(first.base)]
    rounds = (judge(*pair, limit, tolerance, first.platform, first.repo) for pair in pairs)
    row = max([first, *rounds], key=lambda candidate: gravity(candidate.verdict))
    if row is first:
        return first
    reason = f"In a later round: {row.reason}"
    return replace(row, reason=reason, real_tokens=first.real_tokens, tie_tokens=first.tie_tokens)


@dataclass(frozen=True)
class _Known:
    """Caches of judged rows, changes in rank and the tool's messages, shared by the platforms of one comparison.

    A platform that gave the same answer as an earlier one reuses that work.
    """

    rows: Memo[Row] = field(default_factory=Memo)
    moves: Memo[Move] = field(default_factory=Memo)
    messages: Memo[Messages] = field(default_factory=Memo)


def _with_causes(row: Row, causes: list[Cause], base: Observation, other: Observation, known: _Known) -> Row:
    """The row with `causes`, and with the warnings that the tool gave on one side only."""
    assert row.base is not None and row.other is not None
    warnings = one_sided_warnings(Answer(base, row.base), Answer(other, row.other), known.messages)
    return replace(row, causes=causes, warnings=warnings) if causes or warnings else row


def _repository_rows(name: str, ours: Observation, theirs: Observation, known: _Known) -> Iterator[Row]:
    obstacle = result_obstacle(ours.result, theirs.result) or repository_obstacle(
        ours.repository, theirs.repository
    )
    repo, recorded = ours.repository.id, suspects(ours, theirs)
    limit, tolerance = ours.result.suite.limit, score_tolerance(ours.result, theirs.result)
    base_queries, other_queries = ({q.id: q for q in side.repository.queries} for side in (ours, theirs))
    leads = functools.cache(lambda: recorded_leads(ours, theirs))
    for id in {**base_queries, **other_queries}:
        base, other = base_queries.get(id), other_queries.get(id)
        if reason := _why_missing(base, other, theirs.result, obstacle):
            row = Row(name, repo, id, "missing", reason, base=base, other=other)
            has_failed_on_one = base and other and (base.error is None) != (other.error is None)
            causes = symptoms(row, ours, theirs) if base and other else []
            if has_failed_on_one:
                yield _with_causes(row, [*leads()[0], *causes], ours, theirs, known)
            else:
                yield replace(row, causes=causes)
        elif obstacle is not None:
            yield Row(
                name, repo, id, "not-comparable", obstacle.reason, [obstacle.field], base=base, other=other
            )
        elif base is not None and other is not None:
            row = judge_unless_known(base, other, limit, tolerance, name, repo, known.rows)
            if base.is_flaky or other.is_flaky:
                row = _gravest_round(row, limit, tolerance)
            if row.verdict in MAY_BE_TIES and any(cause.name == WALK for cause in recorded):
                # A cap on the number of files indexed can look like a tie. Only an experiment tells them apart.
                row = replace(row, walk_check=CheckOutcome("not-run"))
            if row.verdict != "same":
                causes = [*leads()[0], *recorded, *symptoms(row, ours, theirs), *leads()[1]]
                row = _with_causes(row, likeliest_first(causes), ours, theirs, known)
            yield row


def _rows_by_repository(base: Result, other: Result, name: str, known: _Known) -> Iterator[list[Row]]:
    ours, theirs = (
        {repository.id: repository for repository in result.repositories} for result in (base, other)
    )
    for id in {**ours, **theirs}:
        in_base = Observation(base, ours.get(id) or RepositoryResult(id=id))
        in_other = Observation(other, theirs.get(id) or RepositoryResult(id=id))
        yield list(_repository_rows(name, in_base, in_other, known))


def _pairs(base: Result, others: Iterable[tuple[str, Result]]) -> list[Pair]:
    """Compares each of `others`, a name and a result, with the base."""
    known = _Known()
    pairs = [Pair(name, other, [], caveats(base, other), known.moves) for name, other in others]
    # One repository on all platforms before the next, while the base's answers are in the processor's cache.
    parts = [_rows_by_repository(base, pair.result, pair.name, known) for pair in pairs]
    for turn in zip_longest(*parts, fillvalue=()):
        for pair, rows in zip(pairs, turn, strict=True):
            pair.rows += rows
        known.rows.clear()
        known.messages.clear()
    return pairs


def compare_pair(base: Result, other: Result, name: str | None = None) -> Pair:
    """Compares one result with the base, row by row, without the evidence of any experiment."""
    return _pairs(base, [(name or other.platform.name, other)])[0]


def compare(
    base: Result, others: Sequence[Result], *, against_reference: bool = False, with_stored: bool = True
) -> Comparison:
    """Compares each of `others` with `base`, row by row.

    `against_reference` says that `base` is the published reference. With `with_stored`, the rows also get the causes
    and verdicts that earlier experiments found and saved for them.
    """
    names = numbered(other.platform.name for other in others)
    comparison = Comparison(base, _pairs(base, zip(names, others, strict=True)), against_reference)
    return with_stored_evidence(comparison) if with_stored else comparison


def compare_platforms(
    results: Sequence[Result], reference: Result | None = None, *, with_stored: bool = True
) -> Comparison:
    """Compares each platform's result with the `reference`, or without one, with the most complete of the `results`.

    A complete result has no errors, has measurements and has no partial index. Among equals, the first is the base.
    With `with_stored`, the rows also get the causes and verdicts that earlier experiments found and saved for them.
    """
    base = reference or max(
        results,
        key=lambda r: (
            r.is_whole,
            r.has_measurements,
            all(repository.indexed.complete is not False for repository in r.repositories),
        ),
    )
    others = results if reference else [result for result in results if result is not base]
    comparison = compare(base, others, against_reference=reference is not None, with_stored=with_stored)
    return replace(comparison, is_matrix=True)
