"""`samerun triage`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli import experimenting, options


def _text_option(flag: str, metavar: str, help: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(flag, metavar=metavar, help=help, show_default=False)
    return option


def triage(
    report: Annotated[
        Path | None,
        typer.Argument(
            metavar="REPORT",
            help="A file, a thread, a folder or zip of attachments, or - for standard input.",
        ),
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
        _text_option("--measure", "NAME", "What a figure is, where the report does not say."),
    ] = "",
    reporter: Annotated[str, _text_option("--reporter", "LOGIN", "Who the reporter is, in a thread.")] = "",
    lines: Annotated[
        str, _text_option("--lines", "N-M,...", "The lines with the reporter's figures; read no others.")
    ] = "",
    qrels: options.QrelsOption = None,
    repo: Annotated[
        list[str] | None,
        typer.Option(
            "--repo", metavar="ID", help="The row of figures that name none; repeat it for each table."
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
    from orchestrator.cli.progress import say
    from orchestrator.cli.showing import for_stdout
    from orchestrator.commands import triage as command
    from orchestrator.commands.input_files import files_at, named_files, project_files
    from orchestrator.commands.inputs import choose_reference
    from orchestrator.commands.outputs import refuse_overwriting, write_output
    from orchestrator.errors import InputError
    from orchestrator.render.triage import render_finding, render_log, render_reply
    from orchestrator.triage.log import append_to_log, entry_for, read_log

    if report is None:
        if log is None:
            raise InputError(
                "triage needs a report and a reference.", "Run `samerun triage REPORT --reference FILE`."
            )
        sys.stdout.write(render_log(read_log(log), for_stdout(format.value)))
        return
    inputs = [
        *files_at(report, choose_reference(reference)),
        *project_files(),
        *named_files("suites", [suite]),
    ]
    inputs += [*named_files("tools", [tool]), *named_files("platforms", [platform])]
    refuse_overwriting([reply], [*inputs, *files_at(log)], "--reply")
    refuse_overwriting([log], inputs, "--log")
    finding = command.triage(
        report, reference, their_version=their_version, column=column, reference_column=reference_column,
        measure=measure, reporter=reporter, lines=lines, repos=repo or (), suite=suite, tool=tool,
        tool_options=tool_option, replay=replay, platform=platform, budget=budget, use_cache=not no_cache, progress=say,
        qrels=qrels,
    )  # fmt: skip
    sys.stdout.write(render_finding(finding, for_stdout(format.value)))
    if reply is not None:
        write_output(reply, render_reply(finding), say)
    if log is not None:
        append_to_log(log, entry_for(finding, source))
    raise typer.Exit(finding.exit_code)
