"""From what was typed, and the project's defaults, to loaded plans, platforms and results."""

from __future__ import annotations

import dataclasses
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from orchestrator.compare.assessment import parse_gates
from orchestrator.config import find_project
from orchestrator.errors import InputError
from orchestrator.platforms.load import load_platform
from orchestrator.platforms.model import NAME_PATTERN, Platform
from orchestrator.results.metric_table import checked_metrics
from orchestrator.results.opening import metric_names
from orchestrator.run.plan import Plan, parse_shard, profile_named, recorded_walks
from orchestrator.suites.load import load_suite
from orchestrator.suites.model import SuiteFile
from orchestrator.tools.load import load_tool, split_release, with_options
from orchestrator.tools.model import ToolFile, option_text


def parse_pairs(pairs: Iterable[str], flag: str) -> dict[str, str]:
    parsed = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals or not name:
            raise InputError(f"{flag} {pair}: has no value.", f"Write it as {flag} NAME=VALUE.")
        parsed[name] = value
    return parsed


def choose_tool(tool: str | None, options: Sequence[str] | None) -> ToolFile:
    config = find_project().config
    # The configured options belong to the configured tool, at any release.
    is_configured = tool is None or split_release(tool)[0] == split_release(config.tool)[0]
    defaults = {name: option_text(value) for name, value in config.tool_options.items() if is_configured}
    return with_options(
        load_tool(tool or config.tool), {**defaults, **parse_pairs(options or (), "--tool-option")}
    )


def _with_metrics(file: SuiteFile, given: Sequence[str] | None) -> SuiteFile:
    """Checked before the run, which may be long."""
    suite = file.suite
    checked_metrics(suite.metrics, suite.limit, f"{file.path}, at metrics")
    is_labelled = any(q.expected_hits or q.relevant for each in suite.repositories for q in each.queries)
    names = metric_names(given, suite.metrics, suite.limit, is_labelled=is_labelled)
    return dataclasses.replace(file, suite=replace(suite, metrics=names))


def make_plan(
    suite: str | None,
    tool: str | None,
    tool_options: Sequence[str] | None = None,
    profile: str | None = None,
    vary: Sequence[str] | None = None,
    shard: str | None = None,
    metrics: Sequence[str] | None = None,
) -> Plan:
    config = find_project().config
    conditions = parse_pairs(vary or (), "--vary")
    plan = Plan(
        suite=_with_metrics(load_suite(suite or config.suite), metrics),
        tool=choose_tool(tool, tool_options),
        profile=profile_named(profile or config.profile),
        conditions=conditions,
        walks=recorded_walks(conditions),
        shard=parse_shard(shard) if shard else None,
    )
    if not plan.repositories:
        count = len(plan.suite.suite.repositories)
        raise InputError(
            f"--shard {shard}: gets no repository.", f"Use at most {count} shards for this suite."
        )
    for repository in plan.repositories:
        if repository.pin is None:
            sys.stderr.write(
                f"warning: {plan.suite.path}: {repository.id!r} has no `commit`, so its default branch is measured. "
                "Add one to make the run repeatable.\n"
            )
    return plan


def choose_platforms(names: Sequence[str] | None, label: str | None = None) -> list[Platform]:
    platforms = [load_platform(name) for name in names or find_project().config.platforms or ["local"]]
    if label is None:
        return platforms
    if len(platforms) > 1:
        raise InputError("--label names one platform, and there are several.", "Choose one with --platform.")
    if not re.fullmatch(NAME_PATTERN, label):
        raise InputError(
            f"--label {label}: cannot be a file's name.", "Use letters, digits, `-`, `_` and `.`."
        )
    return [replace(platforms[0], name=label)]


def choose_platform(name: str | None, label: str | None = None) -> Platform:
    """For commands that run in one place: this machine by default, whatever the project's matrix is."""
    return choose_platforms([name or "local"], label)[0]


def choose_gates(fail_on: Iterable[str] | None, allow: Iterable[str] | None = None) -> frozenset[str]:
    config = find_project().config
    return parse_gates(fail_on or config.fail_on, list(allow or config.allow))


def choose_reference(path: Path | None) -> Path | None:
    project = find_project()
    return path or (project.root / project.config.reference if project.config.reference else None)
