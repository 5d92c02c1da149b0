"""`samerun triage`."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from orchestrator.commands.inputs import choose_platform, choose_reference, choose_tool
from orchestrator.commands.triage_inputs import replay_plan, run_command, tool_for
from orchestrator.errors import InputError, suggest
from orchestrator.explain.runner import ExperimentRunner
from orchestrator.results.trec import read_qrels
from orchestrator.run.matrix import Report, quietly
from orchestrator.tools.load import split_release
from orchestrator.triage.claims import keep_lines
from orchestrator.triage.finding import Finding
from orchestrator.triage.judge import judge_report
from orchestrator.triage.measures import TOKEN_COUNTS, measure_in
from orchestrator.triage.names import words
from orchestrator.triage.readers import read_report
from orchestrator.triage.readers.environment import ANY_VERSION, add_version
from orchestrator.triage.reference import open_reference
from orchestrator.triage.replay import replay_finding
from orchestrator.triage.report import Hints


def triage(
    report: str | os.PathLike[str],
    reference: str | os.PathLike[str] | None = None,
    *,
    their_version: str = "",
    column: str = "",
    reference_column: str = "",
    measure: str = "",
    reporter: str = "",
    lines: str = "",
    qrels: str | os.PathLike[str] | None = None,
    repos: Sequence[str] = (),
    suite: str | None = None,
    tool: str | None = None,
    tool_options: Sequence[str] | None = None,
    replay: bool = False,
    platform: str | None = None,
    budget: int | None = None,
    use_cache: bool = True,
    progress: Report = quietly,
) -> Finding:
    """Judges an outsider's report against the reference. The keywords are the command's flags."""
    path = choose_reference(None if reference is None else Path(reference))
    if path is None:
        raise InputError(
            "triage needs a report and a reference.", "Name the reference with --reference FILE."
        )
    labels = None if qrels is None else read_qrels(Path(qrels))
    base = open_reference(path, tool or "", Hints(column=reference_column, qrels=labels), repos)
    named = _measure_named(measure, base.table.measures)
    hints = replace(base.hints(), column=column, measure=named, reporter=reporter, qrels=labels)
    sent = read_report(Path(report), hints)
    if lines:
        keep_lines(sent, _spans(lines))
    # A release in --tool that is not the reference's can only be meant as the reporter's.
    if not sent.stated.versions and (release := split_release(tool or "")[1]) != base.version:
        add_version(release, sent.stated)
    if their_version and not re.fullmatch(ANY_VERSION, their_version := their_version.removeprefix("v")):
        raise InputError(f"--their-version {their_version}: is not a version.", "Write it like 1.2.3.")
    finding = judge_report(sent, base, repos, their_version)
    try:
        finding.command = run_command(base, suite, tool)
    except InputError as error:
        finding.passed_over.append(f"The reply has no command to run. {error.problem} {error.remedy}")
    if replay and any(run.has_differences for run in finding.runs):
        runner = ExperimentRunner(
            replay_plan(base, suite, choose_tool(tool_for(base, tool), tool_options)),
            choose_platform(platform),
            budget=budget,
            report=progress,
            platform_spec=platform,
            use_cache=use_cache,
        )
        replay_finding(finding, runner)
    return finding


def _measure_named(name: str, published: Sequence[str]) -> str:
    """Any spelling of a metric or a count, or a name that the reference uses."""
    found = words(name) if words(name) in published else measure_in(name)
    if name and not found:
        raise InputError(f"--measure {name}: is not a measure.", suggest(name, {*published, *TOKEN_COUNTS}))
    return found


def _spans(lines: str) -> list[range]:
    if not re.fullmatch(r"\d{1,9}(-\d{1,9})?(,\d{1,9}(-\d{1,9})?)*", lines):
        raise InputError(f"--lines {lines}: is not a list of lines.", "Write it like 3-12,15.")
    return [range(int(part.split("-")[0]), int(part.split("-")[-1]) + 1) for part in lines.split(",")]
