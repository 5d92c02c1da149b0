"""Loading and checking a suite file."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from orchestrator.cache import file_digest
from orchestrator.catalog import locate
from orchestrator.documents import Document, read_document
from orchestrator.errors import InputError, suggest
from orchestrator.suites.beir import BEIR_METRICS, beir_folder_and_split, chosen_split, read_beir
from orchestrator.suites.data_files import format_of, read_data_file
from orchestrator.suites.foreign import as_native_suite
from orchestrator.suites.lock import with_locked_tags
from orchestrator.suites.mapping import MappedFiles
from orchestrator.suites.model import Repository, Suite, SuiteFile
from orchestrator.suites.normalize import ErrorAt, normalized_query, normalized_repository
from orchestrator.suites.records import search_folders
from orchestrator.suites.swebench import is_instance_file, swebench_mapping


def _refuse_repeats(document: Document, place: str, ids: Iterable[str]) -> None:
    for name, count in Counter(ids).items():
        if count > 1:
            raise document.error(place, f"the id `{name}` is used {count} times.", "Give each its own id.")


def _error_at(document: Document, place: str) -> ErrorAt:
    return lambda key, problem, remedy: document.error(f"{place}.{key}".rstrip("."), problem, remedy)


def _written_repositories(document: Document, suite: Suite) -> list[Repository]:
    if not suite.repositories and suite.repositories_from is None:
        raise document.error("", "the key `repositories` is missing.", "Add it, or `repositories_from`.")
    if suite.repositories_from is not None and suite.queries_from is None:
        raise document.error("", "the key `queries_from` is missing.", "Say where the queries are, too.")
    _refuse_repeats(document, "repositories", (repository.id for repository in suite.repositories))
    repositories = []
    for index, repository in enumerate(suite.repositories):
        place = f"repositories[{index}]"
        if not repository.queries and suite.queries_from is None:
            raise document.error(place, "the key `queries` is missing.", "Add it, or `queries_from`.")
        queries = [
            normalized_query(query, _error_at(document, f"{place}.queries[{number}]"))
            for number, query in enumerate(repository.queries)
        ]
        _refuse_repeats(document, f"{place}.queries", (query.id for query in queries))
        repositories.append(
            normalized_repository(replace(repository, queries=queries), _error_at(document, place))
        )
    return repositories


def _subset(document: Document, repositories: list[Repository], patterns: Sequence[str]) -> list[Repository]:
    """Applies the suite's `only`: keeps the queries whose id, or whose repository's id, matches one of the patterns."""
    if not patterns:
        return repositories
    ids = {repository.id for repository in repositories}
    ids |= {query.id for repository in repositories for query in repository.queries}
    chosen: set[str] = set()
    for pattern in patterns:
        matching = {pattern} if pattern in ids else {name for name in ids if fnmatchcase(name, pattern)}
        if not matching:
            remedy = suggest(pattern, ids) if len(ids) < 30 else "Write an id, or a pattern such as `name-*`."
            raise document.error("only", f"`{pattern}` matches no repository and no query.", remedy)
        chosen |= matching
    narrowed = (
        replace(
            repository, queries=[query for query in repository.queries if {repository.id, query.id} & chosen]
        )
        for repository in repositories
    )
    return [repository for repository in narrowed if repository.queries]


def _beir_suite(document: Document, data: dict[str, Any], sha256: str) -> SuiteFile:
    suite = document.convert(Suite, {"suite_id": document.path.stem, "suite_version": 1, **data})
    beir = suite.beir
    assert beir is not None
    for key in sorted(data.keys() & {"repositories", "repositories_from", "queries_from", "score_by"}):
        raise document.error(key, "does not go with `beir`, whose hits are documents.", "Remove it.")
    folders = [folder / beir.folder for folder in search_folders(document.path)]
    folder = next((folder for folder in folders if folder.is_dir()), None)
    if folder is None:
        remedy = "Give the path from the suite's folder, or from the project's."
        raise document.error("beir.folder", f"there is no folder `{beir.folder}`.", remedy)
    documents, files = read_beir(folder, chosen_split(folder, beir.split))
    repositories = _subset(document, [documents], suite.only)
    suite = replace(
        suite, repositories=repositories, metrics=suite.metrics or BEIR_METRICS, beir=None, only=[]
    )
    return SuiteFile(suite, document.path, sha256, files)


def suite_in(document: Document, sha256: str) -> SuiteFile:
    """Builds the suite from a parsed suite file, reading in the repositories and queries of any data files it names.

    `sha256` is the hash of the suite file.
    """
    data = as_native_suite(document)
    if data.get("beir") is not None:
        return _beir_suite(document, data, sha256)
    if "queries_from" in data:
        data = {"suite_id": document.path.stem, "suite_version": 1, **data}
    suite = document.convert(Suite, data)
    mapped = MappedFiles(document)
    repositories = mapped.repositories(replace(suite, repositories=_written_repositories(document, suite)))
    repositories = _subset(document, repositories, suite.only)
    suite = replace(suite, repositories=repositories, repositories_from=None, queries_from=None, only=[])
    return with_locked_tags(
        SuiteFile(suite, document.path, sha256, tuple(mapped.files), tuple(mapped.warnings))
    )


def _load_instances(path: Path) -> SuiteFile:
    data = {"suite_id": "swe-bench", **swebench_mapping(path.name)}
    return suite_in(Document(path, b"", "", data), file_digest(path))


def _load_beir(path: Path, folder: Path, split: str | None) -> SuiteFile:
    split = chosen_split(folder, split)
    documents, files = read_beir(folder, split)
    suite = Suite(suite_id=f"beir-{split}", suite_version=1, metrics=BEIR_METRICS, repositories=[documents])
    # The lock is named after the path, and `.` has no name.
    return SuiteFile(suite, path if path.name not in ("", "..") else path.resolve(), suite.revision, files)


def load_suite(name_or_path: str) -> SuiteFile:
    path = locate("suites", name_or_path)
    if beir := beir_folder_and_split(path):
        return _load_beir(path, *beir)
    if path.is_dir():
        remedy = f"Name a suite file, or write one for the labels in it with `samerun suite import {path}`."
        raise InputError(
            f"{path}: is a folder, but has no corpus.jsonl and qrels as a BEIR folder has.", remedy
        )
    if is_instance_file(path):
        return _load_instances(path)
    if format_of(path) in ("JSON Lines", "YAML", "CSV") or (format_of(path) and path.suffix == ".gz"):
        read_data_file(path)  # If it is damaged, that is the first thing to say.
        remedy = f"Write a suite that reads it with `samerun suite import {path}`."
        raise InputError(f"{path}: is not a suite, which is a TOML or JSON file.", remedy)
    document = read_document(path, allow_list=True)
    return suite_in(document, hashlib.sha256(document.raw).hexdigest())
