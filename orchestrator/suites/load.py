"""Loading and checking a suite file."""

from __future__ import annotations

import hashlib
import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from orchestrator.catalog import locate
from orchestrator.documents import Document, read_document
from orchestrator.suites.foreign import as_native_suite
from orchestrator.suites.model import Query, Repository, Suite, SuiteFile
from orchestrator.suites.places import parse_place

# These are recognised however they are typed. Any other mode is the tool's own, and is passed as it stands.
_USUAL_MODES = ("auto", "semantic", "lexical")
_COMMIT = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")
_SHA256 = re.compile("[0-9a-f]{64}")
_RELEASE = re.compile(r"[A-Za-z0-9][\w.-]*==[\w.!+-]+")


def _refuse_repeats(document: Document, place: str, ids: Iterable[str]) -> None:
    for name, count in Counter(ids).items():
        if count > 1:
            raise document.error(place, f"the id `{name}` is used {count} times.", "Give each its own id.")


def _check_pin(document: Document, place: str, repository: Repository) -> None:
    if (repository.url is None) == (repository.package is None):
        raise document.error(
            place, "needs one source.", "Give either `url` and `commit`, or `package` and `sha256`."
        )
    if repository.commit and (repository.package or repository.sha256):
        raise document.error(place, "has two kinds of pin.", "Keep `commit` for git, `sha256` for a package.")
    if repository.commit and not _COMMIT.fullmatch(repository.commit):
        raise document.error(
            f"{place}.commit",
            f"`{repository.commit}` is not a full commit id, and a name or prefix can move.",
            "Write the 40 digits that `git rev-parse` prints for it.",
        )
    if repository.package and not _RELEASE.fullmatch(repository.package):
        raise document.error(f"{place}.package", "does not name one release.", "Write it as `name==version`.")
    if (repository.package or repository.sha256) and not _SHA256.fullmatch(repository.sha256 or ""):
        raise document.error(
            f"{place}.sha256", "is not a SHA-256.", "Write the 64 digits that `pip hash FILE` prints."
        )


def _path(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip()).replace("\\", "/").removeprefix("./")


def _hit(document: Document, place: str, text: str) -> str:
    lines = parse_place(hit := _path(text)).lines
    if lines is not None and lines[1] < lines[0]:
        raise document.error(place, f"`{hit}` ends before it starts.", "Write it as `path:FIRST-LAST`.")
    return hit


def _root(document: Document, place: str, text: str | None) -> str | None:
    root = posixpath.normpath(_path(text or "."))
    if root.startswith("/") or root.split("/")[0] in ("..", ".git") or ":" in root:
        remedy = "Name a folder from the repository's top, such as `src/lib`."
        raise document.error(place, f"`{text}` is not a folder of the repository.", remedy)
    return None if root == "." else root


def _normalized(document: Document, place: str, query: Query) -> Query:
    if not query.text.strip() or "\0" in query.text:
        raise document.error(f"{place}.text", "is blank or holds a NUL.", "Write the text to search for.")
    mode = unicodedata.normalize("NFKC", query.mode).strip().lower()
    return replace(
        query,
        mode=mode if mode in _USUAL_MODES else query.mode,
        expected_hits=[_hit(document, f"{place}.expected_hits", hit) for hit in query.expected_hits],
        relevant=[replace(each, hit=_hit(document, f"{place}.relevant", each.hit)) for each in query.graded],
    )


def _checked(document: Document, place: str, repository: Repository) -> Repository:
    repository = replace(
        repository,
        commit=(repository.commit or "").strip().lower() or None,
        sha256=(repository.sha256 or "").strip().lower().removeprefix("sha256:") or None,
        root=_root(document, f"{place}.root", repository.root),
        queries=[
            _normalized(document, f"{place}.queries[{index}]", query)
            for index, query in enumerate(repository.queries)
        ],
    )
    _check_pin(document, place, repository)
    _refuse_repeats(document, f"{place}.queries", (query.id for query in repository.queries))
    return repository


def load_suite(name_or_path: str) -> SuiteFile:
    document = read_document(locate("suites", name_or_path), allow_list=True)
    suite = document.convert(Suite, as_native_suite(document))
    _refuse_repeats(document, "repositories", (repository.id for repository in suite.repositories))
    repositories = [
        _checked(document, f"repositories[{index}]", repository)
        for index, repository in enumerate(suite.repositories)
    ]
    return SuiteFile(
        replace(suite, repositories=repositories), document.path, hashlib.sha256(document.raw).hexdigest()
    )
