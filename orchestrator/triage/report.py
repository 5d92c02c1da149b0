"""What a report says, whatever format it came in. Every string here is a stranger's text."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from orchestrator.compare.comparability import BenchmarkIdentity

if TYPE_CHECKING:
    from orchestrator.results.model import Result

Measure = Literal[
    "tokens",
    "stable_tokens",
    "search_tokens",
    "fetch_tokens",
    "mean_tokens",
    "grep_ratio",
    "read_all_ratio",
    "top1",
    "top3",
    "mrr",
    "score",
    "rank",
    "fetched",
    "queries",
    "files",
    "symbols",
    "grep_tokens",
    "read_all_tokens",
]
TOKEN_COUNTS: tuple[Measure, ...] = ("tokens", "stable_tokens", "search_tokens", "fetch_tokens")
QUALITY: tuple[Measure, ...] = ("score", "top1", "top3", "mrr", "rank")
RESULT_FIGURES: tuple[Measure, ...] = (*TOKEN_COUNTS, *QUALITY, "mean_tokens", "grep_ratio", "read_all_ratio")

# People paste the published figures beside their own, and quote earlier messages.
Owner = Literal["own", "quoted", "published"]


@dataclass(frozen=True)
class Figure:
    """A number as printed. The true value lies within `slack` of it: 500 for `140K`."""

    value: float
    slack: float = 0.0

    def distance(self, other: Figure) -> float:
        """How far this lies above `other` at the least; 0 when they are equal as printed."""
        difference = self.value - other.value
        beyond = abs(difference) - self.slack - other.slack
        return 0.0 if beyond <= 1e-9 else beyond * (1 if difference > 0 else -1)


@dataclass
class Statement:
    """One statement about a query; about a repository if `query` is empty; else about the whole run."""

    place: str
    repo: str = ""
    query: str = ""
    platform: str = ""
    figures: dict[Measure, Figure] = field(default_factory=dict)
    side: Owner = "own"
    query_id: str = ""
    top_hit: str = ""
    commit: str = ""
    complete: bool | None = None
    failed: bool = False
    unreadable: str = ""

    @property
    def says_anything(self) -> bool:
        return (
            self.holds_a_result
            or bool(self.figures or self.commit or self.top_hit)
            or self.complete is not None
        )

    @property
    def holds_a_result(self) -> bool:
        return self.failed or bool(self.unreadable) or any(name in self.figures for name in RESULT_FIGURES)


@dataclass
class Stated:
    """What the report says about the run. Empty means that it does not say."""

    suite_id: str = ""
    suite_version: str = ""
    suite_revisions: list[str] = field(default_factory=list)
    tokenizer: str = ""
    limit: str = ""
    tool: str = ""
    versions: list[str] = field(default_factory=list)
    os: str = ""
    arch: str = ""
    line_endings: Literal["", "lf", "crlf"] = ""
    git: Literal["", "present", "absent"] = ""
    provisional: bool = False

    @property
    def identity(self) -> BenchmarkIdentity:
        """A lone hash of the suite may be its file's."""
        *revision, file = self.suite_revisions or [""]
        return BenchmarkIdentity(
            self.suite_id, self.suite_version, self.limit, "".join(revision), file, self.tokenizer
        )


@dataclass
class Report:
    name: str
    rows: list[Statement] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    stated: Stated = field(default_factory=Stated)
    screenshots: int = 0
    has_named_column: bool = False
    understood: list[str] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)

    @property
    def holds_results(self) -> bool:
        return bool(self.results) or any(row.holds_a_result for row in self.rows)


@dataclass(frozen=True)
class Hints:
    """What helps to read a report: the reference's names, and the flags that settle ambiguities."""

    is_reference: bool = False
    repos: tuple[str, ...] = ()
    queries: tuple[str, ...] = ()
    tool: str = ""
    version: str = ""
    column: str = ""
    measure: Measure | None = None

    @property
    def column_flag(self) -> str:
        return "--reference-column" if self.is_reference else "--column"
