"""The suite format. See docs/suites.md."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec

from orchestrator.cache import digest_of
from orchestrator.redact import public_source, without_login

Text = Annotated[str, msgspec.Meta(min_length=1)]
OptionValue = str | int | float | bool | list[str | int | float | bool]


class Relevant(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A target that should be found; grade 0 marks a place as none. With `suffix`, any folder may precede it."""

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
        return [Relevant(each) if isinstance(each, str) else each for each in self.relevant]

    @property
    def measured(self) -> list[object]:
        """Its part of the revision. A key that is not used adds nothing, so older suites keep theirs."""
        graded = sorted(map(msgspec.structs.astuple, self.graded))
        extras = [extra for extra in (graded, self.options) if extra]
        return [self.id, self.text, self.mode, sorted(set(self.expected_hits)), *extras]


class Repository(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Pinned by `url` and `commit`, by `package` and `sha256`, or by an archive's `url` and `sha256`."""

    id: Text
    url: Text | None = None
    commit: str | None = None
    package: Text | None = None
    sha256: str | None = None
    root: Text | None = None
    options: dict[str, OptionValue] = {}
    language: str = ""
    description: str = ""
    queries: Annotated[list[Query], msgspec.Meta(min_length=1)]

    @property
    def pin(self) -> str | None:
        return self.commit or self.sha256

    @property
    def source(self) -> str:
        """Fit to publish."""
        return self.package or public_source(self.url or "")


class Suite(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    suite_id: Text
    suite_version: Annotated[int, msgspec.Meta(ge=1)]
    name: str = ""
    description: str = ""
    limit: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 10
    metrics: list[Text] = []
    repositories: Annotated[list[Repository], msgspec.Meta(min_length=1)]

    @property
    def revision(self) -> str:
        """A hash of what is measured. Layout, descriptions and the order of repositories do not enter it.

        The order of queries does, because a tool may carry state from one to the next.
        """
        repositories = {
            repository.id: {
                "source": repository.package or without_login(repository.url or ""),
                "pin": repository.pin,
                "queries": [query.measured for query in repository.queries],
                **({"root": repository.root} if repository.root else {}),
                **({"options": repository.options} if repository.options else {}),
            }
            for repository in self.repositories
        }
        return digest_of({"limit": self.limit, "repositories": repositories})


@dataclass(frozen=True)
class SuiteFile:
    suite: Suite
    path: Path
    sha256: str
