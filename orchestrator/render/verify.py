"""Renders the output of `samerun verify`."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from orchestrator.compare.labels import listed
from orchestrator.compare.model import Row
from orchestrator.conditions.base import describe
from orchestrator.explain.verify import Sensitivity, Verification
from orchestrator.render import row_tables
from orchestrator.render.data import assessment_data, platform_data, row_data
from orchestrator.render.engine import render_blocks, render_json
from orchestrator.render.next_step import next_step
from orchestrator.render.quality import figures_in, metric_cell
from orchestrator.render.remarks import lacks_vocabulary
from orchestrator.render.table import Cells, Code, Lines, Phrase, Table, signed
from orchestrator.results.metric_table import leading_metric
from orchestrator.results.vocabulary import HOW_TO_SUPPLY
from orchestrator.text import count_of

_HITS_SHOWN = 4
_VOLATILE_HINT = (
    "If a field is a clock or a counter, list it under `volatile` or `counters` in the tool's definition."
)


def _differing_hits(row: Row) -> list[str]:
    sides = ([hit.location for hit in query.hits] if query else [] for query in (row.base, row.other))
    ranks = enumerate(zip_longest(*sides, fillvalue="nothing"), 1)
    return [f"rank {rank}: {before} -> {after}" for rank, (before, after) in ranks if before != after]


def _notes(verification: Verification) -> list[str]:
    notes = list(verification.notes)
    if payloads := [row for row in verification.unsteady if row.verdict == "same-hits"]:
        moved = listed([name for row in payloads for name in row.fields])
        notes += [
            f"Between runs, {moved} moved in {count_of(len(payloads), 'row')}.",
            _VOLATILE_HINT,
        ]
    return notes + ([HOW_TO_SUPPLY] if lacks_vocabulary(verification.repeats.results) else [])


def _next_steps(verification: Verification) -> list[Phrase]:
    if rows := verification.disagreements:
        if any(cause.name != "flaky" and cause.proof == "confirmed" for row in rows for cause in row.causes):
            return [next_step("follow the hint below, and run the same command again")]
        return [next_step("look in the tool for threads, clocks, random numbers and unordered sets")]
    if verification.unjudged:
        return [next_step("fix the error that the table below gives, and run the same command again")]
    if any(sensitivity.rows for sensitivity in verification.sensitivities):
        return [
            next_step(
                "follow the hints below to get the same answers on other machines, "
                "or publish your figures with the sentence at the end, which names those conditions"
            )
        ]
    if not verification.sensitivities:
        return [
            next_step("to learn what would move the figures on another machine, run it without --no-sweep")
        ]
    return [next_step("publish your figures with the sentence at the end")] if verification.statement else []


def _row_line(row: Row) -> Cells:
    reason = "" if row.verdict in ("same-hits", "tie-break") else row.reason
    return {
        **row_tables.row_cells(row),
        "why": Lines(*filter(None, [reason, row.note])),
        "moved": listed(row.fields) if row.verdict != "same" else "the served tokens",
        "hits that differ": Lines(*_differing_hits(row)[:_HITS_SHOWN]),
    }


def _rows_table(rows: Sequence[Row]) -> Table:
    return Table.of(list(map(_row_line, rows)), wide=["why", "hits that differ"])


def _sweep_table(verification: Verification) -> Table:
    first, lines = verification.repeats.base, []
    metric = leading_metric(first)
    for tried in verification.sensitivities:
        figures = figures_in([metric], tried.result) if tried.result else {}
        before, after = first.usage.stable_tokens, tried.result.usage.stable_tokens if tried.result else None
        outcome = row_tables.count_verdicts(tried.rows)
        lines.append(
            {
                "condition": Code(describe([tried.change, *tried.together])),
                "rows moved": outcome or ("untested" if tried.obstacle else "none"),
                metric.title: metric_cell(metric, figures.get(metric.name)),
                "token change": "" if before is None or after is None else signed(after - before),
                "why untested": Lines(tried.obstacle) if tried.obstacle else "",
            }
        )
    return Table.of(lines, wide=["why untested"])


def _sensitivity_data(sensitivity: Sensitivity) -> dict[str, Any]:
    return {
        "condition": sensitivity.change.key,
        "value": sensitivity.change.value,
        "cause": sensitivity.change.cause,
        "together_with": list(map(str, sensitivity.together)),
        "command": sensitivity.command,
        "hint": sensitivity.hint,
        "error": sensitivity.obstacle,
        "rows": [row_data(row) for row in sensitivity.rows],
    }


def render_verification(verification: Verification, format: str) -> str:
    repeats, assessment = verification.repeats, verification.assessment
    if format == "json":
        return render_json(
            {
                **assessment_data(assessment),
                "exit_code": assessment.exit_code,
                "runs": verification.runs,
                "deterministic": not verification.disagreements and not verification.unjudged,
                "statement": verification.statement,
                "notes": _notes(verification),
                "platforms": [platform_data(repeats.base)],
                "rows": [{**row_data(row), "differing_hits": _differing_hits(row)} for row in repeats.rows],
                "sensitivities": [
                    _sensitivity_data(sensitivity) for sensitivity in verification.sensitivities
                ],
            }
        )
    return render_blocks(
        "verify.j2",
        format,
        verification=verification,
        assessment=assessment,
        finding=Phrase(assessment.finding),
        details=[*_next_steps(verification), *map(Phrase, assessment.details)],
        notes=_notes(verification),
        unsteady=_rows_table(verification.unsteady),
        unjudged=row_tables.unjudged_groups(repeats),
        sweep=_sweep_table(verification),
        sensitivities=[
            {
                "title": f"{describe([sensitivity.change, *sensitivity.together])} "
                f"({count_of(len(sensitivity.rows), 'row')})",
                "remarks": [
                    f"Hint: {sensitivity.hint}",
                    Phrase("Repeat it with ", Code(sensitivity.command)),
                ],
                "table": _rows_table(sensitivity.rows),
            }
            for sensitivity in verification.sensitivities
            if sensitivity.rows
        ],
        statement=verification.statement and Phrase(verification.statement),
    )
