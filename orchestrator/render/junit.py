"""Results and comparisons as JUnit XML: a test suite for each platform, and a test case for each row."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from statistics import fmean
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from orchestrator.compare.gate import exit_code
from orchestrator.compare.model import Comparison, Pair
from orchestrator.errors import EXIT_CHANGED
from orchestrator.render import lineup
from orchestrator.render.escape import visible
from orchestrator.render.findings import describe_row, token_change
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


def _lacking(result: Result, reason: str, verdict: str = "missing") -> Element:
    if verdict == "missing" and result.platform.optional:
        return _element("skipped", message=reason)
    return _element("error", type=verdict, message=reason)


def _platform_error(name: str, result: Result) -> list[Element]:
    return [_case(name, "platform", None, _lacking(result, result.error))] if result.error else []


def _result_cases(name: str, result: Result) -> Iterator[Element]:
    yield from _platform_error(name, result)
    for repository, query in result.rows():
        outcome = [] if query.error is None else [_lacking(result, query.error)]
        yield _case(f"{name}.{repository.id}", query.id, query, *outcome)


def _pair_cases(name: str, pair: Pair, comparison: Comparison, gates: Collection[str]) -> Iterator[Element]:
    yield from _platform_error(name, pair.result)
    fails: dict[tuple[str, bool], bool] = {}
    for row in pair.rows:
        kind = (row.verdict, bool(row.real_tokens))
        if kind not in fails:  # Asking the gate keeps this in step with the exit code.
            fails[kind] = (
                exit_code(replace(comparison, pairs=[replace(pair, rows=[row])]), gates) == EXIT_CHANGED
            )
        outcome = []
        if fails[kind] or row.verdict != "same":
            tokens = f" Stable tokens {change}." if (change := token_change(row)) else ""
            what = describe_row(row, pair.result.tool.scores_rounded)
            message = f"{row.verdict}: {' | '.join(what.lines)}{tokens}"
            if fails[kind]:
                outcome = [_element("failure", type=row.verdict, message=message)]
            elif row.verdict in ("missing", "not-comparable"):
                outcome = [_lacking(pair.result, row.reason, row.verdict)]
            else:
                outcome = [_element("system-out", text=message)]
        yield _case(f"{name}.{row.repo}", row.query, row.other, *outcome)


def _document(suites: list[Element], absent: Sequence[str]) -> str:
    for name in absent:
        error = _element("error", type="missing", message="No result arrived.")
        suites.append(_counted("testsuite", name, [_case(name, "platform", None, error)]))
    root = _counted("testsuites", "samerun", suites)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def report_junit(results: Sequence[Result], absent: Sequence[str]) -> str:
    named = lineup.of_results(results)
    return _document(
        [_counted("testsuite", name, _result_cases(name, result)) for name, result in named], absent
    )


def comparison_junit(comparison: Comparison, gates: Collection[str]) -> str:
    base, *others = lineup.of_comparison(comparison)
    suites = [_counted("testsuite", base.name, _result_cases(*base))]
    for (name, _), pair in zip(others, comparison.pairs, strict=True):
        suites.append(_counted("testsuite", name, _pair_cases(name, pair, comparison, gates)))
    return _document(suites, comparison.absent)
