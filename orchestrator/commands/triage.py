"""`samerun triage`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from orchestrator.commands.input_files import files_at, named_files, project_files
from orchestrator.commands.inputs import choose_platform, make_runner
from orchestrator.commands.outputs import refuse_overwriting, write_output
from orchestrator.commands.settings import TriageSettings
from orchestrator.commands.triage_inputs import replay_plan, run_command
from orchestrator.errors import InputError, suggest
from orchestrator.render.triage import render_reply
from orchestrator.results.trec import read_qrels
from orchestrator.tools.load import split_release
from orchestrator.triage.claims import keep_lines
from orchestrator.triage.finding import Finding
from orchestrator.triage.judge import judge_report
from orchestrator.triage.log import append_to_log, entry_for
from orchestrator.triage.measures import TOKEN_COUNTS, measure_in
from orchestrator.triage.names import words
from orchestrator.triage.readers import read_report
from orchestrator.triage.readers.environment import ANY_VERSION, add_version
from orchestrator.triage.reference import open_reference
from orchestrator.triage.replay import replay_finding
from orchestrator.triage.report import Hints


def triage(settings: TriageSettings) -> Finding:
    """Judges an outsider's report against the reference, and writes the reply and the log's entry if asked to."""
    reference = settings.reference_or_configured(settings.reference)
    if settings.report is None or reference is None:
        raise InputError(
            "triage needs a report and a reference.", "Run `samerun triage REPORT --reference FILE`."
        )
    report = Path(settings.report)
    reply, log = (Path(name) if name else None for name in (settings.reply, settings.log))
    inputs = [
        *files_at(report, reference),
        *project_files(),
        *named_files("suites", [settings.suite]),
        *named_files("tools", [settings.tool]),
        *named_files("platforms", [settings.platform]),
    ]
    refuse_overwriting([reply], [*inputs, *files_at(log)], "--reply")
    refuse_overwriting([log], inputs, "--log")
    finding = _judge(settings, report, reference)
    if reply is not None:
        write_output(reply, render_reply(finding), settings.progress)
    if log is not None:
        append_to_log(log, entry_for(finding, settings.source))
    return finding


def _judge(settings: TriageSettings, report: Path, reference: Path) -> Finding:
    tool, their_version = settings.tool or "", settings.their_version
    labels = None if settings.qrels is None else read_qrels(Path(settings.qrels))
    base = open_reference(
        reference, tool, Hints(column=settings.reference_column, qrels=labels), settings.repos
    )
    named = _measure_named(settings.measure, base.table.measures)
    hints = replace(
        base.hints(), column=settings.column, measure=named, reporter=settings.reporter, qrels=labels
    )
    sent = read_report(report, hints)
    if settings.lines:
        keep_lines(sent, _spans(settings.lines))
    # A release in --tool that is not the reference's can only be meant as the reporter's.
    if not sent.stated.versions and (release := split_release(tool)[1]) != base.version:
        add_version(release, sent.stated)
    if their_version and not re.fullmatch(ANY_VERSION, their_version := their_version.removeprefix("v")):
        raise InputError(f"--their-version {their_version}: is not a version.", "Write it like 1.2.3.")
    finding = judge_report(sent, base, settings.repos, their_version)
    try:
        finding.command = run_command(base, settings)
    except InputError as error:
        finding.passed_over.append(f"The reply has no command to run. {error.problem} {error.remedy}")
    if settings.replay and any(run.has_differences for run in finding.runs):
        plan, target = replay_plan(base, settings), choose_platform(settings.platform)
        replay_finding(finding, make_runner(settings, plan, target, settings.platform))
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
