"""The summary cut down to one screen of a terminal, so that its finding stays in view."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from orchestrator.compare.assessment import Assessment
from orchestrator.compare.model import Comparison
from orchestrator.render.context import Benchmark, summary_context
from orchestrator.render.engine import render_with
from orchestrator.render.remarks import first_few
from orchestrator.render.row_tables import RowGroup
from orchestrator.render.table import Table
from orchestrator.render.terminal import PlainText

# A screen has 40 lines, and one is needed to name the files written.
MAX_LINES = 39
# Room is given out in this order: each step lets one part grow, up to that many items.
_STEPS = (
    ("rows", 1),
    ("details", 3),
    ("ratios", 1),
    ("platforms", 8),
    ("notes", 1),
    ("rows", 2),
    ("effects", 1),
    ("rows", 3),
    ("conclusions", 2),
    ("notes", 2),
    ("movement", 1),
    ("rows", 6),
    ("conclusions", MAX_LINES),
    ("platforms", MAX_LINES),
    ("notes", MAX_LINES),
    ("rows", MAX_LINES),
)


def _overview(benchmark: Benchmark, count: int, at_fault: set[int]) -> Benchmark:
    """Cuts the overview table to `count` platforms, keeping the base and those that fail first."""
    table = benchmark.table.without(["os", "arch"])
    if count < len(table.rows) == len(benchmark.named):
        order = sorted(range(len(table.rows)), key=lambda n: id(benchmark.named[n].result) not in at_fault)
        table = replace(table, rows=[table.rows[n] for n in order])
    return replace(benchmark, table=table.first(count))


def _gravest(groups: Sequence[RowGroup], count: int) -> list[RowGroup]:
    """Shortens the summary's tables of differing rows to `count` rows in all, keeping the most serious.

    The titles of tables that get no row are joined into one heading.
    """
    kept, unseen = [], []
    for group in sorted(groups, key=lambda group: ("bad", "warning", "plain").index(group.tone)):
        if count:
            kept.append(replace(group, table=group.table.first(count)))
            count -= len(kept[-1].table.rows)
        else:
            unseen.append(group)
    if unseen:
        kept.append(RowGroup("; ".join(group.title for group in unseen), unseen[0].tone, Table([], [])))
    return kept


def render_brief(comparison: Comparison, assessment: Assessment, writer: PlainText) -> str:
    """Renders a comparison's summary, shortened to fit one screen of a terminal.

    It uses the full summary's template, so a project's customised copy of that applies here too.
    """
    whole = summary_context(comparison, assessment)
    if writer.height(page := render_with(writer, "summary.j2", "text", whole)) <= MAX_LINES:
        return page
    writer = replace(writer, is_brief=True)
    ending = "\n" + writer.paragraph("The rest: add --full, or --format html for a page.")
    failing = {row.platform for reason in assessment.reasons for row in reason.rows}
    at_fault = {id(comparison.base), *(id(pair.result) for pair in comparison.pairs if pair.name in failing)}
    at_fault |= {id(comparison.results[position]) for position in assessment.at_fault}

    def render(sizes: dict[str, int]) -> str:
        shortened: dict[str, Any] = {
            "benchmarks": [
                _overview(benchmark, sizes["platforms"], at_fault) for benchmark in whole["benchmarks"]
            ],
            "notes": first_few(whole["notes"], sizes["notes"], "note", "left out"),
            "groups": _gravest(whole["groups"], sizes["rows"]),
            "comparison": replace(
                comparison, notes=first_few(comparison.notes, sizes["conclusions"], "conclusion", "left out")
            ),
            "details": first_few(whole["details"], sizes["details"], "detail", "left out"),
            "platforms": [],
            "tie_ranges": None,
            "experiments": None,
            **{part: whole[part] if sizes[part] else None for part in ("ratios", "effects", "movement")},
        }
        return render_with(writer, "summary.j2", "text", {**whole, **shortened})

    sizes = {part: 0 for part, _ in _STEPS} | {"platforms": 2}
    page, room = render(sizes), MAX_LINES - writer.height(ending)
    for part, most in _STEPS:
        while sizes[part] < most:
            longer = render(larger := sizes | {part: sizes[part] + 1})
            if longer == page or writer.height(longer) > room:
                break
            page, sizes = longer, larger
    lines = page.splitlines(keepends=True)
    while len(lines) > 1 and writer.height("".join(lines)) > room:
        lines = lines[: min(room, len(lines) - 1)]
    return "".join(lines) + ending
