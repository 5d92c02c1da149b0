"""`samerun triage`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from orchestrator.commands.inputs import choose_platform, choose_reference, choose_tool
from orchestrator.errors import InputError
from orchestrator.explain.runner import ExperimentRunner
from orchestrator.run.matrix import Report, quietly
from orchestrator.triage.finding import Finding
from orchestrator.triage.judge import judge_report
from orchestrator.triage.readers import read_report
from orchestrator.triage.readers.headers import measure_named
from orchestrator.triage.reference import open_reference, other_releases, suite_for
from orchestrator.triage.replay import replay_finding
from orchestrator.triage.replay_plan import plan_for, tool_for
from orchestrator.triage.run_command import run_command


def triage(
    report: str | os.PathLike[str],
    reference: str | os.PathLike[str] | None = None,
    *,
    their_version: str = "",
    column: str = "",
    reference_column: str = "",
    measure: str = "",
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
    base = open_reference(path, tool or "", reference_column, repos)
    sent = read_report(Path(report), replace(base.hints(), column=column, measure=measure_named(measure)))
    sent.stated.versions = sent.stated.versions or other_releases(base, tool)
    finding = judge_report(sent, base, repos, their_version)
    suite = suite or suite_for(base)
    finding.command = run_command(base, suite, tool)
    if replay and any(run.has_differences for run in finding.runs):
        runner = ExperimentRunner(
            plan_for(base, suite, choose_tool(tool_for(base, tool), tool_options)),
            choose_platform(platform),
            budget=budget,
            report=progress,
            platform_spec=platform,
            use_cache=use_cache,
        )
        replay_finding(finding, runner)
    return finding
