"""`samerun suite check`, which verifies a suite's labels, and `suite lock`, which fixes its version's content."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

from orchestrator.catalog import defined_in_project, locate
from orchestrator.commands.settings import SuiteCheckSettings, SuiteSettings
from orchestrator.config import Config
from orchestrator.corpus.contents import read_texts
from orchestrator.corpus.document_sets import read_documents
from orchestrator.corpus.fetch import fetch_corpus, resolve_tag
from orchestrator.errors import InputError
from orchestrator.results.metric_table import checked_metrics
from orchestrator.suites.beir import DocumentSet
from orchestrator.suites.check import SuiteCheck, check_suite
from orchestrator.suites.load import load_suite
from orchestrator.suites.lock import LockState, lock_suite
from orchestrator.suites.model import Repository, SuiteFile


def _project_suites() -> list[SuiteFile]:
    """Loads the suites in the project's `suites` folder, ignoring the label files there that they read."""
    files, errors = [], {}
    for name in defined_in_project("suites"):
        try:
            files.append(load_suite(name))
        except InputError as error:
            errors[locate("suites", name).resolve()] = error
    label_files = {path.resolve() for file in files for path in file.data_files}
    for path in errors:
        if path not in label_files:
            raise errors[path]
    return files


def _choose_suites(settings: SuiteSettings) -> list[SuiteFile]:
    files = [*map(load_suite, [*settings.suites, *settings.suite])]
    if not files:
        files = _project_suites()
        # Add the configured suite, unless it is the default demo and the project has suites of its own.
        if not files or settings.config.suite != Config().suite:
            files.append(load_suite(settings.config.suite))
    files = list({file.path.resolve(): file for file in files}.values())
    for warning in (warning for file in files for warning in file.warnings):
        settings.progress("warning", warning)
    return files


def _read_sources(file: SuiteFile, repository: Repository, paths: Iterable[str] | None) -> dict[str, str]:
    parcel = fetch_corpus(file, repository).parcel
    if isinstance(repository, DocumentSet):
        wanted = set(paths or ())
        return {name: text for name, text in read_documents(parcel) if name in wanted}
    return dict(read_texts(parcel, paths))


def check_suites(settings: SuiteCheckSettings) -> list[SuiteCheck]:
    files = _choose_suites(settings)
    for file in files:
        checked_metrics(file.suite.metrics, file.suite.limit, f"{file.path}, at metrics")
    return [
        check_suite(file, partial(_read_sources, file), require_lock=settings.require_lock) for file in files
    ]


def _lock(file: SuiteFile, settings: SuiteSettings) -> LockState:
    state = lock_suite(file, resolve_tag)
    for repository in file.suite.repositories:
        if repository.tag and repository.commit not in (None, commit := resolve_tag(file, repository)):
            settings.progress(
                "warning",
                f"The tag `{repository.tag}` of {repository.source} has moved since the earlier version, "
                f"from {repository.commit} to {commit}. Check the labels with `samerun suite check`.",
            )
    return state


def lock_suites(settings: SuiteSettings) -> list[LockState]:
    return [_lock(file, settings) for file in _choose_suites(settings)]
