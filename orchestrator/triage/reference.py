"""The run that reports are judged against. It may be in any form that a report may be in."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from orchestrator.catalog import available
from orchestrator.errors import InputError
from orchestrator.tools.load import load_tool, split_release
from orchestrator.triage.readers import read_report
from orchestrator.triage.readers.environment import add_version
from orchestrator.triage.report import Hints, Statement
from orchestrator.triage.runs import ReportedRun, runs_in


def open_reference(path: Path, tool: str, hints: Hints, repos: Sequence[str]) -> ReportedRun:
    """`tool` is what --tool gave: it names the tool and its release where the reference does not."""
    name, release = split_release(tool)
    report = read_report(path, replace(hints, is_reference=True, tool=Path(name).stem))
    runs = runs_in(report, _published(report.statements), None, repos)
    if not runs:
        remarks = "".join(f" Passed over: {remark}." for remark in report.passed_over[:3])
        raise InputError(
            f"{report.name}: holds no figures to compare with.{remarks}",
            "Give --reference the file that `samerun reference` wrote, or the published table.",
        )
    run = runs[0]
    run.set_aside = [f"In the reference: every platform but {run.name}"] * (len(runs) > 1)
    run.stated.tool = run.stated.tool or Path(name).stem
    if run.result is None:
        run.table.volatile &= _volatile_in(run, tool)
    if release and not run.version:
        run.stated.versions = []
        add_version(release, run.stated)
    return run


def _published(statements: list[Statement]) -> list[Statement]:
    """Of each measure, what is labelled as published, if anything is. A row's first figure counts."""
    named = [each for each in statements if each.measure not in ("", "unreadable") and not each.remark]
    if len({each.method for each in named if each.is_result} - {""}) == 1:
        named = [replace(each, method="") for each in named]  # It is the tool's name.
    labelled = {each.measure for each in named if each.owner == "published" and each.figure}
    named = [each for each in named if each.owner == "published" or each.measure not in labelled]
    return sorted(named, key=lambda each: each.owner == "cited")


def _volatile_in(run: ReportedRun, tool: str) -> set[str]:
    """A table does not say whether the answers hold a clock or a counter; the tool's definition does."""
    if tool or run.stated.tool in available("tools"):
        defined = load_tool(split_release(tool)[0] or run.stated.tool).tool
        declared = {"clock": defined.volatile or defined.volatile_patterns, "counter": defined.counters}
        return {kind for kind, fields in declared.items() if fields}
    rows = [row for row in run.table.entries.values() if row.value("tokens") and row.value("stable_tokens")]
    is_steady = rows and all(row.value("tokens") == row.value("stable_tokens") for row in rows)
    return {"clock"} if is_steady else {"clock", "counter"}
