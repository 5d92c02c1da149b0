"""Judges each run of a report against the reference: comparability first, then row by row."""

import re
from collections.abc import Sequence
from dataclasses import replace

from orchestrator.compare.model import Cause, Row
from orchestrator.compare.rows import compare_pair
from orchestrator.errors import InputError
from orchestrator.results.model import Result
from orchestrator.triage.comparability import find_caveats, find_obstacles
from orchestrator.triage.figures import Key
from orchestrator.triage.finding import Difference, Finding, JudgedRow, JudgedRun
from orchestrator.triage.matching import Match, match_pairs
from orchestrator.triage.pairing import FigurePair, pair_up
from orchestrator.triage.readers.environment import VERSION
from orchestrator.triage.report import Report
from orchestrator.triage.runs import ReportedRun, runs_in
from orchestrator.triage.suspects import Suspects
from orchestrator.triage.volatility import COUNTER_WIDTH

_VOLATILE = {
    "clock": "a timing in the answer is a token longer or shorter",
    "counter": "a running counter in each answer has another number of digits",
}


def judge_report(
    report: Report, reference: ReportedRun, repos: Sequence[str] = (), their_version: str = ""
) -> Finding:
    if their_version and not re.fullmatch(VERSION, their_version := their_version.removeprefix("v")):
        raise InputError(f"--their-version {their_version}: is not a version.", "Write it like 1.2.3.")
    runs = runs_in(report, reference.table, repos)
    for run in runs:
        run.stated.versions = [their_version] if their_version else run.stated.versions
    judged = [judge_run(run, reference) for run in runs]
    passed_over = [*report.passed_over, *(f"In the reference: {remark}" for remark in reference.set_aside)]
    return Finding(reference, judged, report.understood, passed_over, report.screenshots)


def judge_run(run: ReportedRun, reference: ReportedRun) -> JudgedRun:
    obstacles = find_obstacles(run, reference)
    pairing = pair_up(run.table, reference.table)
    caveats = find_caveats(run, reference) + pairing.caveats
    if run.result and reference.result:
        compared = compare_pair(reference.result, run.result)
        rows = _judge_hits(compared.rows, run.result, {pair.key: pair for pair in pairing.pairs})
        reasons = [judged.row.reason for judged in rows if judged.row.verdict == "not-comparable"]
        return JudgedRun(
            run, rows, list(obstacles.values()) or reasons[:1], caveats + _coverage(rows, reference), compared
        )
    matches = match_pairs(pairing.pairs, reference.table.volatile)
    suspects = Suspects(run, reference, matches)
    rows = [_judge_figures(run.name, match, obstacles, suspects) for match in matches]
    return JudgedRun(
        run, rows, list(obstacles.values()), caveats + _coverage(rows, reference) + _precision(pairing.pairs)
    )


def _counts_follow_the_answers(row: Row) -> bool:
    """False if a file was edited: equal answers differ in tokens only by what is volatile in them."""
    assert row.base is not None and row.other is not None
    kinds = [span.kind for payload in row.base.payloads for span in payload.volatile]
    ours, theirs = row.base.usage, row.other.usage
    return all(
        before is None or after is None or abs(after - before) <= COUNTER_WIDTH * fields
        for before, after, fields in (
            (ours.tokens, theirs.tokens, len(kinds)),
            (ours.stable_tokens, theirs.stable_tokens, kinds.count("stamp")),
        )
    )


def _judge_hits(rows: list[Row], result: Result, pairs: dict[Key, FigurePair]) -> list[JudgedRow]:
    judged = []
    for row in rows:
        if row.verdict == "missing" and None in (row.base, row.other) and result.error is None:
            continue  # Only one side ran it.
        pair = pairs.get(Key(row.repo, row.query))
        if is_edited := row.verdict == "same" and not _counts_follow_the_answers(row):
            row = replace(row, reason="The token counts do not follow from the recorded answers.", causes=[])
        judged.append(JudgedRow(row, _differences(pair) if pair else [], is_edited))
    return judged


def _judge_figures(platform: str, match: Match, obstacles: dict[Key, str], suspects: Suspects) -> JudgedRow:
    pair, differences = match.pair, _differences(match.pair)
    row = Row(platform, *pair.key, "undetermined", fields=[difference.measure for difference in differences])
    blocking = [
        why
        for key, why in obstacles.items()
        if key == pair.key or key.contains(pair.key) or pair.key.contains(key)
    ]
    if pair.theirs.failed or pair.base.failed:
        where = "report" if pair.theirs.failed else "reference"
        row = replace(row, verdict="missing", reason=f"It failed in the {where}.")
    elif blocking:
        row = replace(row, verdict="not-comparable", reason=blocking[0])
    elif pair.theirs.unreadable:
        row = replace(row, reason=f"Could not be read: {pair.theirs.unreadable}.")
    elif match.agrees:
        causes = [Cause(name, detail=why) for name, why in _VOLATILE.items() if name == match.agreement]
        row = replace(row, verdict="same", causes=causes)
    else:
        row = replace(row, causes=suspects.of(match))
    return JudgedRow(row, differences)


def _differences(pair: FigurePair) -> list[Difference]:
    differences = [
        Difference(
            name, pair.base.figures[name][0].value, sorted({f.value for f in pair.theirs.figures[name]})
        )
        for name in pair.measures
        if any(figure.distance(pair.base.figures[name][0]) for figure in pair.theirs.figures[name])
    ]
    if pair.top_hits_differ:
        differences.append(Difference("top_hit", pair.base.top_hit, [pair.theirs.top_hit]))
    return differences


def _coverage(rows: list[JudgedRow], reference: ReportedRun) -> list[str]:
    keys = {Key(judged.row.repo, judged.row.query) for judged in rows}
    if not keys:
        return []
    total = reference.table.query_count(Key())
    single = sum(bool(key.query) for key in keys)
    # A repository's total covers those of its queries that are also listed.
    widest = [key for key in keys if not key.repo and not key.query] or [
        key for key in keys if not key.query or Key(key.repo) not in keys
    ]
    covered = sum(map(reference.table.query_count, widest))
    caveats = []
    if covered < total:
        caveats.append(
            f"The report is partial, and judged on what it holds: {covered:,} of {total:,} queries."
        )
    if single < covered or not single:
        caveats.append(
            "Totals were compared, and in a total the differences of single queries can cancel out."
        )
    return caveats


def _precision(pairs: list[FigurePair]) -> list[str]:
    rounded = any(
        figure.slack >= 1
        for pair in pairs
        for side in (pair.theirs, pair.base)
        for figure in side.figures.get("tokens", ())
    )
    return ["Rounded figures were compared only as exactly as they were printed."] if rounded else []
