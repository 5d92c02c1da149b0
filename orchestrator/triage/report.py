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
# What had to be guessed about a figure: its repository (`row`), its metric (`measure`), or whose it is (`owner`).
Guess = Literal["", "row", "measure", "owner"]


@dataclass(frozen=True)
class Figure:
    """A number with the precision that it was printed in: the true value lies within `slack` of it, 500 for `140K`.

    For a number that samerun calculated, `source` says how: as a `sum` or a `mean` of rows, from the row's `tokens`,
    or as `bounds`, the range that the recorded hits allow.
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
    """One thing read from a user's report: a figure such as "my MRR on express is 0.55", a fact or a remark.

    `source` and `line` say where it stands. A figure is for the `query` if that is set, else for the `repo` (or
    dataset), else for the whole run. `measure` is its metric or count, and is empty if the text names none. `owner`
    says whether the user measured it or quotes it. Without a `figure`, `text` holds a fact such as a commit, or what
    could not be read.

    `edition` counts the user's corrections before it, so that a corrected figure replaces the earlier one. `is_total`
    is set if the text says that the figure is for the whole run. If the repository was guessed, `other_rows` are the
    other candidates.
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
        """A key for what the figure is about: its metric, repository, query, method and platform.

        Two mentions of the same figure have the same key, however they spell the names.
        """
        return (self.measure, *map(words, (self.repo.split("/")[-1], self.query, self.method, self.platform)))

    def at(self, line: int) -> Statement:
        return replace(self, line=line)

    def on(self, platform: str) -> Statement:
        """Returns a copy that says that the figure was measured on `platform`.

        If that name has the word "reference" or "published", the copy is marked as a published figure, not the
        user's.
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
    """What a user's report says about how its run was made: suite, tool, version and system.

    A field is empty if the report does not say.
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
    lacks_commit: bool = False  # The report has a line for the commit, but it says "unknown" or the like.
    provisional: bool = False

    @property
    def identity(self) -> BenchmarkIdentity:
        """The suite, limit and tokenizer that the user says they ran, for checking against the reference's.

        If only one hash of the suite is given, it may match either the suite file's hash or the hash of its content.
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
    """What helps to read a user's report: names to look for, and options such as --column that settle ambiguities.

    The names are the reference's repositories, queries, methods and metrics.
    """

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
