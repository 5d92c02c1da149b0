"""Causes that fit a differing row of a table. A table holds no hits, so none is more than `consistent`."""

from orchestrator.compare.model import Cause
from orchestrator.results.model import QueryResult, Result
from orchestrator.results.scores import end_of_tie
from orchestrator.triage.figures import Key, RowFigures
from orchestrator.triage.matching import Match
from orchestrator.triage.pairing import FigurePair
from orchestrator.triage.report import Measure
from orchestrator.triage.runs import ReportedRun

# A carriage return on each line of fetched source costs a few percent, and never saves a token.
_MOST_THAT_CRLF_ADDS = 0.15


class Suspects:
    def __init__(self, run: ReportedRun, reference: ReportedRun, matches: list[Match]) -> None:
        self._run, self._reference = run, reference
        self._tied = _rows_with_ties(reference.result) if reference.result else set()
        counted = [match for match in matches if "tokens" in match.pair.measures]
        longer = sum(not match.agrees and _is_a_little_longer(match.pair) for match in counted)
        self.looks_like_crlf = not run.stated.line_endings and 2 * longer > len(counted)

    def of(self, match: Match) -> list[Cause]:
        pair, theirs, ours = match.pair, self._run.stated, self._reference.stated
        causes = []
        if len(match.repeats) > 1 and set(match.repeats) != {"differs"}:
            causes.append(Cause("flaky", detail="the report's own repeats disagree"))
        if others := [
            version for version in theirs.versions if ours.versions and version not in ours.versions
        ]:
            causes.append(Cause("tool-version", detail=f"{ours.versions[0]} -> {others[0]}"))
        elif self._moved(pair, "symbols") and not self._moved(pair, "files"):
            causes.append(Cause("tool-version", detail="other symbols from as many files"))
        if theirs.line_endings == "crlf" != ours.line_endings:
            causes.append(Cause("line-endings", detail="the report says CRLF"))
        elif self.looks_like_crlf and _is_a_little_longer(pair):
            causes.append(Cause("line-endings", detail="most rows are a little longer, as with CRLF"))
        if theirs.git == "absent" != ours.git:
            causes.append(Cause("git", detail="the report says that git is absent"))
        if self._moved(pair, "files"):
            causes.append(Cause("file-set", detail="another number of files was indexed"))
        if not causes and any(pair.key == key or pair.key.contains(key) for key in self._tied):
            causes.append(
                Cause("walk-order", detail="the reference has tied hits here, which may have changed places")
            )
        return causes

    def _moved(self, pair: FigurePair, measure: Measure) -> bool:
        theirs, ours = (
            run.table.entries.get(Key(pair.key.repo), RowFigures()).first(measure)
            for run in (self._run, self._reference)
        )
        return bool(theirs and ours and theirs.distance(ours))


def _is_a_little_longer(pair: FigurePair) -> bool:
    theirs, ours = pair.theirs.value("tokens"), pair.base.value("tokens")
    return bool(theirs and ours and ours < theirs <= ours * (1 + _MOST_THAT_CRLF_ADDS))


def _rows_with_ties(result: Result) -> set[Key]:
    tolerance = result.tool.score_tolerance
    return {Key(repository.id, query.id) for repository, query in result.rows() if _has_tie(query, tolerance)}


def _has_tie(query: QueryResult, tolerance: float) -> bool:
    hits = query.ranking.hits if query.ranking else query.hits
    return any(
        hit.score is not None and end_of_tie(hits, rank, tolerance) > rank + 1
        for rank, hit in enumerate(hits[: len(query.hits)])
    )
