"""`samerun triage`: judges the figures that somebody reported against the published reference."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path
from typing import cast, get_args

from orchestrator.commands.input_files import files_at, named_files, project_files
from orchestrator.commands.inputs import choose_platform, make_runner
from orchestrator.commands.outputs import refuse_overwriting, write_output
from orchestrator.commands.settings import TriageSettings
from orchestrator.commands.triage_answers import Answers, Reading
from orchestrator.commands.triage_inputs import known_releases, open_reference, replay_plan, run_command
from orchestrator.compare.labels import listed
from orchestrator.errors import InputError, suggest
from orchestrator.render.triage import render_reply
from orchestrator.results.reproduction_log import LogEntry, append_to_log
from orchestrator.results.trec import read_qrels
from orchestrator.tools.load import split_release
from orchestrator.triage.doubts import Doubt
from orchestrator.triage.figures import RunFigures
from orchestrator.triage.finding import Basis, Finding
from orchestrator.triage.judge import judge_report
from orchestrator.triage.measures import TOKEN_COUNTS, measure_in
from orchestrator.triage.names import words
from orchestrator.triage.published import Published
from orchestrator.triage.readers import read_report
from orchestrator.triage.readers.environment import ANY_VERSION, add_version
from orchestrator.triage.replay import replay_finding
from orchestrator.triage.report import Hints

# Shows a reading to the maintainer, and returns their answers.
Ask = Callable[[Reading, Answers], Answers]


def triage(settings: TriageSettings, ask: Ask | None = None) -> Finding:
    """Compares the figures in a user's report with the reference, and returns what triage concludes.

    With --reply it writes a draft reply, and with --log it adds the outcome to that log of reports. `ask`, if given,
    lets the maintainer confirm or correct the figures that were read from the report's text.
    """
    reference = settings.reference_or_configured(settings.reference)
    if settings.report is None or reference is None:
        raise InputError(
            "triage needs a report and a reference.", "Run `samerun triage REPORT --reference FILE`."
        )
    report = Path(settings.report)
    reply, log = (Path(name) if name else None for name in (settings.reply, settings.log))
    inputs = [
        *files_at(report, reference, *map(Path, settings.known)),
        *project_files(),
        *named_files("suites", [settings.suite]),
        *named_files("tools", [settings.tool]),
        *named_files("platforms", [settings.platform]),
    ]
    refuse_overwriting([reply], [*inputs, *files_at(log)], "--reply")
    refuse_overwriting([log], inputs, "--log")
    finding = _judge(settings, report, reference, ask)
    if reply is not None:
        write_output(reply, render_reply(finding), settings.progress)
    if log is not None:
        append_to_log(log, _log_entry(finding, settings.source))
    return finding


def _judge(settings: TriageSettings, report: Path, reference: Path, ask: Ask | None) -> Finding:
    if settings.require not in ("", *get_args(Basis)):
        raise InputError(f"--require {settings.require}: is not a basis.", "Use `hits` or `confirmed`.")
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
    sent.is_solved |= settings.solved
    # A release in --tool that is not the reference's can only be meant as the reporter's.
    if not sent.stated.versions and (release := split_release(tool)[1]) != base.version:
        add_version(release, sent.stated)
    if their_version and not re.fullmatch(ANY_VERSION, their_version := their_version.removeprefix("v")):
        raise InputError(f"--their-version {their_version}: is not a version.", "Write it like 1.2.3.")
    reading, answers = Reading(sent, base, settings.repos), Answers(settings.lines, settings.read)
    if ask and not (answers.lines or sent.results or settings.require == "hits"):
        answers = ask(reading, answers)
    said = reading.confirmed(answers)
    ours = Published(base.with_measures(said), known_releases(reference, settings))
    basis: Basis = "confirmed" if answers.lines else "figures"
    finding = judge_report(sent, said, ours, settings.repos, their_version, basis)
    if (
        not any(finding.rows)
        and not settings.require
        and all(statement.is_reporters for statement in said if statement.is_result)
    ):
        _require_missing_flag(finding.doubts, ours.reference.table)
    finding.required = cast(Basis, settings.require or "figures")
    try:
        finding.command = run_command(base, settings)
    except InputError as error:
        finding.passed_over.append(f"The reply has no command to run. {error.problem} {error.remedy}")
    if settings.replay and not finding.lacks_basis and any(run.has_differences for run in finding.runs):
        plan, target = replay_plan(base, settings), choose_platform(settings.platform)
        replay_finding(finding, make_runner(settings, plan, target, settings.platform))
    return finding


def _log_entry(finding: Finding, source: str) -> LogEntry:
    stated = [judged.run.stated for judged in finding.runs]
    outcomes = [judged.outcome for judged in finding.rows]
    return LogEntry(
        date=datetime.now(timezone.utc).date().isoformat(),
        outcome=finding.outcome,
        basis=finding.basis,
        source=source,
        os=", ".join(sorted({run.os[:40] for run in stated} - {""})),
        arch=", ".join(sorted({run.arch[:40] for run in stated} - {""})),
        version=", ".join(sorted({version for run in stated for version in run.versions})),
        reference_version=finding.reference.version,
        rows=len(outcomes),
        reproduced=outcomes.count("reproduced"),
        causes={
            cause.name: cause.proof for cause, _ in reversed(finding.causes) if cause.proof != "ruled-out"
        },
    )


def _require_missing_flag(doubts: list[Doubt], reference: RunFigures) -> None:
    """Raises InputError, asking for --measure or --repo, if a number in a user's report lacks a metric or a repository.

    `doubts` are the parts of the report that triage could not interpret. It raises only if that flag would let the
    number be compared with the reference.
    """
    is_elsewhere = any(doubt.kind in ("screenshot", "attachment", "copy") for doubt in doubts)
    for kind, said, _ in [] if is_elsewhere else doubts:
        problem = f"{said.place}: cannot tell which {kind} {said.text} is a figure of."
        if kind == "measure" and not said.measure:
            raise InputError(problem, f"Name it with --measure: {listed(reference.measures, 6)}.")
        if kind == "row" and not (said.repo or said.query) and (not said.method or reference.named("repo")):
            names = (reference.named("repo") if said.method else reference.named("method")) or reference.repos
            raise InputError(problem, f"Name it with --repo: {listed(names, 6)}.")


def _measure_named(name: str, published: Sequence[str]) -> str:
    """Converts `name`, the value of triage's --measure, to the standard name of that metric or count.

    It accepts any usual spelling, or one of the `published` names that the reference uses. An unknown name raises
    InputError.
    """
    found = words(name) if words(name) in published else measure_in(name)
    if name and not found:
        raise InputError(f"--measure {name}: is not a measure.", suggest(name, {*published, *TOKEN_COUNTS}))
    return found
