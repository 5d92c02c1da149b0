"""Reads a report in whatever form it was sent. Nothing in it is run or fetched."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from orchestrator import limits
from orchestrator.errors import InputError
from orchestrator.results.store import NotAResultError, parse_result
from orchestrator.text import decode
from orchestrator.triage.readers.document import JSON_MARK, MessageReader
from orchestrator.triage.readers.json_blocks import find_json, python_as_json
from orchestrator.triage.readers.plain import unquoted, visible, without_hidden
from orchestrator.triage.readers.results import take_trec_run
from orchestrator.triage.readers.sources import IMAGE, Source, open_sources
from orchestrator.triage.readers.threads import Message, read_thread
from orchestrator.triage.report import Hints, Remark, Report, Statement

_IMAGE = re.compile(
    r"!\[[^\[\]]*\][(\[]|<img\b|attachments/assets/|\.(png|jpe?g|gif|webp)\b|imgur\.|screen ?shot\b"
)
_ATTACHMENT = re.compile(
    r"(?:\]\(|://)(?![^()\s]{0,200}/blob/)[^()\s]{0,300}(?:\.(?:jsonl?|csv|tsv|txt|log|trec|zip|gz|pdf|xlsx|ipynb)\b"
    r"|files/\d+/[^()\s]+)|://(?:gist|pastebin|paste|drive|docs\.google|colab|wandb)\.\S+|\battach(?:ed|ing|ments?)\b"
)


def read_report(path: Path, hints: Hints) -> Report:
    """Reads a file, a folder of attachments, or standard input if `path` is `-`."""
    report, sources = Report("standard input" if str(path) == "-" else str(path)), open_sources(path)
    for source in sources:
        noted = len(report.understood) + len(report.passed_over)
        beside = {part for other in sources if other is not source for part in other.name.lower().split("/")}
        if source.not_text:
            remark: Remark = "screenshot" if source.not_text == IMAGE else "attachment"
            report.statements.append(Statement(source.name, remark=remark))
        elif not _read_source(source, beside, report, hints):
            continue
        if noted == len(report.understood) + len(report.passed_over):
            report.passed_over.append(f"{source.name}: {source.not_text or 'text without figures'}")
    if report.damage and not (report.results or any(statement.is_result for statement in report.statements)):
        raise InputError(f"{report.damage[0]}.", "Use the whole file, as the benchmark wrote it.")
    if not report.understood and not report.passed_over:
        raise InputError(f"{report.name}: is empty.", "Give the report's text, or the files attached to it.")
    if hints.column and not report.has_named_column:
        problem = f"{hints.column_flag} {hints.column}: no table in {report.name} has that column."
        raise InputError(problem, "Give a header as it is written, or a column's number.")
    report.passed_over = list(dict.fromkeys(report.passed_over + report.damage))
    report.results.sort(key=lambda result: result.platform.position)
    report.understood = list(dict.fromkeys(report.understood))
    return report


def _read_source(source: Source, beside: set[str], report: Report, hints: Hints) -> bool:
    """Reads one file of a report into `report`, message by message. Returns whether the file held any text."""
    # Files that are not Unicode come from Windows, nearly always.
    text, edition = decode(source.data, source.name, fallback="cp1252"), 0
    limits.check_report(text.count("\n"), "lines", source.name)
    for message in read_thread(text, hints.reporter):
        name, author = source.name + message.label, message.author[:40]
        if message.is_reporters is False:
            report.passed_over.append(f"{name}: what {author} wrote, who is not the reporter")
        elif message.is_reporters is None:
            theirs = Report(name, report.lines)
            _read_message(message, Statement(name, edition=edition), beside, theirs, hints)
            report.statements += [replace(s, owner="cited") for s in theirs.statements if s.is_result]
            report.passed_over.append(f"{name}: what {author} wrote; if that is the reporter, add --reporter")
        else:
            # A correction may name another version.
            versions = report.stated.versions
            report.stated.versions = [] if message.corrects else versions
            base = Statement(name, edition=edition + message.corrects)
            before, edition = len(report.statements), _read_message(message, base, beside, report, hints)
            report.stated.versions = report.stated.versions or versions
            report.is_solved = message.says_solved
            report.may_be_solved = message.corrects and not (message.is_open or report.statements[before:])
    return bool(visible(text).strip())


def _read_message(message: Message, base: Statement, beside: set[str], report: Report, hints: Hints) -> int:
    """Adds the figures and remarks of one post or comment to `report`, and returns the number of corrections so far.

    A correction is, for example, a line that starts with "Edit:". `base` holds the message's name and the number of
    corrections before it. `beside` has the names of the report's other files, and `hints` the names to look for and the
    options that settle ambiguities.
    """
    # In a correction, the quoted lines are the old claims that it withdraws, so drop them.
    text, quoted = unquoted(re.sub(r"(?m)^ *>.*", "", message.text) if message.corrects else message.text)
    # Invisible characters may be part of the answers that a result recorded.
    if not re.search(r'"format":\s*"samerun-result"', text):
        text = take_trec_run(without_hidden(visible(text)), base, report, hints)
        lines = {number: line for number, line in enumerate(text.split("\n"), start=1) if line}
        report.lines.setdefault(base.source, {}).update(lines)
        text = python_as_json(text)
    prose, values, position = "", [], 0
    for start, end, line, value, damage in find_json(text := text.replace(JSON_MARK, ""), base.source):
        place, mark = base.at(line).place, ""
        if damage:
            report.statements.append(replace(base.at(line), remark="unread", text=text[start:end]))
            report.damage.append(f"{place}: the JSON is damaged: {damage}")
            value = None if hints.is_reference or '"format"' in text[start:end] else value
        if value and not _read_result(value, text[start:end], place, report):
            values.append((value, text[start:end]))
            mark = JSON_MARK
        prose, position = prose + text[position:start] + mark + "\n" * text.count("\n", start, end), end
    reader, text = MessageReader(base, report, hints), without_hidden(visible(prose + text[position:]))
    reader.read(text, quoted, values)
    report.statements += _unopened(text.lower(), quoted, reader.outline.base, beside)
    return reader.outline.base.edition


def _read_result(value: object, text: str, place: str, report: Report) -> bool:
    if isinstance(value, dict) and value.keys() & {"format", "suite_revision"}:
        with suppress(NotAResultError):
            report.results.append(parse_result(text.encode(), place))
            report.understood.append(f"{place}: a full result, with hits")
            return True
    return False


def _unopened(text: str, quoted: set[int], base: Statement, beside: set[str]) -> Iterator[Statement]:
    """Yields a note for each image or attachment that `text` refers to, since triage cannot see what it holds.

    It skips the lines in `quoted`, and attachments that came with the report, whose file names are in `beside`.
    """
    for number, line in enumerate(text.split("\n"), start=1):
        if line and number not in quoted and len(line) <= limits.MAX_LINE_CHARACTERS:
            links = [at for at in _ATTACHMENT.findall(line) if at.split("/")[-1].lstrip("](") not in beside]
            if _IMAGE.search(line) and "shields.io" not in line:
                yield replace(base.at(number), remark="screenshot")
            elif any(not link.isalpha() or not beside for link in links):
                yield replace(base.at(number), remark="attachment")
