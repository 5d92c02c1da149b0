"""The maintainer's own suite and tool as the reference measured them: for --replay, and for the reply's command."""

from __future__ import annotations

import shlex
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from orchestrator.catalog import Section, available, builtin_folder, locate
from orchestrator.commands.inputs import choose_tool
from orchestrator.commands.options import SuiteAndTool
from orchestrator.errors import InputError
from orchestrator.explain.definitions import suite_of, tool_of
from orchestrator.run.plan import PROFILES, Plan
from orchestrator.suites.load import load_suite
from orchestrator.suites.model import SuiteFile
from orchestrator.tools.load import load_tool, split_release, with_release
from orchestrator.triage.figure_matcher import keys_in
from orchestrator.triage.figures import Key
from orchestrator.triage.runs import ReportedRun


def suite_for(reference: ReportedRun, settings: SuiteAndTool) -> SuiteFile:
    """The suite that the reference names, or that has its rows."""
    if reference.result is not None:
        return suite_of(reference.result, settings.suite)
    if settings.suite is not None:
        return load_suite(settings.suite)
    for name in dict.fromkeys([settings.config.suite, *available("suites")]):
        with suppress(InputError):
            file = load_suite(name)
            keys = [*keys_in(file.suite, reference.table).values()]
            is_named = reference.stated.suite_id in ("", file.suite.suite_id)
            if is_named and None not in keys and reference.table.query_count(Key()) == len(keys):
                return file
    raise InputError("No suite here has the reference's repositories and queries.", "Name it with --suite.")


def tool_for(reference: ReportedRun, spec: str | None) -> str | None:
    """What to pass as --tool; None for the configured tool."""
    if reference.result is not None:
        return tool_of(reference.result, spec)
    return spec or (reference.stated.tool if reference.stated.tool in available("tools") else None)


def replay_plan(reference: ReportedRun, settings: SuiteAndTool) -> Plan:
    tool = choose_tool(settings, tool_for(reference, settings.tool))
    if release := (reference.result and reference.result.tool.release) or reference.version:
        # A definition that installs a checkout has no releases; the control shows whether that matters.
        with suppress(InputError):
            tool = with_release(tool, release)
    return Plan(suite_for(reference, settings), tool, PROFILES["untimed"])


def run_command(reference: ReportedRun, settings: SuiteAndTool) -> str:
    """With which a reporter measures what the reference did. It is built from the maintainer's names only."""
    name = split_release(tool_for(reference, settings.tool) or settings.config.tool)[0]
    result, root = reference.result, settings.project.root.resolve()
    defined, configured = load_tool(name), choose_tool(replace(settings, tool_options=None), name)
    if reference.stated.tool not in ("", defined.tool.name, Path(name).stem):
        raise InputError(f"No tool here is named {reference.stated.tool[:80]!r}.", "Name it with --tool.")
    version = (result.tool.commit or result.tool.release if result else None) or ""
    # An unpinned package is pinned to the version that was measured.
    if not version and (
        result is None or any(reference.version in str(each) for each in result.tool.packages)
    ):
        with suppress(InputError):
            version = with_release(defined, reference.version).tool.release or ""
    words = ["samerun", "run", "--suite", _shareable(root, "suites", suite_for(reference, settings).path)]
    words += ["--tool", "@".join(filter(None, (_shareable(root, "tools", locate("tools", name)), version)))]
    for option, value in (result.tool.options if result else configured.options).items():
        if option in defined.options and {defined.options[option], configured.options[option]} != {value}:
            words += ["--tool-option", f"{option}={value}"]
    for condition, value in (result.conditions if result else {}).items():
        words += ["--vary", f"{condition}={value}"] if "/" not in value else []
    return shlex.join([*words, "--profile", "untimed", "--out", "result.json"])


def _shareable(root: Path, section: Section, path: Path) -> str:
    """By name only if it is built in: where the project's file is lacking, a name would find samerun's own."""
    path = path.resolve()
    if path.parent == builtin_folder(section).resolve():
        return path.stem
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else path.name
