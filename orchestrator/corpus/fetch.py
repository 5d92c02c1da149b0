"""Fetches one repository of a suite, and packs it into the archive that is sent to platforms."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from orchestrator.corpus.archives import add_archive
from orchestrator.corpus.contents import paths_in
from orchestrator.corpus.document_sets import add_documents
from orchestrator.corpus.git import add_checkout, default_head
from orchestrator.corpus.releases import fetch_release
from orchestrator.corpus.tags import commit_of_tag, commit_to_measure
from orchestrator.errors import InputError
from orchestrator.parcels import Parcel, ParcelWriter, cached_parcel
from orchestrator.suites.beir import DocumentSet
from orchestrator.suites.model import Repository, SuiteFile
from orchestrator.suites.records import search_folders

_FETCHES_AT_ONCE = 4

# Increase this when a pin's parcel gets other contents, so that older parcels in the cache are not used.
_LAYOUT = 2


@dataclass(frozen=True)
class Corpus:
    """A fetched repository. `head` is the commit that was checked out, or the SHA-256 that was verified."""

    parcel: Parcel
    head: str


def _address(suite: SuiteFile, repository: Repository) -> str:
    """The URL or local path from which to fetch one of the suite's repositories.

    A relative path is looked up in the suite file's folder, in the folder that contains `suites/`, and in the current
    folder.
    """
    url = repository.url or ""
    if not url or ":" in url or Path(url).is_absolute():
        return url
    candidates = [*(folder / url for folder in search_folders(suite.path)), Path(url).expanduser()]
    existing = [path for path in candidates if path.exists()]
    # `.` exists beside any suite, but means the repository that holds it.
    existing.sort(
        key=lambda path: path.is_dir() and not any((path / name).exists() for name in (".git", "HEAD"))
    )
    return str(existing[0].resolve()) if existing else url


def local_archives(suite: SuiteFile) -> list[Path]:
    addresses = (_address(suite, repository) for repository in suite.suite.repositories if repository.sha256)
    return [Path(address) for address in addresses if address and "://" not in address]


@contextmanager
def _errors_naming_repository(suite: SuiteFile, repository: Repository) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        problem = f"{suite.path}, repository `{repository.id}`: {error.problem}"
        raise InputError(problem, error.remedy) from error


def resolve_tag(suite: SuiteFile, repository: Repository) -> str:
    with _errors_naming_repository(suite, repository):
        return commit_of_tag(suite, repository, _address(suite, repository))


def fetch_corpus(suite: SuiteFile, repository: Repository, line_endings: str = "lf") -> Corpus:
    url = _address(suite, repository)

    def fill(writer: ParcelWriter) -> None:
        if isinstance(repository, DocumentSet):
            add_documents(writer, repository, line_endings)
        elif repository.sha256:
            add_archive(writer, fetch_release(repository.package, url, repository.sha256), line_endings)
        else:
            fetched_with = [other.commit for other in suite.suite.repositories if other.url == repository.url]
            add_checkout(
                writer,
                url,
                head,
                line_endings,
                filter(None, fetched_with),
                hide_origin=repository.hide_origin,
            )

    with _errors_naming_repository(suite, repository):
        head = (
            commit_to_measure(suite, repository, url)
            if repository.tag
            else repository.pin or default_head(url)
        )
        key = ["corpus", _LAYOUT, url, head, line_endings, repository.hide_origin]
        parcel = cached_parcel(key, repository.source, fill)
        if (root := repository.root) and not any(path.startswith(f"{root}/") for path in paths_in(parcel)):
            raise InputError(f"has no folder `{root}` at its pin.", "Correct `root`; case matters.")
        return Corpus(parcel, head)


def fetch_corpora(
    suite: SuiteFile, repositories: Sequence[Repository], line_endings: str = "lf"
) -> dict[str, Corpus]:
    with ThreadPoolExecutor(_FETCHES_AT_ONCE) as pool:
        corpora = pool.map(lambda repository: fetch_corpus(suite, repository, line_endings), repositories)
        return {repository.id: corpus for repository, corpus in zip(repositories, corpora, strict=True)}
