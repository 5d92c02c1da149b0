"""What the experiments say about the figures as a whole."""

from __future__ import annotations

from collections.abc import Sequence

from orchestrator.compare.model import Comparison
from orchestrator.explain.changes import WALK
from orchestrator.explain.experiment import Case
from orchestrator.explain.statement import statement, walk_token_range


def _tokens_by_walk(comparison: Comparison, cases: Sequence[Case]) -> list[int]:
    """The base's stable tokens, and what they came to when the affected repositories walked otherwise."""
    total = comparison.base.usage.stable_tokens
    moved: dict[str, dict[str, int]] = {}
    for case in cases:
        inquiry = case.inquiry
        walks = {case.row.platform: inquiry.walk, **{f"{each}": each for each in inquiry.other_walks}}
        for name, walk in walks.items():
            if inquiry.tests and walk is not None and inquiry.known_answer((walk,)) is not None:
                before, after = (inquiry.bench.outcome(inquiry.trial(made)) for made in ((), (walk,)))
                if after.is_whole and after.usage.stable_tokens and before.usage.stable_tokens:
                    moved.setdefault(name, {})[after.id] = (
                        after.usage.stable_tokens - before.usage.stable_tokens
                    )
    return (
        []
        if total is None or not moved
        else [total, *(total + sum(each.values()) for each in moved.values())]
    )


def conclusions(comparison: Comparison, cases: Sequence[Case] = ()) -> list[str]:
    """A sentence to publish is offered only when every row is the same or was reproduced."""
    notes = []
    if any(case.row.is_confirmed_as(WALK) for case in cases) and (
        totals := _tokens_by_walk(comparison, cases)
    ):
        notes.append(walk_token_range(totals))
    differing = [case for case in cases if case.row.verdict != "same"]
    explained = sum(bool(case.inquiry.found) for case in differing)
    if comparison.pairs and explained == sum(row.verdict != "same" for row in comparison.rows):
        labels = ", ".join(dict.fromkeys(result.platform.label for result in comparison.results))
        causes = [change.cause for case in differing for change in case.inquiry.needed]
        others = [pair.result for pair in comparison.pairs]
        is_exact = all(case.is_exact for case in differing)
        notes.append(
            "To publish: " + statement(comparison.base, f"on {labels}", causes, others, tokens_too=is_exact)
        )
    return notes
