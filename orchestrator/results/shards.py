"""Merging the shards of one platform's run into one result."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import product, zip_longest

from msgspec.structs import replace

from orchestrator.errors import InputError
from orchestrator.results.grouping import grouped
from orchestrator.results.metrics import coverage_of, derive_figures
from orchestrator.results.model import Result
from orchestrator.results.tool_differences import model_differences


def _identity(result: Result) -> dict[str, object]:
    """The facts, such as suite and tool, that must be equal in all shards (the parts of a run split by --shard).

    The tool's version is left out if nothing was measured.
    """
    suite, tool = result.suite, result.tool
    identity: dict[str, object] = {
        "suite": (suite.id, suite.version, suite.revision),
        "tool": (tool.name, tool.definition_sha256, tool.files_sha256, tool.options),
        "profile": result.profile,
        "conditions": result.conditions,
        "number of shards": result.shard and result.shard.count,
    }
    return identity | ({"tool version": (tool.version, tool.packages)} if result.has_measurements else {})


def _differences(first: Result, second: Result) -> list[str]:
    theirs = _identity(second)
    differing = [key for key, value in _identity(first).items() if theirs.get(key, value) != value]
    return [*differing, "model files"] if model_differences(first, second) else differing


def _runs(shards: Sequence[Result]) -> list[list[Result]]:
    """Groups one platform's shards, the partial results of --shard, by the run that they belong to.

    Raises InputError if there are several groups and one of them lacks a shard. They may then really be a single run
    whose shards differ by mistake.
    """
    runs = grouped(shards, _differences)
    if len(runs) > 1 and any(run[0].shard and len(run) != run[0].shard.count for run in runs):
        differing = dict.fromkeys(key for pair in product(*runs[:2]) for key in _differences(*pair))
        raise InputError(
            f"The shards of `{shards[0].platform.name}` differ in {', '.join(differing)}.",
            "Keep only the shards of one run together, or all the shards of each.",
        )
    return runs


def _merge(shards: Sequence[Result]) -> Result:
    by_index = {shard.shard.index: shard for shard in shards if shard.shard}
    if len(by_index) < len(shards):
        raise InputError(f"A shard of `{shards[0].platform.name}` is given twice.", "Pass each shard once.")
    count = max(shard.shard.count for shard in shards if shard.shard)
    # Shards take repositories in turn, so taking them back in turn restores the suite's order.
    turns = zip_longest(*(by_index[index].repositories for index in sorted(by_index)))
    repositories = [repository for turn in turns for repository in turn if repository is not None]
    errors = [shard.error for shard in shards if shard.error]
    if len(by_index) < count:
        absent = ", ".join(str(index) for index in range(1, min(count, 1000) + 1) if index not in by_index)
        errors.append(f"No result arrived for shard {absent} of {count}. See that job's log.")
    first = next((shard for shard in shards if shard.has_measurements), shards[0])
    modes = (query.mode for repository in repositories for query in repository.queries)
    merged = replace(
        first,
        shard=None,
        plan=None,
        error=" ".join(dict.fromkeys(errors)) or None,
        suite=replace(first.suite, coverage=coverage_of(len(repositories), modes)),
        repositories=repositories,
    )
    merged.files.extend(file for shard in shards for file in shard.files)
    derive_figures(merged)
    return merged


def merge_shards(results: Sequence[Result]) -> list[Result]:
    """Merges the partial results that --shard wrote into one result for each run, at the position of its first part.

    Other results stay as they are.
    """
    groups: dict[object, list[Result]] = {}
    for position, result in enumerate(results):
        groups.setdefault(result.platform.name if result.shard else position, []).append(result)
    return [_merge(run) if run[0].shard else run[0] for group in groups.values() for run in _runs(group)]


def restricted_to(result: Result, repository_ids: Collection[str]) -> Result:
    """A copy of the result with only these repositories, to compare with a shard or a partial rerun."""
    part = replace(
        result,
        repositories=[repository for repository in result.repositories if repository.id in repository_ids],
    )
    part.files.extend(result.files)
    derive_figures(part)
    return part
