"""The types of a comparison: verdicts, causes, rows and pairs of results. See docs/verdicts.md."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, get_args

from orchestrator.compare.checks import Check
from orchestrator.compare.comparability import Caveat
from orchestrator.compare.memo import Memo
from orchestrator.compare.thresholds import Gate
from orchestrator.compare.timing_ratios import TimingRatio
from orchestrator.results.model import QueryResult, Result
from orchestrator.results.targets import Outcome, Targets

Verdict = Literal[
    "missing", "not-comparable", "same", "same-hits", "real-change", "undetermined", "tie-break"
]
Proof = Literal["consistent", "confirmed", "ruled-out"]
# The outcome of testing a suspected cause. `reproduced` falls short of proof: another cause reproduces the row too,
# or changed along with this one.
Tried = Literal["reproduced", "inconclusive", "moved", "no-effect"]

VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
CHANGED: tuple[Verdict, ...] = ("real-change", "undetermined")
UNJUDGED: tuple[Verdict, ...] = ("missing", "not-comparable")
# The verdicts, most serious first. The order follows the exit codes that they give: 1, then 3, then 0.
GRAVEST_FIRST: tuple[Verdict, ...] = (*CHANGED, *UNJUDGED, "tie-break", "same-hits", "same")


def gravity(verdict: Verdict) -> int:
    """A sort key that is higher for a more serious verdict."""
    return -GRAVEST_FIRST.index(verdict)


@dataclass(frozen=True, slots=True)
class ListingCall:
    """A line of the tool's code that lists a folder."""

    file: str
    line: int


@dataclass(frozen=True, slots=True)
class Cause:
    """A possible reason why a row differs, such as walk order, and how far it is proved.

    `command` repeats the experiment that confirmed the cause or ruled it out. For walk order, `where` and `folders` are
    the listing calls and folders that `explain --locate` found. For `code-path`, `where` holds the lines at which two
    traced runs took different branches. The proof "consistent" means a suspect, untested unless `tried` is set.
    """

    name: str
    proof: Proof = "consistent"
    detail: str = ""
    command: str | None = None
    where: tuple[ListingCall, ...] = ()
    folders: tuple[str, ...] = ()
    tried: Tried | None = None

    @property
    def location(self) -> str:
        if self.name == "code-path":  # Its detail gives the lines, with their text.
            return ""
        calls = ", ".join(f"{call.file}:{call.line}" for call in self.where)
        folders = ", ".join("the top folder" if folder == "." else f"{folder}/" for folder in self.folders)
        clauses = [
            f"listed at {calls}" if calls else "",
            f"what matters is the order within {folders}" if folders else "",
        ]
        return ", and ".join(filter(None, clauses))


def likeliest_first(causes: Iterable[Cause]) -> list[Cause]:
    """Sorts causes: the confirmed, then open suspects in the order given, then those tried in vain or ruled out."""

    def place(cause: Cause) -> tuple[int, bool, bool]:
        by_proof = ("confirmed", "consistent", "ruled-out").index(cause.proof)
        return by_proof, cause.tried == "no-effect", cause.tried == "moved"

    return sorted(causes, key=place)


@dataclass(frozen=True, slots=True)
class ToolWarning:
    """A line that the tool printed for a query in only one of the two results that are compared."""

    side: Literal["base", "other"]
    source: Literal["stderr", "answer"]
    text: str


@dataclass(frozen=True, slots=True)
class Tie:
    """Hits of equal score that changed places, in the order in which each side shows them."""

    score: float
    base: list[str]
    other: list[str]
    size: int
    crosses_limit: bool


@dataclass(frozen=True, slots=True)
class CheckOutcome:
    """Whether an experiment was made, and if not, why."""

    state: Literal["made", "broke", "not-run", "out-of-budget", "impossible", "flaky"]
    detail: str = ""


@dataclass(frozen=True, slots=True)
class Row:
    """The comparison of one query on one repository, between one platform and the base.

    `fields` names what differs apart from the hits' order. The change in stable tokens is split into `tie_tokens`, due
    to a tie, and `real_tokens`. `note` is a remark from the experiments. `walk_check` says how the walk-order
    experiment ended. It is None unless what looks like a tie could come from a cap on the number of files indexed.
    """

    platform: str
    repo: str
    query: str
    verdict: Verdict
    reason: str = ""
    fields: list[str] = field(default_factory=list)
    ties: list[Tie] = field(default_factory=list)
    causes: list[Cause] = field(default_factory=list)
    inferred: bool = False
    note: str = ""
    tie_tokens: int = 0
    real_tokens: int = 0
    base: QueryResult | None = None
    other: QueryResult | None = None
    walk_check: CheckOutcome | None = None
    warnings: Sequence[ToolWarning] = ()

    def is_confirmed_as(self, cause: str) -> bool:
        return any(known.name == cause and known.proof == "confirmed" for known in self.causes)


Move = tuple[Outcome, Outcome]


def _move(base: QueryResult, other: QueryResult) -> Move:
    targets = Targets(base)
    return targets.outcome(base.hits), targets.outcome(other.hits)


@dataclass
class Pair:
    """One result compared with the base, row by row. `name` is the platform's name, with a number if it repeats."""

    name: str
    result: Result
    rows: list[Row]
    caveats: Sequence[Caveat]
    # The pairs of a comparison share this, since rows on several platforms mostly move alike.
    known_moves: Memo[Move] = field(default_factory=Memo, compare=False, repr=False)

    def move_of(self, row: Row) -> Move:
        """Matches each side's hits against the query's labels, and returns the pair (base's outcome, other's outcome).

        An outcome holds what metrics are computed from, such as the relevant hits' ranks. The row must have both sides.
        """
        base, other = row.base, row.other
        assert base is not None and other is not None
        return self.known_moves.get((row.repo, row.query), (base, other.hits), partial(_move, base, other))


@dataclass
class Comparison:
    """A base result, and other results compared with it row by row.

    `absent` names platforms that were expected and left no result. `notes` are sentences for the summary. `gates` are
    the command's --fail-on, --allow and thresholds. Only `diff` measures `timings`. `checks` says how the steps of a
    command ended, where the rows cannot show that. `names` are what the user called the versions that were measured,
    the base first. `is_matrix` says that the results, apart from a reference, were given as the platforms of one run.
    For the command that is suggested next, `versions` are the two compared as `samerun bisect` takes them, if they
    are known, and `suite_and_tool_flags` are those that the user gave.
    """

    base: Result
    pairs: list[Pair]
    against_reference: bool = False
    absent: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    gates: frozenset[Gate] = frozenset()
    timings: list[TimingRatio] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    names: Sequence[str] = ()
    is_matrix: bool = False
    versions: Sequence[str] = ()
    suite_and_tool_flags: Sequence[str] = ()

    @property
    def rows(self) -> Iterator[Row]:
        return (row for pair in self.pairs for row in pair.rows)

    @property
    def results(self) -> list[Result]:
        return [self.base, *(pair.result for pair in self.pairs)]
