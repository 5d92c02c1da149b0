"""Loads the maintainer's side of triage: the reference, other releases, and the suite and tool that it measured."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from orchestrator.catalog import Section, available, builtin_folder, locate
from orchestrator.checkout import ask_git, run_git
from orchestrator.commands.inputs import choose_tool
from orchestrator.commands.options import SuiteAndTool
from orchestrator.commands.settings import TriageSettings
from orchestrator.errors import InputError
from orchestrator.explain.definitions import suite_of, tool_of
from orchestrator.run.plan import PROFILES, Plan
from orchestrator.suites.load import load_suite
from orchestrator.suites.model import SuiteFile
from orchestrator.tools.load import load_tool, split_release, with_release
from orchestrator.triage.figures import Key
from orchestrator.triage.readers import read_report
from orchestrator.triage.readers.environment import add_version
from orchestrator.triage.replay import keys_in
from orchestrator.triage.report import Hints, Statement
from orchestrator.triage.runs import ReportedRun, runs_in

_EARLIER_COMMITS = 10


def open_reference(path: Path, tool: str, hints: Hints, repos: Sequence[str]) -> ReportedRun:
    """Reads the reference for triage, from a result file, a published table or any other form that a report may have.

    `tool`, from --tool, is used if the reference names no tool.
    """
    name, release = split_release(tool)
    report = read_report(path, replace(hints, is_reference=True, tool=Path(name).stem))
    runs = runs_in(report, _published(report.statements), None, repos)
    if not runs:
        remarks = "".join(f" Passed over: {remark}." for remark in report.passed_over[:3])
        raise InputError(
            f"{report.name}: holds no figures to compare with.{remarks}",
            "Give --reference the file that `samerun reference` wrote, or the published table.",
        )
    run = replace(runs[0], report=report)
    run.set_aside = [f"In the reference: every platform but {run.name}"] * (len(runs) > 1)
    run.stated.tool = run.stated.tool or Path(name).stem
    if run.result is None:
        run.table.volatile &= _volatile_in(run, tool)
    if release and not run.version:
        run.stated.versions = []
        add_version(release, run.stated)
    return run


def _published(statements: list[Statement]) -> list[Statement]:
    """Picks the published figures out of `statements`, the numbers parsed from a reference that is a table or text.

    If the text labels some values of a metric as published, only those are kept. Otherwise all its values are.
    """
    named = [
        statement
        for statement in statements
        if statement.measure not in ("", "unreadable") and not statement.remark
    ]
    if len({statement.method for statement in named if statement.is_result} - {""}) == 1:
        named = [replace(statement, method="") for statement in named]  # It is the tool's name.
    labelled = {
        statement.measure for statement in named if statement.owner == "published" and statement.figure
    }
    named = [
        statement
        for statement in named
        if statement.owner == "published" or statement.measure not in labelled
    ]
    return sorted(named, key=lambda statement: statement.owner == "cited")


def _volatile_in(run: ReportedRun, tool: str) -> set[str]:
    """Which self-changing values the tool's answers may contain: a subset of `{"clock", "counter"}`.

    Such values, like an elapsed time, change token counts from run to run. It reads them from the tool's definition, or
    without one, infers them from the token counts in the reference, `run`.
    """
    if tool or run.stated.tool in available("tools"):
        defined = load_tool(split_release(tool)[0] or run.stated.tool).tool
        declared = {"clock": defined.volatile or defined.volatile_patterns, "counter": defined.counters}
        return {kind for kind, fields in declared.items() if fields}
    rows = [row for row in run.table.entries.values() if row.value("tokens") and row.value("stable_tokens")]
    is_steady = rows and all(row.value("tokens") == row.value("stable_tokens") for row in rows)
    return {"clock"} if is_steady else {"clock", "counter"}


def known_releases(reference: Path, settings: TriageSettings) -> Iterable[ReportedRun]:
    """The published figures of the tool's other releases, each with a name to use in triage's reply.

    They come from the files of --known, then from earlier commits of the reference file.
    """
    given = [(Path(name), open_reference(Path(name), "", Hints(), settings.repos)) for name in settings.known]
    named = [_named(run, f"`{path.name}`") for path, run in given]
    return chain(named, _earlier_commits(reference, settings))


def _named(run: ReportedRun, otherwise: str) -> ReportedRun:
    return replace(run, name=f"version {run.version}" if run.version else otherwise)


def _earlier_commits(reference: Path, settings: TriageSettings) -> Iterator[ReportedRun]:
    folder, path = reference.parent, f"./{reference.name}"
    for commit in ask_git(folder, "log", f"-{_EARLIER_COMMITS}", "--format=%h", "--", path).split():
        # An older file may hold no figures, or have them in other columns.
        with suppress(InputError), TemporaryDirectory() as scratch:
            with (copy := Path(scratch, "reference")).open("wb") as output:
                run_git(folder, "show", f"{commit}:{path}", output=output)
            run = open_reference(copy, "", Hints(column=settings.reference_column), settings.repos)
            yield _named(run, f"`{reference.name}` as of commit {commit}")


def suite_for(reference: ReportedRun, settings: SuiteAndTool) -> SuiteFile:
    """The suite that the reference measured: the one that it names, or else the one that has its rows."""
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
    """The --tool value for the tool that the reference measured. None means the configured tool."""
    if reference.result is not None:
        return tool_of(reference.result, spec)
    return spec or (reference.stated.tool if reference.stated.tool in available("tools") else None)


def replay_plan(reference: ReportedRun, settings: SuiteAndTool) -> Plan:
    tool = choose_tool(settings, tool_for(reference, settings.tool))
    if release := (reference.result and reference.result.tool.release) or reference.version:
        # A tool built from a checkout has no releases. Replaying the reference shows whether that matters.
        with suppress(InputError):
            tool = with_release(tool, release)
    return Plan(suite_for(reference, settings), tool, PROFILES["untimed"])


def run_command(reference: ReportedRun, settings: SuiteAndTool) -> str:
    """The `samerun run` command for a reporter to repeat the reference's run. No text of the report goes into it."""
    name = split_release(tool_for(reference, settings.tool) or settings.config.tool)[0]
    result, root = reference.result, settings.project.root.resolve()
    defined, configured = load_tool(name), choose_tool(replace(settings, tool_options=None), name)
    if reference.stated.tool not in ("", defined.tool.name, Path(name).stem):
        raise InputError(f"No tool here is named {reference.stated.tool[:80]!r}.", "Name it with --tool.")
    version = (result.tool.commit or result.tool.release if result else None) or ""
    # An unpinned package is pinned to the version that was measured.
    if not version and (
        result is None or any(reference.version in str(package) for package in result.tool.packages)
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
    return shlex.join([*words, "--profile", "untimed", "--trace", "--out", "result.json"])


def _shareable(root: Path, section: Section, path: Path) -> str:
    """The --suite or --tool value that names the file `path` in a command for somebody else to run.

    That is a bare name for one of samerun's built-in files, and otherwise a path from the project's `root`. If the
    other person lacked the project's file, a bare name could silently select a built-in one instead.
    """
    path = path.resolve()
    if path.parent == builtin_folder(section).resolve():
        return path.stem
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else path.name
