"""Words the sentences of a triage finding: its headline, what was compared, and on which system."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from orchestrator.compare.assessment import Assessment
from orchestrator.text import count_of
from orchestrator.triage.figures import Key
from orchestrator.triage.finding import Finding, JudgedRow
from orchestrator.triage.measures import BASELINES, COUNTS, RATIOS, title_of
from orchestrator.triage.report import Figure, Stated, Statement

_SYSTEMS = {"windows": "Windows", "macos": "macOS", "linux": "Linux"}


def outcome_label(outcome: str, basis: str) -> str:
    """The name to show for triage's `outcome`, which is normally the outcome itself.

    "reproduced" is shown as "figures match" if the only evidence (`basis`) is pasted figures that nobody confirmed,
    since those do not prove that the user ran anything.
    """
    return "figures match" if (outcome, basis) == ("reproduced", "figures") else outcome


def assess_finding(finding: Finding, *, for_reply: bool = False) -> Assessment:
    """The pass-or-fail assessment of a triaged report, worded with triage's own headline and outcome name.

    It speaks to the maintainer, or with `for_reply` to the reporter.
    """
    assessment, sentence = finding.assessment, _headline(finding, for_reply=for_reply)
    if finding.outcome == "unexplained" and not any(judged.is_stale for judged in finding.rows):
        # To its reporter, the label would read as a reproach.
        sentence = sentence[0].upper() + sentence[1:] if for_reply else f"Unexplained: {sentence}"
    reasons = [replace(check, text=sentence) for check in assessment.reasons[:1]]
    label = outcome_label(finding.outcome, finding.basis)
    return replace(assessment, finding=sentence, reasons=reasons, brief=label)


def row_name(key: Key) -> str:
    return " ".join(filter(None, key)).replace("`", "")[:80] or "the whole run"


def digits_of(printed: Figure, measure: str) -> tuple[int, int, str]:
    """How a report printed a figure, as (multiplier, decimal places, unit): (100, 1, "%") for 59.0%."""
    scale, unit = (100, "%") if printed.is_percent else (1, "x" * (measure in RATIOS))
    places = round(-math.log10(2 * printed.slack * scale)) if printed.slack else 3
    is_whole = measure in COUNTS or (measure == "score" and not printed.slack)
    return scale, 0 if is_whole else min(max(places, 0), 4), unit


def printed_like(ours: Figure, said: Statement) -> str:
    """Formats `ours`, a figure of the reference, to its published precision.

    It is shown as a percentage if `said`, the reporter's figure, is one.
    """
    is_percent = bool(said.figure and said.figure.is_percent)
    scale, digits, unit = digits_of(replace(ours, is_percent=is_percent), said.measure)
    return f"{ours.value * scale:,.{digits}f}{unit}"


def _subject(chosen: Sequence[JudgedRow], total: int, whose: str, verb: str, verbs: str) -> str:
    """The headline's subject and verb, such as "2 of 8 rows differ" or "your MRR for gorilla/mux differs"."""
    if total > 1 or "hits" in chosen[0].measures:
        return f"{len(chosen):,} of {count_of(total, 'row')} {verbs if len(chosen) == 1 else verb}"
    (judged,) = chosen
    moved = [difference.measure for difference in judged.differences if judged.outcome != "reproduced"]
    names, key = moved or judged.measures, Key(judged.row.repo, judged.row.query)
    measures = listed(map(title_of, names), 4)
    what = f"{whose} {measures} for {row_name(key)}" if any(key) else f"{whose} overall {measures}"
    return f"{what} {verbs if len(names) == 1 and not measures.endswith('tokens') else verb}"


def _headline(finding: Finding, *, for_reply: bool) -> str:
    whose = "your" if for_reply else "the reporter's"
    rows, outcome = list(finding.rows), finding.outcome
    ours = "the reference" if finding.basis == "hits" else "what we published"
    differing = [judged for judged in rows if judged.outcome != "reproduced"]
    if outcome == "not-comparable":
        return _why_not_comparable(finding, rows, whose, ours)
    if outcome == "reproduced":
        is_exact = not any(judged.differences for judged in rows)
        but = "" if is_exact else ", apart from tokens that say nothing about retrieval"
        label = "These figures match" if finding.basis == "figures" else "Reproduced"
        return f"{label}: {_subject(rows, len(rows), whose, 'agree', 'agrees')} with {ours}{but}."
    if outcome == "explained":
        is_ties = all(judged.row.verdict == "tie-break" for judged in differing)
        why = "only in how ties were broken" if is_ties else "and we know why"
        if any(judged.has_rivals for judged in differing):
            why = "and more than one condition gives those figures"
        return f"Explained: {_subject(differing, len(rows), whose, 'differ', 'differs')} from {ours}, {why}."
    if not (unexplained := [judged for judged in rows if judged.outcome == outcome]):
        return f"{whose} figures differ from {ours}, but we need to know which row they are for."
    if stale := sum(judged.is_stale for judged in unexplained):
        where = f" in {stale:,} of the {len(unexplained):,} rows that differ" * (len(unexplained) > 1)
        return f"Our own run gives {whose} result{where}, not {ours}. Our figures may be stale or mistyped."
    why = (
        ""
        if finding.report.may_be_solved or finding.report.is_solved or finding.lookalikes
        else ", and we do not know why yet"
    )
    return f"{_subject(unexplained, len(rows), whose, 'differ', 'differs')} from {ours}{why}."


def _why_not_comparable(finding: Finding, rows: list[JudgedRow], whose: str, ours: str) -> str:
    kinds, outcomes = {doubt.kind for doubt in finding.doubts}, Counter(judged.outcome for judged in rows)
    if "copy" in kinds:
        return f"This is a copy of what we published, so it does not tell us what {whose} own run gives."
    if finding.lacks_basis:
        needed = "a result file with the hits" if finding.required == "hits" else "to confirm whose they are"
        return f"We cannot tell from figures alone: we need {needed}."
    if finding.obstacles:
        return "Not comparable: this run did not measure what the reference did."
    if failed := outcomes["not-comparable"]:
        return f"Not comparable: {failed:,} of {count_of(len(rows), 'row')} failed."
    if rows and outcomes["reproduced"] == len(rows):
        agreement = _subject(rows, len(rows), whose, "agree", "agrees")
        return f"We have a question before we can tell, although {agreement} with {ours}."
    if rows or kinds & {"measure", "row", "which-row", "owner"}:
        return "We have a question before we can compare."
    if "screenshot" in kinds:
        return "We need the figures as text: a screenshot cannot be compared."
    return f"The report has no figures from {whose} own run, which we need to compare with ours."


def matching_lines(finding: Finding) -> list[str]:
    """The lines of the report that hold the figures that matched, quoted as code."""
    uncompared = set(finding.uncompared)
    figures = (said for said in finding.figures if said not in uncompared)
    lines = dict.fromkeys(finding.report.line_of(said) or said.text for said in figures)
    return [f"`{' '.join(line[:600].replace('`', '').split())[:160]}`" for line in lines]


def compared(finding: Finding) -> str:
    """Sentences for the reply on which measures and rows were compared, and which of them matched."""
    rows = [judged for judged in finding.rows if judged.outcome != "not-comparable"]
    measures = dict.fromkeys(name for judged in rows for name in judged.measures if name not in BASELINES)
    moved = {
        difference.measure
        for judged in rows
        if judged.outcome != "reproduced"
        for difference in judged.differences
    }
    for name in {statement.measure for statement in finding.uncompared} - moved:
        measures.pop(name, None)
    # The headline names the measures of a single row, unless only some of them differ.
    if not measures or (len(rows) == 1 and "hits" not in measures and moved in (set(), set(measures))):
        return ""
    queries = {(judged.row.repo, judged.row.query) for judged in rows if judged.row.query}
    totals = [judged.row.repo[:80] or "the whole run" for judged in rows if not judged.row.query]
    where = listed([count_of(len(queries), "query", "queries")] * bool(queries) + totals, 4)
    sentence = f"We compared {listed([*map(title_of, measures)], 6)} for {where}."
    if not (odd := [judged for judged in rows if judged.outcome != "reproduced"]):
        return sentence
    is_by_figures = all(judged.differences and "hits" not in judged.measures for judged in odd)
    if is_by_figures and (steady := [title_of(name) for name in measures if name not in moved]):
        sentence += f" There is no difference in {listed(steady, 6)}."
    if matching := len(rows) - len(odd):
        others = "this one does not" if len(odd) == 1 else "these do not, the furthest off first"
        sentence += f" {count_of(matching, 'row matches', 'rows match')}; {others}:"
    return sentence


def uncompared(finding: Finding) -> str:
    names = listed((title_of(said.measure) for said in finding.uncompared), 4)
    sentences = [f"We did not compare {names}, which we do not publish."] * bool(names)
    if any(finding.rows) and finding.report.has_timings:
        sentences.append("Timings depend on the machine, so we did not compare them.")
    return " ".join(sentences)


def reporters_caveats(finding: Finding) -> list[str]:
    """The caveats to tell the reporter: those about what was measured. The rest are for the maintainer alone."""
    return [caveat for caveat in finding.caveats if caveat.kind == "other" and not finding.obstacles]


def listed(names: Iterable[str], most: int) -> str:
    *firsts, last = [*dict.fromkeys(names)] or [""]
    if len(firsts) >= most:
        firsts, last = firsts[: most - 1], f"{len(firsts) + 2 - most:,} more"
    return f"{', '.join(firsts)} and {last}" if firsts else last


def setting(finding: Finding) -> str:
    """A sentence such as "You ran 1.2 on Windows; we ran 1.3 on Linux", if the report's version or system differs."""
    tool = finding.reference.stated.tool

    def described(stated: Stated) -> str:
        versions = " or ".join(stated.versions)
        system = " ".join(filter(None, (_SYSTEMS.get(stated.os, stated.os[:20]), stated.arch[:20])))
        what = f"{stated.tool or tool or 'version'} {versions}"[:120] if versions else "it"
        endings = f" with {stated.line_endings.upper()} line ends" * (stated.line_endings in ("lf", "crlf"))
        return what + f" on {system}{endings}" * bool(system)

    ours, facts = finding.reference.stated, ("versions", "os", "arch", "line_endings")
    theirs = [
        described(stated)
        for stated in [run.run.stated for run in finding.runs] or [finding.report.stated]
        if any(
            getattr(stated, fact) != getattr(ours, fact)
            for fact in facts
            if getattr(stated, fact) and getattr(ours, fact)
        )
    ]
    return f"You ran {listed(theirs, 3)}; we ran {described(ours)}." if theirs else ""
