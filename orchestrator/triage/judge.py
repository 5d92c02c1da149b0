"""Judges each run of a report against the reference: comparability first, then row by row."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from math import copysign

from orchestrator.compare.answers import score_tolerance
from orchestrator.compare.comparability import Caveat, caveats, unknowns
from orchestrator.compare.fields import counts_follow_the_answers
from orchestrator.compare.model import Cause, Row
from orchestrator.compare.rows import compare_pair
from orchestrator.results.hit_lists import scores_of
from orchestrator.results.metric_table import metric_spelled
from orchestrator.results.model import Result
from orchestrator.results.scores import end_of_tie
from orchestrator.results.targets import Targets
from orchestrator.triage import doubts
from orchestrator.triage.figures import Key
from orchestrator.triage.finding import Basis, Difference, Finding, JudgedRow, JudgedRun
from orchestrator.triage.matching import FigurePair, Match, match_pairs, pair_up
from orchestrator.triage.measures import TOKEN_COUNTS
from orchestrator.triage.published import Published
from orchestrator.triage.report import Report, Statement
from orchestrator.triage.runs import ReportedRun, runs_in

# A carriage return on each line of fetched source costs a few percent, and never saves a token.
_MOST_THAT_CRLF_ADDS = 0.15
_VOLATILE = {
    "clock": "a timing in the answer is a token longer or shorter",
    "counter": "a running counter in each answer has another number of digits",
}
_MOST_LOOKED_UP = 50
# A total of tokens that differs from the reference's by more than this factor is not comparable.
_ANOTHER_WORKLOAD = 20
_SIDES = ("the reference", "the report")


class Suspects:
    """Suggests causes for a differing row of a pasted table. A table holds no hits, so none can be confirmed."""

    def __init__(self, run: ReportedRun, reference: ReportedRun, matches: list[Match]) -> None:
        self._run, self._reference = run, reference
        self._tied = dict(_rows_with_ties(reference.result) if reference.result else ())
        counted = [match for match in matches if "tokens" in match.pair.measures]
        longer = sum(not match.agrees and _is_a_little_longer(match.pair) for match in counted)
        self.looks_like_crlf = not run.stated.line_endings and 2 * longer > len(counted)

    def of(self, match: Match) -> list[Cause]:
        pair, theirs, ours, why = match.pair, self._run.stated, self._reference.stated, {}
        # Two tables may come from two people or machines, so only figures labelled as repeats show flakiness.
        is_repeated = {
            statement.is_repeat for statement in pair.theirs.statements if statement.is_result
        } == {True}
        if is_repeated and any(_spreads(pair, name) for name in pair.measures):
            why["flaky"] = "the report's own repeats disagree"
        if others := [
            version for version in theirs.versions if ours.versions and version not in ours.versions
        ]:
            why["tool-version"] = f"{ours.versions[0]} -> {others[0]}"
        elif self._moved(pair, "symbols") and not self._moved(pair, "files"):
            why["tool-version"] = "other symbols from as many files"
        if theirs.line_endings == "crlf" != ours.line_endings:
            why["line-endings"] = "the report says CRLF"
        elif self.looks_like_crlf and _is_a_little_longer(pair):
            why["line-endings"] = "most rows are a little longer, as with CRLF"
        if theirs.git == "absent" != ours.git:
            why["git"] = "the report says that git is absent"
        elif theirs.lacks_commit and not (ours.lacks_commit or theirs.git):
            why["git"] = "the report does not know its commit, as happens without git"
        if self._moved(pair, "files"):
            why["file-set"] = "another number of files was indexed"
        tied = [is_met for key, is_met in self._tied.items() if pair.key == key or pair.key.contains(key)]
        if not why and tied and (any(tied) or not _moves_quality(pair)) and _is_near(pair):
            why["walk-order"] = "the reference has tied hits here, which may have changed places"
        return [Cause(name, detail=detail) for name, detail in why.items()]

    def _moved(self, pair: FigurePair, measure: str) -> bool:
        theirs, ours = (run.table[Key(pair.key.repo)].first(measure) for run in (self._run, self._reference))
        return bool(theirs and ours and theirs.distance(ours))


def _spreads(pair: FigurePair, measure: str) -> bool:
    figures, clock = pair.theirs.figures[measure], pair.queries * (measure in TOKEN_COUNTS)
    return any(abs(figure.distance(figures[0])) > clock for figure in figures)


def _is_near(pair: FigurePair) -> bool:
    """Whether the two sides' figures are close enough that a tie broken another way could explain the difference."""
    both = ((pair.theirs.figures[name][-1].value, pair.base.figures[name][0].value) for name in pair.measures)
    return all(max(values) <= min(values) * (3 if pair.key.query else 1.1) for values in both)


def _moves_quality(pair: FigurePair) -> bool:
    quality = (name for name in pair.measures if name == "rank" or metric_spelled(name))
    return any(pair.theirs.figures[name][-1].distance(pair.base.figures[name][0]) for name in quality)


def _is_a_little_longer(pair: FigurePair) -> bool:
    theirs, ours = pair.theirs.value("tokens"), pair.base.value("tokens")
    return bool(theirs and ours and ours < theirs <= ours * (1 + _MOST_THAT_CRLF_ADDS))


def _rows_with_ties(result: Result) -> Iterator[tuple[Key, bool]]:
    """Yields the key of each query that has tied hits, and whether an expected hit is among the tied ones.

    If none is, breaking the tie another way can change token counts, but no metric of quality.
    """
    for repository, query in result.rows():
        hits, tolerance = query.ranking.hits if query.ranking else query.hits, result.tool.score_tolerance
        scores = scores_of(hits)
        scored = (rank for rank, score in enumerate(scores[: len(query.hits)]) if score is not None)
        if ties := [
            tie for rank in scored if len(tie := hits[rank : end_of_tie(scores, rank, tolerance)]) > 1
        ]:
            yield Key(repository.id, query.id), any(map(Targets(query).met_by, chain(*ties)))


def judge_report(
    report: Report, said: list[Statement], ours: Published, repos: Sequence[str], version: str, basis: Basis
) -> Finding:
    """Compares a user's report with the reference (`ours`), and returns what triage concludes.

    `said` holds the figures and remarks to judge, and `basis` is `confirmed` if the maintainer has checked that they
    were read correctly. `repos` and `version` come from --repo and --their-version.
    """
    reference = ours.reference
    if basis != "confirmed" and any(map(ours.is_copy, report.results)):
        report = replace(report, results=[result for result in report.results if not ours.is_copy(result)])
        said = said if report.results else [*said, Statement(report.name, remark="copy")]
    own = [
        statement
        for statement in said
        if statement.is_reporters and not (statement.remark or statement.guess)
    ]
    runs = runs_in(report, own, reference.table, repos)
    for run in runs:
        run.stated.versions = [version] if version else run.stated.versions
    judged_runs = [_judge_run(run, reference) for run in runs]
    finding = Finding(reference, report, judged_runs, "hits" if report.results else basis)
    finding.figures = [] if report.results else [statement for statement in own if statement.is_result]
    finding.passed_over = report.passed_over + reference.set_aside
    for cited in [statement for statement in said if statement.is_result and not statement.is_reporters][:1]:
        finding.passed_over.append(f"{cited.place} and on: figures that are not given as the reporter's")
    _add_doubts(finding, said, doubts.find_doubts(said, runs, ours, repos), ours)
    return finding


def _add_doubts(finding: Finding, said: list[Statement], found: list[doubts.Doubt], ours: Published) -> None:
    differing = [judged for judged in finding.rows if judged.differences or judged.row.verdict != "same"]
    is_partial = any(caveat.kind == "partial" for caveat in finding.caveats)
    differs = bool(differing) or finding.basis == "hits" or any(doubt.cells for doubt in found)
    odd = [doubt.statement for doubt in found if doubt.kind == "owner"]
    odd += [moved.said for judged in differing for moved in judged.differences if moved.said]
    finding.lookalikes = {
        statement: cell for statement in odd[:_MOST_LOOKED_UP] if (cell := ours.lookalike(statement))
    }
    for doubt in (*found, *doubts.doubts_from_remarks(said, differs=differs, is_partial=is_partial)):
        if doubt.kind == "uncompared":
            finding.uncompared.append(doubt.statement)
        # If a quoted figure equals another published one, the user just misread our table, so there is nothing to ask.
        elif doubt.statement.is_reporters or doubt.statement not in finding.lookalikes:
            finding.doubts.append(doubt)


def _judge_run(run: ReportedRun, reference: ReportedRun) -> JudgedRun:
    pairs = pair_up(run.table, reference.table).pairs
    obstacles, compared = _obstacles(run, reference, pairs), None
    if run.result and reference.result:
        compared = compare_pair(reference.result, run.result)
        rows = _judge_hits(compared.rows, reference.result, run.result, {pair.key: pair for pair in pairs})
    else:
        matches = match_pairs(pairs, reference.table.volatile)
        suspects = Suspects(run, reference, matches)
        rows = [_judge_figures(run.name, match, obstacles, suspects) for match in matches]
    reasons = [judged.row.reason for judged in rows if judged.row.verdict == "not-comparable"]
    caveats = _caveats(run, reference, {Key(judged.row.repo, judged.row.query) for judged in rows})
    return JudgedRun(run, rows, list(obstacles.values()) or reasons[:1], caveats, compared)


def _judge_hits(
    rows: list[Row], base: Result, other: Result, pairs: dict[Key, FigurePair]
) -> list[JudgedRow]:
    judged, comparing = [], (base.suite.limit, score_tolerance(base, other))
    for row in rows:
        if row.verdict == "missing" and None in (row.base, row.other) and other.error is None:
            continue  # Only one side ran it.
        pair = pairs.get(Key(row.repo, row.query))
        if is_edited := row.verdict == "same" and not counts_follow_the_answers(row, *comparing):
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
    elif unreadable := [
        statement for statement in pair.theirs.statements if statement.measure == "unreadable"
    ]:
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
            is_bound = base.source == "bounds"
            nearest = base.value + is_bound * copysign(base.slack, odd[0].value - base.value)
            said = next(
                (statement for statement in pair.theirs.statements if statement.figure is odd[0]), None
            )
            # Unless they are called repeats, a figure that equals ours may be a quotation of it.
            values = sorted({figure.value for figure in (odd if said and not said.is_repeat else figures)})
            differences.append(Difference(name, nearest, values, odd[0], said, is_bound))
    if pair.top_hits_differ:
        differences.append(Difference("top_hit", pair.base.facts("top_hit")[0], pair.theirs.facts("top_hit")))
    return differences


def _obstacles(run: ReportedRun, reference: ReportedRun, pairs: list[FigurePair]) -> dict[Key, str]:
    """The reasons why a user's run cannot be compared with the reference, such as another suite or commit.

    Each is keyed by the repository that it affects, or by `Key()` if it affects the whole run.
    """
    if obstacle := reference.stated.identity.obstacle(run.stated.identity, _SIDES):
        return {Key(): obstacle.reason}
    if [pair.key for pair in pairs] == [Key()] and "tokens" in pairs[0].measures:
        theirs, ours = (side.figures["tokens"][0].value for side in (pairs[0].theirs, pairs[0].base))
        if max(theirs, ours) > _ANOTHER_WORKLOAD * min(theirs, ours):
            return {Key(): f"{theirs:,.0f} tokens against the reference's {ours:,.0f} is another workload."}
    return {
        Key(repo): f"{repo}: {obstacle.reason}"
        for repo in run.table.repos
        for reported in run.table[Key(repo)].corpora
        for published in reference.table[Key(repo)].corpora
        if (obstacle := published.obstacle(reported, _SIDES))
    }


def _caveats(run: ReportedRun, reference: ReportedRun, compared: set[Key]) -> list[Caveat]:
    found = [*_about_the_tool(run, reference), *_about_coverage(compared, reference)] if compared else []
    if run.result and reference.result:
        return found + caveats(reference.result, run.result)
    # If the reference names no commit for a repository, an unknown commit is not worth a caveat.
    keys = [key for key in map(Key, run.table.repos) if reference.table[key].facts("commit")]
    found += unknowns({k.repo: (run.table[k].corpora[0], reference.table[k].corpora[0]) for k in keys})
    for key, name in ((Key(repo), name) for repo in run.table.repos for name in ("files", "symbols")):
        theirs, ours = run.table[key].value(name), reference.table[key].value(name)
        if theirs and ours and theirs != ours:
            text = f"{key.repo} has {theirs:,.0f} indexed {name} against {ours:,.0f} in the reference."
            found.append(Caveat(text))
    return found


def _about_the_tool(run: ReportedRun, reference: ReportedRun) -> Iterator[Caveat]:
    theirs, ours = run.stated, reference.stated
    if ours.provisional:
        yield Caveat("The reference is provisional.")
    if theirs.tool and ours.tool and theirs.tool.casefold() != ours.tool.casefold():
        yield Caveat(f"The tool is {theirs.tool[:80]} in the report and {ours.tool[:80]} in the reference.")
    elif len(theirs.versions) > 1 or run.version != reference.version:
        versions = (" or ".join(side.versions) or "not stated" for side in (theirs, ours))
        text = "The tool version is {} in the report and {} in the reference.".format(*versions)
        yield Caveat(text, "tool-version")


def _about_coverage(keys: set[Key], reference: ReportedRun) -> Iterator[Caveat]:
    table = reference.table
    # Count each query once: skip it if its repository's total is listed too.
    widest = [Key()] if Key() in keys else [key for key in keys if not key.query or Key(key.repo) not in keys]
    covered, total, noun = sum(map(table.query_count, widest)), table.query_count(Key()), "queries"
    if sum(bool(key.query) for key in keys) < covered:
        yield Caveat("Only totals were compared, so differences in single queries may be hidden.", "totals")
    if not total and Key() not in keys:
        covered, total, noun = len(keys), len(table.repos), "rows"
    if covered < total:
        yield Caveat(f"The report is partial: it holds {covered:,} of {total:,} {noun}.", "partial")
