"""Groups results by benchmark, and finds how a tool's rows changed from release to release."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from packaging.version import InvalidVersion, Version

from orchestrator.compare.comparability import result_obstacle
from orchestrator.compare.model import UNJUDGED, Row
from orchestrator.compare.rows import compare
from orchestrator.results.grouping import grouped
from orchestrator.results.model import Result, ToolInfo


@dataclass(frozen=True)
class Step:
    """One release in a tool's history of results, with the rows that `changed` since the release before it.

    If that release did not answer a query, the row is compared with the latest one that did. `passed_over` then holds,
    by repository and query, the releases in between, any of which may have changed the row.
    """

    release: str
    result: Result
    changed: list[Row]
    passed_over: Mapping[tuple[str, str], Sequence[str]]

    def candidates(self, row: Row) -> list[str]:
        """The releases that may have changed the row: this one, and those before it that did not answer the query."""
        return list(dict.fromkeys([*self.passed_over[row.repo, row.query], self.release]))


@dataclass(frozen=True)
class Trend:
    """How one tool's rows changed from release to release on one platform, oldest first.

    `is_ordered` is false if the age of some releases is unknown, and those are in the order in which they were
    measured.
    """

    tool: str
    steps: list[Step]
    is_ordered: bool


def benchmarks(results: Sequence[Result]) -> list[list[Result]]:
    """Groups results that measured the same suite with the same limit and tokenizer, so their figures compare."""
    return grouped(results, result_obstacle)


def releases_of(results: Sequence[Result]) -> list[str]:
    """A name for the tool's release in each result: its version, or else a hash of its files.

    Commits are used instead if they tell more of the results apart.
    """
    tools = [result.tool for result in results]
    commits = {tool.short_commit for tool in tools if tool.commit}
    # What follows `+` in a version is a build's own long name for its commit.
    versions = {tool.version for tool in tools if tool.version and "+" not in tool.version}
    by_commit = len(commits) > max(1, len(versions))
    return [
        (by_commit and tool.short_commit) or tool.version or (tool.files_sha256 or "")[:8] for tool in tools
    ]


def tool_names(results: Sequence[Result]) -> list[str]:
    """The name of each result's tool, followed by those of its options that another result sets differently."""
    values: dict[tuple[str, str], set[str]] = {}
    for result in results:
        for key, value in result.tool.options.items():
            values.setdefault((result.tool.name, key), set()).add(value)
    names = []
    for tool in (result.tool for result in results):
        differing = ", ".join(f"{k}={v}" for k, v in tool.options.items() if len(values[tool.name, k]) > 1)
        names.append(f"{tool.name} ({differing})" if differing else tool.name)
    return names


def _ages(tools: Sequence[ToolInfo]) -> list[tuple[object, ...]]:
    """A sort key for each measured version of a tool, from old to new: by git history, then by version number.

    A fact such as the commit's date is used only if every one of `tools` records it.
    """
    try:
        # What follows `+` names a build, and has no order.
        versions = [Version(Version(tool.version or tool.release or "").public) for tool in tools]
    except InvalidVersion:
        versions = []
    columns: list[Sequence[object]] = [
        [tool.commit_depth for tool in tools],
        [tool.committed_at for tool in tools],
        versions,
        [bool(tool.dirty) for tool in tools],
    ]
    return list(zip(*(column for column in columns if column and None not in column), strict=True))


def _step(results: Sequence[Result], releases: Sequence[str], position: int) -> Step:
    result = results[position]
    rows: dict[tuple[str, str], Row] = {}
    passed_over = {}
    for earlier in reversed(range(position) if result.has_measurements else ()):
        if not results[earlier].has_measurements:
            continue
        for row in compare(results[earlier], [result]).rows:
            key = row.repo, row.query
            if key not in rows or (rows[key].verdict in UNJUDGED and row.verdict not in UNJUDGED):
                rows[key] = row
                passed_over[key] = () if row.verdict in UNJUDGED else releases[earlier + 1 : position]
        if not any(row.verdict in UNJUDGED and row.other and not row.other.error for row in rows.values()):
            break
    return Step(
        releases[position], result, [row for row in rows.values() if row.verdict != "same"], passed_over
    )


def _trend(tool: str, results: Sequence[Result]) -> Trend:
    # A failed run counts only as a release that was not measured otherwise.
    measured = {(result.tool.commit, result.tool.release) for result in results if result.has_measurements}
    members = [
        result
        for result in sorted(results, key=lambda result: result.created_at or "")
        if result.has_measurements
        or (result.tool.commit, result.tool.release) not in {*measured, (None, None)}
    ]
    ages = _ages([result.tool for result in members])
    ordered = [members[position] for position in sorted(range(len(members)), key=ages.__getitem__)]
    releases = releases_of(ordered)
    steps = [_step(ordered, releases, position) for position in range(len(ordered)) if len(set(releases)) > 1]
    return Trend(tool, steps, is_ordered=len(set(ages)) >= len(set(releases)))


def trends(results: Sequence[Result]) -> list[Trend]:
    """A trend for each tool and platform that was measured in several releases on one benchmark."""
    series: dict[tuple[object, ...], list[Result]] = {}
    for position, benchmark in enumerate(benchmarks(results)):
        for tool, result in zip(tool_names(benchmark), benchmark, strict=True):
            key = (tool, position, result.platform.label, *sorted(result.conditions.items()))
            series.setdefault(key, []).append(result)
    found = (_trend(str(tool), members) for (tool, *_), members in series.items())
    return [trend for trend in found if any(step.result.has_measurements for step in trend.steps)]
