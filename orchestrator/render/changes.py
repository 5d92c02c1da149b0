"""A comparison in a few lines: a pull request's comment, or the review of a new reference."""

from __future__ import annotations

from orchestrator.compare.assessment import assess
from orchestrator.compare.model import Comparison
from orchestrator.render.effects import effects_table, ratios_table
from orchestrator.render.engine import render_blocks
from orchestrator.render.row_tables import rank_change, rank_loss, token_change
from orchestrator.render.table import Code, Phrase, Table

_ROWS_SHOWN = 10
_GRAVEST_FIRST = ("real-change", "undetermined", "missing", "not-comparable", "tie-break", "same-hits")


def changed_rows(comparison: Comparison) -> Table | None:
    rows = [row for row in comparison.rows if row.verdict != "same"]
    rows.sort(key=lambda row: (_GRAVEST_FIRST.index(row.verdict), rank_loss(row)))
    cells = [[row.repo, Code(row.query), row.verdict, rank_change(row), token_change(row)] for row in rows]
    table = Table(["repository", "query", "verdict", "expected hit", "token change"], cells)
    return table.first(_ROWS_SHOWN).without_empty_columns() if rows else None


def render_comment(comparison: Comparison) -> str:
    return render_blocks(
        "comment.j2",
        "markdown",
        comparison=comparison,
        headline=Phrase(assess(comparison).finding),
        effects=effects_table(comparison),
        ratios=ratios_table(comparison),
        changed=changed_rows(comparison),
    )
