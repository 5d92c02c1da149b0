"""A result as a TREC run and its labels as qrels, which give the same figures in trec_eval."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from orchestrator.errors import InputError
from orchestrator.results.model import QueryResult, Result
from orchestrator.results.targets import Targets
from orchestrator.results.trec import is_run_file
from orchestrator.text import count_of

# Characters to escape: those that would split a field or start a comment, and `%` and `~`, which this module uses.
_UNSAFE = re.compile(r"[\s\x00-\x1f\x7f-\x9f%~]|^#")
_SPACE = re.compile(r"\s")


def _has_documents(result: Result) -> bool:
    return bool(result.repositories) and result.repositories[0].has_documents


def _field(text: str, result: Result) -> str:
    if is_run_file(result):
        return text
    if _has_documents(result):
        # The original qrels name each document as it is. Only a space cannot stand in a TREC line.
        return _SPACE.sub(lambda found: quote(found[0]), text)
    return _UNSAFE.sub(lambda found: "%7E" if found[0] == "~" else quote(found[0]), text) or "-"


def _rows(result: Result) -> Iterator[tuple[str, QueryResult]]:
    """Yields each query of the result with the id that it gets in exported TREC files.

    That is its own id, or REPOSITORY/ID if any id is used in more than one repository.
    """
    rows = list(result.rows())
    is_unique = len({query.id for _, query in rows}) == len(rows)
    for repository, query in rows:
        yield _field(query.id if is_unique else f"{repository.id}/{query.id}", result), query


def _new_name(name: str, taken: set[str]) -> str:
    number, unique = 1, name
    while unique in taken:
        number += 1
        unique = f"{name}~{number}"
    taken.add(unique)
    return unique


def _target_names(targets: Targets, result: Result) -> list[str]:
    taken: set[str] = set()
    return [_new_name(_field(labels[0].hit, result), taken) for labels in targets.labels]


def qrels_text(result: Result) -> str:
    """The result's labels in TREC's qrels format.

    Each place that a query should find is one document, named after its label, so the file is the same for every tool.
    """
    lines = []
    for id, query in _rows(result):
        targets = Targets(query)
        grades = dict(zip(_target_names(targets, result), targets.grades, strict=True))
        for label in query.relevant:
            if label.grade <= 0:
                grades.setdefault(_field(label.hit, result), label.grade)
        lines += [f"{id} 0 {name} {grade}\n" for name, grade in grades.items()]
    return "".join(lines)


def run_text(result: Result) -> str:
    """The result's hits in TREC's run format.

    The highest-ranked hit that matches a label gets the document id that the label has in the exported qrels. Other
    hits use their location as the id. Scores are derived from ranks, since trec_eval sorts by score.
    """
    lines, tag = [], _field(result.tool.name, result)
    for id, query in _rows(result):
        targets = Targets(query)
        names, first_met = _target_names(targets, result), dict(targets.first_met(query.hits))
        taken, ranked = set(names), targets.ranked(query.hits)
        for rank, hit in enumerate(ranked, 1):
            if rank in first_met:
                name = names[max(sorted(first_met[rank]), key=targets.grades.__getitem__)]
            else:
                name = _new_name(_field(hit.location, result), taken)
            lines.append(f"{id} Q0 {name} {rank} {len(ranked) - rank + 1} {tag}\n")
    return "".join(lines)


def render_trec(results: Sequence[Result], format: str) -> str:
    if len(results) != 1:
        raise InputError(
            f"--format {format}: holds one result, and there are {len(results)}.", "Name one file."
        )
    return qrels_text(results[0]) if format == "qrels" else run_text(results[0])


def export_warnings(result: Result) -> list[str]:
    """Warnings for each way in which trec_eval would score the exported run differently from samerun."""
    labelled = [query for _, query in result.rows() if query.is_labelled]
    warnings = []
    if empty := sum(not query.hits for query in labelled):
        warnings.append(
            f"{count_of(empty, 'query has', 'queries have')} no hits, and so no line. Pass -c to trec_eval."
        )
    if shared := sum(any(len(find.grades) > 1 for find in Targets(q).finds(q.hits)) for q in labelled):
        warnings.append(
            f"In {count_of(shared, 'query', 'queries')} one hit meets several targets. A TREC line names only "
            "one, so recall and MAP will be lower there."
        )
    ids = (name for query in labelled for name in (query.id, *query.wanted))
    if _has_documents(result) and (spaced := next(filter(_SPACE.search, ids), None)):
        warnings.append(
            f"A TREC line cannot hold the space in an id such as `{spaced[:80]}`, so it is escaped and will not "
            "match the original qrels. Score the run against those of `--format qrels`."
        )
    return warnings
