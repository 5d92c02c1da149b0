"""Spots signs that a tool's definition misreads its hits, such as lines off by one, and says which key to set."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec.structs import replace

from orchestrator.results.hit_lists import scores_of
from orchestrator.results.metric_table import chosen_metrics, figures_of, metrics_of
from orchestrator.results.model import Hit, QueryResult, Result
from orchestrator.results.scores import direction_of, noise_floor, without_noise
from orchestrator.results.targets import Targets
from orchestrator.results.trec import is_run_file
from orchestrator.suites.places import Place, parse_place
from orchestrator.text import count_of

# If its hits are read correctly, a tool that finds the file nearly always finds the line too.
_RARELY = 0.25
_END_KEY = re.compile(r'"(\w*(?:end|last|stop)_?(?:line|row)\w*|line_?end|end|to)": ?\d', re.IGNORECASE)

# For one query: each hit in a file where a target names lines, with that target.
_Near = list[tuple[Hit, Place]]


def _queries(count: int) -> str:
    return count_of(count, "query", "queries")


def _near_hits(query: QueryResult) -> _Near:
    targets = Targets(query)
    return [(hit, place) for hit in query.hits for _, place in targets.in_file_of(hit) if place.lines]


def _met(rows: Sequence[_Near], shift: int) -> int:
    """How many queries would have a hit on an expected line if every hit were `shift` lines further down."""

    def moved(line: int | None) -> int | None:
        return None if line is None else line + shift

    return sum(any(at.overlaps(moved(hit.line), moved(hit.end_line)) for hit, at in row) for row in rows)


def _about_lines(queries: Sequence[QueryResult]) -> Iterator[str]:
    if any(hit.line == 0 for query in queries for hit in query.hits):
        yield "A hit is at line 0. If the tool counts lines from 0, set `first_line = 0` under [hits]."
        return
    # If enough queries hit their expected lines, no hint is needed, so a large result is not scanned.
    at_lines = (q for q in queries if q.observed_rank and all(parse_place(place).lines for place in q.wanted))
    if next(islice(at_lines, int(_RARELY * len(queries)), None), None):
        return
    rows = [near for query in queries if (near := _near_hits(query))]
    hits, met = [hit for row in rows for hit, _ in row], _met(rows, 0)
    if not rows or met > _RARELY * len(rows):
        return
    seen = f"Hits are in the right file in {_queries(len(rows))}, and meet the line in {met or 'none'}"
    if all(hit.line is None for hit in hits):
        yield f"{seen}, since they have no line. Set `line` under [hits], or expect bare paths."
    elif 2 * (later := _met(rows, 1)) > len(rows):
        yield (
            f"{seen}; they are off by one in {later}. "
            "If the tool counts lines from 0, set `first_line = 0` under [hits]."
        )
    elif 2 * (earlier := _met(rows, -1)) > len(rows):
        yield (
            f"{seen}; they are off by one in {earlier}, a line too far. "
            "Remove `first_line = 0` from [hits] if it is there, or check that the labels count from 1."
        )
    elif all(hit.end_line is None for hit in hits):
        keys = (found[1] for q in queries for entry in q.entries if (found := _END_KEY.search(entry.text)))
        offered = f" (the answer has `{key}`)" if (key := next(keys, None)) else ""
        yield f"{seen}. If the tool returns chunks, set `end_line` under [hits]{offered}."


def _about_paths(queries: Sequence[QueryResult]) -> Iterator[str]:
    if any(any(Targets(query).in_file_of(hit)) for query in queries for hit in query.hits):
        return
    alike = (
        (hit.path, path)
        for query in queries
        for path in {parse_place(place).path for place in query.wanted}
        for hit in query.hits
        if hit.path.endswith(f"/{path}") or path.endswith(f"/{hit.path}")
    )
    if example := next(alike, None):
        yield (
            f"No hit is in a file that a label names, but `{example[0]}` is like `{example[1]}`. "
            "Check that `path` under [hits] is absolute, or relative to {root}."
        )


def _about_scores(queries: Sequence[QueryResult], tolerance: float) -> Iterator[str]:
    unordered = (q.hits for q in queries if direction_of(scores_of(q.hits), tolerance) is None)
    scored = ([hit for hit in hits if hit.score is not None] for hits in unordered)
    if count := sum(
        direction_of(scores_of(without_noise(hits, noise_floor(hits))), tolerance) is None for hits in scored
    ):
        yield (
            f"Scores are out of order in {_queries(count)}, so they show no ties there. Under [hits], set "
            "`sort` if the tool prints its hits unranked, or point `score` at what it ranks by."
        )


def _about_chunks(result: Result) -> Iterator[str]:
    labelled = [query for _, query in result.rows() if query.is_labelled]
    if is_run_file(result) or any(query.score_by == "file" for query in labelled):
        return
    if any(repository.has_documents for repository in result.repositories):
        return
    if any(parse_place(place).lines for query in labelled for place in query.wanted):
        return
    if not (repeating := sum(len({hit.path for hit in query.hits}) < len(query.hits) for query in labelled)):
        return
    metrics = [*chosen_metrics(result), *metrics_of(result)]
    by_hit = figures_of(metrics, labelled)
    by_file = figures_of(metrics, (replace(query, score_by="file") for query in labelled))
    if metric := next((metric for metric in metrics if by_hit[metric.name] != by_file[metric.name]), None):
        yield (
            f"The labels name files, and in {_queries(repeating)} several hits are in one file, each taking a "
            f'rank. With `score_by = "file"` in the suite, {metric.title} would be {by_file[metric.name]:.3f} '
            f"instead of {by_hit[metric.name]:.3f}."
        )


def _about_accuracy(result: Result) -> Iterator[str]:
    for metric in chosen_metrics(result):
        if metric.name.lower().startswith("acc"):
            yield (
                f"`{metric.name}` is a hit rate, shown as {metric.title}: 1 if any target is met. "
                f"To ask for all of them, as SWE-bench's Acc@K does, use `all@{metric.depth}`."
            )


def label_hints(result: Result) -> list[str]:
    """Hints for the user on why hits may fail to match the labels: another path prefix, or absent or shifted lines."""
    if is_run_file(result) or any(repository.has_documents for repository in result.repositories):
        return []
    labelled = [query for _, query in result.rows() if query.is_labelled and query.hits]
    return [*_about_paths(labelled), *_about_lines(labelled)]


def definition_hints(result: Result) -> list[str]:
    queries = [query for _, query in result.rows()]
    scores = () if is_run_file(result) else _about_scores(queries, result.tool.score_tolerance)
    return [*label_hints(result), *scores, *_about_chunks(result), *_about_accuracy(result)]
