"""Reads the figures out of a table in a user's report, whatever its format. Each becomes a `Statement`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean

from orchestrator.errors import InputError
from orchestrator.triage.measures import BASELINES, CONTEXT, COUNTS, FROM_TOKENS, title_of
from orchestrator.triage.names import find_repo, mentioned_repos, only, words
from orchestrator.triage.readers import numbers
from orchestrator.triage.readers.environment import NOT_STATED, read_setting
from orchestrator.triage.readers.grids import PastedTable
from orchestrator.triage.readers.headers import KEYS, UNITS, Header, Role, read_header
from orchestrator.triage.readers.numbers import looks_like_a_count, looks_like_a_metric, looks_numeric
from orchestrator.triage.readers.sentences import read_sentences
from orchestrator.triage.readers.wording import says, side_in
from orchestrator.triage.report import Figure, Hints, Owner, Report, Statement

_AVERAGE = re.compile(r"((macro|micro|overall) )?(average|avg|mean|median)( \d+ .*)?")
_TOTAL = re.compile(
    rf"(grand |sub ?)?(totals?|sum|overall|all)( \d+ .*| tokens| repos\w*| queries)?|{_AVERAGE.pattern}"
)
_FAILED = {"status": ".*failed", "error": f"(?!({NOT_STATED}|0|0 0|false|no)$)"}
_TWO_IN_ONE = re.compile(r"(.+?) ?(\(|->|→|=>| / | vs\.? )(?![-+−±])(.+?)\)?")
# For each column's index, what its cells have in common (such as metric and owner), as a Statement without a figure.
Columns = dict[int, Statement]


class TableReader:
    """Reads the figures from one table that a user pasted, and notes in `report` what it understood and skipped.

    `scope` holds what the headings above the table said, such as the repository.
    """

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
        unused = (
            header for index, header in enumerate(self.headers) if header.text and index not in self.columns
        )
        report.has_timings |= any(says(r"time|latency|p\d\d|ms", header.name) for header in self.headers)
        if names := [f'"{header.text}"' for header in unused if header.role in ("unknown", "other", "delta")]:
            report.passed_over.append(f"{table.place}: columns {', '.join(names)}")
        return self.said

    def _role_by_cells(self, index: int) -> Role:
        """What the column at `index` holds, such as `repo` or `figure`, going by its cells as well as its header.

        For example, a column with an unknown header whose cells are the reference's queries is a `query` column.
        """
        role, cells, hints = self.headers[index].role, self.table.column(index)[:50], self.hints
        taken = {header.role for header in self.headers}
        # If a column names the rows, then fractions under a header such as "CPU" or "Docker" are another run's
        # figures. In a table with a "moved" column, they are changes instead.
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
        """Yields the figures, facts and remarks in one row of the table. `scope` holds the defaults for them.

        A blank repository or method cell means the same as in the row above.
        """
        named = {header.role: cell for header, cell in [*zip(self.headers, cells, strict=False)][::-1]}
        filled, width = [cell for cell in cells if cell], len(self.headers)
        is_prose = len(cells) < width and not _has_numbers(cells)
        if len(filled) == 1 and (repo := find_repo(filled[0], self.hints.repos)):
            self.scope = replace(self.scope, repo=repo)
        elif not filled or _TOTAL.fullmatch(words(named.get("platform", ""))):
            return
        elif not (row := self._keyed(named, scope, cells)) or is_prose:
            for statement in read_sentences(" ".join(filled), scope, self.hints):
                yield statement if row or statement.remark else replace(statement, remark="unread")
        elif any(cells[width:]) or len(cells) < width:
            # Cells that may have slipped into their neighbours' columns cannot be trusted.
            yield replace(row, measure="unreadable", text=f"{len(cells)} cells under {width} headers")
        else:
            self.scope = replace(self.scope, repo=row.repo or scope.repo, method=row.method)
            is_average = any(_AVERAGE.fullmatch(words(named.get(role, ""))) for role in KEYS)
            for index, (header, cell) in enumerate(zip(self.headers, cells, strict=False)):
                if column := self.columns.get(index):
                    said = self._read_cell(header, cell, column, row, read_header(named.get("label", "")))
                    yield from (
                        statement
                        for statement in said
                        if not (is_average and self._is_mean_of_rows(statement))
                    )
                else:
                    yield from self._read_remark(header, cell, row)

    def _keyed(self, named: dict[Role, str], row: Statement, cells: list[str]) -> Statement | None:
        """Returns a copy of `row` with the repository, query, method and platform that a table row's cells name.

        `named` holds the cells by the role of their column. Returns None if the query cell is blank in a row that is
        no total.
        """
        repo, query = named.get("repo", ""), named.get("query") or named.get("query_id", "")
        row = replace(row, method=named.get("method") or row.method).on(named.get("platform") or row.platform)
        if _TOTAL.fullmatch(words(repo)) or words(query).startswith("grand total"):
            return replace(row, repo="", is_total=True)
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
        """Yields the figures in one table cell: usually one, or two for a cell such as `0.71 -> 0.55`.

        `column` and `row` hold what is known from its column and its row. The row's `label` may name the metric, the
        method, or whose figure it is.
        """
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
            return (replace(s, guess="") for s in read_sentences(text.replace("(  ", "("), said, self.hints))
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
                yield replace(row, remark="complaint", text=f"{header.text}: {cell}")
        elif row.is_reporters or self.hints.is_reference:
            read_setting(header.text, cell, self.report.stated, self.hints)
            if (role in ("status", "unknown") or "note" in header.name) and not _has_numbers([cell]):
                yield from read_sentences(cell, row, self.hints)

    def _is_mean_of_rows(self, average: Statement) -> bool:
        """Whether the figure in a pasted table's "average" row is just the mean of the rows above, and can be skipped.

        The rows are compared one by one anyway. If the user pasted only some, their mean would not match the
        reference's.
        """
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
            yield replace(said, remark="complaint", text=cell)
    elif re.match(r"(errors?|failed|crash(ed)?|timeout|timed out|missing)\b", word):
        yield replace(said, measure="failed")
    elif measure not in CONTEXT and not re.fullmatch(NOT_STATED, word) and (measure or not word.isalpha()):
        problem = f'"{cell[:40]}" is no value for {title_of(measure) or "a metric"}'
        yield replace(said, measure="unreadable", text=problem)


def _has_numbers(cells: list[str]) -> bool:
    return any(map(numbers.looks_numeric, cells))


def read_columns(table: PastedTable, headers: list[Header], scope: Statement, hints: Hints) -> Columns:
    """Finds the columns of a pasted table that hold figures.

    Returns, by column index, each one's metric and whether its figures are the user's or quoted. The metric may be
    empty, since each row's label can name it instead.
    """
    rivals: defaultdict[tuple[str, ...], Columns] = defaultdict(dict)
    for index, header in enumerate(headers):
        repo = find_repo(header.text, hints.repos) or only(mentioned_repos(header.text, hints.repos))
        method = find_repo(header.text, hints.methods)
        if is_named(header, index, hints):
            header = replace(header, role="figure", measure=hints.measure or header.measure)
        header = replace(header, role="figure") if find_repo(header.text, hints.repos) or method else header
        measure = _measure(header, table.column(index), headers, hints.measure or scope.measure, hints)
        if hints.is_reference and header.role == "unknown" and measure and measure == scope.measure:
            # Under a caption that names the metric, a published table's columns are methods or datasets.
            repo, method = ("", header.text) if any(h.role == "repo" for h in headers) else (header.text, "")
        if measure is not None:
            column = replace(scope, measure=measure, repo=repo, method=method)
            rivals[column.row][index] = replace(column, is_repeat=header.is_repeat or scope.is_repeat)
    settled = (_with_owners(columns, table, headers, hints) for columns in rivals.values())
    return {index: column for columns in settled for index, column in columns.items()}


def is_named(header: Header, index: int, hints: Hints) -> bool:
    return bool(hints.column) and (words(hints.column) == header.name or hints.column == str(index + 1))


def _measure(header: Header, cells: list[str], headers: list[Header], usual: str, hints: Hints) -> str | None:
    """The metric or count that a column holds: "" if nothing names it, and None if the column holds no figures.

    `usual` is the metric that --measure or the text above the table names.
    """
    if header.role != "figure" and not (header.role == "unknown" and any(map(looks_numeric, cells))):
        return None
    has_metrics = any(map(looks_like_a_metric, cells))
    # People call any metric a score.
    is_vague = header.measure == "score" and has_metrics and usual
    if header.name in hints.measures or (header.measure and not is_vague):
        return header.measure or header.name
    others = [other for other in headers if other.measure not in ("", "score", *CONTEXT, *BASELINES)]
    if any(other.role == "label" for other in headers) and not others:
        return hints.measure
    if header.role == "unknown":
        is_one_more = any(other.side != "published" for other in others)
        if has_metrics and (is_one_more or (hints.is_reference and not usual and not others)):
            # Next to one metric, this column may be another run of it. Next to several, it must be a further metric.
            return header.name if hints.is_reference or len({h.measure for h in others}) < 2 else None
        if is_one_more or not (has_metrics or 2 * sum(map(looks_like_a_count, cells)) > len(cells)):
            return None
    # "Mine" beside "MRR" is an MRR.
    at = next((at for at, other in enumerate(headers) if other.text == header.text), 0)
    beside = [other.measure for other in (*headers[:at][::-1], *headers[at:]) if other in others]
    fitting = (name for name in (hints.measure, *beside, usual) if name and (name in COUNTS) != has_metrics)
    return next(fitting, "" if has_metrics else "tokens")


def _with_owners(columns: Columns, table: PastedTable, headers: list[Header], hints: Hints) -> Columns:
    """Returns `columns`, which all hold the same metric, each marked as the user's figures or as quoted ones.

    Raises InputError if it cannot tell which column is the user's.
    """
    sides: dict[int, Owner] = {index: side for index in columns if (side := headers[index].side)}
    wanted: Owner = "published" if hints.is_reference else "own"
    plain = [index for index in columns if index not in sides]
    # In a README, "ours" is what was published.
    ours = [index for index in columns if hints.is_reference and "ours" in headers[index].name.split()]
    if named := [index for index in columns if is_named(headers[index], index, hints)] or ours:
        sides = {i: wanted if i in named else "own" if hints.is_reference else "published" for i in columns}
    elif len(plain) > 1 and wanted not in sides.values() and _are_results(columns[plain[0]], table):
        if hints.column:
            return {}  # With a column named, a table that lacks it is not the one that was meant.
        names = " and ".join(f'"{headers[index].text}" (column {index + 1})' for index in plain[:5])
        whose = "the reference's" if hints.is_reference else "the reporter's"
        remedy = f"Give its name or number with {hints.column_flag}."
        raise InputError(f"{table.place}: cannot tell which of {names} holds {whose} figures.", remedy)
    # If one column is labelled as one side's, the unlabelled ones are the other's, whatever the caption says.
    other: Owner | None = "cited" if wanted in sides.values() else "own" if sides else None
    return {i: replace(column, owner=sides.get(i) or other or column.owner) for i, column in columns.items()}


def _are_results(column: Statement, table: PastedTable) -> bool:
    cells = [cell for _, cells in table.rows for cell in cells]
    measures = {column.measure, *(read_header(cell).measure for cell in cells)}
    return any(map(looks_like_a_metric, cells)) or bool(measures - {"", *CONTEXT})
