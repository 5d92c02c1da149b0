"""The result of one run on one platform. See docs/results.md.

Stored results must open in every later release: add fields with defaults, and never rename or remove one.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import msgspec

from orchestrator.results.stderr import Stderr
from orchestrator.results.trace import Trace

FORMAT_VERSION = 1

PayloadStep = Literal["search", "fetch", "entry"]
VolatileKind = Literal["clock", "counter", "stamp"]


class Model(msgspec.Struct, kw_only=True, gc=False):
    """The base of the result's structs. They hold no cycles, so garbage collection is off, which speeds up loading."""


class Hit(Model, omit_defaults=True):
    path: str
    line: int | None = None
    id: str | None = None
    score: float | None = None
    end_line: int | None = None

    @property
    def location(self) -> str:
        if self.line is None:
            return self.path
        return f"{self.path}:{self.line}" + (
            "" if self.end_line in (None, self.line) else f"-{self.end_line}"
        )

    @property
    def key(self) -> str:
        """What identifies the hit: its location."""
        return self.location


class Label(Model, omit_defaults=True):
    """A place that a query should find, with its relevance `grade`. Grade 0 marks one known to be irrelevant.

    With `suffix`, it matches any path that ends in its own: `b/c.py` matches `a/b/c.py`.
    """

    hit: str
    grade: int = 1
    suffix: bool = False


class Ranking(Model):
    """A longer list of a query's hits than the suite's limit, which shows whether a tie crosses that limit.

    It comes from a search that is not timed or counted. `depth` is the number of hits that were asked for, and 0 for a
    list that was read from a run file, such as TREC's.
    """

    hits: Sequence[Hit]
    depth: int
    exhausted: bool


class Span(Model, array_like=True):
    """The position in a tool's answer of a value that changes from run to run, such as a timing.

    When stable tokens are counted, a `clock` (a timing) or a `counter` (a running total) is replaced by 0. A `stamp` (a
    date of fixed width) is kept.
    """

    field: str
    kind: VolatileKind
    start: int
    end: int


class Payload(Model, omit_defaults=True):
    """Text that the tool returned, with placeholders such as `<root>` for local paths.

    `step` says which text: the answer to a `search`, the content of one hit that a `fetch` asked for, or an `entry`,
    which is one hit's part of a search's answer.
    """

    step: PayloadStep
    text: str
    hit: int | None = None
    volatile: list[Span] = []
    stable_tokens: int | None = None


class Quality(Model):
    top1: float
    top3: float
    mrr: float
    score: int
    queries: int


class Timing(Model):
    cold_index_ms: float | None = None
    warm_index_ms: float | None = None
    warm_search_ms: float | None = None
    batch_ms: float | None = None  # The time to answer all of a repository's queries in one call.


class Usage(Model):
    """The size of a tool's answers in bytes and tokens, and the tokens of two baselines: grep, and reading all files.

    Token counts are null without the tokenizer's vocabulary.
    """

    bytes: int | None = None
    tokens: int | None = None
    stable_tokens: int | None = None
    search_tokens: int | None = None
    fetch_tokens: int | None = None
    stable_search_tokens: int | None = None
    stable_fetch_tokens: int | None = None
    grep_tokens: int | None = None
    read_all_tokens: int | None = None


class QueryResult(Model, kw_only=True):
    id: str
    text: str = ""
    mode: str = "auto"
    category: str = ""
    expected_hits: list[str] = []
    relevant: list[Label] = []
    score_by: Literal["hit", "file"] = "hit"
    error: str | None = None
    hits: Sequence[Hit] = []  # A list, except in a run file that was opened as `packed`.
    top_hit: str | None = None
    observed_rank: int | None = None
    search_ms: list[float] = []
    usage: Usage = msgspec.field(default_factory=Usage)
    ranking: Ranking | None = None
    other_round: list[Hit] | None = None  # The hits of a repeated search, if it ranked differently.
    more_rounds: list[list[Hit]] = []  # Any further rankings that later searches gave.
    payloads: list[Payload] = []
    entries: list[Payload] = []

    @property
    def other_rounds(self) -> list[list[Hit]]:
        return [] if self.other_round is None else [self.other_round, *self.more_rounds]

    @property
    def is_flaky(self) -> bool:
        return self.other_round is not None

    @property
    def is_labelled(self) -> bool:
        return bool(self.expected_hits or self.relevant)

    @property
    def wanted(self) -> list[str]:
        """The places that the query should find, as text to show."""
        return [*self.expected_hits, *(label.hit for label in self.relevant if label.grade > 0)]


class Walk(Model):
    """The order in which the files in the corpus's folders were listed.

    `order` names it, such as `ntfs`. For an order without a name, `listings` holds each folder's names in order.
    """

    order: str
    digest: str
    method: Literal["native", "tmpfs", "hook"] = "native"
    listings: dict[str, list[str]] | None = None
    calls: list[str] | None = None  # As FILE:LINE, the tool's listing calls. Only `explain --locate` asks.


class Indexed(Model):
    """What the tool reports about its index; null where it does not say.

    `completeness_unknown` is the reason why `complete` could not be told.
    """

    file_count: int | None = None
    symbol_count: int | None = None
    complete: bool | None = None
    capabilities: dict[str, Any] = {}
    skipped: dict[str, Any] = {}
    files: list[str] | None = None
    completeness_unknown: str | None = None


class RepositoryResult(Model, kw_only=True):
    id: str
    source: str = ""
    language: str = ""
    root: str | None = None
    has_documents: bool = False  # Whether its hits and labels are ids of documents, and not places in files.
    pin: str | None = None
    head: str | None = None
    parcel: str | None = None
    error: str | None = None
    # Why it was not run, if `error` is not a crash.
    not_run: Literal["impossible", "out-of-budget"] | None = None
    notes: list[str] = []
    quality: Quality | None = None
    timing: Timing = msgspec.field(default_factory=Timing)
    usage: Usage = msgspec.field(default_factory=Usage)
    cold_index_ms: list[float] = []
    warm_index_ms: list[float] = []
    batch_ms: list[float] = []
    tool_ms: float | None = None
    baseline_files: Literal["indexed", "staged"] | None = None
    file_system: str | None = None
    root_length: int | None = None
    symlinks: Literal["links", "text"] | None = None
    observed: dict[str, str] = {}  # By the condition's name.
    indexed: Indexed = msgspec.field(default_factory=Indexed)
    walk: Walk | None = None
    queries: list[QueryResult] = []
    trace: Trace | None = None
    stderr: Stderr | None = None  # None where it was not recorded.

    @property
    def is_whole(self) -> bool:
        return self.error is None and all(query.error is None for query in self.queries)


class Environment(Model):
    """The machine as the worker found it and as the tool saw it."""

    os: str | None = None
    os_version: str | None = None
    arch: str | None = None
    libc: str | None = None
    cpu: str | None = None
    cpu_count: int | None = None
    python: str | None = None
    git: bool | None = None
    encoding: str | None = None
    line_endings: str | None = None
    hash_seed: int | None = None
    emulation: str | None = None
    observed: dict[str, str] = {}  # By the condition's name.


class PlatformInfo(Model):
    name: str
    kind: str = "local"
    optional: bool = False
    simulated: bool = False
    emulated: bool = False
    position: int = 0
    details: dict[str, str] = {}

    @property
    def label(self) -> str:
        """The platform's name, with "simulated" or "emulated" added where that applies."""
        marks = [
            mark
            for mark, applies in (("simulated", self.simulated), ("emulated", self.emulated))
            if applies and mark not in self.name
        ]
        return f"{self.name} ({', '.join(marks)})" if marks else self.name


class Coverage(Model):
    repositories: int = 0
    queries: int = 0
    modes: dict[str, int] = {}


class SuiteInfo(Model):
    id: str
    version: int
    revision: str | None = None
    file_sha256: str | None = None
    limit: int = 10
    coverage: Coverage = msgspec.field(default_factory=Coverage)
    metrics: list[str] = []


class Package(Model):
    """A package that was installed for the tool. `sha256` covers its files, as its RECORD lists them."""

    name: str
    version: str
    sha256: str


class ToolInfo(Model):
    """Which tool was measured: its version, options, packages and hashes.

    `files_sha256` is the hash of the tool's files as Linux would check them out. If those on disk differ, as with CRLF
    line ends on Windows, `disk_files_sha256` is their hash. `committed_at` is the Unix time of `commit`, and
    `commit_depth` the number of commits that lead up to it.
    """

    name: str
    kind: str = "command"
    version: str | None = None
    release: str | None = None
    options: dict[str, str] = {}
    packages: list[Package] = []
    definition_sha256: str | None = None
    files_sha256: str | None = None
    executable_sha256: str | None = None
    score_tolerance: float = 1e-6
    scores_rounded: bool = False
    disk_files_sha256: str | None = None
    lock_sha256: str | None = None
    models: dict[str, str] = {}
    commit: str | None = None
    dirty: bool | None = None
    committed_at: int | None = None
    commit_depth: int | None = None

    @property
    def short_commit(self) -> str | None:
        return self.commit and self.commit[:10] + "-dirty" * bool(self.dirty)

    def has_other_files(self, other: ToolInfo) -> bool:
        """Whether the two tools' own files are known to differ: both have hashes, and they have none in common.

        `files_sha256` and `disk_files_sha256` both count, since older results stored the second under the first's name.
        """
        ours, theirs = ({tool.files_sha256, tool.disk_files_sha256} - {None} for tool in (self, other))
        return bool(ours and theirs) and not ours & theirs


class Profile(Model):
    name: str
    cold_index_runs: int = 1
    warm_index_runs: int = 0
    search_runs: int = 1
    timed: bool = False


class Shard(Model):
    index: int
    count: int


class Result(Model, kw_only=True, gc=True, dict=True):
    """Everything that one run measured on one platform. A reference is a result with `provenance`."""

    format: Literal["samerun-result"] = "samerun-result"
    format_version: int = FORMAT_VERSION
    samerun_version: str | None = None
    created_at: str | None = None
    provisional: bool = False
    objections: list[str] = []
    provenance: dict[str, Any] | None = None
    plan: str | None = None
    shard: Shard | None = None
    matrix: list[str] = []
    platform: PlatformInfo
    error: str | None = None
    environment: Environment = msgspec.field(default_factory=Environment)
    conditions: dict[str, str] = {}
    declared_causes: dict[str, str] = {}
    suite: SuiteInfo
    tool: ToolInfo
    profile: Profile
    tokenizer: str | None = None
    counted_later: bool = False
    quality: Quality | None = None
    timing: Timing = msgspec.field(default_factory=Timing)
    usage: Usage = msgspec.field(default_factory=Usage)
    repositories: list[RepositoryResult] = []

    @cached_property
    def files(self) -> list[Path]:
        """The files that the result was read from or written to: its own, or its shards'. This is not stored."""
        return []

    def rows(self) -> Iterator[tuple[RepositoryResult, QueryResult]]:
        return ((repository, query) for repository in self.repositories for query in repository.queries)

    @property
    def is_whole(self) -> bool:
        return self.error is None and all(repository.is_whole for repository in self.repositories)

    @property
    def first_error(self) -> str | None:
        errors = [self.error, *(repository.error for repository in self.repositories)]
        return next(filter(None, [*errors, *(query.error for _, query in self.rows())]), None)

    @property
    def has_measurements(self) -> bool:
        return any(query.error is None for _, query in self.rows())
