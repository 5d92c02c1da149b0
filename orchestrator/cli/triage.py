"""`samerun triage`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.cli import experimenting, options

if TYPE_CHECKING:
    from orchestrator.run.plan import Plan
    from orchestrator.triage.report import Measure
    from orchestrator.triage.runs import Run


def _text_option(flag: str, metavar: str, help: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(flag, metavar=metavar, help=help, show_default=False)
    return option


def triage(
    report: Annotated[
        Path | None,
        typer.Argument(metavar="REPORT", help="A file, a folder of attachments, or - for standard input."),
    ] = None,
    reference: options.ReferenceOption = None,
    replay: Annotated[
        bool, typer.Option("--replay", help="Search for the cause by running the tool here.")
    ] = False,
    suite: options.SuiteOption = None,
    tool: options.ToolOption = None,
    tool_option: options.ToolOptionsOption = None,
    platform: options.PlatformOption = None,
    budget: experimenting.BudgetOption = None,
    no_cache: experimenting.NoCacheOption = False,
    their_version: Annotated[
        str, _text_option("--their-version", "VERSION", "The release that the reporter ran.")
    ] = "",
    column: Annotated[
        str, _text_option("--column", "NAME|N", "The column with the reporter's figures.")
    ] = "",
    reference_column: Annotated[
        str, _text_option("--reference-column", "NAME|N", "The same for the reference.")
    ] = "",
    measure: Annotated[
        str,
        _text_option(
            "--measure", "NAME", "What that column holds, if its header does not say. [default: tokens]"
        ),
    ] = "",
    repo: Annotated[
        list[str] | None,
        typer.Option(
            "--repo", metavar="ID", help="The repository of a table that names none; repeat it for each."
        ),
    ] = None,
    reply: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the reply to this file.")
    ] = None,
    log: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Append to this reproduction log; without REPORT, show it."),
    ] = None,
    source: Annotated[str, _text_option("--source", "TEXT", "Where the report came from, for the log.")] = "",
    format: options.FormatOption = options.Format.text,
) -> None:
    """Judge an outsider's report against the reference, and draft the reply.

    \b
    Examples:
      samerun triage issue.md --reference reference.json
      samerun triage attachments/ --reference reference.json --replay --format markdown
      samerun triage --log reproductions.jsonl
    """
    from dataclasses import replace

    from orchestrator.cli.showing import for_stdout
    from orchestrator.commands.inputs import choose_platform, choose_reference
    from orchestrator.errors import InputError
    from orchestrator.files import write_atomically
    from orchestrator.render.triage import render_finding, render_log, render_reply
    from orchestrator.triage.commands import run_command
    from orchestrator.triage.finding import EXIT_CODES
    from orchestrator.triage.judge import judge_report
    from orchestrator.triage.log import append_to_log, entry_for, read_log
    from orchestrator.triage.readers import read_report
    from orchestrator.triage.reference import open_reference, other_releases, suite_for

    if report is None and log is not None:
        sys.stdout.write(render_log(read_log(log), for_stdout(format.value)))
        return
    reference = choose_reference(reference)
    if report is None or reference is None:
        raise InputError(
            "triage needs a report and a reference.", "Run `samerun triage REPORT --reference FILE`."
        )
    base = open_reference(reference, tool or "", reference_column, repo or ())
    hints = replace(base.hints(), column=column, measure=_measure_named(measure))
    sent = read_report(report, hints)
    sent.stated.versions = sent.stated.versions or other_releases(base, tool)
    finding = judge_report(sent, base, repo or (), their_version)
    suite = suite or suite_for(base)
    if replay and any(case.has_differences for case in finding.cases):
        from orchestrator.triage.replay import replay_finding

        plan = _replay_plan(base, suite, tool, tool_option)
        bench = experimenting.bench_for(plan, choose_platform(platform), platform, budget, no_cache)
        replay_finding(finding, bench, reference)
    command = run_command(base, suite, tool)
    sys.stdout.write(render_finding(finding, command, for_stdout(format.value)))
    if reply is not None:
        write_atomically(reply, render_reply(finding, command))
    if log is not None:
        append_to_log(log, entry_for(finding, source))
    raise typer.Exit(EXIT_CODES[finding.outcome])


def _replay_plan(reference: Run, suite: str | None, tool: str | None, tool_options: list[str] | None) -> Plan:
    from orchestrator.commands.inputs import choose_tool
    from orchestrator.triage.replay_plan import plan_for, tool_for

    return plan_for(reference, suite, choose_tool(tool_for(reference, tool), tool_options))


def _measure_named(name: str) -> Measure | None:
    from orchestrator.errors import InputError, suggest
    from orchestrator.triage.report import RESULT_FIGURES

    for measure in RESULT_FIGURES:
        if measure == name.lower().replace("-", "_"):
            return measure
    if name:
        raise InputError(f"--measure {name}: is not a measure.", suggest(name, RESULT_FIGURES))
    return None
