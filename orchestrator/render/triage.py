"""A triage finding: for the maintainer, as the reply to paste, as JSON; and the reproduction log."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from orchestrator.render.data import row_data
from orchestrator.render.engine import render_blocks, render_json, render_listing
from orchestrator.render.table import NOTHING, Code, Table, signed
from orchestrator.triage.finding import WORST_FIRST, Difference, Finding, JudgedRow
from orchestrator.triage.log import LogEntry

_ROWS_IN_A_REPLY = 20
_ROWS_AS_EXAMPLES = 3
_ROWS_SHOWN = 200
_REMARKS_SHOWN = 30
_FRACTIONS = ("top1", "top3", "mrr")
_TELLING_FIRST = ("stable_tokens", "tokens", "rank", "top_hit", "score")


def render_reply(finding: Finding) -> str:
    max_rows = _ROWS_AS_EXAMPLES if finding.outcome == "reproduced" else _ROWS_IN_A_REPLY
    return render_blocks("reply.j2", "markdown", **_context(finding, max_rows))


def render_finding(finding: Finding, format: str) -> str:
    reply = render_reply(finding)
    if format == "markdown":
        return reply
    if format == "json":
        return render_json(_finding_data(finding, reply))
    return render_blocks(
        "triage.j2",
        format,
        **_context(finding, _ROWS_SHOWN),
        understood=_some(finding.understood),
        passed_over=_some(finding.passed_over),
        experiments=_some(finding.experiments),
        reply=reply,
    )


def render_log(entries: Sequence[LogEntry], format: str) -> str:
    rows = [
        [
            entry.date,
            entry.source or NOTHING,
            " ".join(filter(None, (entry.os, entry.arch))) or NOTHING,
            entry.version or NOTHING,
            entry.reference_version or NOTHING,
            entry.outcome,
            f"{entry.reproduced} of {entry.rows}",
            ", ".join(f"{name} ({proof})" for name, proof in sorted(entry.causes.items())) or NOTHING,
        ]
        for entry in entries
    ]
    headers = ["date", "source", "system", "version", "reference", "outcome", "rows reproduced", "causes"]
    return render_listing(
        format, {"entries": entries}, [Table(headers, rows) if rows else "The log is empty."]
    )


def _context(finding: Finding, max_rows: int) -> dict[str, Any]:
    """What the templates can use. docs/triage.md lists it: add to it, and rename nothing."""
    rows = list(finding.rows)
    differing = [
        judged for judged in rows if judged.differences or judged.row.verdict != "same" or judged.row.reason
    ]
    # Rows that moved only with the clock or the counter are worth a line when nothing else moved.
    shown = [judged for judged in differing if judged.outcome != "reproduced"] or differing
    shown = [judged for judged in shown if judged.row.verdict != "not-comparable"]
    shown.sort(key=lambda judged: WORST_FIRST.index(judged.outcome))
    counts = Counter(judged.outcome for judged in rows)
    return {
        "outcome": finding.outcome,
        "total": len(rows),
        "counts": {outcome: counts[outcome] for outcome in WORST_FIRST},
        "verdicts": Counter(judged.row.verdict for judged in rows),
        "rows": _row_table(shown[:max_rows], several=len(finding.runs) > 1) if shown else None,
        "left_out": max(0, len(shown) - max_rows),
        "causes": _causes_data(finding),
        "obstacles": _some(finding.obstacles),
        "caveats": _some(finding.caveats),
        "has_hits": bool(finding.runs) and all(each.run.result for each in finding.runs),
        "screenshots": finding.screenshots,
        "replayed": finding.replayed,
        "reference_version": finding.reference.version,
        "command": finding.command,
    }


def _causes_data(finding: Finding) -> list[dict[str, Any]]:
    return [{**asdict(cause), "rows": count} for cause, count in finding.causes]


def _some(remarks: Sequence[str]) -> list[str]:
    more = len(remarks) - _REMARKS_SHOWN
    return [remark[:400] for remark in remarks[:_REMARKS_SHOWN]] + (
        [f"and {more:,} more"] if more > 0 else []
    )


def _row_table(rows: Sequence[JudgedRow], *, several: bool) -> Table:
    cells = [
        [
            judged.row.platform[:80] if several else "",
            judged.row.repo[:80] or "all",
            Code(judged.row.query[:80]) if judged.row.query else "total",
            *_figures(judged.differences),
            _describe(judged),
        ]
        for judged in rows
    ]
    headers = ["platform", "repository", "query", "figure", "reference", "reported", "change", "finding"]
    return Table(headers, cells, numeric=headers[4:7]).without_empty_columns()


def _figures(differences: Sequence[Difference]) -> list[str]:
    if not differences:
        return [NOTHING] * 4
    first = next((d for name in _TELLING_FIRST for d in differences if d.measure == name), differences[0])
    name = first.measure.replace("_", " ")
    if isinstance(first.reference, str):
        return [name, Code(first.reference[:80]), Code(str(first.reported[0])[:80]), NOTHING]
    digits = 3 if first.measure in _FRACTIONS else 0
    spread = [float(value) for value in dict.fromkeys((first.reported[0], first.reported[-1]))]

    def figure(value: float) -> str:
        return "none" if first.measure == "rank" and not value else f"{value:,.{digits}f}"

    change = " to ".join(signed(value - first.reference, digits) for value in spread)
    return [
        name,
        figure(first.reference),
        " to ".join(map(figure, spread)),
        NOTHING if first.measure == "rank" else change,
    ]


def _describe(judged: JudgedRow) -> str:
    row = judged.row
    confirmed = [cause.name for cause in row.causes if cause.proof == "confirmed"]
    possible = [cause.name for cause in row.causes if cause.proof == "consistent"]
    if judged.outcome == "reproduced":
        return ", ".join(possible) or row.verdict
    if row.verdict in ("missing", "same") or (row.reason and not row.base and not row.inferred):
        return row.reason[:200]
    what = (
        []
        if row.verdict == "undetermined" and not row.base
        else [row.verdict + " in the replay" * row.inferred]
    )
    why = " and ".join(confirmed) or ("" if judged.outcome == "explained" else "unexplained")
    return " ".join([why, *(f"({verdict})" for verdict in what)]) if why else what[0]


def _finding_data(finding: Finding, reply: str) -> dict[str, Any]:
    return {
        "outcome": finding.outcome,
        "obstacles": finding.obstacles,
        "caveats": finding.caveats,
        "causes": _causes_data(finding),
        "replayed": finding.replayed,
        "experiments": finding.experiments,
        "command": finding.command,
        "reported": [{"platform": each.run.name, **vars(each.run.stated)} for each in finding.runs],
        "understood": finding.understood,
        "passed_over": finding.passed_over,
        "rows": [
            {
                **row_data(judged.row),
                "repo": judged.row.repo or None,
                "query": judged.row.query or None,
                "outcome": judged.outcome,
                "differences": judged.differences,
            }
            for judged in finding.rows
        ],
        "reply": reply,
    }
