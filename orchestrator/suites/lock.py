"""The lock file beside a suite. It records each version's content hash, so that a version cannot change unnoticed."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from orchestrator.documents import read_document
from orchestrator.errors import InputError
from orchestrator.files import write_atomically
from orchestrator.suites.model import Repository, SuiteFile

Revision = Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{64}$")]
Commit = Annotated[str, msgspec.Meta(pattern="^([0-9a-f]{40}|[0-9a-f]{64})$")]
# The commit of each tag, by the repository's source and then by the tag's name.
Tags = dict[str, dict[str, Commit]]
# Asks a repository which commit its tag names now. It is passed in, as this layer cannot import corpus/.
ResolveTag = Callable[[SuiteFile, Repository], str]


class Lock(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """A suite's lock file: the content hash of each version of the suite, and the commits that its git tags named.

    Both are keyed by suite id and then by version. If the suite's id changes, the records of the old id are kept.
    """

    revisions: dict[str, dict[int, Revision]]
    tags: dict[str, dict[int, Tags]] = {}


class LockState(msgspec.Struct, frozen=True):
    """Whether a suite's content still matches what its lock file records for that version."""

    suite_id: str
    suite_version: int
    revision: str
    lock_file: str
    status: Literal["locked", "unlocked", "changed"]
    locked_revision: str | None
    next_version: int

    @property
    def problem(self) -> str:
        if self.status == "unlocked":
            return f"Version {self.suite_version} of {self.suite_id} is not locked."
        return (
            f"{self.lock_file}: version {self.suite_version} of {self.suite_id} was locked with other "
            "queries, hits, pins, options, repositories or limit."
        )

    @property
    def remedy(self) -> str:
        if self.status == "unlocked":
            return "Record it with `samerun suite lock`."
        return f"Undo the change, or set `suite_version` to {self.next_version} and run `samerun suite lock`."


def lock_path_of(suite_path: Path) -> Path:
    name = suite_path.name if suite_path.is_dir() else suite_path.stem
    return suite_path.with_name(f"{name}.lock.json")


def lock_path(file: SuiteFile) -> Path:
    return lock_path_of(file.path)


def _read_lock(path: Path) -> Lock:
    return read_document(path).convert(Lock) if path.exists() else Lock({})


def lock_state(file: SuiteFile) -> LockState:
    suite, path = file.suite, lock_path(file)
    versions = _read_lock(path).revisions.get(suite.suite_id, {})
    recorded = versions.get(suite.suite_version)
    return LockState(
        suite_id=suite.suite_id,
        suite_version=suite.suite_version,
        revision=suite.revision,
        lock_file=str(path),
        status="unlocked" if recorded is None else "locked" if recorded == suite.revision else "changed",
        locked_revision=recorded,
        next_version=max([suite.suite_version, *versions]) + 1,
    )


def _with_commits(file: SuiteFile, tags: Tags) -> SuiteFile:
    repositories = [
        replace(repository, commit=tags.get(repository.source, {}).get(repository.tag))
        if repository.tag
        else repository
        for repository in file.suite.repositories
    ]
    return dataclasses.replace(file, suite=replace(file.suite, repositories=repositories))


def with_locked_tags(file: SuiteFile) -> SuiteFile:
    """Returns the suite with the commit from its lock file filled in for each repository pinned by a git tag.

    A suite version that is not yet locked uses the commits of the latest one before it.
    """
    suite = file.suite
    if not any(repository.tag for repository in suite.repositories):
        return file
    versions = _read_lock(lock_path(file)).tags.get(suite.suite_id, {})
    latest = max((version for version in versions if version <= suite.suite_version), default=0)
    return _with_commits(file, versions.get(latest, {}))


def lock_suite(file: SuiteFile, resolve_tag: ResolveTag | None = None) -> LockState:
    """Records the suite's content hash, and the commit of each git tag that it pins, in the suite's lock file.

    Raises InputError if this version of the suite was already locked with other content.
    """
    suite, path = file.suite, lock_path(file)
    lock = _read_lock(path)
    locked_tags = lock.tags.get(suite.suite_id, {}).get(suite.suite_version, {})
    tags: Tags = {}
    for repository in suite.repositories:
        if repository.tag and resolve_tag:
            commit = resolve_tag(file, repository)
            if repository.tag in locked_tags.get(repository.source, {}):
                refuse_moved_tag(file, repository, commit)
            tags.setdefault(repository.source, {})[repository.tag] = commit
    file = _with_commits(file, tags) if tags else file
    state = lock_state(file)
    if state.status == "changed":
        raise InputError(state.problem, state.remedy)
    if state.status == "unlocked" or (tags and tags != locked_tags):
        lock.revisions.setdefault(suite.suite_id, {})[suite.suite_version] = state.revision
        if tags:
            lock.tags.setdefault(suite.suite_id, {})[suite.suite_version] = tags
        write_atomically(path, msgspec.json.format(msgspec.json.encode(lock), indent=2) + b"\n")
    return lock_state(file)


def refuse_moved_tag(file: SuiteFile, repository: Repository, commit_now: str) -> None:
    if repository.commit not in (None, commit_now):
        raise InputError(
            f"The tag `{repository.tag}` of {repository.source} has moved. It was locked at "
            f"{repository.commit}, and now names {commit_now}.",
            "To keep the old files, write the locked commit in place of the tag. To take the new ones, "
            f"set `suite_version` to {lock_state(file).next_version} and run `samerun suite lock`.",
        )
