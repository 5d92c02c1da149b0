"""Checking a suite's expected hits against its pinned sources, and its version against its lock."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Literal

import msgspec

from orchestrator.errors import EXIT_BAD_INPUT, EXIT_CHANGED, EXIT_OK, InputError
from orchestrator.suites.lock import LockState, lock_state
from orchestrator.suites.model import Repository, SuiteFile
from orchestrator.text import count_of

# The text of each of the given paths that a repository has at its pin. Corpora are a layer above suites.
ReadSources = Callable[[Repository, Iterable[str]], Mapping[str, str]]
HitStatus = Literal["ok", "no-file", "no-line", "blank-line"]

_LOCATION = re.compile(r"(?P<path>.+):(?P<line>[1-9][0-9]{0,17})")
_MAX_SHOWN_LINE = 200


class HitCheck(msgspec.Struct, frozen=True):
    """`text` is the line that the hit names; a hit that names a whole file has none."""

    repo: str
    query: str
    hit: str
    status: HitStatus
    text: str | None


class SuiteCheck(msgspec.Struct, frozen=True):
    """`problems` are what is wrong with the suite; `errors` are the repositories that could not be read."""

    path: str
    lock: LockState
    hits: list[HitCheck]
    problems: list[str]
    errors: list[str]


def _split(hit: str) -> tuple[str, int | None]:
    match = _LOCATION.fullmatch(hit)
    return (match["path"], int(match["line"])) if match else (hit, None)


def _look_up(hit: str, sources: Mapping[str, str]) -> tuple[HitStatus, str | None]:
    path, line = _split(hit)
    if path not in sources:
        return "no-file", None
    if line is None:
        return "ok", None
    # Not splitlines(), which also breaks at form feeds, as no editor or search tool does.
    lines = sources[path].removesuffix("\n").split("\n")
    if line > len(lines):
        return "no-line", None
    text = lines[line - 1].strip()[:_MAX_SHOWN_LINE]
    return "ok" if text else "blank-line", text


def _check_hits(repository: Repository, read_sources: ReadSources) -> list[HitCheck]:
    expected = [(query.id, hit) for query in repository.queries for hit in query.expected_hits]
    sources = read_sources(repository, {_split(hit)[0] for _, hit in expected})
    return [HitCheck(repository.id, query, hit, *_look_up(hit, sources)) for query, hit in expected]


def check_suite(file: SuiteFile, read_sources: ReadSources, *, require_lock: bool = False) -> SuiteCheck:
    lock = lock_state(file)
    hits, problems, errors = [], [], []
    for repository in file.suite.repositories:
        if repository.pin is None:
            problems.append(f"`{repository.id}` has no pin to check its hits at. Give it a `commit`.")
            continue
        try:
            hits += _check_hits(repository, read_sources)
        except InputError as error:
            errors.append(str(error))
    if wrong := sum(hit.status != "ok" for hit in hits):
        problems.append(
            f"{count_of(wrong, 'expected hit')} cannot be found at the pin. "
            "Write each as `path:line`, with the path from the repository's root and the declaration's line."
        )
    if lock.status == "changed" or (lock.status == "unlocked" and require_lock):
        problems.append(f"{lock.problem} {lock.remedy}")
    return SuiteCheck(str(file.path), lock, hits, problems, errors)


def exit_code(checks: list[SuiteCheck]) -> int:
    if any(check.problems for check in checks):
        return EXIT_CHANGED
    return EXIT_BAD_INPUT if any(check.errors for check in checks) else EXIT_OK
