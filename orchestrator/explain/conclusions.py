"""What the experiments say about the figures as a whole."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from orchestrator.compare.model import Comparison
from orchestrator.explain.changes import WALK
from orchestrator.explain.experiment import Case
from orchestrator.explain.statement import statement, walk_token_range


def _token_moves(cases: Sequence[Case]) -> list[int]:
    """For each other walk order that was run, what it did to the stable tokens of the affected repositories."""
    moves: dict[str, dict[str, int]] = defaultdict(dict)
    for case in cases:
        inquiry = case.inquiry
        walks = {case.row.platform: inquiry.walk, **{str(each): each for each in inquiry.other_walks}}
        for name, walk in walks.items():
            if inquiry.tests and walk is not None and inquiry.known_answer((walk,)) is not None:
                runs = [inquiry.bench.outcome(inquiry.trial(made)) for made in ((), (walk,))]
                before, after = (run.usage.stable_tokens if run.is_whole else None for run in runs)
                if before is not None and after is not None:
                    moves[name][case.row.repo] = after - before
    return [sum(by_repository.values()) for by_repository in moves.values()]


def _to_publish(comparison: Comparison, cases: Sequence[Case]) -> list[str]:
    """Only for a whole suite, of which every row is the same or was reproduced."""
    explained = [case for case in cases if case.row.verdict != "same" and case.inquiry.found]
    differing = sum(row.verdict != "same" for row in comparison.rows)
    if not comparison.pairs or len(explained) < differing or any(each.shard for each in comparison.results):
        return []
    labels = ", ".join(dict.fromkeys(result.platform.label for result in comparison.results))
    text = statement(
        comparison.base,
        f"on {labels}",
        [change.cause for case in explained for change in case.inquiry.needed],
        [pair.result for pair in comparison.pairs],
        tokens_too=all(case.is_exact for case in explained),
    )
    return [f"To publish with the figures: {text}"]


def conclusions(comparison: Comparison, cases: Sequence[Case]) -> list[str]:
    total, moves = comparison.base.usage.stable_tokens, _token_moves(cases)
    if total is None or not moves or not any(case.row.is_confirmed_as(WALK) for case in cases):
        return _to_publish(comparison, cases)
    return [walk_token_range([total + move for move in (0, *moves)]), *_to_publish(comparison, cases)]
