"""A comparison in a few lines: a pull request's comment, or the review of a new reference."""

from __future__ import annotations

from orchestrator.compare.assessment import assess
from orchestrator.compare.effects import Effects
from orchestrator.compare.labels import base_label
from orchestrator.compare.model import CHANGED, GRAVEST_FIRST, Comparison
from orchestrator.render.effects import effects_table, ratios_table
from orchestrator.render.engine import render_blocks
from orchestrator.render.next_step import lines_under_finding
from orchestrator.render.row_tables import count_verdicts, rank_loss, row_cells
from orchestrator.render.table import MAX_ROWS, Phrase, Table
from orchestrator.text import count_of

_ROWS_IN_A_COMMENT = 10


def changed_rows(comparison: Comparison, most: int = MAX_ROWS) -> Table:
    rows = [row for row in comparison.rows if row.verdict != "same"]
    rows.sort(key=lambda row: (GRAVEST_FIRST.index(row.verdict), rank_loss(row)))
    return Table.of([row_cells(row) for row in rows[:most]], total=len(rows))


def describe_review(review: Comparison) -> str:
    """A sentence on how a new reference differs from the one that it replaces."""
    (pair,) = review.pairs
    if not (moved := count_verdicts(row for row in pair.rows if row.verdict != "same")):
        return "Against the old reference, no row changed."
    is_real = any(row.verdict in CHANGED for row in pair.rows)
    effect = f"; {Effects(review.base, pair).describe()}" if is_real else ""
    obstacle = next((f" {row.reason}" for row in pair.rows if row.verdict == "not-comparable"), "")
    return f"Against the old reference, of {count_of(len(pair.rows), 'row')}: {moved}{effect}.{obstacle}"


def render_comment(comparison: Comparison) -> str:
    assessment = assess(comparison)
    return render_blocks(
        "comment.j2",
        "markdown",
        comparison=comparison,
        headline=Phrase(assessment.finding),
        details=lines_under_finding(comparison, assessment),
        effects=effects_table(comparison),
        base_name=base_label(comparison),
        ratios=ratios_table(comparison),
        changed=changed_rows(comparison, _ROWS_IN_A_COMMENT),
    )
