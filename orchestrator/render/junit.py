"""Results and comparisons as JUnit XML: a test suite for each platform, and a test case for each row."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from orchestrator.compare.assessment import Assessment
from orchestrator.compare.checks import Check
from orchestrator.compare.labels import label_comparison, label_results
from orchestrator.compare.model import Comparison, Pair, Row
from orchestrator.compare.row_checks import row_key
from orchestrator.errors import EXIT_CHANGED, EXIT_OK
from orchestrator.render.escape import visible
from orchestrator.render.remarks import NO_RESULT
from orchestrator.render.row_tables import describe_row, token_change
from orchestrator.results.model import QueryResult, Result

_COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def _element(tag: str, children: Iterable[Element] = (), text: str = "", **attributes: str) -> Element:
    element = Element(tag, {name: visible(value) for name, value in attributes.items()})
    element.text = visible(text) or None
    element.extend(list(children))
    return element


def _counted(tag: str, name: str, children: Iterable[Element]) -> Element:
    element = _element(tag, children, name=name)
    for attribute, counted in {"tests": "testcase", **_COUNTS}.items():
        element.set(attribute, str(sum(1 for _ in element.iter(counted))))
    return element


def _case(place: str, name: str, query: QueryResult | None, *outcome: Element) -> Element:
    time = {"time": f"{fmean(query.search_ms) / 1000:.4f}"} if query and query.search_ms else {}
    return _element("testcase", outcome, "", classname=place, name=name, **time)


def _lacking(result: Result, message: str) -> Element:
    if result.platform.optional:
        return _element("skipped", message=message)
    return _element("error", type="missing", message=message)


def _outcome(reason: Check, type: str, message: str) -> Element:
    if reason.state == "unchecked":
        return _element("skipped", message=message)
    if reason.exit_code == EXIT_OK:
        return _element("system-out", text=message)
    return _element("failure" if reason.exit_code == EXIT_CHANGED else "error", type=type, message=message)


def _suite(name: str, result: Result, cases: Iterable[Element]) -> Element:
    failed = [_case(name, "platform", None, _lacking(result, result.error))] if result.error else []
    return _counted("testsuite", name, [*failed, *cases])


def _result_cases(name: str, result: Result) -> Iterator[Element]:
    for repository, query in result.rows():
        outcome = [] if query.error is None else [_lacking(result, query.error)]
        yield _case(f"{name}.{repository.id}", query.id, query, *outcome)


def _row_outcome(row: Row, reason: Check | None, rounded: bool) -> Element:
    if reason and reason.exit_code != EXIT_CHANGED:
        return _outcome(reason, row.verdict, row.reason)
    if reason is None and row.verdict == "missing":
        return _element("skipped", message=row.reason)
    tokens = f" Stable tokens {change}." if (change := token_change(row)) else ""
    message = f"{row.verdict}: {' | '.join(describe_row(row, rounded).lines)}{tokens}"
    return _outcome(reason, row.verdict, message) if reason else _element("system-out", text=message)


def _pair_cases(name: str, pair: Pair, assessment: Assessment) -> Iterator[Element]:
    reasons, rounded = assessment.reasons_by_row(), pair.result.tool.scores_rounded
    for row in pair.rows:
        reason = reasons.get(row_key(row))
        outcome = [_row_outcome(row, reason, rounded)] if reason or row.verdict != "same" else []
        yield _case(f"{name}.{row.repo}", row.query, row.other, *outcome)


def _document(suites: list[Element], absent: Sequence[str], assessment: Assessment) -> str:
    for name in absent:
        error = _element("error", type="missing", message=NO_RESULT)
        suites.append(_counted("testsuite", name, [_case(name, "platform", None, error)]))
    if checks := [*(reason for reason in assessment.reasons if not reason.rows), *assessment.unchecked]:
        cases = (
            _case("samerun", check.name, None, _outcome(check, check.name, check.text)) for check in checks
        )
        suites.append(_counted("testsuite", "finding", cases))
    suites[0].insert(
        0, _element("properties", [_element("property", name="finding", value=assessment.finding)])
    )
    root = _counted("testsuites", "samerun", suites)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def report_junit(results: Sequence[Result], absent: Sequence[str], assessment: Assessment) -> str:
    return _document(
        [_suite(*labelled, _result_cases(*labelled)) for labelled in label_results(results)],
        absent,
        assessment,
    )


def comparison_junit(comparison: Comparison, assessment: Assessment) -> str:
    base, *others = label_comparison(comparison)
    suites = [_suite(*base, _result_cases(*base))]
    for (name, result), pair in zip(others, comparison.pairs, strict=True):
        suites.append(_suite(name, result, _pair_cases(name, pair, assessment)))
    return _document(suites, comparison.absent, assessment)


def rows_junit(rows: Sequence[tuple[Row, Check | None, Mapping[str, str]]], assessment: Assessment) -> str:
    """Renders the rows that `bisect`, `verify` or `triage` found as JUnit XML, with one test case for each.

    Each item of `rows` is (row, the check that it fails or None, details for the failure message by name).
    """
    cases = []
    for row, reason, details in rows:
        said = [
            f"{row.verdict}: {row.reason}",
            *(f"{key}: {value}" for key, value in details.items() if value),
        ]
        outcome = [_outcome(reason, row.verdict, " | ".join(said))] if reason else []
        cases.append(_case(row.repo or "total", row.query or "total", row.other, *outcome))
    return _document([_counted("testsuite", "rows", cases)], (), assessment)
