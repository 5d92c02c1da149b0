"""Guessing the `[repositories_from]` and `[queries_from]` of a suite for some data files."""

from __future__ import annotations

import glob
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from orchestrator.suites.data_files import DataFile
from orchestrator.suites.expressions import REPO, evaluate, key_expression
from orchestrator.suites.fields import id_from_url
from orchestrator.suites.guess_fields import Fields
from orchestrator.suites.model import Suite
from orchestrator.suites.records import find_files, records_in
from orchestrator.suites.swebench import INSTANCE_FIELDS, swebench_mapping

_SHOWN_FIELDS = 20
_QUERY_TO_LABELS = "entries(@)[].{query: key, expected: value}"


@dataclass
class Guess:
    """A suite file that `suite import` guessed from a user's data files.

    `data` is its content, `gaps` describes the settings that could not be guessed, and `notes` what to check.
    """

    data: dict[str, Any] = field(default_factory=dict)
    gaps: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    is_known_format: bool = False


@dataclass
class Imported:
    """What `suite import` wrote. `suite` is the loaded suite, or else `error` says why it does not load."""

    path: str
    keys: dict[str, Any]
    gaps: list[str]
    notes: list[str]
    suite: Suite | None = None
    error: str | None = None

    @property
    def is_complete(self) -> bool:
        return self.suite is not None and not self.gaps


@dataclass
class _Table:
    """Records of one kind, such as queries, found in a user's data files.

    `names` are the files, and `list_expression` is the JMESPath that selects the records in each, if one is needed.
    """

    names: list[str]
    list_expression: str | None
    records: list[Any]

    def __post_init__(self) -> None:
        self.fields = Fields(self.records)

    @property
    def has_queries(self) -> bool:
        return bool(self.fields.named("text") or self.fields.labels())

    @property
    def field_names(self) -> str:
        return ", ".join(f"`{name}`" for name in list(self.fields.values)[:_SHOWN_FIELDS]) or "none"


def _is_table_list(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _lists_in(file: DataFile) -> Iterator[tuple[str | None, list[Any]]]:
    """Finds the lists of records in a data file, and yields each as (JMESPath expression that selects it, list).

    The expression is None if the file as a whole is the list, or is a single record.
    """
    content = file.content
    if not isinstance(content, dict):
        yield None, [record.value for record in records_in(file) or ()]
        return
    whole = Fields([content])
    lists = {key_expression(key): value for key, value in content.items() if _is_table_list(value)}
    is_keyed = len(content) > 1 and all(isinstance(value, dict) for value in content.values())
    if 2 * sum(" " in key for key in content) > len(content) and not lists and not whole.labels():
        # Each key is a query's text.
        yield _QUERY_TO_LABELS, evaluate(_QUERY_TO_LABELS, content)
    elif is_keyed and not lists:
        yield "entries(@)", evaluate("entries(@)", content)
    elif not lists or (whole.labels() and not any(Fields(value).named("text") for value in lists.values())):
        yield None, [content]
    else:
        yield from lists.items()
        if whole.url():
            yield "@", [content]


def _tables_in(files: dict[str, DataFile]) -> list[_Table]:
    names: dict[tuple[str | None, bool], list[str]] = {}
    records: dict[tuple[str | None, bool], list[Any]] = {}
    for name, file in files.items():
        for expression, found in _lists_in(file):
            kind = (expression, _Table([], None, found).has_queries)
            names.setdefault(kind, []).append(name)
            records.setdefault(kind, []).extend(found)
    return [_Table(names[kind], kind[0], records[kind]) for kind in names]


def _files_value(names: Sequence[str], folder: Path) -> str | list[str]:
    """How a suite should name these data files: by one name, by a glob that matches just them, or else as a list.

    A glob is preferred to a list, so that files added later join the suite too.
    """
    names = sorted(set(names))
    if len(names) == 1:
        return names[0]
    first = PurePosixPath(names[0])
    pattern = str(PurePosixPath(glob.escape(str(first.parent))) / f"*{first.suffix}")
    return pattern if find_files(pattern, folder) == [folder / name for name in names] else names


def _without_none(**keys: Any) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value is not None}


def _repository_keys(table: _Table) -> dict[str, Any]:
    fields = table.fields
    url, commit = fields.url(), fields.commit()
    # If these records are queries too, a field called `id` or `name` is the query's, not the repository's.
    name = fields.named("repository" if table.has_queries else "repository id")
    if commit and url:
        pins = {
            (str(evaluate(name or url, record)), str(evaluate(commit, record))) for record in table.records
        }
        if max(Counter(repository for repository, _ in pins).values()) > 1:
            name = f"join('@', [to_string({name or url}), to_string({commit})])"
    language = None if table.has_queries else fields.named("language")
    return _without_none(
        list=table.list_expression,
        id=name,
        url=url,
        commit=commit,
        root=fields.named("root"),
        language=language,
    )


def _query_keys(table: _Table) -> dict[str, Any]:
    fields = table.fields
    found = _without_none(id=fields.named("query id"), text=fields.named("text"))
    extras = _without_none(mode=fields.named("mode"), category=fields.named("category"))
    return {**found, **fields.labels(), **extras}


def _nested_queries(repositories: _Table, keys: dict[str, Any]) -> _Table | None:
    """The query records, if they are nested in a list inside each repository's record; otherwise None."""
    for expression, values in repositories.fields.values.items():
        records = [item for value in values if _is_table_list(value) for item in value]
        if Fields(records).named("text"):
            outer = f"to_array({repositories.list_expression or '@'})"
            owner = keys.setdefault("id", keys["url"])
            return _Table(
                repositories.names, f"{outer}[?to_string({owner}) == '{REPO}'].{expression}[]", records
            )
    return None


def _repository_ids(table: _Table, keys: dict[str, Any]) -> set[str]:
    if "id" in keys:
        return {str(evaluate(keys["id"], record)) for record in table.records}
    return set(map(id_from_url, table.fields.values[keys["url"]]))


def _query_source(tables: Sequence[_Table], ids: set[str], folder: Path) -> tuple[_Table, dict[str, Any]]:
    """Guesses the settings of a suite's `[queries_from]` that say where the queries are in a user's data files.

    They are `files`, `list`, and `repository`, which says which of the repository `ids` a query is for. `tables` are
    the lists of query records that were found. Returns those merged into one, and the settings.
    """
    whole = _Table([n for table in tables for n in table.names], None, [r for t in tables for r in t.records])
    files = _files_value(whole.names, folder)
    lists = {table.list_expression for table in tables}
    if lists & set(map(key_expression, ids)):
        return whole, {"files": files, "list": REPO}
    expression = (
        tables[0].list_expression
        if len(lists) == 1
        else f"[{', '.join(t.list_expression or '@' for t in tables)}][]"
    )
    keys = _without_none(files=files, list=expression)
    if REPO in (expression or ""):
        return whole, keys
    if owner := whole.fields.named("repository") or whole.fields.holding(lambda value: str(value) in ids):
        return whole, {**keys, "repository": owner}
    patterns = {_with_placeholder(name, ids) for name in whole.names}
    if len(patterns) == 1 and len(ids) > 1:
        keys["files"] = patterns.pop()
    return whole, keys


def _with_placeholder(name: str, ids: set[str]) -> str:
    for repository_id in sorted(ids, key=len, reverse=True):
        if found := list(re.finditer(rf"(?<![^\W_]){re.escape(repository_id)}(?![^\W_])", name)):
            return name[: found[-1].start()] + REPO + name[found[-1].end() :]
    return name


def _note_unused(guess: Guess, key: str, table: _Table) -> None:
    used = " ".join(
        str(value) for source in guess.data.values() for name, value in source.items() if name != "files"
    )
    unused = [
        name
        for name, values in table.fields.values.items()
        if not isinstance(values[0], dict) and not re.search(rf"(?<!\w){re.escape(name)}(?!\w)", used)
    ][:_SHOWN_FIELDS]
    if unused:
        guess.notes.append(
            f"Not used: {', '.join(f'`{name}`' for name in unused)}. "
            f"To pass one to your tool as a placeholder, add it to `options` in [{key}]."
        )


def _note_gaps(guess: Guess, queries: _Table, repositories: _Table | None) -> None:
    keys = guess.data["queries_from"]
    fields = f"The records have these fields: {queries.field_names}."
    if "text" not in keys:
        guess.gaps.append(f"`text`, the field that holds a query. Add it to [queries_from]. {fields}")
    if not keys.keys() & {"expected_hits", "relevant"}:
        guess.gaps.append(
            f"`expected_hits` or `relevant`, the field that holds a query's files. Add it to [queries_from]. {fields}"
        )
    if repositories is not None and "commit" not in guess.data["repositories_from"]:
        guess.gaps.append(
            "`commit`, the field that pins a repository. Add it to [repositories_from], or default branches "
            f"are measured. The records have these fields: {repositories.field_names}."
        )


def guess_mapping(files: dict[str, DataFile], folder: Path) -> Guess:
    """Guesses a suite's `[repositories_from]` and `[queries_from]` tables for these data files.

    `[repositories_from]` is left out if no field holds a URL. `files` is keyed by path from `folder`, where the suite
    will be.
    """
    tables = _tables_in(files)
    if (
        len(tables) == 1
        and tables[0].fields.values.keys() >= INSTANCE_FIELDS
        and not tables[0].list_expression
    ):
        return Guess(swebench_mapping(_files_value(tables[0].names, folder)), is_known_format=True)
    guess = Guess()
    with_urls = sorted((table for table in tables if table.fields.url()), key=lambda table: table.has_queries)
    repositories = with_urls[0] if with_urls else None
    query_tables = [table for table in tables if table.has_queries]
    ids: set[str] = set()
    if repositories is not None:
        keys = {"files": _files_value(repositories.names, folder), **_repository_keys(repositories)}
        if not query_tables and (nested := _nested_queries(repositories, keys)):
            query_tables = [nested]
        guess.data["repositories_from"], ids = keys, _repository_ids(repositories, keys)
    query_tables = query_tables or [table for table in tables if table is not repositories] or tables
    queries, source = _query_source(query_tables, ids, folder)
    if repositories in query_tables:
        # The same records: each query belongs to the repository that its record describes.
        source.pop("repository", None)
    guess.data["queries_from"] = {**source, **_query_keys(queries)}
    _note_gaps(guess, queries, repositories)
    if repositories is not None and repositories not in query_tables:
        _note_unused(guess, "repositories_from", repositories)
    _note_unused(guess, "queries_from", queries)
    read = {*queries.names, *(repositories.names if repositories else ())}
    guess.gaps += [f"what `{name}` holds. It is not read." for name in files if name not in read]
    return guess
