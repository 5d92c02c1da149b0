"""Converts other projects' benchmark files to suites. unch's already have samerun's keys."""

from __future__ import annotations

from typing import Any

import msgspec

from orchestrator.documents import Document
from orchestrator.suites.semble import semble_suite

# jcodemunch's harness asks for five results.
_JCODEMUNCH_LIMIT = 5


class _Repo(msgspec.Struct):
    id: str
    sha: str | None = None


class _Task(msgspec.Struct):
    query: str
    id: str | None = None


class _Tasks(msgspec.Struct):
    repos: list[_Repo]
    tasks: list[_Task]
    version: str | float = "1"


def as_native_suite(document: Document) -> dict[str, Any]:
    """Returns a suite file's content, converted to samerun's format if it is another project's benchmark file.

    Those are semble's repos.json and jcodemunch's tasks.json, in which every task is asked of every repository.
    """
    if document.items is not None:
        return semble_suite(document)
    if "repositories" in document.data or not {"repos", "tasks"} <= document.data.keys():
        return document.data
    try:
        tasks = msgspec.convert(document.data, _Tasks)
    except msgspec.ValidationError as error:
        raise document.error("", f"is not a valid tasks.json ({error}).", "Correct that value.") from error
    queries = [{"id": task.id or "-".join(task.query.split()), "text": task.query} for task in tasks.tasks]
    return {
        "suite_id": "jcodemunch-tasks",
        "suite_version": str(tasks.version).partition(".")[0],
        "limit": _JCODEMUNCH_LIMIT,
        "repositories": [
            {
                "id": repo.id,
                "url": f"https://github.com/{repo.id}.git",
                "commit": repo.sha,
                "queries": queries,
            }
            for repo in tasks.repos
        ],
    }
