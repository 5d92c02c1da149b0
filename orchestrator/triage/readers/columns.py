"""Decides what each column of figures holds, and whose they are."""

from collections import defaultdict
from dataclasses import replace

from orchestrator.errors import InputError
from orchestrator.triage.measures import BASELINES, CONTEXT, COUNTS
from orchestrator.triage.names import find_repo, mentioned_repos, only, words
from orchestrator.triage.readers.grids import PastedTable
from orchestrator.triage.readers.headers import Header, read_header
from orchestrator.triage.readers.numbers import looks_like_a_count, looks_like_a_metric, looks_numeric
from orchestrator.triage.report import Hints, Owner, Statement

# By a column's index: the statement that each of its cells makes, but for the row and the figure.
Columns = dict[int, Statement]


def read_columns(table: PastedTable, headers: list[Header], scope: Statement, hints: Hints) -> Columns:
    """The columns that hold figures. Where a row's label names the measure, a column need not."""
    rivals: defaultdict[tuple[str, ...], Columns] = defaultdict(dict)
    for index, header in enumerate(headers):
        repo = find_repo(header.text, hints.repos) or only(mentioned_repos(header.text, hints.repos))
        method = find_repo(header.text, hints.methods)
        if is_named(header, index, hints):
            header = replace(header, role="figure", measure=hints.measure or header.measure)
        header = replace(header, role="figure") if repo or method else header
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
    """Empty if nothing names it, and None if the column holds no figures. `usual` is the caption's."""
    if header.role != "figure" and not (header.role == "unknown" and any(map(looks_numeric, cells))):
        return None
    has_metrics = any(map(looks_like_a_metric, cells))
    # People call any metric a score.
    is_vague = header.measure == "score" and has_metrics and usual
    if header.name in hints.measures or (header.measure and not is_vague):
        return header.measure or header.name
    others = [each for each in headers if each.measure not in ("", "score", *CONTEXT, *BASELINES)]
    if any(each.role == "label" for each in headers) and not others:
        return hints.measure
    if header.role == "unknown":
        is_one_more = any(each.side != "published" for each in others)
        if has_metrics and (is_one_more or (hints.is_reference and not usual and not others)):
            return header.name
        if is_one_more or not (has_metrics or 2 * sum(map(looks_like_a_count, cells)) > len(cells)):
            return None
    # "Mine" beside "MRR" is an MRR.
    at = next((at for at, each in enumerate(headers) if each.text == header.text), 0)
    beside = [each.measure for each in (*headers[:at][::-1], *headers[at:]) if each in others]
    fitting = (name for name in (hints.measure, *beside, usual) if name and (name in COUNTS) != has_metrics)
    return next(fitting, "" if has_metrics else "tokens")


def _with_owners(columns: Columns, table: PastedTable, headers: list[Header], hints: Hints) -> Columns:
    """Of several columns for one measure, one is wanted, or all if they are repeats."""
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
    # Beside one side's figures stand the other's, whatever the caption says.
    other: Owner | None = "cited" if wanted in sides.values() else "own" if sides else None
    return {i: replace(each, owner=sides.get(i) or other or each.owner) for i, each in columns.items()}


def _are_results(column: Statement, table: PastedTable) -> bool:
    cells = [cell for _, cells in table.rows for cell in cells]
    measures = {column.measure, *(read_header(cell).measure for cell in cells)}
    return any(map(looks_like_a_metric, cells)) or bool(measures - {"", *CONTEXT})
