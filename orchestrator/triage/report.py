"""The types for what a report says, whatever its format. Every string in them is untrusted text."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Literal

from orchestrator.compare.comparability import BenchmarkIdentity
from orchestrator.results.model import Result
from orchestrator.results.trec import Qrels
from orchestrator.triage.measures import CONTEXT
from orchestrator.triage.names import words

# `own` is labelled as the reporter's, and `presumed` not labelled at all. `published` stands under a header that
# says so. `cited` is somebody else's by the words around it, which is less sure.
Owner = Literal["own", "presumed", "published", "cited"]
# Why there may be more to a report than the figures that were read.
Remark = Literal["", "complaint", "screenshot", "attachment", "unread", "copy"]
# The part of a statement that the report leaves open.
Guess = Literal["", "row", "measure", "owner"]


@dataclass(frozen=True)
class Figure:
    """A number as printed. The true value lies within `slack` of it: 500 for `140K`.

    A figure that nobody printed names its `source`: a `sum`, a `mean`, `bounds`, or the row's `tokens`.
    """

    value: float
    slack: float = 0.0
    source: str = ""
    is_percent: bool = False

    def distance(self, other: Figure) -> float:
        """How far this figure lies above `other`, beyond what rounding can explain. 0 if they are equal as printed."""
        difference = self.value - other.value
        # 0.712 and 0.713 could both be 0.7125, but no one program prints it both ways.
        room = (self.slack + other.slack) * (0.999 if self.slack and other.slack else 1)
        beyond = abs(difference) - room
        return 0.0 if beyond <= 1e-9 else beyond * (1 if difference > 0 else -1)


@dataclass(frozen=True)
class Statement:
    """One thing that a report says: whose figure, of which measure, for which row, and on which line.

    A row is a query; a repository or dataset if `query` is empty; else the whole run. `measure` is empty where the
    text does not name it. Without a `figure`, `text` is a fact such as a commit, or could not be read.

    A later `edition` corrects an earlier one. `is_total` is set if the text says that the row is the whole run, and
    `other_rows` are further rows that a guessed one may be.
    """

    source: str
    line: int = 0
    owner: Owner = "presumed"
    measure: str = ""
    figure: Figure | None = None
    text: str = ""
    remark: Remark = ""
    repo: str = ""
    query: str = ""
    query_id: str = ""
    method: str = ""
    platform: str = ""
    is_repeat: bool = False
    edition: int = 0
    is_total: bool = False
    guess: Guess = ""
    other_rows: tuple[str, ...] = ()

    @property
    def place(self) -> str:
        return f"{self.source}, line {self.line}" if self.line else self.source

    @property
    def row(self) -> tuple[str, ...]:
        """A key of measure and row. Two statements of one figure share it, however they spell the names."""
        return (self.measure, *map(words, (self.repo.split("/")[-1], self.query, self.method, self.platform)))

    def at(self, line: int) -> Statement:
        return replace(self, line=line)

    def on(self, platform: str) -> Statement:
        """The statement with its platform set.

        On a "platform" called reference or published, the figure is not the reporter's.
        """
        is_reference = {"published", "reference"} & {*words(platform).split()}
        return replace(self, platform=platform, owner="published" if is_reference else self.owner)

    @property
    def is_result(self) -> bool:
        return not self.remark and self.measure not in CONTEXT

    @property
    def is_reporters(self) -> bool:
        return self.owner in ("own", "presumed")


@dataclass
class Stated:
    """What a report says about how its run was made: suite, tool, version and system.

    Empty means that it does not say.
    """

    suite_id: str = ""
    suite_version: str = ""
    suite_revisions: list[str] = field(default_factory=list)
    tokenizer: str = ""
    limit: str = ""
    tool: str = ""
    versions: list[str] = field(default_factory=list)
    os: str = ""
    arch: str = ""
    line_endings: str = ""
    git: Literal["", "present", "absent"] = ""
    lacks_commit: bool = False  # It has a place for the corpus's commit, and none in it.
    provisional: bool = False

    @property
    def identity(self) -> BenchmarkIdentity:
        """The benchmark that the report says it ran.

        A single hash of the suite is tried as the file's and as the revision.
        """
        *revision, file = self.suite_revisions or [""]
        return BenchmarkIdentity(
            self.suite_id, self.suite_version, self.limit, "".join(revision), file, self.tokenizer
        )


@dataclass
class Report:
    """Everything that was read from a report.

    `lines` holds the text of each file or comment by line number, and `prose` the lines outside tables.
    """

    name: str
    lines: dict[str, dict[int, str]] = field(default_factory=dict)
    prose: list[str] = field(default_factory=list)
    is_solved: bool = False
    may_be_solved: bool = False  # The reporter last answered with no figure, question or complaint.
    statements: list[Statement] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    stated: Stated = field(default_factory=Stated)
    has_named_column: bool = False
    has_timings: bool = False
    understood: list[str] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)
    damage: list[str] = field(default_factory=list)

    def line_of(self, statement: Statement) -> str:
        return self.lines.get(statement.source, {}).get(statement.line, "")


@dataclass(frozen=True)
class Hints:
    """What helps to read a report: the reference's names, and the flags that settle ambiguities."""

    is_reference: bool = False
    repos: tuple[str, ...] = ()
    queries: tuple[str, ...] = ()
    methods: tuple[str, ...] = ()
    measures: tuple[str, ...] = ()
    result: Result | None = field(default=None, compare=False)
    qrels: Qrels | None = field(default=None, compare=False)
    tool: str = ""
    version: str = ""
    column: str = ""
    measure: str = ""
    reporter: str = ""

    @property
    def column_flag(self) -> str:
        return "--reference-column" if self.is_reference else "--column"
