"""Renders a triage finding (for the maintainer, as a reply to paste, or as JSON), and the reproduction log."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from orchestrator.compare.model import Row
from orchestrator.conditions.base import Condition
from orchestrator.conditions.registry import conditions_of
from orchestrator.render import triage_questions as questions
from orchestrator.render import triage_wording as wording
from orchestrator.render.causes import warning_lines
from orchestrator.render.data import assessment_data, row_data
from orchestrator.render.engine import render_blocks, render_json, render_listing
from orchestrator.render.next_step import next_step
from orchestrator.render.table import NOTHING, Code, Lines, Phrase, Table, signed
from orchestrator.results.reproduction_log import LogEntry
from orchestrator.triage.finding import CHECK_STATES, Difference, Finding, JudgedRow
from orchestrator.triage.measures import title_of

_ROWS_IN_A_REPLY = 20
_ROWS_AS_EXAMPLES = 3
_LINES_SHOWN = 10
_ROWS_SHOWN = 200
_REMARKS_SHOWN = 30
# These usually change along with the main figures, so they are shown only if nothing else changed.
_SECONDARY = ("search_tokens", "fetch_tokens", "stable_tokens", "top_hit")
_VERDICTS = {
    "tie-break": "a tie, broken another way",
    "real-change": "other hits",
    "undetermined": "other hits, perhaps a tie",
    "same-hits": "the same hits, with other text",
}


def render_reply(finding: Finding) -> str:
    max_rows = _ROWS_AS_EXAMPLES if finding.outcome == "reproduced" else _ROWS_IN_A_REPLY
    context = _context(finding, max_rows) | {"assessment": wording.assess_finding(finding, for_reply=True)}
    return render_blocks("reply.j2", "markdown", **context)


def render_finding(finding: Finding, format: str) -> str:
    reply = render_reply(finding)
    if format == "markdown":
        return reply
    if format == "json":
        return render_json(_finding_data(finding, reply))
    remarks = {name: _shortened(getattr(finding, name)) for name in ("passed_over", "experiments")}
    remarks["understood"] = _shortened(finding.report.understood)
    context = _context(finding, _ROWS_SHOWN) | {"doubts": _shortened(questions.notes(finding))}
    if format == "html":  # A page shows the outcome in its banner.
        context["outcome"] = wording.outcome_label(finding.outcome, finding.basis)
    return render_blocks(
        "triage.j2", format, **context, **remarks, reply=reply, next_steps=_next_steps(finding)
    )


def _next_steps(finding: Finding) -> list[Phrase]:
    """What the maintainer should do with a triaged report, in order."""
    steps = []
    if finding.basis == "figures" and finding.report.understood:
        steps.append('check that the figures under "Understood" are the reporter\'s own')
    if finding.outcome == "unexplained" and not finding.replayed:
        steps.append("run this again with --replay, to search for the cause on this machine")
    steps.append("send the reply that is drafted at the end")
    return [next_step("; then ".join(steps))]


def render_log(entries: Sequence[LogEntry], format: str) -> str:
    rows = [
        [
            entry.date,
            entry.source or NOTHING,
            " ".join(filter(None, (entry.os, entry.arch))) or NOTHING,
            entry.version or NOTHING,
            entry.reference_version or NOTHING,
            wording.outcome_label(entry.outcome, entry.basis),
            f"{entry.reproduced} of {entry.rows}",
            _logged_causes(entry) or NOTHING,
            entry.basis or NOTHING,
        ]
        for entry in entries
    ]
    headers = [
        "date",
        "source",
        "system",
        "version",
        "reference",
        "outcome",
        "rows matching",
        "causes",
        "basis",
    ]
    return render_listing(
        format, {"entries": entries}, [Table(headers, rows) if rows else "The log is empty."]
    )


def _context(finding: Finding, max_rows: int) -> dict[str, Any]:
    """The variables of the triage and reply templates. docs/triage.md lists them: add to them, and rename none."""
    rows = list(finding.rows)
    differing = [
        judged for judged in rows if judged.differences or judged.row.verdict != "same" or judged.row.reason
    ]
    # Rows that moved only with the clock or the counter are worth a line when nothing else moved.
    shown = [judged for judged in differing if judged.outcome != "reproduced"] or differing
    shown = [judged for judged in shown if judged.row.verdict != "not-comparable"]
    shown.sort(key=lambda judged: ([*CHECK_STATES].index(judged.outcome), -_gravity(judged)))
    counts, conditions = Counter(judged.outcome for judged in rows), conditions_of(None).values()
    lines = (
        wording.matching_lines(finding)
        if (finding.outcome, finding.basis) == ("reproduced", "figures")
        else []
    )
    return {
        "outcome": finding.outcome,
        "basis": finding.basis,
        "matches": finding.outcome == "reproduced",
        "lines": lines[:_LINES_SHOWN]
        + [f"and {len(lines) - _LINES_SHOWN:,} more"] * (len(lines) > _LINES_SHOWN),
        "may_be_quoted": bool(lines) and not any(said.edition for said in finding.figures),
        "lookalikes": questions.lookalikes(finding),
        "missing": questions.missing(finding),
        "is_stale": any(judged.is_stale for judged in rows),
        "has_rivals": any(judged.has_rivals for judged in rows),
        "is_solved": finding.report.is_solved,
        "may_be_solved": finding.report.may_be_solved,
        "assessment": wording.assess_finding(finding),
        "total": len(rows),
        "counts": {outcome: counts[outcome] for outcome in CHECK_STATES},
        "verdicts": Counter(judged.row.verdict for judged in rows),
        "compared": wording.compared(finding),
        "uncompared": wording.uncompared(finding),
        "setting": wording.setting(finding),
        "rows": _row_table(shown[:max_rows], several=len(finding.runs) > 1) if shown else None,
        "left_out": max(0, len(shown) - max_rows),
        "causes": _causes_data(finding),
        "nouns": {condition.cause: condition.noun for condition in conditions},
        "advice": {condition.cause: condition.advice for condition in conditions} | {"": Condition.advice},
        "obstacles": _shortened(finding.obstacles),
        "doubts": questions.questions(finding),
        "caveats": _shortened(finding.caveats),
        "reporters_caveats": _shortened(wording.reporters_caveats(finding)),
        "has_hits": bool(finding.runs) and all(judged_run.run.result for judged_run in finding.runs),
        "screenshots": sum(doubt.kind == "screenshot" for doubt in finding.doubts),
        "replayed": finding.replayed,
        "reference_version": finding.reference.version,
        "command": finding.command,
    }


def _causes_data(finding: Finding) -> list[dict[str, Any]]:
    return [{**asdict(cause), "rows": count} for cause, count in finding.causes]


def _shortened(remarks: Sequence[str]) -> list[str]:
    more = len(remarks) - _REMARKS_SHOWN
    return [remark[:400] for remark in remarks[:_REMARKS_SHOWN]] + [f"and {more:,} more"] * (more > 0)


def _size(difference: Difference) -> float:
    """How far a reported figure is from the reference's, as a share of the larger, for sorting differences."""
    base = difference.reference
    if isinstance(base, str):
        return 0
    values = [float(value) for value in difference.reported]
    if difference.measure == "rank":
        return max(abs((value and 1 / value) - (base and 1 / base)) for value in values)
    return max(abs(value - base) / (max(abs(value), abs(base)) or 1) for value in values)


def _gravity(judged: JudgedRow) -> float:
    return max(map(_size, judged.differences), default=0)


def _row_table(rows: Sequence[JudgedRow], *, several: bool) -> Table:
    cells = []
    for judged in rows:
        row, differences = judged.row, sorted(judged.differences, key=_size, reverse=True)
        names = [row.platform[:80] * several, row.repo[:80], Code(row.query[:80]) if row.query else ""]
        if not row.query and any(other.row.query if row.repo else other.row.repo for other in rows):
            names[2 if row.repo else 1] = "overall"
        telling = [
            difference for difference in differences if difference.measure not in _SECONDARY
        ] or differences[:1]
        for figures in [*map(_figures, telling[:4])] or [[""] * 4]:
            cells.append([*names, *figures, _with_warning(_describe(judged), row)])
    kind = "repository" if any("/" in other.row.repo or other.row.query for other in rows) else "row"
    headers = ["platform", kind, "query", "figure", "reference", "reported", "change", "finding"]
    return Table(headers, cells, numeric=headers[4:7]).without_empty_columns()


def _logged_causes(entry: LogEntry) -> str:
    words = {"consistent": "not proved"}
    return ", ".join(f"{name} ({words.get(proof, proof)})" for name, proof in sorted(entry.causes.items()))


def _with_warning(finding: str, row: Row) -> str:
    said = warning_lines(row, "the reference", "the reporter's machine")
    return Lines(*filter(None, [finding, said[0]])) if said else finding


def _figures(difference: Difference) -> list[str]:
    """The table cells for a reported figure that differs: its name, the reference's value, its own, and the change.

    Numbers have the precision that the report used.
    """
    measure, base, printed = difference.measure, difference.reference, difference.printed
    name = title_of(measure) + " (your rows, added up)" * (printed.source == "sum")
    name += " (ours is a bound)" * difference.is_bound
    if isinstance(base, str):
        return [name, Code(base[:80]), Code(str(difference.reported[0])[:80]), ""]
    scale, digits, unit = wording.digits_of(printed, measure)
    spread = [float(value) for value in dict.fromkeys((difference.reported[0], difference.reported[-1]))]
    if 0 < abs(spread[0] - base) * scale < 10**-digits:
        digits += 2

    def figure(value: float) -> str:
        return "not found" if measure == "rank" and not value else f"{value * scale:,.{digits}f}{unit}"

    # From the figures as they are shown, so that the three columns add up.
    changes = (round(value * scale, digits) - round(base * scale, digits) for value in spread)
    change = " to ".join(dict.fromkeys(signed(change, digits) for change in changes))
    return [name, figure(base), " to ".join(dict.fromkeys(map(figure, spread))), change * (measure != "rank")]


def _describe(judged: JudgedRow) -> str:
    """A few words on how and why a row differs. Empty where its figures already say everything."""
    row = judged.row
    if judged.is_stale:
        return "our own run gives yours"
    if row.reason and (row.verdict in ("missing", "same") or not (row.base or row.inferred)):
        return row.reason[:200]
    what = _VERDICTS.get(row.verdict, "") if row.base or row.inferred else ""
    causes = [cause.name for cause in row.causes if cause.proof == "confirmed"]
    return "; ".join(filter(None, (what, "cause: " + " and ".join(causes) if causes else "")))


def _finding_data(finding: Finding, reply: str) -> dict[str, Any]:
    return {
        "outcome": finding.outcome,
        "basis": finding.basis,
        "lines": [
            {"source": said.source, "line": said.line, "measure": said.measure, "figure": said.text}
            for said in finding.figures
        ],
        "lookalikes": questions.lookalikes(finding),
        "solved": finding.report.is_solved,
        **assessment_data(wording.assess_finding(finding)),
        "obstacles": finding.obstacles,
        "doubts": questions.notes(finding),
        "caveats": finding.caveats,
        "uncompared": list(dict.fromkeys(statement.measure for statement in finding.uncompared)),
        "causes": _causes_data(finding),
        "replayed": finding.replayed,
        "experiments": finding.experiments,
        "command": finding.command,
        "reported": [
            {"platform": judged_run.run.name, **vars(judged_run.run.stated)} for judged_run in finding.runs
        ],
        "understood": finding.report.understood,
        "passed_over": finding.passed_over,
        "rows": [
            {
                **row_data(judged.row),
                "repo": judged.row.repo or None,
                "query": judged.row.query or None,
                "outcome": judged.outcome,
                "stale": judged.is_stale,
                "differences": [
                    {
                        "measure": difference.measure,
                        "reference": difference.reference,
                        "reported": difference.reported,
                    }
                    for difference in judged.differences
                ],
            }
            for judged in finding.rows
        ],
        "reply": reply,
    }
