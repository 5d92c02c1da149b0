"""Turns a command's settings into loaded plans, platforms and runners."""

from __future__ import annotations

import dataclasses
import re
import sys
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from orchestrator.commands.options import Experimenting, Measuring, SuiteAndTool, ToolChoice
from orchestrator.commands.settings import DoctorSettings, MatrixSettings
from orchestrator.errors import InputError
from orchestrator.explain.runner import ExperimentRunner
from orchestrator.platforms.load import load_platform
from orchestrator.platforms.model import NAME_PATTERN, Platform
from orchestrator.results.metric_table import checked_metrics
from orchestrator.results.opening import metric_names
from orchestrator.run.plan import Plan, parse_shard, profile_named, recorded_walks
from orchestrator.run.suite_options import check_suite_options
from orchestrator.suites.load import load_suite
from orchestrator.suites.model import SuiteFile
from orchestrator.tools.load import load_tool, split_release, with_configured_options, with_options
from orchestrator.tools.model import ToolFile


def parse_pairs(pairs: Iterable[str], flag: str) -> dict[str, str]:
    parsed = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals or not name:
            raise InputError(f"{flag} {pair}: has no value.", f"Write it as {flag} NAME=VALUE.")
        parsed[name] = value
    return parsed


def choose_tool(settings: ToolChoice, name: str | None = None) -> ToolFile:
    """Loads the tool to measure, with the options from the configuration and from --tool-option applied.

    `name` overrides --tool. Callers pass the tool that a stored result names.
    """
    config, tool = settings.config, name or settings.tool or settings.config.tool
    # The configured options belong to the configured tool, at any release.
    is_configured = split_release(tool)[0] == split_release(config.tool)[0]
    file = load_tool(tool)
    if is_configured:
        file = with_configured_options(file, config.tool_options)
    return with_options(file, parse_pairs(settings.tool_options or (), "--tool-option"))


def _with_metrics(file: SuiteFile, given: Sequence[str] | None) -> SuiteFile:
    """A copy of the suite whose `metrics` are those `given` by --metric, or else the configured ones, or its own.

    They are validated now, since the run may be long.
    """
    suite = file.suite
    checked_metrics(suite.metrics, suite.limit, f"{file.path}, at metrics")
    is_labelled = any(
        q.expected_hits or q.relevant for repository in suite.repositories for q in repository.queries
    )
    names = metric_names(given, suite.metrics, suite.limit, is_labelled=is_labelled)
    return dataclasses.replace(file, suite=replace(suite, metrics=names))


def make_plan(
    settings: SuiteAndTool,
    profile: str | None = None,
    vary: Sequence[str] | None = None,
    shard: str | None = None,
    metrics: Sequence[str] | None = None,
) -> Plan:
    config = settings.config
    conditions = parse_pairs(vary or (), "--vary")
    plan = Plan(
        suite=_with_metrics(load_suite(settings.suite or config.suite), metrics),
        tool=choose_tool(settings),
        profile=profile_named(profile or config.profile),
        conditions=conditions,
        walks=recorded_walks(conditions),
        shard=parse_shard(shard) if shard else None,
        baselines=config.token_saving,
    )
    if not plan.repositories:
        count = len(plan.suite.suite.repositories)
        raise InputError(
            f"--shard {shard}: gets no repository.", f"Use at most {count} shards for this suite."
        )
    check_suite_options(plan, parse_pairs(settings.tool_options or (), "--tool-option"))
    for warning in (*plan.suite.warnings, *map(plan.suite.warning_about_pin, plan.repositories)):
        if warning is not None:
            sys.stderr.write(f"warning: {warning}\n")
    return plan


def measuring_plan(settings: Measuring, shard: str | None = None) -> Plan:
    plan = make_plan(settings, settings.profile, settings.vary, shard, settings.metrics)
    return dataclasses.replace(plan, is_traced=settings.trace)


def platform_names(settings: MatrixSettings | DoctorSettings) -> Sequence[str]:
    return settings.platforms or settings.config.platforms or ["local"]


def choose_platforms(names: Sequence[str], label: str | None = None) -> list[Platform]:
    platforms = [load_platform(name) for name in names]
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
    """Loads the one platform of a command such as `run`: this machine by default, whatever the project's matrix is.

    `label`, from --label, renames the platform.
    """
    return choose_platforms([name or "local"], label)[0]


def make_runner(
    settings: Experimenting, plan: Plan, platform: Platform, platform_name: str | None
) -> ExperimentRunner:
    """Makes the object that runs experiments on `platform`, with the suite and tool of `plan`.

    `platform_name` is as the user typed it, for the printed commands that repeat an experiment.
    """
    return ExperimentRunner(
        plan,
        platform,
        budget=settings.budget,
        report=settings.progress,
        platform_spec=platform_name,
        use_cache=settings.use_cache,
    )
