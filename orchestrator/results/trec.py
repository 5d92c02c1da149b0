"""TREC run files as results, and qrels as their labels, read as trec_eval reads them. See docs/metrics.md."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePath
from urllib.parse import unquote

from msgspec.structs import replace

from orchestrator import limits
from orchestrator.errors import InputError
from orchestrator.results import model
from orchestrator.results.metrics import coverage_of, derive_figures
from orchestrator.suites.places import parse_place
from orchestrator.suites.qrels import parse_grades
from orchestrator.text import read_text

Qrels = Mapping[str, list[model.Label]]

_KIND = "trec"
# TREC's customary depth. A shorter run can be scored to it, as in trec_eval, and a longer one to its end.
_LEAST_LIMIT = 1000
_RUN_START = re.compile(
    r"(?:[ \t]*(?:#.*)?\n)*[ \t]*[^\s{\[#]\S*[ \t]+(?:[Qq]0[ \t]|(?:\S+[ \t]+){2}\d+[ \t]+[-+.\d])"
)
_RUN_LINE = "Write each line as `QUERY Q0 DOCUMENT RANK SCORE TAG`."


def is_run_file(result: model.Result) -> bool:
    return result.tool.kind == _KIND


def looks_like_run(text: str) -> bool:
    return _RUN_START.match(text) is not None


def _lines(text: str, source: str) -> Iterator[tuple[str, list[str]]]:
    for number, line in enumerate(text.split("\n"), 1):
        if (fields := line.split()) and not fields[0].startswith("#"):
            yield f"{source}, line {number}", fields


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _read_scores(text: str, source: str) -> tuple[str, dict[str, dict[str, float]]]:
    tag = ""
    scores: dict[str, dict[str, float]] = {}
    for place, fields in _lines(text, source):
        if len(fields) < 6:
            raise InputError(f"{place}: has {len(fields)} of a TREC run's 6 fields.", _RUN_LINE)
        query, _, document, rank, printed, tag = fields[:6]
        # A space in a name shifts the fields, and the rank would pass for the score.
        if math.isnan(_number(rank)) or not math.isfinite(score := _number(printed)):
            raise InputError(f"{place}: `{rank[:40]} {printed[:40]}` is not a rank and a score.", _RUN_LINE)
        if document in scores.setdefault(query, {}):
            raise InputError(f"{place}: ranks {document} again for {query}.", "List each document once.")
        scores[query][document] = score
    if not scores:
        raise InputError(f"{source}: ranks no documents.", _RUN_LINE)
    return tag, scores


def _row(id: str, scores: Mapping[str, float], longest: int) -> model.QueryResult:
    # trec_eval ignores the rank and the order of lines, and breaks a tie by the name, descending.
    ranked = sorted(((score, document) for document, score in scores.items()), reverse=True)
    hits = [model.Hit(document, score=score) for score, document in ranked]
    # The longest lists may have been cut in the middle of a tie.
    return model.QueryResult(id=id, hits=hits, ranking=model.Ranking(hits, 0, exhausted=len(hits) < longest))


def _finish(result: model.Result) -> None:
    result.suite.coverage = coverage_of(1, (query.mode for _, query in result.rows()))
    derive_figures(result)


def parse_run(text: str, source: str) -> model.Result:
    """The file's name stands for the platform, and the run's tag for the tool."""
    tag, scores = _read_scores(text, source)
    longest = max(map(len, scores.values()))
    result = model.Result(
        platform=model.PlatformInfo(re.sub(r"[^\w.-]", "_", PurePath(source).stem), _KIND),
        suite=model.SuiteInfo(_KIND, 1, limit=max(_LEAST_LIMIT, longest)),
        tool=model.ToolInfo(tag, _KIND, scores_rounded=True),
        profile=model.Profile(_KIND, cold_index_runs=0),
        repositories=[
            model.RepositoryResult(
                id="topics", queries=[_row(id, scores[id], longest) for id in sorted(scores)]
            )
        ],
    )
    _finish(result)
    return result


def read_qrels(path: Path) -> Qrels:
    return parse_qrels(read_text(path, limits.RESULT_BYTES), str(path))


def parse_qrels(text: str, source: str) -> Qrels:
    """Also BEIR's table, which has a header and no second field."""
    grades = parse_grades(text, source)
    return {query: [model.Label(*each) for each in judged.items()] for query, judged in grades.items()}


def label_run(result: model.Result, qrels: Qrels, source: str) -> None:
    """A labelled query that the run lacks is a miss, as with `trec_eval -c`: leaving one out never helps."""
    topics = result.repositories[0]
    rows = {query.id: query for query in topics.queries}
    if not rows.keys() & qrels.keys():
        raise InputError(
            f"{source}: labels none of the queries of {result.platform.name}, such as `{min(rows)}`.",
            "Pass the labels that belong to that run.",
        )
    if lacking := {id: _row(id, {}, 1) for id in qrels if id not in rows}:
        topics.notes.append(
            f"the run lacks {len(lacking):,} of the {len(qrels):,} labelled queries. "
            "They count as misses, as with `trec_eval -c`."
        )
    topics.queries = [query for _, query in sorted({**rows, **lacking}.items())]
    for query in topics.queries:
        query.relevant = qrels.get(query.id, [])
    _finish(result)


def run_on_suite_of(base: model.Result, text: str, source: str) -> tuple[model.Result, list[str]]:
    """A run under the queries, labels and limit of `base`; and the run's queries that `base` lacks.

    Tied documents keep the ranks that the tool gave them. A query that the run lacks found nothing, as with
    `trec_eval -c`, unless it lacks the whole repository.
    """
    run, repositories = parse_run(text, source), []
    ranks = {(fields[0], fields[2]): float(fields[3]) for _, fields in _lines(text, source)}
    lists = {
        unquote(query.id): sorted(query.hits, key=lambda hit: (-(hit.score or 0), ranks[query.id, hit.path]))
        for _, query in run.rows()
    }
    for repository in base.repositories:
        found = [lists.pop(f"{repository.id}/{q.id}", []) or lists.pop(q.id, []) for q in repository.queries]
        queries = [
            _with_hits(*both, base.suite.limit) for both in zip(repository.queries, found, strict=True)
        ]
        repositories += [model.RepositoryResult(id=repository.id, queries=queries)] if any(found) else []
    tool = replace(base.tool, version=None, release=None, commit=None)
    run = replace(run, suite=base.suite, tool=tool, repositories=repositories)
    derive_figures(run)
    return run, list(lists)


def _with_hits(query: model.QueryResult, documents: list[model.Hit], limit: int) -> model.QueryResult:
    hits = []
    for document in documents:
        path, lines = parse_place(unquote(document.path))
        line, end_line = lines or (None, None)
        hits.append(model.Hit(path, line, score=document.score, end_line=end_line))
    row = model.QueryResult(id=query.id, expected_hits=query.expected_hits, relevant=query.relevant)
    ranking = model.Ranking(hits, 0, exhausted=False)
    return replace(row, text=query.text, score_by=query.score_by, hits=hits[:limit], ranking=ranking)
