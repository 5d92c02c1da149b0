"""Reads a report in whatever form it was sent. Nothing in it is run or fetched."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from orchestrator.errors import InputError
from orchestrator.results.store import NotAResultError, parse_result
from orchestrator.text import decode
from orchestrator.triage.readers import limits
from orchestrator.triage.readers.document import read_document
from orchestrator.triage.readers.json_blocks import Block, find_json
from orchestrator.triage.readers.plain import unquoted, visible
from orchestrator.triage.readers.records import json_tables
from orchestrator.triage.readers.sources import Source, open_sources
from orchestrator.triage.readers.tables import read_table
from orchestrator.triage.report import Hints, Report, Statement

_RESULT_FORMAT = "samerun-result"


def read_report(path: Path, hints: Hints) -> Report:
    """Reads a file, a folder of attachments, or standard input if `path` is `-`."""
    return read_sources("standard input" if str(path) == "-" else str(path), open_sources(path), hints)


def read_sources(name: str, sources: Iterable[Source], hints: Hints) -> Report:
    report = Report(name)
    damage = []
    for source in sources:
        if source.not_text:
            report.screenshots += source.is_image
            report.passed_over.append(f"{source.name}: {source.not_text}")
        else:
            damage += _read_source(source, report, hints)
    if damage and not report.holds_results:
        raise InputError(f"{damage[0]}.", "Use the whole file, as the benchmark wrote it.")
    if not report.understood and not report.passed_over:
        raise InputError(f"{name}: is empty.", "Give the text of the report, or the files attached to it.")
    if hints.column and not report.has_named_column:
        raise InputError(
            f"{hints.column_flag} {hints.column}: no table in {name} has that column.",
            "Give a header as it is written, or a column's number.",
        )
    report.passed_over += damage
    report.results.sort(key=lambda result: result.platform.position)
    report.understood = list(dict.fromkeys(report.understood))
    return report


def _text_of(source: Source) -> str:
    """Without invisible characters, unless they may be part of the answers that a result recorded."""
    # Files that are not Unicode come from Windows, nearly always.
    text = decode(source.data, source.name, fallback="cp1252")
    if text.count("\n") > limits.MAX_LINES:
        raise limits.too_large(source.name, f"{limits.MAX_LINES:,} lines")
    shown = visible(text)
    if shown == text or _RESULT_FORMAT not in text:
        return shown
    values = (block.value for block in find_json(unquoted(text)[0], source.name))
    holds_result = any(isinstance(value, dict) and value.get("format") == _RESULT_FORMAT for value in values)
    return text if holds_result else shown


def _read_source(source: Source, report: Report, hints: Hints) -> list[str]:
    """Adds one file to `report`, and returns what is wrong with any JSON in it that did not parse."""
    text = _text_of(source)
    if not text.strip():
        return []
    noted = len(report.understood) + len(report.passed_over)
    text, quoted = unquoted(text)
    damage, prose, position = [], [], 0
    for block in find_json(text, source.name):
        place = f"{source.name}, line {block.line}"
        if block.damage:
            damage.append(f"{place}: the JSON is damaged: {block.damage}")
        else:
            _read_json(
                block, text, Statement(place, side="quoted" if block.line in quoted else "own"), report, hints
            )
        prose.append(text[position : block.start] + "\n" * text.count("\n", block.start, block.end))
        position = block.end
    read_document(visible("".join(prose) + text[position:]), quoted, source.name, report, hints)
    if noted == len(report.understood) + len(report.passed_over) and not damage:
        report.passed_over.append(f"{source.name}: text without figures")
    return damage


def _read_json(block: Block, text: str, scope: Statement, report: Report, hints: Hints) -> None:
    if isinstance(block.value, dict) and block.value.keys() & {"format", "suite_revision"}:
        with suppress(NotAResultError):
            result = parse_result(text[block.start : block.end].encode(), scope.place)
            report.results.append(result)
            report.understood.append(f"{scope.place}: a full result, with hits")
            return
    for grid in json_tables(block.value, scope.place, report.stated, hints):
        read_table(grid, scope, report, hints)
