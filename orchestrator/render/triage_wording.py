"""The sentences of a triage finding that are put together from its rows."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable

from orchestrator.compare.assessment import Assessment, Reason
from orchestrator.text import count_of
from orchestrator.triage.finding import Finding
from orchestrator.triage.measures import BASELINES, title_of
from orchestrator.triage.report import Stated

_SYSTEMS = {"windows": "Windows", "macos": "macOS", "linux": "Linux"}
_TIMINGS = re.compile(r"(?i): columns .*(time|latency|p\d\d|\bms\b)")
_DOUBTS = {
    "screenshot": "We cannot read figures from a screenshot.",
    "attachment": "We have not opened the attached or linked file.",
    "unread": "We could not read the figures in `{text}`.",
    "complaint": "We found no figures of yours to go with `{text}`.",
    "measure": "We could not tell which of our metrics {figure} belongs to.",
    "row": "The reference has nothing to set {figure} against.",
    "owner": "We took {figure} for somebody else's figure, but it is not what the reference has.",
}


def assess_finding(finding: Finding) -> Assessment:
    outcome, code = finding.outcome, finding.exit_code
    rows = [judged.row for judged in finding.rows if judged.outcome == outcome]
    sentence = _headline(finding)
    return Assessment(
        code, sentence, [Reason(outcome, code, sentence, outcome, rows)] if code else [], outcome
    )


def _headline(finding: Finding) -> str:
    rows, outcome = list(finding.rows), finding.outcome
    counts, total = Counter(judged.outcome for judged in rows), count_of(len(rows), "row")

    def some(count: int, verb: str, verbs: str) -> str:
        is_total = len(rows) == 1 and not rows[0].row.repo and not rows[0].row.query
        return (
            f"your overall result {verbs}"
            if is_total
            else f"{count:,} of {total} {verbs if count == 1 else verb}"
        )

    differing = len(rows) - counts["reproduced"]
    if outcome == "reproduced":
        is_exact = not any(judged.differences for judged in rows)
        but = "" if is_exact else ", apart from tokens that say nothing about retrieval"
        return f"Reproduced: {some(len(rows), 'match', 'matches')} the reference{but}."
    if outcome == "explained":
        is_ties = sum(judged.row.verdict == "tie-break" for judged in rows) == differing
        why = "only in how ties were broken" if is_ties else "and we know why"
        return f"Explained: {some(differing, 'differ', 'differs')} from the reference, {why}."
    if outcome == "unexplained":
        what = some(counts[outcome], "differ", "differs")
        return f"Unexplained: {what} from the reference, and we do not know why yet."
    if finding.obstacles:
        return "Not comparable: this run did not measure what the reference did."
    if counts[outcome]:
        return f"Not comparable: {some(counts[outcome], 'failed', 'failed')}."
    if rows:
        return "We cannot tell yet: there is more to this report than the figures that we could compare."
    if any(doubt.kind == "screenshot" for doubt in finding.doubts):
        return "We need the figures as data: a screenshot cannot be compared."
    return "We need your figures as data: we found none that can be set against the reference."


def compared(finding: Finding) -> str:
    """What was compared, and what of it matched."""
    rows = [judged for judged in finding.rows if judged.outcome != "not-comparable"]
    measures = dict.fromkeys(name for judged in rows for name in judged.measures if name not in BASELINES)
    moved = {each.measure for judged in rows if judged.outcome != "reproduced" for each in judged.differences}
    for name in {each.measure for each in finding.uncompared} - moved:
        measures.pop(name, None)
    if not measures:
        return ""
    queries = {(judged.row.repo, judged.row.query) for judged in rows if judged.row.query}
    totals = [judged.row.repo[:80] or "the whole run" for judged in rows if not judged.row.query]
    where = _listed([count_of(len(queries), "query", "queries")] * bool(queries) + totals, 4)
    sentence = f"We compared {_listed([*map(title_of, measures)], 6)} for {where}."
    if not (odd := [judged for judged in rows if judged.outcome != "reproduced"]):
        return sentence
    is_by_figures = all(judged.differences and "hits" not in judged.measures for judged in odd)
    if is_by_figures and (steady := [title_of(name) for name in measures if name not in moved]):
        sentence += f" There is no difference in {_listed(steady, 6)}."
    if matching := len(rows) - len(odd):
        others = "this one does not" if len(odd) == 1 else "these do not, the furthest off first"
        sentence += f" {count_of(matching, 'row matches', 'rows match')}; {others}:"
    return sentence


def uncompared(finding: Finding) -> str:
    names = _listed((title_of(each.measure) for each in finding.uncompared), 8)
    sentences = [f"We could not compare {names} with the reference, which does not give that."] * bool(names)
    if any(finding.rows) and any(_TIMINGS.search(remark) for remark in finding.passed_over):
        sentences.append("Timings depend on the machine, so we did not compare them.")
    return " ".join(sentences)


def reporters_caveats(finding: Finding) -> list[str]:
    """Without what the reply says elsewhere, and what only tells the maintainer how sure a match is."""
    idle = ["The tool version is", "Completeness is", "Only one side has"]
    idle += ["The indexed commit is" if finding.outcome == "reproduced" else "Totals were compared"]
    return [] if finding.obstacles else [each for each in finding.caveats if not each.startswith(tuple(idle))]


def _listed(names: Iterable[str], most: int) -> str:
    *firsts, last = [*dict.fromkeys(names)] or [""]
    if len(firsts) >= most:
        firsts, last = firsts[: most - 1], f"{len(firsts) + 2 - most:,} more"
    return f"{', '.join(firsts)} and {last}" if firsts else last


def setting(finding: Finding) -> str:
    """What the report says of its system and version, beside the reference's."""
    tool = finding.reference.stated.tool

    def described(stated: Stated) -> str:
        versions = " or ".join(stated.versions)
        system = " ".join(filter(None, (_SYSTEMS.get(stated.os, stated.os[:20]), stated.arch[:20])))
        what = f"{stated.tool or tool or 'version'} {versions}"[:120] if versions else "it"
        endings = f" with {stated.line_endings.upper()} line ends" * (stated.line_endings in ("lf", "crlf"))
        return what + f" on {system}{endings}" * bool(system)

    theirs = [each for run in finding.runs if (each := described(run.run.stated)) != "it"]
    theirs = theirs or [each for each in [described(finding.stated)] if each != "it"]
    ours = described(finding.reference.stated)
    if not theirs or ours == "it":
        return f"You ran {_listed(theirs, 3)}." if theirs else ""
    return f"You ran {_listed(theirs, 3)}" + (", as we did." if theirs == [ours] else f"; we ran {ours}.")


def doubt_sentences(finding: Finding, *, with_places: bool = False) -> list[str]:
    """A place names the maintainer's own files, so the reply has none."""
    sentences = []
    for kind, said in finding.doubts:
        text = " ".join(said.text[:400].replace("`", "").split()).rstrip(".:;")
        text = text if len(text) <= 100 else f"{text[:97]}..."
        row = " ".join(filter(None, (said.method, said.repo, said.query))).replace("`", "")[:80]
        figure = f"`{title_of(said.measure)[:40]} {text}`".replace("` ", "`", 1) + f" for `{row}`" * bool(row)
        sentences.append(f"{said.place}: " * with_places + _DOUBTS[kind].format(text=text, figure=figure))
    return list(dict.fromkeys(sentences))
