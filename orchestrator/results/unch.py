"""Reads the JSON of unch's benchmark runner as a result. It has hits and timings, but no scores or payloads."""

from __future__ import annotations

import re
import unicodedata

import msgspec

from orchestrator.redact import public, public_source
from orchestrator.results import model
from orchestrator.results.metrics import coverage_of, derive_figures
from orchestrator.suites.model import Query, Repository, Suite
from orchestrator.worker.machine import canonical_arch

# Go writes an empty list as null, so every list here may be None.


class _Hit(msgspec.Struct):
    path: str
    line: int


class _Search(msgspec.Struct):
    duration_ms: float | None = None
    hits: list[_Hit] | None = None


class _Query(msgspec.Struct):
    id: str
    text: str = ""
    mode: str = "auto"
    expected_hits: list[str] | None = None
    runs: list[_Search] | None = None


class _Index(msgspec.Struct):
    duration_ms: float
    indexed_symbols: int = 0
    indexed_files: int = 0


class _Repository(msgspec.Struct):
    id: str
    url: str = ""
    commit: str = ""
    language: str = ""
    cold_index_runs: list[_Index] | None = None
    warm_index_runs: list[_Index] | None = None
    queries: list[_Query] | None = None


class _Suite(msgspec.Struct):
    suite_id: str
    suite_version: int
    repositories: list[_Repository] | None = None


class _Environment(msgspec.Struct):
    os: str
    arch: str
    cpu_info: str | None = None
    num_cpu: int | None = None
    tool_options: dict[str, str] | None = None
    tool_version: str = "unknown"


class _Config(msgspec.Struct, rename="pascal"):
    cold_index_runs: int = 1
    warm_index_runs: int = 0
    warm_search_runs: int = 1
    search_limit: int = 10


class _Report(msgspec.Struct):
    generated_at: str
    suite_revision: str
    suite: _Suite
    environment: _Environment
    repositories: list[_Repository]
    tool: str = "unch"
    config: _Config = msgspec.field(default_factory=_Config)


def _path(text: str) -> str:
    return unicodedata.normalize("NFC", text.replace("\\", "/")).removeprefix("./")


def _query(query: _Query) -> model.QueryResult:
    runs = query.runs or []
    return model.QueryResult(
        id=query.id,
        text=query.text,
        mode=query.mode or "auto",
        expected_hits=list(map(_path, query.expected_hits or [])),
        error=None if runs else "unch recorded no search for this query.",
        # unch scores the first run, too.
        hits=[model.Hit(_path(hit.path), hit.line) for run in runs[:1] for hit in run.hits or []],
        search_ms=[run.duration_ms for run in runs if run.duration_ms is not None],
    )


def _repository(repository: _Repository) -> model.RepositoryResult:
    cold, warm = repository.cold_index_runs or [], repository.warm_index_runs or []
    # A run that found its index up to date reports no files.
    counted = next((run for run in cold + warm if run.indexed_files), None)
    commit = repository.commit.strip().lower()
    return model.RepositoryResult(
        id=repository.id,
        source=public(public_source(repository.url)),
        language=repository.language,
        pin=commit if re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", commit) else None,
        cold_index_ms=[run.duration_ms for run in cold],
        warm_index_ms=[run.duration_ms for run in warm],
        indexed=model.Indexed(counted.indexed_files, counted.indexed_symbols) if counted else model.Indexed(),
        queries=list(map(_query, repository.queries or [])),
    )


def _suite_revision(suite: _Suite, limit: int) -> str | None:
    """Computes samerun's hash of the suite that is embedded in a benchmark report of the search tool unch.

    unch's own hash will not do: it is of the file, which Windows checks out with CRLF.
    """
    if not suite.repositories or not all(
        repository.url and repository.queries for repository in suite.repositories
    ):
        return None
    repositories = [
        Repository(
            id=repository.id,
            url=repository.url,
            commit=repository.commit.strip().lower() or None,
            queries=[
                Query(id=query.id, text=query.text, mode=query.mode, expected_hits=query.expected_hits)
                for query in map(_query, repository.queries or [])
            ],
        )
        for repository in suite.repositories
    ]
    return Suite(
        suite_id=suite.suite_id, suite_version=suite.suite_version, limit=limit, repositories=repositories
    ).revision


def read_unch_result(document: bytes | str) -> model.Result:
    """Converts a JSON benchmark report of the search tool unch to a result, and computes its metrics anew.

    Raises ValueError for any other document.
    """
    report = msgspec.json.decode(document, type=_Report)
    machine, config = report.environment, report.config
    os, arch = {"darwin": "macos"}.get(machine.os, machine.os), canonical_arch(machine.arch)
    repositories = list(map(_repository, report.repositories))
    modes = (query.mode for repository in repositories for query in repository.queries)
    result = model.Result(
        created_at=report.generated_at,
        platform=model.PlatformInfo(re.sub(r"[^\w.-]", "_", f"{report.tool}-{os}-{arch}")),
        environment=model.Environment(os=os, arch=arch, cpu=machine.cpu_info, cpu_count=machine.num_cpu),
        suite=model.SuiteInfo(
            report.suite.suite_id,
            report.suite.suite_version,
            revision=_suite_revision(report.suite, config.search_limit),
            file_sha256=report.suite_revision.removeprefix("sha256:"),
            limit=config.search_limit,
            coverage=coverage_of(len(repositories), modes),
        ),
        tool=model.ToolInfo(
            report.tool,
            version=None if machine.tool_version == "unknown" else machine.tool_version.removeprefix("v"),
            options={name: public(value) for name, value in (machine.tool_options or {}).items()},
        ),
        profile=model.Profile(
            "unch", config.cold_index_runs, config.warm_index_runs, config.warm_search_runs, timed=True
        ),
        repositories=repositories,
    )
    derive_figures(result)
    return result
