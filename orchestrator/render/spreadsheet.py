"""Results and comparisons as CSV. The columns are the keys of the JSON."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from orchestrator.compare.assessment import Assessment
from orchestrator.compare.checks import Check
from orchestrator.compare.labels import marks_of
from orchestrator.compare.model import Comparison, Row
from orchestrator.compare.row_checks import row_key
from orchestrator.render import data
from orchestrator.render.causes import warning_lines
from orchestrator.render.escape import spreadsheet_text
from orchestrator.render.remarks import NO_RESULT
from orchestrator.render.row_tables import describe_causes
from orchestrator.results.metric_table import chosen_metrics
from orchestrator.results.model import Result

Record = dict[str, Any]
_ROW_COLUMNS = ("platform", "simulated", "emulated", "provisional", "repo", "query", "verdict")


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return round(value, 6)
    return spreadsheet_text(value) if isinstance(value, str) else value


def _csv(records: Sequence[Record], first_columns: Sequence[str]) -> str:
    columns = list(dict.fromkeys([*first_columns, *(key for record in records for key in record)]))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_cell(record.get(column)) for column in columns] for record in records)
    return text.getvalue()


def _renamed(record: Record, old: str, new: str) -> Record:
    return {new if key == old else key: value for key, value in record.items()}


def _records(result: Result, by: str) -> Iterator[Record]:
    identity = _renamed(data.identity_data(result), "name", "platform")
    identity["tool_options"] = " ".join(f"{key}={value}" for key, value in result.tool.options.items())
    if by == "platform":
        yield {**identity, **data.total_data(result)}
    elif not result.repositories:
        yield {**identity, "error": result.error}
    elif by == "repository":
        for repository in result.repositories:
            yield {**identity, **_renamed(data.repository_data(result, repository), "id", "repo")}
    else:
        for repository, query in result.rows():
            yield {
                **identity,
                "repo": repository.id,
                **_renamed(data.query_data(result, query), "id", "query"),
            }


def _with_metric_columns(record: Record) -> Record:
    flat: Record = {}
    for key, value in record.items():
        flat |= value if key == "metrics" else {key: value}
    return flat


def report_csv(results: Sequence[Result], absent: Sequence[str], by: str) -> str:
    """The results as CSV, with one line for each platform, repository or query, as `by` says.

    `absent` names the platforms that gave no result. Each gets a line with an error.
    """
    records = [_with_metric_columns(record) for result in results for record in _records(result, by)]
    return _csv(records + [{"platform": name, "error": NO_RESULT} for name in absent], ["platform"])


def comparison_csv(comparison: Comparison, assessment: Assessment) -> str:
    failing = {key: reason.name for key, reason in assessment.reasons_by_row().items()}
    metrics = chosen_metrics(*comparison.results)
    records: list[Record] = []
    for pair in comparison.pairs:
        # A row is labelled simulated, emulated or provisional if either of its two results is.
        marks = {
            mark: applies or marks_of(pair.result)[mark]
            for mark, applies in marks_of(comparison.base).items()
        }
        for row in pair.rows:
            records.append(
                {
                    "platform": row.platform,
                    **marks,
                    "repo": row.repo,
                    "query": row.query,
                    "verdict": row.verdict,
                    "base": comparison.base.platform.name,
                    "base_rank": row.base and row.base.observed_rank,
                    "rank": row.other and row.other.observed_rank,
                    **{
                        side + metric.name: query and metric.of(query)
                        for metric in metrics
                        for side, query in (("base_", row.base), ("", row.other))
                    },
                    "base_stable_tokens": row.base and row.base.usage.stable_tokens,
                    "stable_tokens": row.other and row.other.usage.stable_tokens,
                    "tie_tokens": row.tie_tokens,
                    "real_tokens": row.real_tokens,
                    "causes": describe_causes(row),
                    "reason": row.reason,
                    "fails": failing.get(row_key(row)),
                    "warnings": " | ".join(warning_lines(row, comparison.base.platform.name)),
                }
            )
    records += [
        {"platform": n, "verdict": "missing", "reason": NO_RESULT, "fails": "missing"}
        for n in comparison.absent
    ]
    return _csv(records, _ROW_COLUMNS)


def rows_csv(rows: Sequence[tuple[Row, Check | None, Mapping[str, str]]]) -> str:
    """Renders the rows that `bisect`, `verify` or `triage` found as CSV, with one line for each.

    Each item of `rows` is (row, the check that it fails or None, further cells by column name).
    """
    columns = ("repo", "query", "verdict", "reason")
    records = [
        {**{column: getattr(row, column) for column in columns}, **details, "fails": check and check.name}
        for row, check, details in rows
    ]
    return _csv(records, columns)
