"""What `samerun tool lock` shows."""

from __future__ import annotations

from orchestrator.render.engine import render_listing
from orchestrator.render.table import Table
from orchestrator.text import count_of
from orchestrator.tools.lock import LockReport
from orchestrator.tools.runners import RUNNER_PYTHON


def render_tool_lock(report: LockReport, format: str) -> str:
    counts = [
        count_of(len(packages), f"{kind} package")
        for kind, packages in (("Python", report.python), ("npm", report.npm))
        if packages
    ]
    blocks: list[str | Table] = [f"{report.tool} installs no packages, so there is nothing to lock."]
    if report.lock_file is not None:
        verb = "Locked" if report.changed else "Already locked:"
        blocks = [f"{verb} {' and '.join(counts) or 'no packages'} of {report.tool} in {report.lock_file}."]
    if report.without_wheel:
        rows = [[name, f"no: {lack}" if lack else "yes"] for name, lack in report.without_wheel.items()]
        blocks.append(Table(["Runner", f"Wheels for Python {RUNNER_PYTHON}"], rows))
    if report.npm_not_found:
        blocks.append(
            f"The registry lacks these optional packages, so a platform that needs one cannot use this lock: "
            f"{', '.join(report.npm_not_found)}."
        )
    return render_listing(format, {"lock": report}, blocks)
