"""From a suite's repository to the parcel that targets are sent."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from orchestrator.corpus.archives import add_archive
from orchestrator.corpus.contents import paths_in
from orchestrator.corpus.git import add_checkout, default_head
from orchestrator.corpus.releases import fetch_release
from orchestrator.errors import InputError
from orchestrator.parcels import Parcel, ParcelWriter, cached_parcel
from orchestrator.suites.model import Repository, SuiteFile

_FETCHES_AT_ONCE = 4


@dataclass(frozen=True)
class Corpus:
    """`head` is the commit that was checked out, or the SHA-256 that was verified."""

    parcel: Parcel
    head: str


def _address(url: str, suite_path: Path) -> str:
    """A relative path is read from the suite file's folder, or failing that from the current one."""
    if not url or ":" in url or Path(url).is_absolute():
        return url
    for path in (suite_path.parent / url, Path(url).expanduser()):
        if path.exists():
            return str(path.resolve())
    return url


def local_archives(suite: SuiteFile) -> list[Path]:
    addresses = (_address(each.url or "", suite.path) for each in suite.suite.repositories if each.sha256)
    return [Path(address) for address in addresses if address and "://" not in address]


def fetch_corpus(suite: SuiteFile, repository: Repository, line_endings: str = "lf") -> Corpus:
    url = _address(repository.url or "", suite.path)

    def fill(writer: ParcelWriter) -> None:
        if repository.sha256:
            add_archive(writer, fetch_release(repository.package, url, repository.sha256), line_endings)
        else:
            add_checkout(writer, url, head, line_endings)

    try:
        head = repository.pin or default_head(url)
        parcel = cached_parcel(["corpus", url, head, line_endings], repository.source, fill)
        if (root := repository.root) and not any(path.startswith(f"{root}/") for path in paths_in(parcel)):
            raise InputError(f"has no folder `{root}` at its pin.", "Correct `root`; case matters.")
        return Corpus(parcel, head)
    except InputError as error:
        raise InputError(
            f"{suite.path}, repository `{repository.id}`: {error.problem}", error.remedy
        ) from error


def fetch_corpora(
    suite: SuiteFile, repositories: Sequence[Repository], line_endings: str = "lf"
) -> dict[str, Corpus]:
    with ThreadPoolExecutor(_FETCHES_AT_ONCE) as pool:
        corpora = pool.map(lambda repository: fetch_corpus(suite, repository, line_endings), repositories)
        return {repository.id: corpus for repository, corpus in zip(repositories, corpora, strict=True)}
