"""The short pages of `samerun doctor`, `list`, `cache` and `tool lock`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from orchestrator.cache import SECTIONS, cache_limit, cache_root
from orchestrator.limits import MIB, in_mib
from orchestrator.render.engine import render_listing
from orchestrator.render.next_step import next_step
from orchestrator.render.table import NOTHING, Code, Table
from orchestrator.run.doctor import Diagnosis
from orchestrator.text import count_of
from orchestrator.tools.lock import LockReport
from orchestrator.tools.runners import RUNNER_PYTHON


def render_doctor(checks: Sequence[Diagnosis], format: str) -> str:
    counts = Counter(check.status for check in checks)
    headline = f"{count_of(counts['failed'], 'problem')} to fix" if counts["failed"] else "Ready to run"
    headline += f"; {count_of(counts['warning'], 'warning')}." if counts["warning"] else "."
    rows = [
        [check.area, check.name, check.status, check.finding, check.remedy or NOTHING] for check in checks
    ]
    table = Table(["Area", "Name", "Status", "Finding", "To fix"], rows, wide=["To fix"])
    data = {"ok": not counts["failed"], "checks": checks}
    advice = next_step('follow each "To fix" below' if counts["failed"] else "measure with samerun matrix")
    return render_listing(format, data, [headline, advice, table.without_empty_columns()])


def render_definitions(by_section: Mapping[str, Sequence[Mapping[str, str]]], format: str) -> str:
    tables = [
        Table(
            [section.removesuffix("s"), "origin", "description"],
            [
                [Code(entry["name"]), entry["origin"], " ".join(entry["description"].split())]
                for entry in entries
            ],
        )
        for section, entries in by_section.items()
    ]
    return render_listing(format, by_section, tables)


def render_cache(sizes: Mapping[str, int], format: str) -> str:
    rows = [[name, f"{size / MIB:,.1f}", SECTIONS[name].holds] for name, size in sizes.items() if size]
    table = Table(
        ["folder", "MiB", "holds"], [*rows, ["total", f"{sum(sizes.values()) / MIB:,.1f}", ""]], ["MiB"]
    )
    data = {"path": str(cache_root()), "bytes": sizes, "limit_bytes": cache_limit()}
    heading = f"The cache is at `{cache_root()}`, and is kept within {in_mib(cache_limit())}."
    return render_listing(format, data, [heading, table])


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
