"""Reading the lines of a run file: TREC's six columns, or MS MARCO's three. See docs/metrics.md.

A run can have millions of lines. So it is read in blocks, and a regular block is split and checked a column
at a time. Any other block is read line by line, which also finds the line to name in an error.
"""

from __future__ import annotations

import math
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice
from operator import ne
from typing import IO, NamedTuple

from orchestrator.errors import InputError
from orchestrator.limits import in_mib

_TREC_FIELDS, _MARCO_FIELDS = 6, 3
_BLOCK_CHARACTERS = 1 << 15
_SAMPLED_LINES = 40
_LINE_END = "\0"
_RUN_START = re.compile(
    r"(?:[ \t]*(?:#.*)?\n)*[ \t]*[^\s{\[#]\S*[ \t]+"
    r"(?:[Qq]0[ \t]|(?:\S+[ \t]+){2}\d+[ \t]+[-+.\d]|\S+[ \t]+(?:[\d.]+|(?i:rank))[ \t]*(?:\n|\Z))"
)
_TREC_REMEDY = "Write each line as `QUERY Q0 DOCUMENT RANK SCORE TAG`."
_MARCO_REMEDY = "Write each line as `QUERY DOCUMENT RANK`, with the ranks of a query counted from 1."


def looks_like_run(text: str) -> bool:
    return _RUN_START.match(text) is not None


@dataclass
class RankedDocuments:
    """The documents that a run file, such as TREC's, lists for one query, in the file's order.

    `values` are their scores, or their ranks in a file without scores. To save memory, the names on consecutive lines
    are joined by spaces, as one item of `joined_names`.
    """

    joined_names: list[str] = field(default_factory=list)
    values: array[float] = field(default_factory=lambda: array("d"))

    def documents(self) -> list[str]:
        return " ".join(self.joined_names).split(" ")


class _LineIndex:
    """Remembers which query each line of a run file belongs to, so that an error can name a document's line."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._blocks: list[tuple[Sequence[int], str]] = []

    def add(self, columns: _Columns) -> None:
        self._blocks.append((columns.line_numbers, " ".join(columns.queries)))

    def place_of(self, query: str, index: int) -> str:
        """The file and line of the query's document at `index`, counted in the file's order."""
        numbers = (
            number
            for line_numbers, queries in self._blocks
            for number, owner in zip(line_numbers, queries.split(" "), strict=True)
            if owner == query
        )
        return f"{self._source}, line {next(islice(numbers, index, None))}"


class RunLines(NamedTuple):
    """A parsed run file: the ranked documents by query id, and the run's name, `tag`, from TREC's last column.

    `tag` is None for MS MARCO's format of three columns, which has no tag or scores.
    """

    tag: str | None
    by_query: dict[str, RankedDocuments]


class _Columns(NamedTuple):
    line_numbers: Sequence[int]
    queries: Sequence[str]
    documents: Sequence[str]
    values: list[float]
    tag: str | None


def numbered_fields(text: str, first_number: int = 1) -> Iterator[tuple[int, list[str]]]:
    """The number and the whitespace-separated fields of each line that is neither blank nor a comment."""
    for number, line in enumerate(text.split("\n"), first_number):
        if (fields := line.split()) and not fields[0].startswith("#"):
            yield number, fields


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _by_columns(block: str, line_numbers: range, width: int) -> _Columns | None:
    """Parses a block of lines quickly, a column at a time. None unless every line has `width` valid fields."""
    if _LINE_END in block or not block.endswith("\n"):
        return None
    fields, step = block.replace("\n", f" {_LINE_END} ").split(), width + 1
    if fields[width::step] != [_LINE_END] * len(line_numbers) or len(fields) != step * len(line_numbers):
        return None
    queries, is_trec = fields[::step], width == _TREC_FIELDS
    ranks = fields[3 if is_trec else 2 :: step]
    if "#" in block and any(query[0] == "#" for query in queries):
        return None
    if not "".join(ranks).isdecimal() and not (is_trec and math.isfinite(sum(map(_number, ranks)))):
        return None
    try:
        values = list(map(float, fields[4::step] if is_trec else ranks))
    except ValueError:
        return None
    if not math.isfinite(sum(values)):
        return None
    return _Columns(
        line_numbers, queries, fields[2 if is_trec else 1 :: step], values, fields[-2] if is_trec else None
    )


def _trec_line(fields: list[str], place: str) -> tuple[str, str, float, str | None]:
    if len(fields) < _TREC_FIELDS:
        raise InputError(f"{place}: has {len(fields)} of a TREC run's 6 fields.", _TREC_REMEDY)
    query, _, document, rank, printed, tag = fields[:_TREC_FIELDS]
    # A space in a name shifts the fields, and the rank would pass for the score.
    if math.isnan(_number(rank)) or not math.isfinite(score := _number(printed)):
        raise InputError(f"{place}: `{rank[:40]} {printed[:40]}` is not a rank and a score.", _TREC_REMEDY)
    return query, document, score, tag


def _marco_line(fields: list[str], place: str) -> tuple[str, str, float, str | None]:
    if len(fields) != _MARCO_FIELDS:
        raise InputError(f"{place}: has {len(fields)} fields, and the first line has 3.", _MARCO_REMEDY)
    if not (rank := _number(fields[2])).is_integer():
        raise InputError(f"{place}: `{fields[2][:40]}` is not a rank.", _MARCO_REMEDY)
    return fields[0], fields[1], rank, None


def _is_header(fields: list[str]) -> bool:
    return len(fields) == _MARCO_FIELDS and fields[2].lower() == "rank"


def _by_lines(block: str, first_number: int, width: int, source: str) -> _Columns | None:
    """Parses a block of a run file line by line, so that an error can name its line. None if it lists no document."""
    read = _trec_line if width == _TREC_FIELDS else _marco_line
    lines = [
        (number, *read(fields, f"{source}, line {number}"))
        for number, fields in numbered_fields(block, first_number)
        if not _is_header(fields)
    ]
    if not lines:
        return None
    line_numbers, queries, documents, values, tags = zip(*lines, strict=True)
    return _Columns(line_numbers, queries, documents, list(values), tags[-1])


def _check_ranks(query: str, listed: RankedDocuments, lines: _LineIndex) -> None:
    """Raises InputError if a query's ranks, in a run file of three columns, have a gap or a repeat.

    Such ranks would shift documents, and scores put in that column would reverse their order.
    """
    ranks = sorted(listed.values)
    first = 0 if ranks[0] == 0 else 1
    if ranks != list(range(first, first + len(ranks))):
        wanted, rank = next(pair for pair in enumerate(ranks, first) if pair[0] != pair[1])
        last_index = len(ranks) - 1 - listed.values[::-1].index(rank)
        problem = f"has rank {rank:.0f} for {query} where {wanted} is due"
        raise InputError(f"{lines.place_of(query, last_index)}: {problem}.", _MARCO_REMEDY)


def _check_documents(query: str, listed: RankedDocuments, lines: _LineIndex) -> None:
    documents = listed.documents()
    if len(set(documents)) == len(documents):
        return
    first_at: dict[str, int] = {}
    for index, document in enumerate(documents):
        if first_at.setdefault(document, index) != index:
            place = lines.place_of(query, index)
            raise InputError(f"{place}: ranks {document} again for {query}.", "List each document once.")


def blocks_of(file: IO[str], source: str, limit: int) -> Iterator[str]:
    """Yields a run file's text in blocks of whole lines. Raises InputError past `limit` characters.

    `file` must keep undecodable bytes as surrogates.
    """
    size = 0
    while block := file.read(_BLOCK_CHARACTERS):
        rest_of_line = file.readline(_BLOCK_CHARACTERS)
        if len(rest_of_line) == _BLOCK_CHARACTERS:
            raise InputError(f"{source}: has a line too long for a run.", _TREC_REMEDY)
        size += len(block) + len(rest_of_line)
        if size > limit:
            raise InputError(
                f"{source}: is larger than the limit of {in_mib(limit)}.",
                "Check that it is the right file. SAMERUN_RESULT_MIB raises the limit.",
            )
        yield block + rest_of_line


def _add_to_queries(columns: _Columns, by_query: defaultdict[str, RankedDocuments]) -> None:
    """Adds the documents and scores parsed from part of a run file (`columns`) to their queries in `by_query`.

    Consecutive lines of one query are added together. If the query changes every few lines, they are added one by one,
    which is then faster.
    """
    queries = columns.queries
    if sum(map(ne, queries, queries[1:_SAMPLED_LINES])) > _SAMPLED_LINES // 4:
        for query, document, value in zip(queries, columns.documents, columns.values, strict=True):
            listed = by_query[query]
            listed.joined_names.append(document)
            listed.values.append(value)
        return
    end = 0
    for query, lines in groupby(queries):
        start, end = end, end + len(list(lines))
        listed = by_query[query]
        listed.joined_names.append(" ".join(columns.documents[start:end]))
        listed.values.fromlist(columns.values[start:end])


def read_run_lines(blocks: Iterable[str], source: str) -> RunLines:
    """Parses a run file from `blocks` of whole lines. The first line decides how many columns there are."""
    by_query: defaultdict[str, RankedDocuments] = defaultdict(RankedDocuments)
    lines = _LineIndex(source)
    tag, width, number = None, 0, 1
    for block in blocks:
        line_numbers = range(number, number := number + block.count("\n"))
        if not block.isascii() and (undecoded := re.search("[\udc80-\udcff]", block)):
            line = line_numbers.start + block.count("\n", 0, undecoded.start())
            raise InputError(f"{source}, line {line}: is not valid UTF-8.", "Save it as UTF-8.")
        if not width and (first := next(numbered_fields(block), None)):
            width = _MARCO_FIELDS if len(first[1]) == _MARCO_FIELDS and first[1][1] != "Q0" else _TREC_FIELDS
        columns = width and (
            _by_columns(block, line_numbers, width) or _by_lines(block, line_numbers.start, width, source)
        )
        if columns:
            tag = columns.tag
            lines.add(columns)
            _add_to_queries(columns, by_query)
    if not by_query:
        raise InputError(f"{source}: ranks no documents.", _TREC_REMEDY)
    for query, listed in by_query.items():
        _check_documents(query, listed, lines)
        if tag is None:
            _check_ranks(query, listed, lines)
    return RunLines(tag, by_query)
