"""Turns a table of any origin into rows of a report."""

import re
from dataclasses import dataclass, replace

from orchestrator.triage.names import find_repo, words
from orchestrator.triage.readers.columns import Column, choose_columns, is_named
from orchestrator.triage.readers.environment import read_setting
from orchestrator.triage.readers.grids import PastedTable
from orchestrator.triage.readers.headers import KEYS, Header, Role, read_header
from orchestrator.triage.readers.limits import check_rows
from orchestrator.triage.readers.numbers import looks_numeric, read_number
from orchestrator.triage.readers.outline import side_of_platform
from orchestrator.triage.report import RESULT_FIGURES, Figure, Hints, Measure, Report, Statement

_TOTAL = re.compile(
    r"(grand |sub ?)?(totals?|sum|overall|all)( \d+ .*| tokens| repos| repositories| queries)?"
)
_AVERAGE = re.compile(r"average|avg|mean|median")
_NOT_STATED = re.compile(r"|n a|na|none|null|unknown")
_FAILED = re.compile(r"(errors?|failed|crash(ed)?|timeout|timed out|missing)\b.*")


def read_table(grid: PastedTable, scope: Statement, report: Report, hints: Hints) -> None:
    """Adds the rows of `grid`. `scope` holds what the headings above it said."""
    if {"worst", "best"} <= set(map(words, grid.header)):
        report.passed_over.append(f"{grid.place}: a table of what ties could have given")
        return
    headers = _with_keys([read_header(text) for text in grid.header], grid, hints)
    roles = {header.role: index for index, header in reversed(list(enumerate(headers)))}
    columns = choose_columns(grid, headers, hints, labelled="label" in roles)
    table = _Table(headers, roles, columns, report, hints)
    report.has_named_column |= any(is_named(column.header, column.index, hints) for column in columns)
    before = len(report.rows)
    for place, cells in grid.rows:
        scope = table.read_row(cells, replace(scope, place=place))
        check_rows(len(report.rows), grid.place)
    if len(report.rows) == before:
        report.passed_over.append(f"{grid.place}: a table without figures that can be compared")
        return
    read = ", ".join(f'"{c.header.text}"' + (f" as {c.measure}" if c.measure else "") for c in columns)
    report.understood.append(
        f"{grid.place}: a table of {len(grid.rows)} rows" + (f"; read {read}" if read else "")
    )
    used = {column.index for column in columns}
    unused = [
        f'"{header.text}"'
        for index, header in enumerate(headers)
        if header.text and index not in used and header.role in ("figure", "unknown", "other")
    ]
    if unused:
        report.passed_over.append(f"{grid.place}: columns {', '.join(unused)}")


def _with_keys(headers: list[Header], grid: PastedTable, hints: Hints) -> list[Header]:
    """Recognises a key column by its cells where its header does not tell."""
    queries = {words(query) for query in hints.queries}
    for index, header in enumerate(headers):
        taken = {header.role for header in headers}
        cells = [cells[index] for _, cells in grid.rows[:50] if index < len(cells) and cells[index]]
        if header.role != "unknown" or any(map(looks_numeric, cells)):
            continue
        if "repo" not in taken and any(find_repo(cell, hints.repos) for cell in cells):
            headers[index] = Header(header.text, "repo")
        elif not taken & {"query", "query_id"} and any(words(cell) in queries for cell in cells):
            headers[index] = Header(header.text, "query")
        elif not taken & KEYS:
            headers[index] = Header(header.text, "label")
    return headers


@dataclass
class _Table:
    headers: list[Header]
    roles: dict[Role, int]
    columns: list[Column]
    report: Report
    hints: Hints

    @property
    def width(self) -> int:
        return len(self.headers)

    def read_row(self, cells: list[str], scope: Statement) -> Statement:
        """Adds one line's rows. Returns the next line's scope: a blank repository cell repeats the last."""
        named = {role: cells[index] for role, index in self.roles.items() if index < len(cells)}
        filled = [cell for cell in cells if cell]
        if len(filled) == 1 and (repo := find_repo(filled[0], self.hints.repos)):
            return replace(scope, repo=repo)
        keys = [words(named.get(role, "")) for role in ("repo", "query", "query_id")]
        sums_platforms = _TOTAL.fullmatch(words(named.get("platform", "")))
        if not filled or sums_platforms or any(_AVERAGE.fullmatch(key) for key in keys):
            return scope
        row = self._keyed_row(named, scope, cells)
        if row is None:
            self.report.passed_over.append(f"{scope.place}: a row that names no query")
        elif any(cells[self.width :]) or (len(cells) < self.width and any(map(looks_numeric, cells))):
            # Cells that may have slipped into their neighbours' columns cannot be trusted.
            self.report.rows.append(replace(row, unreadable=f"{len(cells)} cells under {self.width} headers"))
        elif len(cells) >= self.width:
            self._read_cells(row, cells, named)
        return replace(scope, repo=row.repo) if row and row.repo else scope

    def _keyed_row(self, named: dict[Role, str], scope: Statement, cells: list[str]) -> Statement | None:
        repo, query = named.get("repo", ""), named.get("query") or named.get("query_id", "")
        row = replace(scope, repo=repo or scope.repo, platform=named.get("platform") or scope.platform)
        row.side = side_of_platform(row.platform) or row.side
        known = query in self.hints.queries
        if _TOTAL.fullmatch(words(repo)) or words(query).startswith("grand total"):
            return replace(row, repo="")
        if _TOTAL.fullmatch(words(query)) and not known:
            return replace(row, repo=repo) if "repo" in named else row
        if not query and named.keys() & {"query", "query_id"}:
            return replace(row, repo="") if any(_TOTAL.fullmatch(words(cell)) for cell in cells) else None
        return replace(row, query=query, query_id=named.get("query_id", ""))

    def _read_cells(self, row: Statement, cells: list[str], named: dict[Role, str]) -> None:
        row = replace(row, top_hit=named.get("top_hit", ""))
        for header, cell in zip(self.headers, cells, strict=False):
            self._read_remark(header, cell, row)
        label = read_header(named["label"]) if "label" in named else None
        runs: list[Statement] = []
        for column in self.columns:
            measure = label.measure if label else column.measure
            run = replace(row, repo=column.repo or row.repo, figures={})
            side = (label.side if label else "") or column.side
            if side == "published" or (side and row.side == "published"):
                run.side = side
            # Columns of one run share a row; a repeat, or another repository's column, starts its own.
            same = [r for r in runs if (r.repo, r.side) == (run.repo, run.side) and measure not in r.figures]
            runs += [] if same else [run]
            run = same[0] if same else run
            if measure:
                _read_figure(cells[column.index], measure, run)
            elif label:
                self._read_remark(label, cells[column.index], run)
        self.report.rows += [run for run in runs or [row] if run.says_anything]

    def _read_remark(self, header: Header, cell: str, row: Statement) -> None:
        if header.role == "commit" and (commit := re.match(r"[0-9a-f]{7,64}\b(?![.,]\d)", cell.lower())):
            row.commit = commit[0]
        elif header.role == "complete":
            row.complete = {"yes": True, "true": True, "no": False, "false": False}.get(words(cell))
        elif header.role == "error":
            row.failed |= not _NOT_STATED.fullmatch(words(cell)) and words(cell) not in (
                "0",
                "0 0",
                "false",
                "no",
            )
        elif header.role == "status":
            row.failed |= "failed" in words(cell)
        elif header.role in ("setting", "platform", "unknown") and (
            row.side != "published" or self.hints.is_reference
        ):
            read_setting(header.text, cell, self.report.stated, self.hints)


def _read_figure(cell: str, measure: Measure, row: Statement) -> None:
    if measure in ("tokens", "grep_tokens") and cell.endswith("avg"):
        if measure != "tokens":
            return
        measure = "mean_tokens"
    if measure == "score" and row.query:
        return  # A hit's score, not the suite's.
    if measure == "rank":
        cell = cell.rpartition("-> ")[2]
    if figure := read_number(cell, measure):
        row.figures[measure] = figure
    elif measure == "rank" and words(cell) in ("miss", "not found", "none"):
        row.figures[measure] = Figure(0)
    elif _FAILED.fullmatch(words(cell)):
        row.failed = True
    elif measure in RESULT_FIGURES and not _NOT_STATED.fullmatch(words(cell)):
        row.unreadable = f'"{cell[:40]}" is no value for {measure}'
