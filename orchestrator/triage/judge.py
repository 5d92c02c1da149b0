"""Judges each run of a report against the reference: comparability first, then row by row."""

from collections.abc import Sequence
from dataclasses import replace
from math import copysign

from orchestrator.compare.answers import score_tolerance
from orchestrator.compare.fields import moved_in_payloads
from orchestrator.compare.model import Cause, Row
from orchestrator.compare.rankings import sides
from orchestrator.compare.rows import compare_pair
from orchestrator.results.model import Result
from orchestrator.triage import claims, doubts
from orchestrator.triage.comparability import PARTIAL, find_caveats, find_obstacles
from orchestrator.triage.figures import Key
from orchestrator.triage.finding import Difference, Finding, JudgedRow, JudgedRun
from orchestrator.triage.matching import Match, match_pairs
from orchestrator.triage.pairing import FigurePair, pair_up
from orchestrator.triage.report import Report
from orchestrator.triage.runs import ReportedRun, run_of, runs_in
from orchestrator.triage.suspects import Suspects
from orchestrator.triage.volatility import COUNTER_WIDTH

_VOLATILE = {
    "clock": "a timing in the answer is a token longer or shorter",
    "counter": "a running counter in each answer has another number of digits",
}


def judge_report(report: Report, reference: ReportedRun, repos: Sequence[str], their_version: str) -> Finding:
    said = list(claims.last_word(list(claims.in_terms_of(reference, report.statements, repos))))
    if reference.result and (measures := sorted({each.measure for each in said})):
        reference = replace(reference, table=run_of(reference.result, measures=measures).table)
    own = [each for each in said if each.is_reporters and not each.remark]
    runs, passed_over = runs_in(report, own, reference.table, repos), report.passed_over + reference.set_aside
    finding = Finding(reference, report.stated, [], report.understood, passed_over)
    found: list[doubts.Doubt] = []
    for run in runs:
        run.stated.versions = [their_version] if their_version else run.stated.versions
        pairing = pair_up(run.table, reference.table)
        finding.runs.append(_judge_run(run, reference, pairing.pairs))
        found += [] if run.result else doubts.unplaced(run.table, reference.table, pairing)
    # Beside a full result, a figure in the text has only to agree with it.
    others = [s for s in said if s.is_result and (s.owner == "cited" or (report.results and s.is_reporters))]
    found += doubts.of_others(others, [reference.table, *(run.table for run in runs if run.result)], repos)
    differs = any(judged.differences or judged.row.verdict != "same" for judged in finding.rows)
    # A full result answers any complaint but one about something else.
    said = [each for each in said if not (report.results and each.remark in ("claim", "complaint"))]
    found += doubts.remarked(said, differs=differs, is_partial=any(PARTIAL in c for c in finding.caveats))
    finding.doubts = [doubt for doubt in found if doubt.kind != "uncompared"]
    finding.uncompared = [doubt.statement for doubt in found if doubt.kind == "uncompared"]
    for cited in [each for each in said if each.is_result and not each.is_reporters][:1]:
        finding.passed_over.append(f"{cited.place} and on: figures that are not given as the reporter's")
    if not any(finding.rows):
        doubts.stop_for_a_name(finding.doubts, reference.table)
    return finding


def _judge_run(run: ReportedRun, reference: ReportedRun, pairs: list[FigurePair]) -> JudgedRun:
    obstacles, compared = find_obstacles(run, reference, pairs), None
    if run.result and reference.result:
        compared = compare_pair(reference.result, run.result)
        rows = _judge_hits(compared.rows, reference.result, run.result, {pair.key: pair for pair in pairs})
    else:
        matches = match_pairs(pairs, reference.table.volatile)
        suspects = Suspects(run, reference, matches)
        rows = [_judge_figures(run.name, match, obstacles, suspects) for match in matches]
    reasons = [judged.row.reason for judged in rows if judged.row.verdict == "not-comparable"]
    caveats = find_caveats(run, reference, {Key(judged.row.repo, judged.row.query) for judged in rows})
    return JudgedRun(run, rows, list(obstacles.values()) or reasons[:1], caveats, compared)


def _counts_follow_the_answers(row: Row, base: Result, other: Result) -> bool:
    """False if a file was edited: equal answers differ in tokens only by what is volatile in them."""
    assert row.base is not None and row.other is not None
    kinds = [span.kind for payload in row.base.payloads for span in payload.volatile]
    side = sides(row.base, row.other, base.suite.limit, score_tolerance(base, other))[0]
    noise, ours, theirs = moved_in_payloads(row.base, row.other, side)[1], row.base.usage, row.other.usage
    counts = (
        (ours.tokens, theirs.tokens, len(kinds)),
        (ours.stable_tokens, theirs.stable_tokens, kinds.count("stamp")),
    )
    return all(a is None or b is None or abs(b - a - noise) <= COUNTER_WIDTH * n for a, b, n in counts)


def _judge_hits(
    rows: list[Row], base: Result, other: Result, pairs: dict[Key, FigurePair]
) -> list[JudgedRow]:
    judged = []
    for row in rows:
        if row.verdict == "missing" and None in (row.base, row.other) and other.error is None:
            continue  # Only one side ran it.
        pair = pairs.get(Key(row.repo, row.query))
        if is_edited := row.verdict == "same" and not _counts_follow_the_answers(row, base, other):
            row = replace(row, reason="The token counts do not follow from the recorded answers.", causes=[])
        judged.append(JudgedRow(row, _differences(pair) if pair else [], ["hits"], is_edited))
    return judged


def _judge_figures(platform: str, match: Match, obstacles: dict[Key, str], suspects: Suspects) -> JudgedRow:
    pair, key, differences = match.pair, match.pair.key, _differences(match.pair)
    row = Row(platform, *key, "undetermined", fields=[difference.measure for difference in differences])
    if pair.theirs.failed or pair.base.failed:
        where = "report" if pair.theirs.failed else "reference"
        row = replace(row, verdict="missing", reason=f"It failed in the {where}.")
    elif blocking := [obstacles[at] for at in obstacles if at == key or at.contains(key) or key.contains(at)]:
        row = replace(row, verdict="not-comparable", reason=blocking[0])
    elif unreadable := [each for each in pair.theirs.statements if each.measure == "unreadable"]:
        row = replace(row, reason=f"Could not be read in line {unreadable[0].line}: {unreadable[0].text}.")
    elif match.agrees:
        causes = [Cause(name, detail=why) for name, why in _VOLATILE.items() if name == match.agreement]
        row = replace(row, verdict="same", causes=causes)
    else:
        row = replace(row, causes=suspects.of(match))
    return JudgedRow(row, differences, pair.measures or ["top_hit"])


def _differences(pair: FigurePair) -> list[Difference]:
    differences = []
    for name in pair.measures:
        base, figures = pair.base.figures[name][0], pair.theirs.figures[name]
        if odd := [figure for figure in figures if figure.distance(base)]:
            # Of the reference's bounds, the nearer one.
            nearest = base.value + (base.source == "bounds") * copysign(base.slack, odd[0].value - base.value)
            differences.append(Difference(name, nearest, sorted({each.value for each in figures}), odd[0]))
    if pair.top_hits_differ:
        differences.append(Difference("top_hit", pair.base.facts("top_hit")[0], pair.theirs.facts("top_hit")))
    return differences
