"""Turns a table of any origin into statements."""

import re
from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean

from orchestrator.triage.measures import BASELINES, CONTEXT, COUNTS, FROM_TOKENS, title_of
from orchestrator.triage.names import find_repo, mentioned_repos, only, words
from orchestrator.triage.readers import numbers
from orchestrator.triage.readers.columns import is_named, read_columns
from orchestrator.triage.readers.environment import read_setting
from orchestrator.triage.readers.grids import PastedTable
from orchestrator.triage.readers.headers import KEYS, UNITS, Header, Role, read_header
from orchestrator.triage.readers.sentences import read_sentences
from orchestrator.triage.readers.wording import says, side_in
from orchestrator.triage.report import Figure, Hints, Report, Statement

_AVERAGE = re.compile(r"((macro|micro|overall) )?(average|avg|mean|median)( \d+ .*)?")
_TOTAL = re.compile(
    rf"(grand |sub ?)?(totals?|sum|overall|all)( \d+ .*| tokens| repos\w*| queries)?|{_AVERAGE.pattern}"
)
_NOT_STATED = r"|n a|na|none|null|unknown"
_FAILED = {"status": ".*failed", "error": f"(?!({_NOT_STATED}|0|0 0|false|no)$)"}
_TWO_IN_ONE = re.compile(r"(.+?) ?(\(|->|→|=>| / | vs\.? )(?![-+−±])(.+?)\)?")


class TableReader:
    """`scope` holds what the headings above the table said. What was understood is noted in `report`."""

    def __init__(self, table: PastedTable, scope: Statement, report: Report, hints: Hints) -> None:
        self.table, self.scope, self.report, self.hints = table, scope, report, hints
        self.headers = [read_header(text) for text in table.header]
        for index, header in enumerate(self.headers):
            self.headers[index] = replace(header, role=self._role_by_cells(index))
        self.columns = read_columns(table, self.headers, scope, hints)
        self.said: list[Statement] = []

    def read(self) -> list[Statement]:
        table, report = self.table, self.report
        report.has_named_column |= any(is_named(self.headers[i], i, self.hints) for i in self.columns)
        for line, cells in table.rows:
            self.said += list(self._read_row(cells, self.scope.at(line)))
        if measures := dict.fromkeys(title_of(s.measure) or "figures" for s in self.said if s.figure):
            report.understood.append(f"{table.place}: {len(table.rows)} rows with {', '.join(measures)}")
        unused = (each for index, each in enumerate(self.headers) if each.text and index not in self.columns)
        if names := [f'"{each.text}"' for each in unused if each.role in ("unknown", "other", "delta")]:
            report.passed_over.append(f"{table.place}: columns {', '.join(names)}")
        return self.said

    def _role_by_cells(self, index: int) -> Role:
        """Recognises a key column where its header does not tell."""
        role, cells, hints = self.headers[index].role, self.table.column(index)[:50], self.hints
        taken = {header.role for header in self.headers}
        # Beside a key, "CPU" or "Docker" over fractions is another run's figures; beside "moved", a change.
        is_run = taken & KEYS and "moved" not in self.table.header
        if role == "other" and is_run and not says(UNITS, self.headers[index].name):
            is_figure = numbers.looks_numeric if "label" in taken else re.compile(r"0?\.\d\d|.*%").match
            role = "unknown" if any(map(is_figure, cells)) else role
        if role not in ("unknown", "other", "query", "method", "label") or _has_numbers(cells):
            return role
        if {*map(words, hints.queries)} & {*map(words, cells)}:
            return role if taken & {"query", "query_id"} else "query"
        may_be_repo = "repo" not in taken and not (role == "query" and hints.queries)
        if may_be_repo and any(find_repo(cell, hints.repos) for cell in cells):
            return "repo"
        return "label" if cells and not taken & KEYS and (role == "unknown" or not index) else role

    def _read_row(self, cells: list[str], scope: Statement) -> Iterator[Statement]:
        """A blank cell for the repository or the method repeats the last."""
        named = {header.role: cell for header, cell in [*zip(self.headers, cells, strict=False)][::-1]}
        filled, width = [cell for cell in cells if cell], len(self.headers)
        is_prose = len(cells) < width and not _has_numbers(cells)
        if len(filled) == 1 and (repo := find_repo(filled[0], self.hints.repos)):
            self.scope = replace(self.scope, repo=repo)
        elif not filled or _TOTAL.fullmatch(words(named.get("platform", ""))):
            return
        elif not (row := self._keyed(named, scope, cells)) or is_prose:
            for each in read_sentences(" ".join(filled), scope, self.hints):
                yield each if row or each.remark else replace(each, remark="unread")
        elif any(cells[width:]) or len(cells) < width:
            # Cells that may have slipped into their neighbours' columns cannot be trusted.
            yield replace(row, measure="unreadable", text=f"{len(cells)} cells under {width} headers")
        else:
            self.scope = replace(self.scope, repo=row.repo or scope.repo, method=row.method)
            is_average = any(_AVERAGE.fullmatch(words(named.get(role, ""))) for role in KEYS)
            for index, (header, cell) in enumerate(zip(self.headers, cells, strict=False)):
                if column := self.columns.get(index):
                    said = self._read_cell(header, cell, column, row, read_header(named.get("label", "")))
                    yield from (each for each in said if not (is_average and self._is_mean_of_rows(each)))
                else:
                    yield from self._read_remark(header, cell, row)

    def _keyed(self, named: dict[Role, str], row: Statement, cells: list[str]) -> Statement | None:
        """None if a table of queries has a row that names none."""
        repo, query = named.get("repo", ""), named.get("query") or named.get("query_id", "")
        row = replace(row, method=named.get("method") or row.method).on(named.get("platform") or row.platform)
        if _TOTAL.fullmatch(words(repo)) or words(query).startswith("grand total"):
            return replace(row, repo="")
        if _TOTAL.fullmatch(words(query)) and query not in self.hints.queries:
            return replace(row, repo=repo) if "repo" in named else row
        if not query and named.keys() & {"query", "query_id"}:
            return replace(row, repo="") if any(_TOTAL.fullmatch(words(cell)) for cell in cells) else None
        return replace(
            row, repo=repo or row.repo, query=query or row.query, query_id=named.get("query_id", "")
        )

    def _read_cell(
        self, header: Header, cell: str, column: Statement, row: Statement, label: Header
    ) -> Iterator[Statement]:
        """The row's `label` may name the measure, the owner or the method."""
        is_a_method = row.method in self.hints.methods or self.hints.is_reference
        side = label.side or side_in("" if is_a_method else words(row.method))
        is_repeat = label.is_repeat or label.text.isdecimal()
        repo = column.repo or only(mentioned_repos(label.text, self.hints.repos)) or row.repo
        said = replace(row, repo=repo, method=column.method or row.method * (not side))
        said = replace(said, measure=label.measure or column.measure, is_repeat=column.is_repeat or is_repeat)
        owner = "cited" if side == "published" and not self.hints.is_reference else side or column.owner
        said = said if row.owner == "published" else replace(said, owner=owner)
        if label.text and not (label.measure or side or is_repeat or _TOTAL.fullmatch(label.name)):
            is_figure = (
                column.measure or numbers.looks_like_a_metric(cell) or label.name in self.hints.measures
            )
            if label.role != "unknown" or not is_figure:
                return self._read_remark(label, cell, said)
            said = replace(said, method=label.text) if column.measure else replace(said, measure=label.name)
        two = _TWO_IN_ONE.fullmatch(cell)
        if two and said.measure != "rank" and all(map(numbers.looks_numeric, two.group(1, 3))):
            # The header may give the order, as in "README (mine)".
            parts = _TWO_IN_ONE.fullmatch(header.text)
            first, second = (side_in(words(parts[n])).replace("own", "mine") if parts else "" for n in (1, 3))
            said = replace(said, owner="own") if first or second else said
            text = f"{first} {two[1]} {two[2].replace('/', 'vs').strip()} {second} {two[3]}"
            return read_sentences(text.replace("(  ", "("), said, self.hints)
        return _read_figure(cell, said)

    def _read_remark(self, header: Header, cell: str, row: Statement) -> Iterator[Statement]:
        role, word = header.role, words(cell)
        if role == "commit" and (commit := re.match(r"[0-9a-f]{7,64}\b(?![.,]\d)", cell.lower())):
            yield replace(row, measure=role, text=commit[0])
        elif role == "complete" and word in ("yes", "true", "no", "false"):
            yield replace(row, measure=role, text="yes" if word in ("yes", "true") else "no")
        elif role == "top_hit" and word:
            yield replace(row, measure=role, text=cell)
        elif role in _FAILED and re.match(_FAILED[role], word):
            yield replace(row, measure="failed")
        elif role == "delta":
            # Beside the reporter's own figures, a difference adds nothing.
            if re.match(r"[-+−]?[0.,]*[1-9]", cell) and all(c.owner != "own" for c in self.columns.values()):
                yield replace(row, remark="exception", text=f"{header.text}: {cell}")
        elif row.is_reporters or self.hints.is_reference:
            read_setting(header.text, cell, self.report.stated, self.hints)
            if (role in ("status", "unknown") or "note" in header.name) and not _has_numbers([cell]):
                yield from read_sentences(cell, row, self.hints)

    def _is_mean_of_rows(self, average: Statement) -> bool:
        """Such a mean says nothing that its rows do not, and may be of fewer rows than the reference's."""
        column = (average.measure, average.owner, average.method)
        rows = [s.figure for s in self.said if s.figure and (s.measure, s.owner, s.method) == column]
        if not rows or not average.figure or average.measure in FROM_TOKENS or self.hints.is_reference:
            return average.measure in (*COUNTS, *FROM_TOKENS)
        mean = Figure(fmean(row.value for row in rows), fmean(row.slack or 0.5 for row in rows))
        return not average.figure.distance(mean)


def _read_figure(cell: str, said: Statement) -> Iterator[Statement]:
    measure, word = numbers.measure_by_unit(cell, said.measure), words(cell)
    if (measure == "score" and said.query) or (measure in BASELINES and cell.endswith("avg")):
        return  # A hit's score is not the suite's.
    if measure == "rank":
        cell = "0" if word in ("miss", "not found", "none") else cell.rpartition("-> ")[2]
    if figure := numbers.read_number(cell, measure):
        yield replace(said, measure=measure, figure=figure, text=cell)
        if re.search(r"\([-+−][0.,]*[1-9]", cell) and measure not in CONTEXT:
            yield replace(said, remark="exception", text=cell)
    elif re.match(r"(errors?|failed|crash(ed)?|timeout|timed out|missing)\b", word):
        yield replace(said, measure="failed")
    elif measure not in CONTEXT and not re.fullmatch(_NOT_STATED, word) and (measure or not word.isalpha()):
        problem = f'"{cell[:40]}" is no value for {title_of(measure) or "a metric"}'
        yield replace(said, measure="unreadable", text=problem)


def _has_numbers(cells: list[str]) -> bool:
    return any(map(numbers.looks_numeric, cells))
