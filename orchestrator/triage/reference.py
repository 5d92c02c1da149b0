"""The run that reports are judged against. It may be in any form that a report may be in."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from orchestrator.catalog import available
from orchestrator.config import find_project
from orchestrator.errors import InputError
from orchestrator.suites.load import load_suite
from orchestrator.suites.model import Suite, SuiteFile
from orchestrator.tools.load import load_tool, split_release
from orchestrator.triage.figures import Key, keys_of
from orchestrator.triage.readers import read_report
from orchestrator.triage.readers.environment import VERSION, add_version
from orchestrator.triage.report import Hints, Statement
from orchestrator.triage.runs import ReportedRun, runs_in


def open_reference(path: Path, tool: str = "", column: str = "", repos: Sequence[str] = ()) -> ReportedRun:
    """`tool` is what --tool gave: it names the tool and its release where the reference does not."""
    name, release = split_release(tool)
    report = read_report(path, Hints(is_reference=True, tool=Path(name).stem, column=column))
    routine = len(report.passed_over)
    runs = runs_in(report, None, repos)
    if not runs:
        remarks = "".join(f" Passed over: {remark}." for remark in report.passed_over[:3])
        raise InputError(
            f"{report.name}: holds no figures to compare with.{remarks}",
            "Give --reference the file that `samerun reference` wrote, or the published table.",
        )
    run = runs[0]
    run.set_aside = report.passed_over[routine:] + [f"every platform but {run.name}"] * (len(runs) > 1)
    run.stated.tool = run.stated.tool or Path(name).stem
    if run.result is None:
        run.table.volatile &= _volatile_in(run, tool)
    if release and not run.version:
        run.stated.versions = []
        add_version(release, run.stated)
    return run


def _volatile_in(run: ReportedRun, tool: str) -> set[str]:
    """A table does not say whether the answers hold a clock or a counter; the tool's definition does."""
    if tool or run.stated.tool in available("tools"):
        definition = load_tool(split_release(tool)[0] or run.stated.tool).tool
        declared = {
            "clock": definition.volatile or definition.volatile_patterns,
            "counter": definition.counters,
        }
        return {kind for kind, fields in declared.items() if fields}
    counts = [(entry.value("tokens"), entry.value("stable_tokens")) for entry in run.table.entries.values()]
    counts = [(served, stable) for served, stable in counts if served and stable]
    return (
        {"clock"} if counts and all(served == stable for served, stable in counts) else {"clock", "counter"}
    )


def other_releases(reference: ReportedRun, tool: str | None) -> list[str]:
    """A release in --tool that is not the reference's can only be meant as the reporter's."""
    release = split_release(tool or "")[1]
    return [release] if release != reference.version and re.fullmatch(VERSION, release) else []


def suite_for(reference: ReportedRun) -> str | None:
    """What to pass as --suite: the suite here that the reference names, or that has its queries."""
    for name in dict.fromkeys([find_project().config.suite, *available("suites")]):
        with suppress(InputError):
            if _was_measured(load_suite(name), reference):
                return name
    return None


def _was_measured(file: SuiteFile, reference: ReportedRun) -> bool:
    if reference.result is not None:
        return bool({file.suite.revision, file.sha256} & set(reference.stated.suite_revisions))
    keys = keys_of(rows_of_suite(file.suite), reference.table)
    is_named = reference.stated.suite_id in ("", file.suite.suite_id)
    return is_named and None not in keys and reference.table.query_count(Key()) == len(keys)


def rows_of_suite(suite: Suite) -> list[Statement]:
    return [
        Statement("the suite", repository.id, query.text, query_id=query.id)
        for repository in suite.repositories
        for query in repository.queries
    ]
