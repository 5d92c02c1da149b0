"""TREC run files as results, and qrels as their labels, read as trec_eval reads them. See docs/metrics.md."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePath
from urllib.parse import unquote

from msgspec.structs import replace

from orchestrator import limits
from orchestrator.errors import InputError
from orchestrator.results import model
from orchestrator.results.hit_lists import PackedHits
from orchestrator.results.metrics import coverage_of, derive_figures
from orchestrator.results.run_lines import RankedDocuments, numbered_fields, read_run_lines
from orchestrator.suites.places import parse_place
from orchestrator.suites.qrels import parse_grades
from orchestrator.text import decode, read_unpacked

Qrels = Mapping[str, list[model.Label]]

_KIND = "trec"
# TREC's customary depth. A shorter run can be scored to it, as in trec_eval, and a longer one to its end.
_LEAST_LIMIT = 1000
# Stands for the tag in a run of three columns.
_RANKS_ONLY = "untagged"


def is_run_file(result: model.Result) -> bool:
    return result.tool.kind == _KIND


def _hits(listed: RankedDocuments, has_scores: bool) -> PackedHits:
    # trec_eval ignores the rank and the order of lines, and breaks a tie by the name, descending.
    ranked = sorted(zip(listed.values, listed.documents(), strict=True), reverse=has_scores)
    scores = [score for score, _ in ranked] if has_scores else None
    return PackedHits([document for _, document in ranked], scores)


def _row(id: str, hits: Sequence[model.Hit], longest: int) -> model.QueryResult:
    # The longest lists may have been cut in the middle of a tie.
    return model.QueryResult(id=id, hits=hits, ranking=model.Ranking(hits, 0, exhausted=len(hits) < longest))


def _finish(result: model.Result) -> None:
    result.suite.coverage = coverage_of(1, (query.mode for _, query in result.rows()))
    derive_figures(result)


def parse_run(text: str, source: str) -> model.Result:
    return read_run([text], source)


def read_run(blocks: Iterable[str], source: str, *, packed: bool = False) -> model.Result:
    """Reads a TREC run file, given in `blocks` of whole lines, as a result.

    The platform is named after the file, and the tool after the run's tag, its last column. With `packed`, each query's
    hits are `PackedHits`, which take a tenth of the memory of a list but cannot be changed or saved.
    """
    tag, by_query = read_run_lines(blocks, source)
    longest = max(len(listed.values) for listed in by_query.values())
    rows = []
    for id in sorted(by_query):
        hits = _hits(by_query.pop(id), tag is not None)
        rows.append(_row(id, hits if packed else list(hits), longest))
    result = model.Result(
        platform=model.PlatformInfo(
            re.sub(r"[^\w.-]", "_", PurePath(source.removesuffix(".gz")).stem), _KIND
        ),
        suite=model.SuiteInfo(_KIND, 1, limit=max(_LEAST_LIMIT, longest)),
        tool=model.ToolInfo(tag or _RANKS_ONLY, _KIND, scores_rounded=True),
        profile=model.Profile(_KIND, cold_index_runs=0),
        repositories=[model.RepositoryResult(id="topics", queries=rows)],
    )
    _finish(result)
    return result


def read_qrels(path: Path) -> Qrels:
    return parse_qrels(decode(read_unpacked(path, limits.RESULT_BYTES), str(path)), str(path))


def parse_qrels(text: str, source: str) -> Qrels:
    """Parses TREC qrels, or BEIR's table of three columns, into each query's labels."""
    grades = parse_grades(text, source)
    return {
        query: [model.Label(*judgement) for judgement in judged.items()] for query, judged in grades.items()
    }


def label_run(result: model.Result, qrels: Qrels, source: str) -> None:
    """Gives a TREC run's queries their labels from `qrels`, in place.

    A labelled query that the run lacks is a miss, as with `trec_eval -c`, so leaving one out never helps.
    """
    topics = result.repositories[0]
    rows = {query.id: query for query in topics.queries}
    if not rows.keys() & qrels.keys():
        raise InputError(
            f"{source}: labels none of the queries of {result.platform.name}, such as `{min(rows)}`.",
            "Pass the labels that belong to that run.",
        )
    if lacking := {id: _row(id, [], 1) for id in qrels if id not in rows}:
        topics.notes.append(
            f"the run lacks {len(lacking):,} of the {len(qrels):,} labelled queries. "
            "They count as misses, as with `trec_eval -c`."
        )
    topics.queries = [query for _, query in sorted({**rows, **lacking}.items())]
    for query in topics.queries:
        query.relevant = qrels.get(query.id, [])
    _finish(result)


def run_on_suite_of(base: model.Result, text: str, source: str) -> tuple[model.Result, list[str]]:
    """Reads the TREC run file `text` as a result for the same suite as `base`, so that the two can be compared.

    Also returns the run's query ids that the suite lacks. Tied documents keep the ranks that the tool gave them. A
    query that the run lacks counts as finding nothing, as with `trec_eval -c`, but a repository that it lacks entirely
    is left out.
    """
    run, repositories = parse_run(text, source), []
    ranks = {(fields[0], fields[2]): float(fields[3]) for _, fields in numbered_fields(text)}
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
