"""The names under which results are shown. A name always says if its result is simulated, emulated or provisional."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

from orchestrator.compare.model import Comparison
from orchestrator.compare.trend import releases_of, tool_names
from orchestrator.results.model import Result
from orchestrator.text import numbered

_Name = TypeVar("_Name")
_Fact = TypeVar("_Fact")


class LabelledResult(NamedTuple):
    name: str
    result: Result


def listed(names: Sequence[str], most: int = 4) -> str:
    unique = list(dict.fromkeys(names))
    return ", ".join(unique[:most]) + (f" and {len(unique) - most:,} more" if len(unique) > most else "")


def marks_of(result: Result) -> dict[str, bool]:
    """Maps "simulated", "emulated" and "provisional" to whether that label applies to the result."""
    platform = result.platform
    return {"simulated": platform.simulated, "emulated": platform.emulated, "provisional": result.provisional}


def names_by_fact(said: Iterable[tuple[_Name, _Fact]]) -> dict[_Fact, list[_Name]]:
    """Groups (name, fact) pairs by fact: [("a", 1), ("b", 1)] gives {1: ["a", "b"]}.

    A message can then say once what several results share.
    """
    names: dict[_Fact, list[_Name]] = {}
    for name, fact in said:
        names.setdefault(fact, []).append(name)
    return names


def label_of(result: Result, platform: str | None = None) -> str:
    label = platform or result.platform.label
    return f"{label} (provisional)" if result.provisional else label


def tool_labels(results: Sequence[Result]) -> list[str]:
    names = tool_names(results)
    return [f"{name} {release}".strip() for name, release in zip(names, releases_of(results), strict=True)]


def with_tool(label: str) -> str:
    """The suffix, " with TOOL", that tells apart the results of several tools on one platform."""
    return f" with {label}"


def _distinct_names(results: Sequence[Result]) -> list[str]:
    """A name for each result: its platform's, with the tool or suite added where a platform appears several times."""
    names = list(map(label_of, results))
    tools = list(map(with_tool, tool_labels(results)))
    suites = [f" on {result.suite.id} v{result.suite.version}" for result in results]
    keys: list[tuple[str, ...]] = [(result.platform.label,) for result in results]
    for details in (tools, suites):
        differing: dict[tuple[str, ...], set[str]] = {}
        for key, detail in zip(keys, details, strict=True):
            differing.setdefault(key, set()).add(detail)
        for index, detail in enumerate(details):
            names[index] += detail if len(differing[keys[index]]) > 1 else ""
            keys[index] += (detail,)
    return names


def label_results(results: Sequence[Result]) -> list[LabelledResult]:
    return list(map(LabelledResult, numbered(_distinct_names(results)), results))


def typed_names(comparison: Comparison) -> Sequence[str]:
    """The names that the user typed for the compared results, such as "v1.0" and "main", or "old.json" and "new.json".

    File names are used if the results share one platform, tool and version number. Otherwise, unless versions were
    named, this is empty and the results are shown under their platforms' names.
    """
    results = comparison.results
    if comparison.names or comparison.against_reference or len(results) < 2:
        return comparison.names
    kinds = {(result.platform.label, result.tool.name, result.tool.version) for result in results}
    files = {result.files[0].name: None for result in results if len(result.files) == 1}
    return list(files) if len(kinds) == 1 and len(files) == len(results) else ()


def _compared_names(comparison: Comparison) -> list[str]:
    results = comparison.results
    if names := typed_names(comparison):
        return numbered(
            f"{name} on {label_of(result)}" if any(marks_of(result).values()) else name
            for name, result in zip(names, results, strict=True)
        )
    if comparison.against_reference:  # The reference is marked as such, so its name need not differ.
        base, others = label_of(comparison.base), _distinct_names(results[1:])
    else:
        base, *others = _distinct_names(results)
    return [base, *numbered(others)]


def label_comparison(comparison: Comparison) -> list[LabelledResult]:
    """Each result of a comparison with its display name, the base first and marked [base] or [reference]."""
    names = _compared_names(comparison)
    if comparison.pairs:
        names[0] += " [reference]" if comparison.against_reference else " [base]"
    return list(map(LabelledResult, names, comparison.results))


def base_label(comparison: Comparison) -> str:
    """What a sentence calls the base: its name, "the base" or "the reference"."""
    base, *others = _compared_names(comparison)
    if comparison.against_reference:
        return label_of(comparison.base, "the reference")
    return label_of(comparison.base, "the base") if base in others else base


def pair_labels(comparison: Comparison) -> dict[str, str]:
    """The display name of each result that is compared with the base, by the name in `Row.platform`."""
    return dict(zip((pair.name for pair in comparison.pairs), _compared_names(comparison)[1:], strict=True))
