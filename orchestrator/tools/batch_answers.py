"""Splits what a `batch` step wrote into each query's hits. It reads a TREC run, JSON, or lines that match a pattern."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple
from urllib.parse import unquote

from jmespath.exceptions import JMESPathError
from msgspec.structs import replace

from orchestrator.results.model import Hit
from orchestrator.suites.places import parse_place
from orchestrator.text import count_of
from orchestrator.tools.answers import Subfolder, UnreadableAnswer, parse_json, pick, read_hits, unreadable
from orchestrator.tools.model import Hits
from orchestrator.worker.failure import TRY_IT

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_RANK_AND_SCORE = rf"\s+(?P<rank>\d+(?:\.0*)?)\s+(?P<score>{_NUMBER})\s+"
_TREC_LINE = re.compile(rf"(?P<query>\S+)\s+\S+\s+(?P<document>\S+){_RANK_AND_SCORE}\S+")
# An id, a path or a tag may hold spaces. Then the line is read with its longest path, and with its shortest.
_SPACED_TREC_LINES = [
    re.compile(rf"(?P<query>.+?)\s+[Qq]0\s+(?P<document>{document}){_RANK_AND_SCORE}\S.*")
    for document in (".+", ".+?")
]
_MARKER = re.compile(r"\sQ0\s")
_LONGEST_TREC_LINE = 4096
# Where the id of a record's query is looked for, unless `query` says. In a hit, `id` is more likely the hit's own.
_ID_KEYS_OF_AN_ANSWER = ("query_id", "qid", "id", "query")
_ID_KEYS_OF_A_HIT = ("query_id", "qid", "query", "id")
# Every output format is converted to hits with these keys, so that `read_hits` validates them all alike.
_PLAIN_HITS = Hits(line="line", end_line="end_line", id="id", score="score")


@dataclass
class BatchAnswers:
    """The outcome of asking a tool all queries in one call: by query id, either its `hits` or its `errors` message."""

    hits: dict[str, list[Hit]] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def longest(self) -> int:
        return max(map(len, self.hits.values()), default=0)


class _Parts(NamedTuple):
    """The output of a tool that answers all queries in one call, split into `answers` by query id.

    `rule` says how to read hits from one answer. With `has_record_per_hit`, the output has one record for each hit, so
    a query that is absent from it found nothing.
    """

    answers: Mapping[str, Any]
    rule: Hits
    has_record_per_hit: bool = True
    notes: Sequence[str] = ()


def read_batch(text: str, rule: Hits, asked: Collection[str], subfolder: Subfolder) -> BatchAnswers:
    """Reads the hits of each `asked` query id from the output of a tool that answers all queries in one call.

    Damaged output fails every query. The machine's paths in `text` must already be replaced by placeholders such as
    `<root>`.
    """
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    try:
        parts = _take_apart(text, rule, set(asked), subfolder)
    except UnreadableAnswer as error:
        return BatchAnswers(errors=dict.fromkeys(asked, str(error)))
    read = BatchAnswers(notes=list(parts.notes))
    unasked = min(parts.answers.keys() - set(asked), default=None)
    for id in asked:
        if id in parts.answers:
            try:
                found = read_hits(json.dumps(parts.answers[id]), parts.rule, subfolder)
                read.hits[id] = [hit for hit, _ in found]
            except UnreadableAnswer as error:
                read.errors[id] = str(error)
        elif unasked is not None:
            read.errors[id] = (
                f"The run has nothing for this query, but answers `{unasked[:80]}`, which was not asked. "
                "Name each query by its `id` in `{queries}`."
            )
        elif parts.has_record_per_hit:
            read.hits[id] = []
        else:
            read.errors[id] = "The run has no record for this query. Write one for each, even without hits."
    if silent := [id for id in read.hits if id not in parts.answers]:
        read.notes.append(
            f"The run has no line for {count_of(len(silent), 'query', 'queries')} of {len(asked):,}, "
            f"such as `{silent[0]}`. That counts as finding nothing."
        )
    paths = [hit.path for hits in read.hits.values() for hit in hits]
    if paths and not subfolder.has_documents and not any(path in subfolder.files for path in paths):
        read.notes.append(
            f"No hit of the run names a file of the repository; the first is `{paths[0][:120]}`."
        )
    return read


def _take_apart(text: str, rule: Hits, asked: set[str], subfolder: Subfolder) -> _Parts:
    plain = replace(_PLAIN_HITS, first_line=rule.first_line)
    if rule.pattern:
        return _Parts(_matches_by_query(text, rule), replace(plain, sort=rule.sort))
    first_word = next(iter(text.split(maxsplit=1)), "")
    if first_word.startswith(("{", "[")) and first_word not in asked:
        try:
            return _json_parts(text, rule, plain, subfolder)
        except JMESPathError as error:
            raise unreadable(f"does not fit the definition ({str(error)[:200]})", text) from error
    if rule.list != "@" or rule.answers:
        raise unreadable("is not JSON", text)
    return _trec_parts(text, plain, asked, subfolder, lowest_first=rule.sort == "ascending")


def _matches_by_query(text: str, rule: Hits) -> dict[str, list[dict[str, str]]]:
    by_query = defaultdict(list)
    for match in re.finditer(rule.pattern or "", text, re.MULTILINE):
        groups = {name: value for name, value in match.groupdict().items() if value}
        by_query[groups.get("query", "")].append(groups)
    says_empty = rule.empty is not None and re.search(rule.empty, text, re.MULTILINE)
    if not by_query and text.strip() and not says_empty:
        raise unreadable("matches neither `pattern` nor `empty`", text)
    return by_query


class _TrecLine(NamedTuple):
    query: str
    document: str
    rank: float
    score: float


def _match_trec_line(line: str, subfolder: Subfolder) -> re.Match[str] | None:
    if match := _TREC_LINE.fullmatch(line):
        return match
    # With a second `Q0`, it is two lines that have run together.
    if len(line) > _LONGEST_TREC_LINE or len(_MARKER.findall(line)) > 1:
        return None
    longest, shortest = (form.fullmatch(line) for form in _SPACED_TREC_LINES)
    names_a_file = longest and _is_file(parse_place(longest["document"].strip()).path, subfolder)
    return longest if names_a_file else shortest


def _is_file(path: str, subfolder: Subfolder) -> bool:
    return subfolder.relative_path(path) in subfolder.files


def _trec_lines(text: str, asked: set[str], subfolder: Subfolder) -> Iterator[_TrecLine]:
    seen = set()
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        match = _match_trec_line(line, subfolder)
        if not line or (line.startswith("#") and (match is None or match["query"] not in asked)):
            continue
        if match is None:
            raise UnreadableAnswer(
                f"Line {number} of the run is not `QUERY Q0 PATH RANK SCORE TAG`: {line[:120]!r}. "
                f"Write only such lines, or describe the format under [hits].{TRY_IT}"
            )
        query = match["query"]
        query = unquote(query) if query not in asked and unquote(query) in asked else query
        found = _TrecLine(query, match["document"].strip(), float(match["rank"]), float(match["score"]))
        if found in seen:
            raise UnreadableAnswer(
                f"Line {number} of the run repeats an earlier one: {line[:120]!r}. Write each hit once."
            )
        seen.add(found)
        yield found


def _trec_parts(
    text: str, rule: Hits, asked: set[str], subfolder: Subfolder, *, lowest_first: bool
) -> _Parts:
    by_query = defaultdict(list)
    for line in _trec_lines(text, asked, subfolder):
        by_query[line.query].append(line)
    for lines in by_query.values():
        # Sort by score, as trec_eval does. Ties keep the tool's rank, where trec_eval would sort them by name.
        lines.sort(key=lambda line: (line.score if lowest_first else -line.score, line.rank))
    notes = []
    if reordered := sum(any(a.rank > b.rank for a, b in pairwise(lines)) for lines in by_query.values()):
        notes.append(
            f"The run's ranks contradict its scores in {count_of(reordered, 'query', 'queries')}. The scores "
            'decide, as in trec_eval. If a lower one is better, set `sort = "ascending"` under [hits].'
        )
    answers = {
        query: [_plain_hit(line.document, line.score, subfolder) for line in lines]
        for query, lines in by_query.items()
    }
    return _Parts(answers, rule, notes=notes)


def _plain_hit(document: str, score: float, subfolder: Subfolder) -> dict[str, Any]:
    """Makes a hit's fields from a score and a name such as `a.py`, `a.py:12` or `a.py:12-30`."""
    path, lines = (document, None) if subfolder.has_documents else parse_place(document)
    # TREC has no room for a space in a name, so some scripts escape it.
    if "%" in path and not _is_file(path, subfolder) and _is_file(unquote(path), subfolder):
        path = unquote(path)
    line, end_line = lines or (None, None)
    return {"path": path, "line": line, "end_line": None if end_line == line else end_line, "score": score}


def _json_values(text: str) -> Any:
    """Parses `text` as one JSON value, or else as JSON Lines, which gives a list."""
    try:
        return parse_json(text, "hits")
    except UnreadableAnswer:
        lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
        if not lines[0][1].rstrip().endswith("}"):
            raise
    values = []
    for number, line in lines:
        try:
            values.append(parse_json(line, "hits"))
        except UnreadableAnswer as error:
            raise UnreadableAnswer(f"At line {number} of the run: {error}") from error
    return values


def _json_parts(text: str, rule: Hits, plain: Hits, subfolder: Subfolder) -> _Parts:
    records = pick(rule.answers or "@", _json_values(text))
    one_answer = replace(rule, json_lines=False)
    id_of = partial(_query_id, rule)
    if isinstance(records, dict) and id_of(records) is None:
        if rule.list == "@" and records and all(map(_is_table_of_scores, records.values())):
            answers = {
                id: [_plain_hit(path, score, subfolder) for path, score in scores.items()]
                for id, scores in records.items()
            }
            return _Parts(answers, replace(plain, sort=rule.sort or "descending"))
        return _Parts(records, one_answer, has_record_per_hit=False)
    # One line of JSON Lines reads as an object.
    records = [records] if isinstance(records, dict) else records
    if not isinstance(records, list):
        raise unreadable(f"has no list or object at `{rule.answers}`", text)
    by_query = _by_query(records, id_of)
    if rule.list == "@":
        return _Parts(by_query, one_answer)
    for id, answers_to_it in by_query.items():
        if len(answers_to_it) > 1:
            raise UnreadableAnswer(f"The run answers `{id[:80]}` twice. Write one record for each query.")
    return _Parts({id: only for id, (only,) in by_query.items()}, one_answer, has_record_per_hit=False)


def _is_table_of_scores(value: Any) -> bool:
    """Whether `value` maps documents to scores, which is how BEIR, ranx and pytrec_eval store hits."""
    return isinstance(value, dict) and all(type(score) in (int, float) for score in value.values())


def _query_id(rule: Hits, record: Any) -> str | None:
    is_hit = rule.list == "@"
    keys = [key for key in _ID_KEYS_OF_A_HIT if key != rule.id] if is_hit else _ID_KEYS_OF_AN_ANSWER
    values = (pick(key, record) for key in ([rule.query] if rule.query else keys))
    return next((str(value) for value in values if type(value) in (str, int)), None)


def _by_query(records: Sequence[Any], id_of: Callable[[Any], str | None]) -> dict[str, list[Any]]:
    by_query = defaultdict(list)
    for number, record in enumerate(records, 1):
        if (id := id_of(record)) is None:
            raise UnreadableAnswer(
                f"Record {number} of the run does not name its query: {json.dumps(record)[:120]}. "
                f"Give it the query's `id`, or say where that is with `query` under [hits].{TRY_IT}"
            )
        by_query[id].append(record)
    return by_query
