"""Which results are one benchmark, and how a tool's rows changed from release to release."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from packaging.version import InvalidVersion, Version

from orchestrator.compare.comparability import result_obstacle
from orchestrator.compare.model import Row
from orchestrator.compare.rows import compare
from orchestrator.results.grouping import grouped
from orchestrator.results.model import Result


@dataclass(frozen=True)
class Step:
    """One release, and the rows in which it differs from the last release that answered them."""

    release: str
    result: Result
    changed: list[Row]


@dataclass(frozen=True)
class Trend:
    """One tool on one platform, oldest release first."""

    tool: str
    steps: list[Step]


def benchmarks(results: Sequence[Result]) -> list[list[Result]]:
    """The results in groups whose figures may stand side by side."""
    return grouped(results, result_obstacle)


def releases_of(results: Sequence[Result]) -> list[str]:
    """Each one's version, or else the hash of its files; but its commit, where commits tell them apart better."""
    tools = [result.tool for result in results]
    commits = {tool.short_commit for tool in tools if tool.commit}
    # What follows `+` in a version is a build's own long name for its commit.
    versions = {tool.version for tool in tools if tool.version and "+" not in tool.version}
    by_commit = len(commits) > max(1, len(versions))
    return [
        (by_commit and tool.short_commit) or tool.version or (tool.files_sha256 or "")[:8] for tool in tools
    ]


def tool_names(results: Sequence[Result]) -> list[str]:
    """Each result's tool, with those of its options that another result sets differently."""
    values: dict[tuple[str, str], set[str]] = {}
    for result in results:
        for key, value in result.tool.options.items():
            values.setdefault((result.tool.name, key), set()).add(value)
    names = []
    for tool in (result.tool for result in results):
        differing = ", ".join(f"{k}={v}" for k, v in tool.options.items() if len(values[tool.name, k]) > 1)
        names.append(f"{tool.name} ({differing})" if differing else tool.name)
    return names


def _oldest_first(results: Sequence[Result]) -> list[Result]:
    by_date = sorted(results, key=lambda result: result.created_at or "")
    try:
        return sorted(by_date, key=lambda result: Version(result.tool.version or result.tool.release or ""))
    except InvalidVersion:
        return by_date


def _changed(earlier: Sequence[Result], result: Result) -> list[Row]:
    rows: dict[tuple[str, str], Row] = {}
    unjudged = ("missing", "not-comparable")
    for before in reversed(earlier):
        for row in compare(before, [result]).rows:
            if (
                rows.setdefault((row.repo, row.query), row).verdict in unjudged
                and row.verdict not in unjudged
            ):
                rows[row.repo, row.query] = row
        if not any(row.verdict in unjudged and row.other and not row.other.error for row in rows.values()):
            break
    return [row for row in rows.values() if row.verdict != "same"]


def trends(results: Sequence[Result]) -> list[Trend]:
    """For each tool and platform that was measured in several releases, on one benchmark."""
    series: dict[tuple[object, ...], list[Result]] = {}
    for position, benchmark in enumerate(benchmarks(results)):
        for tool, result in zip(tool_names(benchmark), benchmark, strict=True):
            if result.has_measurements:
                key = (tool, position, result.platform.label, *sorted(result.conditions.items()))
                series.setdefault(key, []).append(result)
    found = []
    for (name, *_), members in series.items():
        ordered = _oldest_first(members)
        if len(set(releases := releases_of(ordered))) > 1:
            steps = [Step(releases[n], each, _changed(ordered[:n], each)) for n, each in enumerate(ordered)]
            found.append(Trend(str(name), steps))
    return found
