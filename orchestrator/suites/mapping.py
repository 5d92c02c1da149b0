"""Reads a suite's repositories and queries from the user's own data files. See docs/label-files.md."""

from __future__ import annotations

import dataclasses
import glob
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import asdict, replace

from orchestrator.documents import Document
from orchestrator.errors import suggest
from orchestrator.suites.data_files import DataFile, read_data_file
from orchestrator.suites.expressions import REPO, key_expression, syntax_problem, with_repository
from orchestrator.suites.fields import expressions_of, query_in, repository_id_in, repository_in
from orchestrator.suites.lock import lock_path_of
from orchestrator.suites.model import QueriesFrom, Query, RecordSource, RepositoriesFrom, Repository, Suite
from orchestrator.suites.normalize import ids_from_texts
from orchestrator.suites.records import Record, find_files, records_in, search_folders, shown
from orchestrator.text import count_of


def _table_name(source: RecordSource) -> str:
    return "queries_from" if isinstance(source, QueriesFrom) else "repositories_from"


def _patterns(source: RecordSource) -> list[str]:
    return [source.files] if isinstance(source.files, str) else source.files


def _names_repository(source: RecordSource) -> bool:
    return any(REPO in text for text in (*_patterns(source), source.list or ""))


class MappedFiles:
    """Reads repositories and queries from the data files (JSON, CSV and so on) that a suite names, each file once.

    `warnings` names the queries that have no labels, and the repositories dropped for having no queries.
    """

    def __init__(self, document: Document) -> None:
        self._document = document
        self._own_files = {document.path.resolve(), lock_path_of(document.path).resolve()}
        self.files: dict[Path, DataFile] = {}
        self.warnings: list[str] = []

    def repositories(self, suite: Suite) -> list[Repository]:
        """The repositories written in the suite and those read from data files, with all their queries."""
        for source in filter(None, (suite.repositories_from, suite.queries_from)):
            self._check_syntax(source)
        repositories = list(suite.repositories)
        if suite.repositories_from is not None:
            repositories += self._drawn_repositories(suite.repositories_from, repositories)
        if suite.queries_from is None:
            return repositories
        records = self._query_records(suite.queries_from, suite.repositories_from, repositories)
        return self._with_queries(suite.queries_from, repositories, records)

    def _check_syntax(self, source: RecordSource) -> None:
        expressions = {**expressions_of(source), "list": with_repository(source.list or "@", "id")}
        for key, expression in expressions.items():
            if reason := syntax_problem(expression):
                raise self._document.error(
                    f"{_table_name(source)}.{key}",
                    f"is not a JMESPath expression ({reason}).",
                    f"Correct it. A field with that very name is written '{key_expression(expression)}'.",
                )

    def _matching_files(self, pattern: str) -> list[Path]:
        for folder in search_folders(self._document.path):
            paths = find_files(pattern, folder)
            # A pattern such as `*.json` is not meant to match the suite, or its lock.
            if len(paths) != 1 or paths[0] != folder / pattern:
                paths = [path for path in paths if path.resolve() not in self._own_files]
            if paths:
                return paths
        return []

    def _paths(self, source: RecordSource, repository_id: str) -> list[Path]:
        paths = []
        for pattern in _patterns(source):
            found = self._matching_files(pattern.replace(REPO, glob.escape(repository_id)))
            if not found and REPO not in pattern:
                remedy = "Give the path from the suite's folder, or from the project's."
                raise self._document.error(
                    f"{_table_name(source)}.files", f"no file matches `{pattern}`.", remedy
                )
            paths += found
        return list(dict.fromkeys(paths))

    def _records(self, source: RecordSource, repository_id: str = "") -> list[Record]:
        records = []
        for path in self._paths(source, repository_id):
            if path not in self.files:
                self.files[path] = read_data_file(path)
            found = records_in(self.files[path], source.list and with_repository(source.list, repository_id))
            if found is None and REPO not in (source.list or ""):
                whole = Record(self.files[path], 1, self.files[path].content)
                expression = source.list or "@"
                raise whole.error(expression, "is missing.", whole.remedy_for_missing(expression))
            records += found or []
        return records

    def _check_fields_exist(self, source: RecordSource, records: Sequence[Record]) -> None:
        """Raises InputError if a suite's data files have no records, or if no record has a field that the suite reads.

        Such a field is a mistake in the suite, even if the setting that names it is optional.
        """
        if not records:
            remedy = "Check `files` and `list`."
            raise self._document.error(
                _table_name(source), f"finds no records in {shown(source.files)}.", remedy
            )
        for key, expression in expressions_of(source).items():
            if not any(_has_field(record, expression) for record in records):
                raise records[0].error(
                    expression,
                    f"is in none of the records, but {self._document.path} reads `{key}` from it.",
                    records[0].remedy_for_missing(expression),
                )

    def _drawn_repositories(
        self, source: RepositoriesFrom, written: Sequence[Repository]
    ) -> list[Repository]:
        """Reads repositories from the data files that the suite's `[repositories_from]` names.

        Several records may describe one repository if they agree, but none may have the id of one `written` in the
        suite.
        """
        if _names_repository(source):
            raise self._document.error(
                "repositories_from", f"cannot use `{REPO}`.", "Use it in `queries_from`."
            )
        if source.url is None and source.package is None:
            raise self._document.error("repositories_from", "the key `url` is missing.", "Add it.")
        records = self._records(source)
        self._check_fields_exist(source, records)
        written_ids = {repository.id for repository in written}
        drawn: dict[str, tuple[Repository, Record]] = {}
        for record in records:
            repository = repository_in(record, source)
            if repository.id in written_ids:
                problem = f"`{repository.id}` is also in the suite's `repositories`."
                raise record.error(source.id or "", problem, "Keep one of the two.")
            first, first_record = drawn.setdefault(repository.id, (repository, record))
            for key, value in asdict(repository).items():
                if value != getattr(first, key) and key != "description":
                    raise record.error(
                        expressions_of(source).get(key) or (source.commit if key == "tag" else None) or key,
                        f"gives `{repository.id}` the {key} {shown(value)}, but {first_record.place} "
                        f"gives it {shown(getattr(first, key))}.",
                        "Move options that differ to `queries_from`."
                        if key == "options"
                        else "Make them agree, or give each its own `id`, as with join('@', [repo, commit]).",
                    )
        return [repository for repository, _ in drawn.values()]

    def _query_records(
        self, source: QueriesFrom, drawn_from: RepositoriesFrom | None, repositories: Sequence[Repository]
    ) -> dict[str, list[Record]]:
        """Reads the records that the suite's `[queries_from]` names, and groups them by their repository's id."""
        ids = [repository.id for repository in repositories]
        if _names_repository(source):
            if source.repository is not None:
                problem = f"has both `repository` and `{REPO}`, which each say whose query a record is."
                raise self._document.error("queries_from", problem, "Keep one of them.")
            return {repository_id: self._records(source, repository_id) for repository_id in ids}
        records = self._records(source)
        self._check_fields_exist(source, records)
        is_same_records = drawn_from and (drawn_from.files, drawn_from.list) == (source.files, source.list)
        if source.repository is None and not is_same_records:
            if len(ids) > 1 and (source.expected_hits or source.relevant):
                remedy = f"Add `repository`, or use `{REPO}` in `files` or `list`."
                raise self._document.error("queries_from", "does not say whose query a record is.", remedy)
            return dict.fromkeys(ids, records)
        by_id: dict[str, list[Record]] = {repository_id: [] for repository_id in ids}
        for record in records:
            if source.repository is not None:
                owner = record.required_text(source.repository)
            else:
                assert drawn_from is not None
                owner = repository_id_in(record, drawn_from)
            if owner not in by_id:
                problem = f"{shown(owner)} is not among the suite's repositories."
                raise record.error(source.repository or "", problem, suggest(owner, ids))
            by_id[owner].append(record)
        return by_id

    def _with_queries(
        self, source: QueriesFrom, repositories: Sequence[Repository], records: dict[str, list[Record]]
    ) -> list[Repository]:
        self._check_fields_exist(source, [record for found in records.values() for record in found])
        filled, unlabelled = [], []
        for repository in repositories:
            drawn = _drawn_queries(source, repository, records[repository.id])
            if source.expected_hits or source.relevant:
                unlabelled += [record for query, record in drawn if not query.places]
            filled.append(replace(repository, queries=[*repository.queries, *(query for query, _ in drawn)]))
        if unlabelled:
            self.warnings.append(
                f"{unlabelled[0].place}, field `{source.expected_hits or source.relevant}`: gives no labels. "
                f"The metrics leave out {count_of(len(unlabelled), 'such query', 'such queries')}."
            )
        if left_out := [shown(repository.id) for repository in filled if not repository.queries]:
            self.warnings.append(
                f"{self._document.path}: left out, since `queries_from` finds no query for them: "
                f"{', '.join(left_out)}."
            )
        return [repository for repository in filled if repository.queries]


def _has_field(record: Record, expression: str) -> bool:
    """Whether the record has the field, even if its value is blank."""
    return record.get(expression) is not None or (
        isinstance(record.value, dict) and expression in map(key_expression, record.value)
    )


def _query_ids(source: QueriesFrom, records: Sequence[Record]) -> list[str]:
    if source.id is not None:
        return [record.required_text(source.id) for record in records]
    texts = [record.required_text(source.text) for record in records]
    distinct = list(dict.fromkeys(texts))
    id_of = dict(zip(distinct, ids_from_texts(distinct), strict=True))
    return [id_of[text] for text in texts]


def _joined(first: Query, later: Query) -> Query | None:
    """Returns one query with the labels of both, for a data file that has a row for each label.

    Returns None unless `later` is the same query as `first` with only new labels.
    """
    adds_labels = later.places and set(first.places).isdisjoint(later.places)
    if not adds_labels or replace(later, expected_hits=first.expected_hits, relevant=first.relevant) != first:
        return None
    return replace(
        first,
        expected_hits=[*first.expected_hits, *later.expected_hits],
        relevant=[*first.relevant, *later.relevant],
    )


def _drawn_queries(
    source: QueriesFrom, repository: Repository, records: Sequence[Record]
) -> list[tuple[Query, Record]]:
    """Builds a repository's queries from records of a data file, merging the records that have the same query id.

    Returns each query with the first record that it came from.
    """
    written_ids = {query.id for query in repository.queries}
    drawn: dict[str, tuple[Query, Record]] = {}
    for record, query_id in zip(records, _query_ids(source, records), strict=True):
        named = dataclasses.replace(record, name=query_id)
        query = query_in(named, source)
        first, first_record = drawn.get(query_id, (None, named))
        joined = query if first is None else _joined(first, query)
        if joined is None or query_id in written_ids:
            other = first_record.place if joined is None else "the suite itself"
            problem = f"the id {shown(query_id)} is also used in {other}."
            remedy = "Give each query of a repository its own `id`."
            raise record.error(source.id or source.text, problem, remedy)
        drawn[query_id] = joined, first_record
    return list(drawn.values())
