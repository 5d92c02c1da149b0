"""Causes that fit a differing row of a table. A table holds no hits, so none is more than `consistent`."""

from collections.abc import Iterator
from itertools import chain

from orchestrator.compare.model import Cause
from orchestrator.results.metric_table import metric_spelled
from orchestrator.results.model import Result
from orchestrator.results.scores import end_of_tie
from orchestrator.results.targets import Targets
from orchestrator.triage.figures import Key
from orchestrator.triage.matching import Match
from orchestrator.triage.measures import TOKEN_COUNTS
from orchestrator.triage.pairing import FigurePair
from orchestrator.triage.runs import ReportedRun

# A carriage return on each line of fetched source costs a few percent, and never saves a token.
_MOST_THAT_CRLF_ADDS = 0.15


class Suspects:
    def __init__(self, run: ReportedRun, reference: ReportedRun, matches: list[Match]) -> None:
        self._run, self._reference = run, reference
        self._tied = dict(_rows_with_ties(reference.result) if reference.result else ())
        counted = [match for match in matches if "tokens" in match.pair.measures]
        longer = sum(not match.agrees and _is_a_little_longer(match.pair) for match in counted)
        self.looks_like_crlf = not run.stated.line_endings and 2 * longer > len(counted)

    def of(self, match: Match) -> list[Cause]:
        pair, theirs, ours, why = match.pair, self._run.stated, self._reference.stated, {}
        # Two tables may be two parties', or two machines'. Only what is called a repeat is one.
        is_repeated = {each.is_repeat for each in pair.theirs.statements if each.is_result} == {True}
        if is_repeated and any(_spreads(pair, name) for name in pair.measures):
            why["flaky"] = "the report's own repeats disagree"
        if others := [each for each in theirs.versions if ours.versions and each not in ours.versions]:
            why["tool-version"] = f"{ours.versions[0]} -> {others[0]}"
        elif self._moved(pair, "symbols") and not self._moved(pair, "files"):
            why["tool-version"] = "other symbols from as many files"
        if theirs.line_endings == "crlf" != ours.line_endings:
            why["line-endings"] = "the report says CRLF"
        elif self.looks_like_crlf and _is_a_little_longer(pair):
            why["line-endings"] = "most rows are a little longer, as with CRLF"
        if theirs.git == "absent" != ours.git:
            why["git"] = "the report says that git is absent"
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
    """Whether hits that changed places could have moved the row that far."""
    both = ((pair.theirs.figures[name][-1].value, pair.base.figures[name][0].value) for name in pair.measures)
    return all(max(values) <= min(values) * (3 if pair.key.query else 1.1) for values in both)


def _moves_quality(pair: FigurePair) -> bool:
    quality = (name for name in pair.measures if name == "rank" or metric_spelled(name))
    return any(pair.theirs.figures[name][-1].distance(pair.base.figures[name][0]) for name in quality)


def _is_a_little_longer(pair: FigurePair) -> bool:
    theirs, ours = pair.theirs.value("tokens"), pair.base.value("tokens")
    return bool(theirs and ours and ours < theirs <= ours * (1 + _MOST_THAT_CRLF_ADDS))


def _rows_with_ties(result: Result) -> Iterator[tuple[Key, bool]]:
    """Each with whether a tie holds a labelled hit: any other moves tokens, but no metric."""
    for repository, query in result.rows():
        hits, tolerance = query.ranking.hits if query.ranking else query.hits, result.tool.score_tolerance
        scored = (rank for rank, hit in enumerate(hits[: len(query.hits)]) if hit.score is not None)
        if ties := [tie for rank in scored if len(tie := hits[rank : end_of_tie(hits, rank, tolerance)]) > 1]:
            yield Key(repository.id, query.id), any(map(Targets(query).met_by, chain(*ties)))
