"""A full result as rows and settings, so that it can be set against a table."""

from orchestrator.results.model import Quality, QueryResult, RepositoryResult, Result
from orchestrator.triage.readers.environment import add_version
from orchestrator.triage.report import Figure, Measure, Stated, Statement


def rows_of(result: Result) -> list[Statement]:
    name = result.platform.name
    rows = [Statement(name, figures=_quality(result.quality), failed=result.error is not None)]
    for repository in result.repositories:
        rows.append(_repository_row(name, repository))
        rows += [_query_row(name, repository, query) for query in repository.queries]
    return rows


def stated_by(result: Result) -> Stated:
    environment = result.environment
    stated = Stated(
        suite_id=result.suite.id,
        suite_version=str(result.suite.version),
        suite_revisions=[digest for digest in (result.suite.revision, result.suite.file_sha256) if digest],
        tokenizer=result.tokenizer or "",
        limit=str(result.suite.limit),
        tool=result.tool.name,
        os=environment.os or "",
        arch=environment.arch or "",
        line_endings="crlf"
        if environment.line_endings == "crlf"
        else "lf"
        if environment.line_endings
        else "",
        git="" if environment.git is None else "present" if environment.git else "absent",
        provisional=result.provisional,
    )
    add_version((result.tool.release or result.tool.version or "").removeprefix("v"), stated)
    return stated


def volatile_kinds(result: Result) -> frozenset[str]:
    return frozenset(
        span.kind for _, query in result.rows() for payload in query.payloads for span in payload.volatile
    )


def _repository_row(place: str, repository: RepositoryResult) -> Statement:
    indexed = repository.indexed
    return Statement(
        place,
        repository.id,
        figures=_quality(repository.quality)
        | _figures({"files": indexed.file_count, "symbols": indexed.symbol_count}),
        commit=repository.head or repository.pin or "",
        complete=indexed.complete,
        failed=repository.error is not None,
    )


def _query_row(place: str, repository: RepositoryResult, query: QueryResult) -> Statement:
    row = Statement(place, repository.id, query.text or query.id, query_id=query.id)
    row.failed = query.error is not None or repository.error is not None
    if row.failed:
        return row
    usage = query.usage
    row.top_hit = query.top_hit or ""
    row.figures = _figures(
        {
            "tokens": usage.tokens,
            "stable_tokens": usage.stable_tokens,
            "search_tokens": usage.search_tokens,
            "fetch_tokens": usage.fetch_tokens,
            "grep_tokens": usage.grep_tokens,
            "read_all_tokens": usage.read_all_tokens,
            "fetched": sum(payload.step == "fetch" for payload in query.payloads),
            "rank": (query.observed_rank or 0) if query.expected_hits else None,
        }
    )
    return row


def _quality(quality: Quality | None) -> dict[Measure, Figure]:
    if quality is None:
        return {}
    return _figures({"score": quality.score, "top1": quality.top1, "top3": quality.top3, "mrr": quality.mrr})


def _figures(values: dict[Measure, float | None]) -> dict[Measure, Figure]:
    return {
        measure: Figure(value) for measure, value in values.items() if value is not None and abs(value) < 1e18
    }
