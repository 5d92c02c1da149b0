"""Repositories pinned by tag: finds the commit that a tag names now, and checks it against the suite's lock."""

from __future__ import annotations

import difflib
from pathlib import Path

from orchestrator.checkout import GitFailed, run_git
from orchestrator.corpus.git import as_the_user_reaches, unreachable
from orchestrator.errors import InputError
from orchestrator.suites.lock import refuse_moved_tag
from orchestrator.suites.model import Repository, SuiteFile


def _remote_tags(suite: SuiteFile, url: str) -> dict[str, str]:
    if url not in suite.remote_tags:
        listed = run_git(Path(), "ls-remote", "--tags", "--", as_the_user_reaches(url))
        ids = {name: object_id for object_id, name in (line.split("\t", 1) for line in listed.splitlines())}
        # An annotated tag is listed twice, and `^{}` marks the commit that it points to.
        tags = {
            name.removeprefix("refs/tags/"): ids.get(f"{name}^{{}}", object_id)
            for name, object_id in ids.items()
            if not name.endswith("^{}")
        }
        suite.remote_tags.setdefault(url, tags)
    return suite.remote_tags[url]


def _commit_in(tags: dict[str, str], repository: Repository) -> str:
    tag = repository.tag or ""
    if tag in tags:
        return tags[tag]
    if repository.commit:
        problem = f"The tag `{tag}` is no longer in {repository.source}."
        raise InputError(problem, f"Write its locked commit, {repository.commit}, in its place.")
    near = "".join(f"Did you mean `{name}`? " for name in difflib.get_close_matches(tag, tags, n=1))
    raise InputError(
        f"`{tag}` is neither a full commit id nor a tag of {repository.source}.",
        f"{near}For a branch or a prefix, which can move, write the 40 digits that `git rev-parse` prints.",
    )


def commit_of_tag(suite: SuiteFile, repository: Repository, url: str) -> str:
    """The commit that the repository's tag names now."""
    try:
        return _commit_in(_remote_tags(suite, url), repository)
    except GitFailed as error:
        raise unreachable(url, error) from error


def commit_to_measure(suite: SuiteFile, repository: Repository, url: str) -> str:
    """The commit to measure for a repository that is pinned by tag.

    It is the one in the suite's lock file, or without one, the tag's current commit. Raises InputError if the tag has
    moved since it was locked.
    """
    if repository.commit is None:
        return commit_of_tag(suite, repository, url)
    try:
        tags = _remote_tags(suite, url)
    except GitFailed:
        # Offline. The locked commit is what gets measured in any case, and the cache may hold it.
        return repository.commit
    refuse_moved_tag(suite, repository, _commit_in(tags, repository))
    return repository.commit
