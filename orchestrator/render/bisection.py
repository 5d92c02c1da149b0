"""The page of `samerun bisect`."""

from __future__ import annotations

from typing import Any

from orchestrator.history.bisection import Bisection, RowChange, RowHistory
from orchestrator.render import row_tables
from orchestrator.render.data import assessment_data, row_data
from orchestrator.render.engine import render_blocks, render_json
from orchestrator.render.table import MAX_ROWS, Code, Lines, Phrase, Table


def _change_data(change: RowChange) -> dict[str, Any]:
    return {
        "version": change.version,
        "previous": change.previous,
        "candidates": change.candidates,
        "subject": change.subject,
        "confirmed": change.is_confirmed,
        **{key: row_data(change.row)[key] for key in ("verdict", "reason", "base", "other")},
    }


def _data(bisection: Bisection) -> dict[str, Any]:
    assessment, versions = bisection.assessment, bisection.line.versions
    return {
        **assessment_data(assessment),
        "exit_code": assessment.exit_code,
        "good": versions[0],
        "bad": versions[-1],
        "versions": len(versions),
        "measured": bisection.measured,
        "skipped": [{"version": version, "reason": reason} for version, reason in bisection.skipped.items()],
        "notes": bisection.notes,
        "rows": [
            {
                **{key: getattr(each.row, key) for key in ("repo", "query", "verdict")},
                "flaky": each.flaky_at is not None,
                "changes": list(map(_change_data, each.changes)),
            }
            for each in bisection.rows
        ],
    }


def _cells(bisection: Bisection, history: RowHistory) -> list[list[str]]:
    row, line = [history.row.repo, Code(history.row.query)], bisection.line
    if history.flaky_at is not None:
        return [
            [*row, "", "flaky", "", Lines(f"Two runs of {line.short(history.flaky_at)} gave different hits.")]
        ]
    cells = []
    for change in history.changes:
        doubts = [
            f"Of these {len(change.candidates):,}, only the last was measured."
            * (len(change.candidates) > 1),
            "It could not be repeated." * (not change.is_confirmed),
        ]
        what = Lines(
            *filter(None, [change.subject * (len(change.candidates) == 1), change.row.reason, *doubts])
        )
        cells.append(
            [
                *row,
                Code(bisection.name_of(change)),
                change.row.verdict,
                row_tables.rank_change(change.row),
                what,
            ]
        )
    return cells or [
        [*row, "", history.row.verdict, row_tables.rank_change(history.row), Lines(history.row.reason)]
    ]


def render_bisection(bisection: Bisection, format: str) -> str:
    if format == "json":
        return render_json(_data(bisection))
    headers = ["repository", "query", "changed in", "verdict", "expected hit", "what"]
    changes = [cells for history in bisection.rows for cells in _cells(bisection, history)]
    skipped = [
        [Code(bisection.line.short(version)), Lines(why)] for version, why in bisection.skipped.items()
    ]
    return render_blocks(
        "bisect.j2",
        format,
        bisection=bisection,
        headline=Phrase(bisection.assessment.finding),
        assessment=bisection.assessment,
        tone=bisection.assessment.tone,
        changes=changes and Table(headers, changes, wide=["what"]).without_empty_columns().first(MAX_ROWS),
        skipped=skipped and Table([bisection.line.noun, "why"], skipped, wide=["why"]).first(MAX_ROWS),
        unjudged=row_tables.unjudged_groups(bisection.ends) if bisection.ends else [],
    )
