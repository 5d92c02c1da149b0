"""The lines under a finding that say where it changed or broke, and what to do next."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from orchestrator.compare.assessment import Assessment
from orchestrator.compare.checks import Check
from orchestrator.compare.labels import listed
from orchestrator.compare.model import CHANGED, Comparison, Row
from orchestrator.compare.thresholds import THRESHOLD_KINDS
from orchestrator.conditions.registry import BUILTIN
from orchestrator.redact import shown_path
from orchestrator.render.causes import pointers
from orchestrator.render.table import Code, Phrase

_QUERIES_NAMED = 3


def _changed_queries(check: Check) -> Phrase:
    queries = list(dict.fromkeys(f"{row.repo}/{row.query}" for row in check.rows))
    return Phrase("Where it changed: ", listed(queries, _QUERIES_NAMED), ".")


def _explain_command(comparison: Comparison, row: Row) -> Code:
    other = next(pair.result for pair in comparison.pairs if pair.name == row.platform)
    files = [shown_path(result.files[0]) for result in (comparison.base, other) if len(result.files) == 1]
    return Code(shlex.join(["samerun", "explain", *(files if len(files) == 2 else ["BASE", "OTHER"])]))


def _after_a_change(comparison: Comparison, check: Check) -> Phrase:
    row = check.rows[0]
    if comparison.names:
        return Phrase("Next: ", Code("samerun bisect"), " finds the commit or release that made the change.")
    confirmed = next((cause.name for cause in row.causes if cause.proof == "confirmed"), None)
    if confirmed == "flaky":
        return Phrase("Next: make the tool repeat its own answers. ", Code("samerun verify"), " checks that.")
    if confirmed:
        hint = BUILTIN[confirmed].hint if confirmed in BUILTIN else ""
        return Phrase(f"Next: make {confirmed} the same on both sides, or change the tool. {hint}".strip())
    if comparison.against_reference:
        return Phrase("Next: undo the change, or accept it with a new ", Code("samerun reference"), ".")
    untested = [cause for cause in row.causes if cause.proof == "consistent" and not cause.tried]
    if row.note and all(cause.name == "walk-order" for cause in untested):
        return Phrase("No cause is proved yet. ", row.note)
    return Phrase("Next: find the cause with ", _explain_command(comparison, row), ".")


def _next_step(comparison: Comparison, assessment: Assessment) -> Iterator[Phrase]:
    first = next(iter([*assessment.reasons, *assessment.unchecked]), None)
    if first is None:
        if any(row.verdict == "tie-break" for row in comparison.rows):
            yield Phrase(
                "Next: publish. For the same figures everywhere, have the tool sort equal scores by path."
            )
    elif first.name in THRESHOLD_KINDS and first.state == "failed":
        yield Phrase(
            "Next: ", Code("samerun bisect GOOD BAD --moved-only"), " finds the commits that moved it."
        )
    elif first.name in CHANGED and first.rows:
        yield _after_a_change(comparison, first)
    elif first.name == "missing" and any(result.first_error for result in comparison.results):
        yield Phrase("Next: fix the error that is given under the overview, and measure again.")
    elif first.name == "walk-order" and first.state == "unchecked":
        row = next(row for row in comparison.rows if row.walk_check and row.walk_check.state != "made")
        yield Phrase(
            "Next: publish if the tool reads every file. One that silently stops at some number of files would ",
            "give such ties too, and ",
            _explain_command(comparison, row),
            " tests for that.",
        )


def lines_under_finding(comparison: Comparison, assessment: Assessment) -> list[Phrase]:
    """The lines to print under the finding: the cause if known, what to do next, the changed queries, and details."""
    changes = [check for check in assessment.reasons[:1] if check.name in CHANGED and check.rows]
    return [
        *pointers(comparison),
        *_next_step(comparison, assessment),
        *map(_changed_queries, changes),
        *map(Phrase, assessment.details),
    ]
