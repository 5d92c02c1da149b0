"""Writes the reproducibility statement: which figures reproduce exactly, under which conditions, in what range."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from orchestrator.compare.tie_ranges import ranges_of
from orchestrator.conditions.base import Change
from orchestrator.results.metric_table import Metric, leading_metric
from orchestrator.results.model import Result
from orchestrator.text import count_of


def _listed(words: Iterable[str]) -> str:
    *rest, last = dict.fromkeys(words)
    return f"{', '.join(rest)} and {last}" if rest else last


def in_words(changes: Iterable[Change]) -> str:
    return _listed(change.condition.noun for change in changes)


def _spec(metric: Metric | None) -> str:
    return ".3f" if metric and metric.measure.is_fraction else ",.0f"


def _span(values: Iterable[float], metric: Metric | None = None) -> str:
    low, *others = dict.fromkeys(format(value, _spec(metric)) for value in sorted(values))
    return f"between {low} and {others[-1]}" if others else f"at {low}"


def _figures(metric: Metric, *results: Result) -> list[float]:
    means = (metric.mean(query for _, query in result.rows()) for result in results)
    return [mean for mean in means if mean is not None]


def walk_token_range(totals: Sequence[int]) -> str:
    """A sentence on the range of the suite's stable tokens, given their `totals` under each walk order."""
    orders = count_of(len(totals), "walk order")
    return f"Under {orders}, and nothing else changed, the stable tokens stayed {_span(totals)}."


def _seen(metric: Metric, results: Sequence[Result]) -> list[str]:
    tokens = [total for result in results if (total := result.usage.stable_tokens) is not None]
    seen = [f"the {metric.title} {_span(values, metric)}"] if (values := _figures(metric, *results)) else []
    return seen + ([f"the stable tokens {_span(tokens)}"] if tokens else [])


def statement(
    base: Result, where: str, causes: Sequence[Change], others: Sequence[Result], *, tokens_too: bool = True
) -> str:
    """The sentence to publish with a result's figures: what reproduces exactly, where, and under which conditions.

    `where` is a phrase such as "in 5 runs on local". `causes` are the conditions that had to be equal, and `others` the
    results in which they were not. With `tokens_too` off, the sentence makes no claim on stable tokens.
    """
    metric = leading_metric(base)
    name = metric.title if metric.measure.is_fraction else f"a {metric.title}"
    figures = [f"{name} of {value:{_spec(metric)}}" for value in _figures(metric, base)]
    if tokens_too and base.usage.stable_tokens is not None:
        figures.append(f"{base.usage.stable_tokens:,} stable tokens")
    tool = " ".join(filter(None, [base.tool.name, base.tool.version]))
    what = _listed(["every hit", *figures])
    condition = f" and given the same {in_words(causes)}" if causes else ""
    text = f"On {base.suite.id} v{base.suite.version}{condition}, {tool} reproduces {what} exactly {where}"
    if causes and (seen := _seen(metric, [base, *others])):
        text += f"; otherwise we measured {', and '.join(seen)}"
    ranges = ranges_of(base)
    if ranges is not None and ranges.tied:
        span = _span([ranges[metric].worst, ranges[metric].best], metric)
        text += f"; any order of its ties puts the {metric.title} {span}"
    return f"{text}."
