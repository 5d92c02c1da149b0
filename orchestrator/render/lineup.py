"""The names under which results are shown. A name always says simulated, emulated and provisional."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from orchestrator.compare.model import Comparison
from orchestrator.compare.trend import release_of, tool_names
from orchestrator.results.model import Result


class Named(NamedTuple):
    name: str
    result: Result


def label_of(result: Result, platform: str | None = None) -> str:
    label = platform or result.platform.label
    return f"{label} (provisional)" if result.provisional else label


def tool_labels(results: Sequence[Result]) -> list[str]:
    names = tool_names(results)
    return [f"{name} {release_of(result)}".strip() for name, result in zip(names, results, strict=True)]


def of_results(results: Sequence[Result]) -> list[Named]:
    """By platform; where a platform appears several times, also by what tells its results apart."""
    names = [label_of(result) for result in results]
    suites = [f"{result.suite.id} v{result.suite.version}" for result in results]
    for details in (tool_labels(results), suites):
        if len(set(names)) < len(names) and len(set(details)) > 1:
            names = [f"{name}, {detail}" for name, detail in zip(names, details, strict=True)]
    seen: Counter[str] = Counter()
    named = []
    for name, result in zip(names, results, strict=True):
        seen[name] += 1
        named.append(Named(name if seen[name] == 1 else f"{name}#{seen[name]}", result))
    return named


def of_comparison(comparison: Comparison) -> list[Named]:
    """The base, then each pair's result."""
    role = "reference" if comparison.against_reference else "base"
    base = label_of(comparison.base) + (f" [{role}]" if comparison.pairs else "")
    return [
        Named(base, comparison.base),
        *(Named(label_of(p.result, p.label), p.result) for p in comparison.pairs),
    ]


def pair_labels(comparison: Comparison) -> dict[str, str]:
    """By the name that rows carry."""
    return {pair.name: label_of(pair.result, pair.label) for pair in comparison.pairs}
