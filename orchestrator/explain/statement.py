"""Sentences about a set of figures: what reproduces exactly, under which conditions, and within what range."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from orchestrator.compare.tie_ranges import quality_ranges
from orchestrator.conditions.base import Change
from orchestrator.results.model import Result
from orchestrator.text import count_of


def _listed(words: Iterable[str]) -> str:
    *rest, last = dict.fromkeys(words)
    return f"{', '.join(rest)} and {last}" if rest else last


def in_words(changes: Iterable[Change]) -> str:
    return _listed(change.condition.noun for change in changes)


def _span(values: Iterable[float]) -> str:
    low, *others = sorted(set(values))
    return f"between {low:,.0f} and {others[-1]:,.0f}" if others else f"at {low:,.0f}"


def walk_token_range(totals: Sequence[int]) -> str:
    """`totals` holds the stable tokens of the whole suite under each walk order that was run."""
    orders = count_of(len(totals), "walk order")
    return f"Under {orders}, and nothing else changed, the stable tokens stayed {_span(totals)}."


def _seen(results: Sequence[Result]) -> list[str]:
    scores = [result.quality.score for result in results if result.quality]
    tokens = [total for result in results if (total := result.usage.stable_tokens) is not None]
    figures = (("the score", scores), ("the stable tokens", tokens))
    return [f"{name} {_span(values)}" for name, values in figures if values]


def statement(
    base: Result, where: str, causes: Sequence[Change], others: Sequence[Result], *, tokens_too: bool = True
) -> str:
    """`causes` are what had to be equal for the rows to be, and `others` the results in which they were not."""
    figures = [f"a score of {base.quality.score}"] if base.quality else []
    if tokens_too and base.usage.stable_tokens is not None:
        figures.append(f"{base.usage.stable_tokens:,} stable tokens")
    tool = " ".join(filter(None, [base.tool.name, base.tool.version]))
    what = _listed(["every hit", *figures])
    text = f"On {base.suite.id} v{base.suite.version}, {tool} reproduces {what} exactly {where}"
    if causes:
        text += f", given the same {in_words(causes)}"
        if seen := _seen([base, *others]):
            text += f"; otherwise we measured {', and '.join(seen)}"
    ranges = quality_ranges((query for _, query in base.rows()), base.suite.limit, base.tool.score_tolerance)
    if ranges is not None and ranges.tied:
        text += f"; any order of its ties puts the score {_span([ranges.score.worst, ranges.score.best])}"
    return f"{text}."
