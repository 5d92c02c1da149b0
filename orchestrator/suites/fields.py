"""Turns one record of a data file into a repository or a query, as `[repositories_from]` or `[queries_from]` says."""

from __future__ import annotations

import dataclasses
import re
from typing import Any

import msgspec

from orchestrator.errors import InputError
from orchestrator.redact import public_source
from orchestrator.suites.labels import expected_hits_in, relevant_in
from orchestrator.suites.model import (
    OptionValue,
    QueriesFrom,
    Query,
    RecordSource,
    RepositoriesFrom,
    Repository,
)
from orchestrator.suites.normalize import ErrorAt, normalized_query, normalized_repository
from orchestrator.suites.records import Record, shown

GITHUB_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9-]*/(?!\.+$)[\w.-]+", re.ASCII)
_REPOSITORY_TEXTS = ("url", "commit", "tag", "package", "sha256", "root", "language", "description")
_QUERY_TEXTS = ("mode", "category", "description")


def expressions_of(source: RecordSource) -> dict[str, str]:
    """Lists the field mappings in a suite's `[repositories_from]` or `[queries_from]`, as in `{"text": "question"}`.

    Each value is a JMESPath expression for a field of a data file's records. An option's key is `options.NAME`. The
    settings `files` and `list`, which find the records, are left out.
    """
    keys = msgspec.structs.asdict(source)
    given = {key: value for key, value in keys.items() if value and key not in ("files", "list", "options")}
    return {**given, **{f"options.{name}": expression for name, expression in source.options.items()}}


def _error_at(record: Record, source: RecordSource) -> ErrorAt:
    def error(key: str, problem: str, remedy: str) -> InputError:
        return record.error(expressions_of(source).get(key, key), problem, remedy)

    return error


def _texts(record: Record, source: RecordSource, keys: tuple[str, ...]) -> dict[str, Any]:
    texts = {key: record.text(expression) for key in keys if (expression := getattr(source, key))}
    return {key: text for key, text in texts.items() if text is not None}


def _options(record: Record, source: RecordSource) -> dict[str, OptionValue]:
    options: dict[str, OptionValue] = {}
    for name, expression in source.options.items():
        if (value := record.get(expression)) is None:
            continue
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, str):
                record.as_text(expression, item)
            elif not isinstance(item, int | float):
                remedy = "An option is text, a number, true or false, or a list of those."
                raise record.error(expression, f"{shown(value)} cannot be an option.", remedy)
        options[name] = value
    return options


def _is_true(record: Record, expression: str | None) -> bool:
    value = record.get(expression) if expression else None
    try:
        return msgspec.convert(value or False, bool, strict=False)
    except msgspec.ValidationError as error:
        raise record.error(expression or "", f"is {shown(value)}.", "Write true or false.") from error


def id_from_url(url: str) -> str:
    """A repository's id made from its URL: the last two parts, as in OWNER/NAME."""
    return "/".join(re.split("[/:]", public_source(url).rstrip("/").removesuffix(".git"))[-2:])


def repository_id_in(record: Record, source: RepositoriesFrom) -> str:
    if source.id:
        return record.required_text(source.id)
    if source.url:
        return id_from_url(record.required_text(source.url))
    return record.required_text(source.package or "package").partition("==")[0]


def repository_in(record: Record, source: RepositoriesFrom) -> Repository:
    record = dataclasses.replace(record, name=(name := repository_id_in(record, source)))
    texts = _texts(record, source, _REPOSITORY_TEXTS)
    if source.url and not source.package:
        texts["url"] = record.required_text(source.url).strip()
    if GITHUB_NAME.fullmatch(texts.get("url", "")) and "sha256" not in texts:
        texts["url"] = f"https://github.com/{texts['url'].removesuffix('.git')}.git"
    hide_origin = _is_true(record, source.hide_origin)
    repository = Repository(id=name, options=_options(record, source), hide_origin=hide_origin, **texts)
    return normalized_repository(repository, _error_at(record, source))


def query_in(record: Record, source: QueriesFrom) -> Query:
    """Builds a query from one record of a data file, reading the fields that the suite's `[queries_from]` names.

    `record.name` becomes the query's id.
    """
    query = Query(
        id=record.name or "",
        text=record.required_text(source.text),
        expected_hits=expected_hits_in(record, source.expected_hits) if source.expected_hits else [],
        relevant=relevant_in(record, source.relevant) if source.relevant else [],
        options=_options(record, source),
        **_texts(record, source, _QUERY_TEXTS),
    )
    return normalized_query(query, _error_at(record, source))
