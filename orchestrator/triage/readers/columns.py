"""Decides which columns of a table hold the reporter's own figures."""

from collections import defaultdict
from dataclasses import dataclass

from orchestrator.errors import InputError
from orchestrator.triage.names import find_repo, mentioned_repos, words
from orchestrator.triage.readers.grids import PastedTable
from orchestrator.triage.readers.headers import Header, read_header
from orchestrator.triage.readers.numbers import looks_like_a_count, looks_numeric
from orchestrator.triage.report import RESULT_FIGURES, Hints, Measure, Owner


@dataclass(frozen=True)
class Column:
    index: int
    header: Header
    measure: Measure | None
    repo: str = ""

    @property
    def side(self) -> Owner | None:
        return self.header.side or None


def choose_columns(grid: PastedTable, headers: list[Header], hints: Hints, *, labelled: bool) -> list[Column]:
    """The columns to read. In a `labelled` table each row's label names its measure."""
    rivals: defaultdict[tuple[Measure | None, str], list[Column]] = defaultdict(list)
    # A column of unknown meaning counts only where nothing else could hold the reporter's figures.
    unknown_counts = labelled or (
        any(header.role in ("repo", "query", "query_id") or header.side for header in headers)
        and all(header.side == "published" for header in headers if header.measure in RESULT_FIGURES)
    )
    for index, header in enumerate(headers):
        named = is_named(header, index, hints)
        considered = header.role == "figure" or (header.role == "unknown" and unknown_counts)
        if not named and not (considered and _holds_figures(grid, index, header, hints, labelled)):
            continue
        repos = mentioned_repos(header.text, hints.repos)
        repo = find_repo(header.text, hints.repos) or (repos[0] if len(repos) == 1 else "")
        measure = None if labelled else _measure(header, hints, named)
        rivals[measure, repo].append(Column(index, header, measure, repo))
    return [column for columns in rivals.values() for column in _settle(columns, grid, hints)]


def _measure(header: Header, hints: Hints, named: bool) -> Measure:
    if hints.measure and not hints.is_reference and (named or header.measure is None):
        return hints.measure
    return header.measure or "tokens"


def is_named(header: Header, index: int, hints: Hints) -> bool:
    return bool(hints.column) and (
        words(hints.column) == words(header.text) or hints.column == str(index + 1)
    )


def _holds_figures(grid: PastedTable, index: int, header: Header, hints: Hints, labelled: bool) -> bool:
    cells = [cells[index] for _, cells in grid.rows if index < len(cells) and cells[index]]
    if labelled:
        return header.role == "figure" or any(map(looks_numeric, cells))
    if header.measure:
        return any(character.isdigit() for cell in cells for character in cell)
    fits = looks_numeric if hints.measure else looks_like_a_count
    return 2 * sum(map(fits, cells)) > len(cells)


def _settle(columns: list[Column], grid: PastedTable, hints: Hints) -> list[Column]:
    """Of several columns for one measure, the wanted one, or all if they are repeats."""
    named = [column for column in columns if is_named(column.header, column.index, hints)]
    if named:
        return [Column(c.index, Header(c.header.text, "figure"), c.measure, c.repo) for c in named]
    wanted = "published" if hints.is_reference else "own"
    chosen = (
        [c for c in columns if c.side == wanted or (c.header.is_repeat and not c.side and wanted == "own")]
        or [c for c in columns if not c.side]
        or columns
    )
    if len(chosen) == 1 or all(column.header.is_repeat for column in chosen):
        return chosen
    # With a column named, a table that lacks it is not the one that was meant.
    if hints.column or not _are_results(chosen[0], grid):
        return []
    names = " and ".join(f'"{column.header.text}" (column {column.index + 1})' for column in chosen[:5])
    whose = "the reference's" if hints.is_reference else "the reporter's"
    raise InputError(
        f"{grid.place}: cannot tell which of {names} holds {whose} figures.",
        f"Give its name or number with {hints.column_flag}.",
    )


def _are_results(column: Column, grid: PastedTable) -> bool:
    if column.measure is not None:
        return column.measure in RESULT_FIGURES
    return any(read_header(cell).measure in RESULT_FIGURES for _, cells in grid.rows for cell in cells)
