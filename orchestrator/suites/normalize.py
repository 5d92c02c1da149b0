"""Validates a repository or a query and normalises its spelling, whether it is from a suite or a data file."""

from __future__ import annotations

import math
import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping

from msgspec.structs import replace

from orchestrator.errors import InputError
from orchestrator.suites.model import OptionValue, Query, Repository
from orchestrator.suites.places import parse_place
from orchestrator.worker.placeholders import PLACEHOLDER

# Makes the error for a key (or "" for the whole), a problem and a remedy. It knows where the value came from.
ErrorAt = Callable[[str, str, str], InputError]

# These are recognised however they are typed. Any other mode is the tool's own, and is passed as it stands.
_USUAL_MODES = ("auto", "semantic", "lexical")
_COMMIT = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")
# Text that cannot be a tag: `main` or `master`, an abbreviated commit id, or characters that git forbids in names.
_NOT_A_TAG = re.compile(r"main|master|(?=.*[a-f])[0-9a-f]{7,}|.*[\x00-\x20~^:?*\[\\].*", re.I | re.DOTALL)
_SHA256 = re.compile("[0-9a-f]{64}")
_RELEASE = re.compile(r"[A-Za-z0-9][\w.-]*==[\w.!+-]+")
_ID_LENGTH = 60


def ids_from_texts(texts: Iterable[str]) -> list[str]:
    """Makes ids for queries that have none, from the words of their text. Repeats are numbered."""
    used: Counter[str] = Counter()
    ids = []
    for text in texts:
        name = "-".join(re.findall(r"\w+", text))[:_ID_LENGTH].rstrip("-") or "query"
        used[name] += 1
        ids.append(name if used[name] == 1 else f"{name}.{used[name]}")
    return ids


def _commit_and_tag(repository: Repository, error_at: ErrorAt) -> tuple[str | None, str | None]:
    written = (repository.commit or "").strip()
    tag = (repository.tag or "").strip().removeprefix("refs/tags/") or None
    if written in ("", "HEAD"):
        return None, tag
    if tag:
        raise error_at("", "has both `commit` and `tag`.", "Keep one of them.")
    if _COMMIT.fullmatch(written.lower()):
        return written.lower(), None
    if _NOT_A_TAG.fullmatch(written):
        raise error_at(
            "commit",
            f"`{written}` is not a full commit id, and a branch or prefix can move.",
            "Write the 40 digits that `git rev-parse` prints for it, or a tag.",
        )
    return None, written.removeprefix("refs/tags/")


def _check_pin(repository: Repository, error_at: ErrorAt) -> None:
    if (repository.url is None) == (repository.package is None):
        raise error_at("", "needs one source.", "Give either `url` and `commit`, or `package` and `sha256`.")
    if (repository.commit or repository.tag) and (repository.package or repository.sha256):
        raise error_at("", "has two kinds of pin.", "Keep `commit` for git, `sha256` for a package.")
    if repository.package and not _RELEASE.fullmatch(repository.package):
        raise error_at("package", "does not name one release.", "Write it as `name==version`.")
    if (repository.package or repository.sha256) and not _SHA256.fullmatch(repository.sha256 or ""):
        raise error_at("sha256", "is not a SHA-256.", "Write the 64 digits that `pip hash FILE` prints.")


def _check_options(options: Mapping[str, OptionValue], error_at: ErrorAt) -> None:
    for name, value in options.items():
        if not PLACEHOLDER.fullmatch(f"{{{name}}}") or "{" in name:
            remedy = "Use letters, digits, `_` and `-`, starting with a letter."
            raise error_at(f"options.{name}", "cannot be the name of a placeholder.", remedy)
        for item in value if isinstance(value, list) else [value]:
            if "\0" in str(item) or (isinstance(item, float) and not math.isfinite(item)):
                problem = "holds a NUL, or a number that is not finite."
                raise error_at(f"options.{name}", problem, "Correct that value.")


def _path(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip()).replace("\\", "/").removeprefix("./")


def _hit(text: str, key: str, error_at: ErrorAt) -> str:
    lines = parse_place(hit := _path(text)).lines
    if lines is not None and lines[1] < lines[0]:
        raise error_at(key, f"`{hit}` ends before it starts.", "Write it as `path:FIRST-LAST`.")
    return hit


def _root(text: str | None, error_at: ErrorAt) -> str | None:
    root = posixpath.normpath(_path(text or "."))
    if root.startswith("/") or root.split("/")[0] in ("..", ".git") or ":" in root:
        remedy = "Name a folder from the repository's top, such as `src/lib`."
        raise error_at("root", f"`{text}` is not a folder of the repository.", remedy)
    return None if root == "." else root


def normalized_query(query: Query, error_at: ErrorAt) -> Query:
    if not query.text.strip() or "\0" in query.text:
        raise error_at("text", "is blank or holds a NUL.", "Write the text to search for.")
    _check_options(query.options, error_at)
    mode = unicodedata.normalize("NFKC", query.mode).strip().lower()
    return replace(
        query,
        mode=mode if mode in _USUAL_MODES else query.mode,
        expected_hits=[_hit(hit, "expected_hits", error_at) for hit in query.expected_hits],
        relevant=[replace(label, hit=_hit(label.hit, "relevant", error_at)) for label in query.graded],
    )


def normalized_repository(repository: Repository, error_at: ErrorAt) -> Repository:
    """Validates a repository's pin, root and options, and normalises their spelling. Its queries are not touched."""
    commit, tag = _commit_and_tag(repository, error_at)
    repository = replace(
        repository,
        commit=commit,
        tag=tag,
        sha256=(repository.sha256 or "").strip().lower().removeprefix("sha256:") or None,
        root=_root(repository.root, error_at),
    )
    _check_pin(repository, error_at)
    _check_options(repository.options, error_at)
    return repository
