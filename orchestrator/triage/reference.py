"""The run that reports are judged against. It may be in any form that a report may be in."""

from collections.abc import Sequence
from pathlib import Path

from orchestrator.errors import InputError
from orchestrator.triage.readers import read_report
from orchestrator.triage.readers.environment import add_version
from orchestrator.triage.report import Hints
from orchestrator.triage.runs import Run, runs_in


def open_reference(path: Path, tool: str = "", column: str = "", repos: Sequence[str] = ()) -> Run:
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
    if release and not run.version:
        run.stated.versions = []
        add_version(release, run.stated)
    return run


def split_release(tool: str) -> tuple[str, str]:
    name, at, release = tool.rpartition("@")
    return (name, release) if at and name and not Path(tool).is_file() else (tool, "")
