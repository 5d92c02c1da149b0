"""The JSON that commands print. Programs read these keys: add to them, and rename none."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Sequence
from typing import Any

import msgspec

from orchestrator.compare.model import VERDICTS, Comparison, Row
from orchestrator.compare.movement import movements
from orchestrator.render.findings import headline
from orchestrator.results.model import QueryResult, RepositoryResult, Result


def _figures(scope: Result | RepositoryResult) -> dict[str, Any]:
    return {
        **{name: getattr(scope.quality, name, None) for name in ("top1", "top3", "mrr", "score")},
        **msgspec.structs.asdict(scope.usage),
        **msgspec.structs.asdict(scope.timing),
    }


def platform_data(result: Result) -> dict[str, Any]:
    return {
        "name": result.platform.name,
        "os": result.environment.os,
        "arch": result.environment.arch,
        "simulated": result.platform.simulated,
        "emulated": result.platform.emulated,
        "provisional": result.provisional,
        "objections": result.objections,
        "error": result.error,
        "suite_id": result.suite.id,
        "suite_version": result.suite.version,
        "tool": result.tool.name,
        "tool_version": result.tool.version,
        **_figures(result),
        "repositories": [
            {
                "id": r.id,
                "error": r.error,
                "files": r.indexed.file_count,
                "symbols": r.indexed.symbol_count,
                **_figures(r),
            }
            for r in result.repositories
        ],
    }


def report_data(results: Sequence[Result], absent: Sequence[str] = ()) -> dict[str, Any]:
    return {"platforms": [platform_data(result) for result in results], "absent": list(absent)}


def _side(query: QueryResult | None) -> dict[str, Any] | None:
    if query is None or query.error is not None:
        return None
    usage = query.usage
    return {
        "hits": query.hits,
        "rank": query.observed_rank,
        "tokens": usage.tokens,
        "stable_tokens": usage.stable_tokens,
    }


def row_data(row: Row) -> dict[str, Any]:
    data = {field.name: getattr(row, field.name) for field in dataclasses.fields(row)}
    return {**data, "base": _side(row.base), "other": _side(row.other)}


def comparison_data(comparison: Comparison) -> dict[str, Any]:
    counts = Counter(row.verdict for row in comparison.rows)
    return {
        "finding": headline(comparison),
        "base": comparison.base.platform.name,
        "counts": {verdict: counts[verdict] for verdict in VERDICTS},
        **report_data(comparison.results, comparison.absent),
        "notes": comparison.notes,
        "caveats": [
            {"platform": pair.name, "text": text} for pair in comparison.pairs for text in pair.caveats
        ],
        "movement": [
            {"platform": pair.name, **vars(each)} for pair in comparison.pairs for each in movements(pair)
        ],
        "rows": [row_data(row) for row in comparison.rows],
    }
