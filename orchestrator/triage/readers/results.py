"""Reads the figures and settings out of a result file or a TREC run, so that it can be compared with a pasted table."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from statistics import fmean

from orchestrator.results import trec
from orchestrator.results.metric_table import (
    STANDARD,
    Metric,
    figures_of,
    is_within,
    metric_spelled,
    value_at_best,
)
from orchestrator.results.model import QueryResult, Result
from orchestrator.results.rounds import later_answers
from orchestrator.triage.measures import BASELINES, TOKEN_COUNTS
from orchestrator.triage.readers.environment import add_version
from orchestrator.triage.report import Figure, Hints, Report, Stated, Statement

_RUN_LINE = re.compile(r"(?m)^[ \t]*\S+[ \t]+[Qq]0[ \t].*")


def statements_of(result: Result, measures: Sequence[str] = ()) -> Iterator[Statement]:
    """Yields a result file's figures as Statements, the form used for figures in a user's text, to compare the two.

    It yields the token and file counts, top1, top3, MRR and score, and any other metrics that `measures` names.
    """
    asked = [metric for metric in map(metric_spelled, measures) if metric and metric.measure.is_fraction]
    whole, limit = Statement(result.platform.name), result.suite.limit
    yield from _metrics(whole, [query for _, query in result.rows()], [*STANDARD, *asked], limit)
    yield from [replace(whole, measure="failed")] if result.error else ()
    for repository in result.repositories:
        row, indexed = replace(whole, repo=repository.id), repository.indexed
        yield from _metrics(row, repository.queries, [*STANDARD, *asked], limit)
        yield from _counts(row, files=indexed.file_count, symbols=indexed.symbol_count)
        yield replace(row, measure="commit", text=repository.head or repository.pin or "")
        yield replace(row, measure="complete", text={True: "yes", False: "no", None: ""}[indexed.complete])
        yield from [replace(row, measure="failed")] if repository.error else ()
        for query in repository.queries:
            row = replace(row, query=query.text or query.id, query_id=query.id)
            if query.error is not None or repository.error is not None:
                yield replace(row, measure="failed")
                continue
            usage = {name: getattr(query.usage, name) for name in (*TOKEN_COUNTS, *BASELINES)}
            usage["fetched"] = sum(payload.step == "fetch" for payload in query.payloads)
            yield replace(row, measure="top_hit", text=query.top_hit or "")
            yield from _counts(row, **usage, rank=(query.observed_rank or 0) if query.is_labelled else None)
            yield from _metrics(row, [query], asked, limit)


def _counts(row: Statement, **counts: float | None) -> list[Statement]:
    known = {name: count for name, count in counts.items() if count is not None and abs(count) < 1e18}
    return [replace(row, measure=name, figure=Figure(count)) for name, count in known.items()]


def _metrics(row: Statement, queries: list[QueryResult], wanted: list[Metric], limit: int) -> list[Statement]:
    """Computes the `wanted` metrics over `queries`, and returns a Statement (one figure and its subject) for each.

    Each is a copy of `row`, which names the subject, such as a repository. A metric that looks past the top `limit`
    hits may be known only within bounds. If a repeat of the queries ranked the hits differently, that repeat's figures
    are returned too.
    """
    rounds = zip_longest(*([query, *later_answers(query)] for query in queries))
    filled = ([answer or query for answer, query in zip(answers, queries, strict=True)] for answers in rounds)
    return [said for answers in filled for said in _of_a_round(row, answers, wanted, limit)]


def _of_a_round(
    row: Statement, queries: list[QueryResult], wanted: list[Metric], limit: int
) -> list[Statement]:
    metrics, said = list({metric.key: metric for metric in wanted}.values()), []
    figures = figures_of(metrics, queries) if metrics else {}
    for metric in metrics if figures else ():
        low = high = figures[metric.name]
        if not is_within(metric, limit):
            high = fmean(value_at_best(metric, query, limit) for query in queries if query.is_labelled)
        figure = Figure((low + high) / 2, (high - low) / 2, "bounds") if high > low + 1e-9 else Figure(low)
        said.append(replace(row, measure=metric.key, figure=figure))
    return said


def stated_by(result: Result) -> Stated:
    machine, suite = result.environment, result.suite
    stated = Stated(suite.id, str(suite.version), [*filter(None, (suite.revision, suite.file_sha256))])
    stated.tokenizer, stated.limit, stated.tool = result.tokenizer or "", str(suite.limit), result.tool.name
    stated.os, stated.arch, stated.provisional = machine.os or "", machine.arch or "", result.provisional
    stated.line_endings = machine.line_endings or ""
    stated.git = "" if machine.git is None else "present" if machine.git else "absent"
    add_version((result.tool.release or result.tool.version or "").removeprefix("v"), stated)
    return stated


def take_trec_run(text: str, base: Statement, report: Report, hints: Hints) -> str:
    """Reads the lines of `text` that are in TREC run format into `report`, and returns the remaining text.

    If there are no relevance labels to score a user's run with, it is noted as unread.
    """
    if not (lines := "\n".join(_RUN_LINE.findall(text))):
        return text
    if hints.result:
        run, unplaced = trec.run_on_suite_of(hints.result, lines, base.source)
    else:
        run = trec.parse_run(lines, base.source)
        unplaced = [] if hints.qrels or hints.is_reference else ["..."]
        if hints.qrels:
            trec.label_run(run, hints.qrels, "--qrels")
    report.results += [run] if run.repositories and (hints.result or not unplaced) else []
    report.statements += [replace(base, remark="unread", text=f"{id} Q0 ...") for id in unplaced[:3]]
    report.understood.append(f"{base.source}: a TREC run")
    return _RUN_LINE.sub("", text)
