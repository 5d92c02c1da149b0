"""The suite format. See docs/suites.md."""

from __future__ import annotations

import builtins
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from orchestrator.cache import digest_of
from orchestrator.redact import public_source, without_login

Text = Annotated[str, msgspec.Meta(min_length=1)]
OptionValue = str | int | float | bool | list[str | int | float | bool]


class Relevant(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A file or range of lines that a query should find, or with grade 0 one known to be irrelevant.

    With `suffix`, the path matches under any folder: `util.py` also matches `src/util.py`.
    """

    hit: Text
    grade: Annotated[int, msgspec.Meta(ge=0, le=1_000_000)] = 1
    suffix: bool = False


class Query(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    id: Text
    text: Text
    mode: Text = "auto"
    expected_hits: list[Text] = []
    relevant: list[Text | Relevant] = []
    options: dict[str, OptionValue] = {}
    category: str = ""
    description: str = ""

    @property
    def graded(self) -> list[Relevant]:
        return [Relevant(label) if isinstance(label, str) else label for label in self.relevant]

    @property
    def places(self) -> list[str]:
        """The `path` or `path:LINES` of each of the query's labels."""
        return [*self.expected_hits, *(label.hit for label in self.graded)]

    @property
    def measured(self) -> list[object]:
        """The values of this query that go into the suite's content hash, `Suite.revision`.

        `relevant` and `options` are left out when empty, so suites written before they existed keep their hash.
        """
        graded = sorted(map(msgspec.structs.astuple, self.graded))
        extras = [extra for extra in (graded, self.options) if extra]
        return [self.id, self.text, self.mode, sorted(set(self.expected_hits)), *extras]


class Repository(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A corpus and the queries to ask of it.

    It is pinned by `url` and `commit`, by `package` and `sha256`, or by an archive's `url` and `sha256`. A tag may be
    written as `commit` or as `tag`. Once loaded, it is in `tag`, and `commit` is the locked one.
    """

    id: Text
    url: Text | None = None
    commit: str | None = None
    tag: Text | None = None
    package: Text | None = None
    sha256: str | None = None
    root: Text | None = None
    hide_origin: bool = False
    options: dict[str, OptionValue] = {}
    language: str = ""
    description: str = ""
    queries: Annotated[list[Query], msgspec.Meta(min_length=1)] = []

    @property
    def pin(self) -> str | None:
        return self.commit or self.sha256

    @property
    def source(self) -> str:
        """The repository's package or URL, in a form that is safe to publish."""
        return self.package or public_source(self.url or "")


class RecordSource(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The settings shared by `[repositories_from]` and `[queries_from]`, which read a user's data files.

    `files` is a path or a glob. Every other value is a JMESPath expression: `list` selects the records in a file, and
    the rest each select a field of a record.
    """

    files: Text | builtins.list[Text]
    options: dict[str, Text] = {}
    list: Text | None = None
    id: Text | None = None
    description: Text | None = None


class RepositoriesFrom(RecordSource, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A suite's `[repositories_from]`: which field of a data file's records holds the URL, the commit and so on."""

    url: Text | None = None
    commit: Text | None = None
    tag: Text | None = None
    package: Text | None = None
    sha256: Text | None = None
    root: Text | None = None
    hide_origin: Text | None = None
    language: Text | None = None


class QueriesFrom(RecordSource, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A suite's `[queries_from]`: which field of a data file's records holds the query's text, its labels and so on.

    `repository` selects the id of the repository that the query is asked of.
    """

    text: Text
    repository: Text | None = None
    mode: Text | None = None
    expected_hits: Text | None = None
    relevant: Text | None = None
    category: Text | None = None


class BeirFolder(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A data set in the format of the BEIR benchmark: a folder with corpus.jsonl, queries.jsonl and qrels/SPLIT.tsv."""

    folder: Text
    split: Text | None = None


class Suite(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    suite_id: Text
    suite_version: Annotated[int, msgspec.Meta(ge=1)]
    name: str = ""
    description: str = ""
    limit: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 10
    metrics: list[Text] = []
    score_by: Literal["hit", "file"] = "hit"
    repositories: Annotated[list[Repository], msgspec.Meta(min_length=1)] = []
    repositories_from: RepositoriesFrom | None = None
    queries_from: QueriesFrom | None = None
    beir: BeirFolder | None = None
    only: list[Text] = []

    @property
    def revision(self) -> str:
        """The suite's content hash, which covers its repositories, queries, labels and limit.

        File layout, descriptions and the order of repositories do not affect it. The order of queries does, because a
        tool may carry state from one to the next.
        """
        repositories = {
            repository.id: {
                "source": repository.package or without_login(repository.url or ""),
                "pin": repository.pin or repository.tag,
                "queries": [query.measured for query in repository.queries],
                **({"root": repository.root} if repository.root else {}),
                **({"options": repository.options} if repository.options else {}),
                **({"hide_origin": True} if repository.hide_origin else {}),
            }
            for repository in self.repositories
        }
        scoring = {} if self.score_by == "hit" else {"score_by": self.score_by}
        return digest_of({"limit": self.limit, "repositories": repositories, **scoring})


@dataclass(frozen=True)
class SuiteFile:
    """A loaded suite. `data_files` are the other files that its repositories and queries were read from."""

    suite: Suite
    path: Path
    sha256: str
    data_files: tuple[Path, ...] = ()
    warnings: tuple[str, ...] = ()
    # The tags of each URL, asked for once, so that all runs of one command measure the same commit.
    remote_tags: dict[str, dict[str, str]] = field(default_factory=dict, compare=False)

    def warning_about_pin(self, repository: Repository) -> str | None:
        if repository.pin is not None:
            return None
        if repository.tag is not None:
            return (
                f"{self.path}: {repository.id!r} is pinned by the tag `{repository.tag}`, which can move. "
                "Fix its commit with `samerun suite lock`."
            )
        return (
            f"{self.path}: {repository.id!r} has no `commit`, so its default branch is measured. "
            "Add one to make the run repeatable."
        )
