"""The two pages: the summary of a comparison, and the report of results by themselves."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from orchestrator.compare.model import Comparison
from orchestrator.files import write_atomically
from orchestrator.render import findings, overview
from orchestrator.render.data import comparison_data, report_data
from orchestrator.render.engine import render_blocks, render_json
from orchestrator.results.model import Result
from orchestrator.results.vocabulary import HOW_TO_SUPPLY

_MAX_ROWS = 200


def _platforms_context(named: Sequence[tuple[str, Result]], absent: Sequence[str]) -> dict[str, Any]:
    notes = [f"{name}: {remark}" for name, result in named for remark in overview.remarks_on(result)]
    notes += [f"{name}: no result arrived. See that job's log." for name in absent]
    if any(
        result.has_measurements and result.usage.bytes is not None and result.tokenizer is None
        for _, result in named
    ):
        notes.append(HOW_TO_SUPPLY)
    measured = [result for _, result in named if result.has_measurements] or [result for _, result in named]
    return {
        "runs": list(dict.fromkeys(map(overview.describe_run, measured))),
        "overview": overview.overview_table(named),
        "notes": notes,
        "platforms": [
            {
                "name": name,
                "table": overview.repository_table(result),
                "baselines": overview.baseline_table(result),
            }
            for name, result in named
            if result.has_measurements
        ],
    }


def render_summary(comparison: Comparison, format: str) -> str:
    if format == "json":
        return render_json(comparison_data(comparison))
    role = "reference" if comparison.against_reference else "base"
    base = comparison.base.platform.label + (f" [{role}]" if comparison.pairs else "")
    named = [(base, comparison.base), *((pair.label, pair.result) for pair in comparison.pairs)]
    context = _platforms_context(named, comparison.absent)
    context["notes"] += dict.fromkeys(caveat for pair in comparison.pairs for caveat in pair.caveats)
    context["notes"] += comparison.notes
    return render_blocks(
        "summary.j2",
        format,
        comparison=comparison,
        headline=findings.headline(comparison),
        groups=findings.row_groups(comparison, _MAX_ROWS),
        movement=findings.movement_table(comparison),
        **context,
    )


def render_report(results: Sequence[Result], format: str, absent: Sequence[str] = ()) -> str:
    if format == "json":
        return render_json(report_data(results, absent))
    named = [(result.platform.label, result) for result in results]
    return render_blocks("report.j2", format, results=results, **_platforms_context(named, absent))


def write_summaries(comparison: Comparison, folder: Path) -> None:
    for name, format in (("summary.md", "markdown"), ("summary.html", "html")):
        write_atomically(folder / name, render_summary(comparison, format))
