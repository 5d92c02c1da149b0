"""Gives two answers to one query their verdict, from the recorded hits and payloads alone."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from orchestrator.compare import fields
from orchestrator.compare.memo import Memo
from orchestrator.compare.model import Row
from orchestrator.compare.rankings import Side, judge_differing, sides
from orchestrator.results.model import QueryResult, Result
from orchestrator.results.payloads import pinned


def score_tolerance(base: Result, other: Result) -> float:
    """The tolerance within which scores tie: the stricter of the two results', so that neither can widen it."""
    return max(0.0, min(base.tool.score_tolerance, other.tool.score_tolerance))


def _steady_payloads(query: QueryResult) -> list[object]:
    """The texts that the tool returned for a query, each with its step, hit and stable token count, for comparing.

    Values that change from run to run, such as timings, are set to 0.
    """
    return [(payload.step, payload.hit, payload.stable_tokens, pinned(payload)) for payload in query.payloads]


def judge(
    base: QueryResult, other: QueryResult, limit: int, tolerance: float, platform: str = "", repo: str = ""
) -> Row:
    """Compares two answers to one query, and returns the row with its verdict and its change in tokens."""
    before, after = base.usage.stable_tokens, other.usage.stable_tokens
    tokens = 0 if before is None or after is None else after - before
    has_same_hits = base.hits == other.hits
    # Most rows are identical, and skip the slower matching of hits.
    if has_same_hits and not tokens and _steady_payloads(base) == _steady_payloads(other):
        causes = fields.volatile_causes(base, other, 0)
        return Row(platform, repo, base.id, "same", causes=causes, base=base, other=other)
    row = partial(Row, platform, repo, base.id, base=base, other=other)
    moved: list[str] = []
    if not has_same_hits:
        both = sides(base, other, limit, tolerance)
        moved = fields.moved_in_hits(*both, tolerance)
        if both[0].keys != both[1].keys:
            verdict, reason, ties = judge_differing(*both, tolerance)
            judged = row(verdict, reason, moved, list(ties), real_tokens=tokens)
            return with_tokens_split_at_tie(judged, both) if verdict == "tie-break" else judged
    in_payloads, noise = fields.moved_in_payloads(base, other, Side("", base, limit, tolerance))
    if any(a.id != b.id and None not in (a.id, b.id) for a, b in zip(base.hits, other.hits, strict=True)):
        moved.append("id")
    moved += in_payloads if base.payloads and other.payloads else ["stable_tokens"] * bool(tokens)
    if moved:
        return row("same-hits", "The same hits in the same order.", moved, real_tokens=tokens - noise)
    return row("same", causes=fields.volatile_causes(base, other, noise))


def judge_unless_known(
    base: QueryResult,
    other: QueryResult,
    limit: int,
    tolerance: float,
    platform: str,
    repo: str,
    known: Memo[Row],
) -> Row:
    """Like `judge`, but it takes the verdict from `known` if another platform's hits differed in the same way."""
    if base.hits == other.hits:
        return judge(base, other, limit, tolerance, platform, repo)
    anew = partial(judge, base, other, limit, tolerance, platform, repo)
    answer = other.hits, other.ranking, other.entries, other.usage.stable_tokens, _steady_payloads(other)
    row = known.get((repo, base.id), (base, answer, limit, tolerance), anew)
    if row.verdict == "same":  # Its causes come from this answer's own clocks and counters.
        return anew()
    # `dataclasses.replace` is much slower.
    return Row(
        platform,
        repo,
        row.query,
        row.verdict,
        row.reason,
        row.fields,
        row.ties,
        tie_tokens=row.tie_tokens,
        real_tokens=row.real_tokens,
        base=base,
        other=other,
    )


def with_tokens_split_at_tie(row: Row, both: tuple[Side, Side]) -> Row:
    """Returns a tie-break row with its change in tokens split into `real_tokens` and `tie_tokens`.

    A change in the text of hits that both sides show is real. The rest is put down to the tie.
    """
    assert row.base is not None and row.other is not None
    shared, shared_tokens = fields.moved_in_shared_hits(row.base, row.other, both)
    tie_tokens = row.tie_tokens + row.real_tokens - shared_tokens
    if not shared and (tie_tokens, shared_tokens) == (row.tie_tokens, row.real_tokens):
        return row
    return replace(row, fields=[*row.fields, *shared], tie_tokens=tie_tokens, real_tokens=shared_tokens)
