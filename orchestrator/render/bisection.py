"""Renders the output of `samerun bisect`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from orchestrator.history.bisection import Bisection, FirstMiss, RowChange, RowHistory
from orchestrator.render import row_tables
from orchestrator.render.data import assessment_data, row_data
from orchestrator.render.engine import render_blocks, render_json
from orchestrator.render.next_step import next_step
from orchestrator.render.table import Cells, Code, Lines, Phrase, Table

_COMMITS_IN_A_COMMAND = 5


def _step_data(change: RowChange | FirstMiss) -> dict[str, Any]:
    return {
        "version": change.version,
        "previous": change.previous,
        "candidates": change.candidates,
        "subject": change.subject,
        "confirmed": change.is_confirmed,
    }


def _change_data(change: RowChange) -> dict[str, Any]:
    row = row_data(change.row)
    return {**_step_data(change), **{key: row[key] for key in ("verdict", "reason", "base", "other")}}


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
        "first_miss": bisection.first_miss
        and {"floor": bisection.first_miss.floor, **_step_data(bisection.first_miss)},
        "rows": [
            {
                **{key: getattr(history.row, key) for key in ("repo", "query", "verdict")},
                "flaky": history.flaky_at is not None,
                "changes": list(map(_change_data, history.changes)),
            }
            for history in bisection.rows
        ],
    }


def _describe(change: RowChange) -> Lines:
    if len(change.candidates) == 1:
        lines = [change.subject and f"Commit message: {change.subject}", change.row.reason]
    else:
        lines = [change.row.reason, f"Of these {len(change.candidates):,}, only the last was measured."]
    if not change.is_confirmed:
        lines.append("It could not be repeated.")
    return Lines(*filter(None, lines))


def _lines(bisection: Bisection, history: RowHistory) -> Iterator[Cells]:
    ends = row_tables.row_cells(history.row)
    if history.flaky_at is not None:
        what = Lines(f"Two runs of {bisection.line.short(history.flaky_at)} gave different hits.")
        yield {**ends, "verdict": "flaky", "expected hit": "", "token change": "", "what": what}
    elif not history.changes:
        yield {**ends, "what": Lines(history.row.reason)}
    else:
        for change in history.changes:
            yield {
                **row_tables.row_cells(change.row, Code(bisection.name_of(change))),
                "what": _describe(change),
            }


def _next_steps(bisection: Bisection) -> list[Phrase]:
    changes = [change for history in bisection.rows for change in history.changes]
    culprits = [bisection.first_miss] if bisection.first_miss else changes
    if not culprits:
        is_flaky = any(history.flaky_at for history in bisection.rows)
        advice = "make the tool give the same answers in every run, and check that"
        return [next_step(advice, "samerun", "verify")] if is_flaky else []
    noun = bisection.line.noun
    versions = list(dict.fromkeys(version for culprit in culprits for version in culprit.candidates))
    which = f"that {noun}" if len(versions) == 1 else f"those {noun}s"
    advice = f"review {which}, and undo any change that you did not mean"
    if bisection.line.top is None or len(versions) > _COMMITS_IN_A_COMMAND:
        return [next_step(advice)]
    return [next_step(advice, "git", "show", *map(bisection.line.short, versions))]


def render_bisection(bisection: Bisection, format: str) -> str:
    if format == "json":
        return render_json(_data(bisection))
    changes = [line for history in bisection.rows for line in _lines(bisection, history)]
    skipped = [
        {bisection.line.noun: Code(bisection.line.short(version)), "why": Lines(why)}
        for version, why in bisection.skipped.items()
    ]
    assessment = bisection.assessment
    next_steps = _next_steps(bisection) if assessment.exit_code else []
    return render_blocks(
        "bisect.j2",
        format,
        bisection=bisection,
        headline=Phrase(assessment.finding),
        details=[*next_steps, *map(Phrase, assessment.details)],
        assessment=assessment,
        tone=assessment.tone,
        changes=Table.of(changes, wide=["what"]),
        skipped=Table.of(skipped, wide=["why"]),
        unjudged=row_tables.unjudged_groups(bisection.ends) if bisection.ends else [],
    )
