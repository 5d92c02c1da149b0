"""The names under which results are shown. A name always says simulated, emulated and provisional."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from orchestrator.compare.model import Comparison
from orchestrator.compare.trend import release_of, tool_names
from orchestrator.results.model import Result
from orchestrator.text import numbered


class Named(NamedTuple):
    name: str
    result: Result


def label_of(result: Result, platform: str | None = None) -> str:
    label = platform or result.platform.label
    return f"{label} (provisional)" if result.provisional else label


def tool_labels(results: Sequence[Result]) -> list[str]:
    names = tool_names(results)
    return [f"{name} {release_of(result)}".strip() for name, result in zip(names, results, strict=True)]


def _told_apart(results: Sequence[Result]) -> list[str]:
    """Where a platform appears several times, its names also say what differs."""
    names = list(map(label_of, results))
    tools = [f"with {label}" for label in tool_labels(results)]
    suites = [f"on {result.suite.id} v{result.suite.version}" for result in results]
    keys: list[tuple[str, ...]] = [(result.platform.label,) for result in results]
    for details in (tools, suites):
        differing: dict[tuple[str, ...], set[str]] = {}
        for key, detail in zip(keys, details, strict=True):
            differing.setdefault(key, set()).add(detail)
        for index, detail in enumerate(details):
            names[index] += f" {detail}" if len(differing[keys[index]]) > 1 else ""
            keys[index] += (detail,)
    return names


def of_results(results: Sequence[Result]) -> list[Named]:
    return list(map(Named, numbered(_told_apart(results)), results))


def _compared_names(comparison: Comparison) -> list[str]:
    results = comparison.results
    if comparison.against_reference:  # Its role alone tells it from the platform that measured it.
        base, others = label_of(comparison.base), _told_apart(results[1:])
    else:
        base, *others = _told_apart(results)
    return [base, *numbered(others)]


def of_comparison(comparison: Comparison) -> list[Named]:
    """The base, then each pair's result."""
    names = _compared_names(comparison)
    if comparison.pairs:
        names[0] += " [reference]" if comparison.against_reference else " [base]"
    return list(map(Named, names, comparison.results))


def base_label(comparison: Comparison) -> str:
    """As a sentence names the base."""
    base, *others = _compared_names(comparison)
    if comparison.against_reference:
        return label_of(comparison.base, "the reference")
    return label_of(comparison.base, "the base") if base in others else base


def pair_labels(comparison: Comparison) -> dict[str, str]:
    """By the name that rows carry."""
    return dict(zip((pair.name for pair in comparison.pairs), _compared_names(comparison)[1:], strict=True))
