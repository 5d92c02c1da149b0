"""Checking a suite's expected hits against its pinned sources, and its version against its lock."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Literal

import msgspec

from orchestrator.errors import EXIT_BAD_INPUT, EXIT_CHANGED, EXIT_OK, InputError
from orchestrator.suites.beir import DocumentSet
from orchestrator.suites.lock import LockState, lock_state
from orchestrator.suites.model import Relevant, Repository, SuiteFile
from orchestrator.suites.places import parse_place
from orchestrator.text import count_of

# Reads the given files, or all, of a repository at its pin. It is passed in, as this layer cannot import corpus/.
ReadSources = Callable[[Repository, Iterable[str] | None], Mapping[str, str]]
HitStatus = Literal["ok", "no-file", "no-line", "blank-line", "outside-root", "repeated", "no-document"]

_MAX_SHOWN_LINE = 200


class HitCheck(msgspec.Struct, frozen=True):
    """Whether one expected hit of a query exists in the repository at its pinned commit.

    `text` is the first line there that is not blank, and None if the hit names a whole file.
    """

    repo: str
    query: str
    hit: str
    status: HitStatus
    text: str | None


class SuiteCheck(msgspec.Struct, frozen=True):
    """The outcome of `suite check`: `problems` in the suite, and `errors` of repositories that could not be read."""

    path: str
    lock: LockState
    hits: list[HitCheck]
    problems: list[str]
    errors: list[str]


def _look_up(label: Relevant, sources: Mapping[str, str], root: str | None) -> tuple[HitStatus, str | None]:
    path, lines = parse_place(label.hit)
    longer = (file for file in sources if file.endswith(f"/{path}")) if label.suffix else ()
    files = [file for file in (path, *longer) if file in sources]
    if not files or (lines and not lines[0]):
        return "no-file", None
    inside = [file for file in files if root is None or file.startswith(f"{root}/")]
    if not inside:
        return "outside-root", None
    if lines is None:
        return "ok", None
    # Not splitlines(), which also breaks at form feeds, as no editor or search tool does.
    source = sources[inside[0]].removesuffix("\n").split("\n")
    if lines[1] > len(source):
        return "no-line", None
    text = next(filter(None, map(str.strip, source[lines[0] - 1 : lines[1]])), "")[:_MAX_SHOWN_LINE]
    return "ok" if text else "blank-line", text


def _check_documents(documents: DocumentSet, read_sources: ReadSources) -> list[HitCheck]:
    labels = [(query.id, name) for query in documents.queries for name in query.places]
    texts = read_sources(documents, {name for _, name in labels})
    return [
        HitCheck(documents.id, query_id, name, "ok", " ".join(texts[name][:_MAX_SHOWN_LINE].split()))
        if name in texts
        else HitCheck(documents.id, query_id, name, "no-document", None)
        for query_id, name in labels
    ]


def _check_hits(repository: Repository, read_sources: ReadSources) -> list[HitCheck]:
    if isinstance(repository, DocumentSet):
        return _check_documents(repository, read_sources)
    paths = {parse_place(hit).path for query in repository.queries for hit in query.places}
    graded = [label for query in repository.queries for label in query.graded]
    sources = read_sources(repository, None if any(label.suffix for label in graded) else paths)
    checks = []
    for query in repository.queries:
        labels = [*map(Relevant, query.expected_hits), *query.graded]
        for index, label in enumerate(labels):
            status, text = _look_up(label, sources, repository.root)
            # One hit would match both labels but earn credit for only one, so nDCG could never reach 1.
            if index >= len(query.expected_hits) and label.hit in (earlier.hit for earlier in labels[:index]):
                status = "repeated"
            checks.append(HitCheck(repository.id, query.id, label.hit, status, text))
    return checks


def check_suite(file: SuiteFile, read_sources: ReadSources, *, require_lock: bool = False) -> SuiteCheck:
    lock = lock_state(file)
    hits, problems, errors = [], [], []
    for repository in file.suite.repositories:
        if repository.pin is None and repository.tag is None:
            problems.append(f"`{repository.id}` has no pin to check its hits at. Give it a `commit`.")
            continue
        try:
            hits += _check_hits(repository, read_sources)
        except InputError as error:
            errors.append(str(error))
    statuses = Counter(hit.status for hit in hits)
    if outside := statuses.pop("outside-root", 0):
        problems.append(f"The tool is not given {count_of(outside, 'expected hit')}. Widen `root`.")
    if repeated := statuses.pop("repeated", 0):
        problems.append(f"A query lists a target again in {count_of(repeated, 'place')}. List each once.")
    if absent := statuses.pop("no-document", 0):
        problems.append(
            f"The corpus lacks the document of {count_of(absent, 'label')}, which no tool can find."
        )
    if no_file := statuses.pop("no-file", 0):
        problems.append(
            f"The pinned repository has no such file for {count_of(no_file, 'expected hit')}. Correct or remove "
            "each in the suite. A path starts at the repository's top, and may end in `:LINE` or `:START-END`."
        )
    if no_line := statuses.total() - statuses["ok"]:
        problems.append(
            f"The line is blank or past the end of the file for {count_of(no_line, 'expected hit')}. "
            "Correct each line number in the suite, going by the pinned version of the repository."
        )
    if lock.status == "changed" or (lock.status == "unlocked" and require_lock):
        problems.append(f"{lock.problem} {lock.remedy}")
    return SuiteCheck(str(file.path), lock, hits, problems, errors)


def exit_code(checks: list[SuiteCheck]) -> int:
    if any(check.problems for check in checks):
        return EXIT_CHANGED
    return EXIT_BAD_INPUT if any(check.errors for check in checks) else EXIT_OK
