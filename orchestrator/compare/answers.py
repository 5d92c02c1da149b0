"""The verdict on two answers to one query, from what they record alone."""

from __future__ import annotations

from dataclasses import replace

from orchestrator.compare import fields
from orchestrator.compare.model import Row
from orchestrator.compare.rankings import Judgement, Side, judge_differing, sides
from orchestrator.results.model import QueryResult, Result


def score_tolerance(base: Result, other: Result) -> float:
    """The stricter of the two, so that neither result can widen what passes for a tie."""
    return max(0.0, min(base.tool.score_tolerance, other.tool.score_tolerance))


def judge(
    base: QueryResult, other: QueryResult, limit: int, tolerance: float, platform: str = "", repo: str = ""
) -> Row:
    """The row of a query that both sides answered."""
    # Most rows have the very same hits, and need no keys to show it.
    both = None if base.hits == other.hits else sides(base, other, limit, tolerance)
    before, after = base.usage.stable_tokens, other.usage.stable_tokens
    moved_tokens = 0 if before is None or after is None else after - before
    moved = [] if both is None else fields.moved_in_hits(*both, tolerance)
    if both is None or both[0].keys == both[1].keys:
        moved += fields.moved_in_payloads(base, other)
        if moved_tokens and not (base.payloads and other.payloads):
            moved.append("stable_tokens")
        if not moved:
            causes = fields.volatile_causes(base, other)
            return Row(platform, repo, base.id, "same", causes=causes, base=base, other=other)
        verdict, reason, ties = Judgement("same-hits", "The same hits in the same order.")
    else:
        verdict, reason, ties = judge_differing(*both, tolerance)
    row = Row(
        platform,
        repo,
        base.id,
        verdict,
        reason,
        moved,
        list(ties),
        real_tokens=moved_tokens,
        base=base,
        other=other,
    )
    return booked_to_tie(row, both) if both is not None and verdict == "tie-break" else row


def booked_to_tie(row: Row, both: tuple[Side, Side]) -> Row:
    """With its token change booked to the tie, except for what moved in the hits that both sides show."""
    assert row.base is not None and row.other is not None
    shared, shared_tokens = fields.moved_in_shared_hits(row.base, row.other, both)
    tie_tokens = row.tie_tokens + row.real_tokens - shared_tokens
    return replace(row, fields=[*row.fields, *shared], tie_tokens=tie_tokens, real_tokens=shared_tokens)
