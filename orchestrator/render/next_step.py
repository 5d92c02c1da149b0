"""The lines under a finding that say where it changed or broke, and what to do next."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence

from orchestrator.compare.assessment import Assessment
from orchestrator.compare.checks import Check
from orchestrator.compare.labels import label_comparison, listed
from orchestrator.compare.model import CHANGED, UNJUDGED, Comparison, Row
from orchestrator.compare.threshold_checks import floor_checks
from orchestrator.compare.thresholds import THRESHOLD_KINDS, thresholds_in
from orchestrator.conditions.registry import BUILTIN
from orchestrator.redact import shown_path
from orchestrator.render.causes import pointers
from orchestrator.render.remarks import first_errors
from orchestrator.render.table import Code, Phrase
from orchestrator.results.trec import is_run_file

_QUERIES_NAMED = 3
_SORT_TIES = "have the tool sort hits with equal scores by path"
_UNDO_OR_KEEP = "undo the change to the tool, or keep it if you meant to change retrieval"
_CHANGES_TO_THE_TOOL = ("tool-version", "tool-options")
# By the name of the check that stands against a pass, where the advice is always the same.
_ADVICE = {
    "tie-break": _SORT_TIES,
    "same-hits": "see below which fields moved. Declare a clock or a counter as volatile in the tool's definition",
    "incomplete-index": "have the tool index every file, as by raising its limit on files, and measure again",
}


def next_step(advice: str, *command: str) -> Phrase:
    """The line that starts with "Next:". A `command` ends the line, with no full stop, so that it can be pasted."""
    if not command:
        return Phrase(f"Next: {advice}.")
    return Phrase(f"Next: {advice}: ", Code(shlex.join(command)))


def _changed_queries(check: Check) -> Phrase:
    queries = list(dict.fromkeys(f"{row.repo}/{row.query}" for row in check.rows))
    subject = "The query that changed is" if len(queries) == 1 else "The queries that changed are"
    return Phrase(f"{subject} ", listed(queries, _QUERIES_NAMED), ".")


def _explain_command(comparison: Comparison, row: Row) -> list[str]:
    other = next(pair.result for pair in comparison.pairs if pair.name == row.platform)
    files = [shown_path(result.files[0]) for result in (comparison.base, other) if len(result.files) == 1]
    return ["samerun", "explain", *(files if len(files) == 2 else ["BASE", "OTHER"])]


def _bisect_command(comparison: Comparison, *flags: str) -> list[str]:
    """The command that searches between the two versions compared. Empty if they are not two known versions."""
    if not comparison.versions:
        return []
    return ["samerun", "bisect", *comparison.versions, *comparison.suite_and_tool_flags, *flags]


def _reference_command(comparison: Comparison) -> list[str]:
    """The command that replaces the reference of this comparison with a new one."""
    out = [word for file in comparison.base.files[:1] for word in ("--out", shown_path(file))]
    return ["samerun", "reference", *out, *comparison.suite_and_tool_flags]


def _after_a_proof(cause: str) -> Phrase:
    if cause == "flaky":
        return next_step(
            "make the tool give the same answers in every run, and check that", "samerun", "verify"
        )
    if cause not in BUILTIN:
        return next_step(f"make {cause} the same on both sides, or change the tool")
    condition = BUILTIN[cause]
    advice = f"change the tool so that it does not depend on the {condition.noun}"
    return Phrase(f"{next_step(advice)} {condition.hint}".strip())


def _after_a_change(comparison: Comparison, check: Check) -> Phrase:
    row = check.rows[0]
    if any(map(is_run_file, comparison.results)):  # samerun cannot run what made a TREC run.
        return next_step(
            "undo the change if you did not mean it. To let changes pass within a limit, "
            "add --allow changes with --max-drop or --min"
        )
    if comparison.names:
        if command := _bisect_command(comparison):
            return next_step("if you did not mean to change retrieval, find where that happened", *command)
        return next_step(_UNDO_OR_KEEP)
    confirmed = next((cause.name for cause in row.causes if cause.proof == "confirmed"), None)
    if confirmed and confirmed not in _CHANGES_TO_THE_TOOL:
        return _after_a_proof(confirmed)
    if comparison.against_reference:
        return next_step(
            "undo the change, or accept it by publishing a new reference", *_reference_command(comparison)
        )
    if confirmed:
        return next_step(_UNDO_OR_KEEP)
    untested = [cause for cause in row.causes if cause.proof == "consistent" and not cause.tried]
    if row.note and all(cause.name == "walk-order" for cause in untested):
        return Phrase("No cause is proved yet. ", row.note)
    return next_step("find the cause by experiment", *_explain_command(comparison, row))


def _search_for_the_fall(comparison: Comparison, check: Check) -> list[str]:
    """The `bisect` command for a missed limit. Empty unless the base is known to meet that limit."""
    if check.name == "max-drop":
        return _bisect_command(comparison, "--moved-only")
    if any(row.verdict in UNJUDGED for row in comparison.rows):  # The base's figure is of something else.
        return []
    floors = [limit for limit in thresholds_in(comparison.gates) if limit.kind == check.name]
    of_base = floor_checks(label_comparison(comparison)[:1], floors).checks
    if {outcome.state for outcome in of_base} != {"passed"}:
        return []
    return _bisect_command(comparison, *" ".join(sorted(map(str, floors))).split())


def _after_a_missed_limit(comparison: Comparison, check: Check) -> Phrase:
    if command := _search_for_the_fall(comparison, check):
        return next_step("find where the metric fell", *command)
    return next_step(f"improve the tool until it meets --{check.name}, or relax that limit")


def _after_unchecked_ties(comparison: Comparison) -> Sequence[Phrase]:
    row = next(row for row in comparison.rows if row.walk_check and row.walk_check.state != "made")
    return [
        next_step("before you publish, run the experiment on walk order", *_explain_command(comparison, row)),
        Phrase(
            "Walk order is the order in which a folder lists its files. Without the experiment, a tool that "
            "stops after a fixed number of files can look as if it only broke ties another way."
        ),
    ]


def _after_a_mismatch(comparison: Comparison, check: Check) -> Sequence[Phrase]:
    row = check.rows[0]
    advice = f"measure both sides with the same {listed(row.fields)}, and compare them again"
    if comparison.against_reference:
        advice += ". If you changed that on purpose, publish a new reference"
        return [Phrase(row.reason), next_step(advice, *_reference_command(comparison))]
    return [Phrase(row.reason), next_step(advice)]


def _after_a_missing_result(comparison: Comparison) -> Iterator[Phrase]:
    if failed := [result.platform.name for result in comparison.results if result.first_error]:
        yield next_step(f"fix that error, and measure {listed(failed)} again")
    if comparison.absent:
        absent = listed(comparison.absent)
        yield next_step(
            f"measure {absent} again, as no result arrived. If it ran as a CI job, its log says why"
        )
    elif not failed:
        yield next_step("measure the same queries on both sides, and compare them again")


def _steps_for(comparison: Comparison, check: Check) -> Iterator[Phrase]:
    if check.name in THRESHOLD_KINDS and check.state == "failed":
        yield _after_a_missed_limit(comparison, check)
    elif check.name in (*CHANGED, "tokens") and check.rows:
        yield _after_a_change(comparison, check)
    elif check.name == "missing":
        yield from _after_a_missing_result(comparison)
    elif check.name == "not-comparable" and check.rows:
        yield from _after_a_mismatch(comparison, check)
    elif check.name == "walk-order" and check.state == "unchecked":
        yield from _after_unchecked_ties(comparison)
    elif check.name == "slower":
        tolerated = comparison.timings[0].tolerated
        yield next_step(
            f"make the tool faster, or raise --slower-ratio, which tolerates {tolerated:g} times as long"
        )
    elif check.name in _ADVICE:
        yield next_step(_ADVICE[check.name])


def _next_steps(comparison: Comparison, assessment: Assessment) -> Iterator[Phrase]:
    """Yields the "Next:" lines for the most serious check that stands against a pass, or else one that was not made.

    If a run also broke, the lines for that come first. Without such checks, it advises only on tie-breaks, if any.
    """
    first = next(iter([*assessment.reasons, *assessment.unchecked]), None)
    if first is None:
        if any(row.verdict == "tie-break" for row in comparison.rows):
            yield next_step(f"publish. If you want the same figures everywhere, {_SORT_TIES}")
        return
    broke = next((check for check in assessment.reasons if check.state == "broke"), first)
    if broke is not first:
        yield from _steps_for(comparison, broke)
    yield from _steps_for(comparison, first)


def lines_under_finding(comparison: Comparison, assessment: Assessment) -> list[Phrase]:
    """The lines to print under the finding: errors, the cause if known, what to do next, and details."""
    changes = [check for check in assessment.reasons[:1] if check.name in CHANGED and check.rows]
    return [
        *first_errors(label_comparison(comparison)),
        *pointers(comparison),
        *_next_steps(comparison, assessment),
        *map(_changed_queries, changes),
        *map(Phrase, assessment.details),
    ]
