"""The grid of queries by platforms, and what each of its lines opens to."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from orchestrator.compare.answers import score_tolerance
from orchestrator.compare.labels import LabelledResult, label_comparison
from orchestrator.compare.model import Comparison, Pair, Row, Verdict
from orchestrator.render.findings import rank_change, token_change
from orchestrator.render.ranked import Excerpt, RankedList, first_difference, ranked_list
from orchestrator.results.model import QueryResult, Result

# Gravest first. A shape of its own for each, so that no verdict is told by colour alone.
MARKS: dict[Verdict, str] = {
    "real-change": "✕",
    "undetermined": "?",
    "not-comparable": "⊘",
    "missing": "!",
    "tie-break": "⇄",
    "same-hits": "≈",
    "same": "✓",
}
_GRAVITY = {verdict: position for position, verdict in enumerate(MARKS)}
# What a browser on a phone still opens at once.
MAX_LINES = 2000
MAX_LISTS = 1500


@dataclass(frozen=True)
class RowDetail:
    """One platform's row in full. Without `lists`, there was nothing to show or no room for it."""

    platform: str
    row: Row
    rank: str
    tokens: str
    rounded: bool
    lists: tuple[RankedList, RankedList] | None
    excerpt: Excerpt | None


@dataclass
class GridLine:
    """One query. `cells` has a place for each platform; `alone` is its list where no platform differs."""

    repo: str
    id: str
    query: QueryResult | None
    cells: list[Row | None]
    details: list[RowDetail] = field(default_factory=list)
    alone: RankedList | None = None
    is_abridged: bool = False

    @property
    def verdicts(self) -> list[Verdict]:
        return sorted({row.verdict for row in self.cells if row}, key=_GRAVITY.__getitem__)


@dataclass(frozen=True)
class Grid:
    """`filters` counts the lines that hold each verdict."""

    base: str
    platforms: list[str]
    lines: list[GridLine]
    left_out: int
    filters: dict[Verdict, int]


def _lines(comparison: Comparison) -> list[GridLine]:
    lines = {
        (repository.id, query.id): GridLine(repository.id, query.id, query, [None] * len(comparison.pairs))
        for repository, query in comparison.base.rows()
    }
    for column, pair in enumerate(comparison.pairs):
        for row in pair.rows:
            if (row.repo, row.query) not in lines:
                lines[row.repo, row.query] = GridLine(
                    row.repo, row.query, row.other, [None] * len(comparison.pairs)
                )
            lines[row.repo, row.query].cells[column] = row
    return sorted(lines.values(), key=lambda line: _GRAVITY[next(iter(line.verdicts), "same")])


def _detail(name: str, row: Row, pair: Pair, base: Result) -> RowDetail:
    lists = excerpt = None
    if row.base and row.other and row.verdict not in ("missing", "not-comparable", "same"):
        terms = (base.suite.limit, score_tolerance(base, pair.result))
        lists = ranked_list(row.base, row.other, *terms), ranked_list(row.other, row.base, *terms)
        excerpt = first_difference(row.base, row.other) if row.verdict == "same-hits" else None
    rounded = pair.result.tool.scores_rounded
    return RowDetail(name, row, rank_change(row), token_change(row), rounded, lists, excerpt)


def _fill(lines: Sequence[GridLine], comparison: Comparison, names: Sequence[LabelledResult]) -> None:
    """Gives lines their details while there is room, the gravest rows first."""
    base, room = comparison.base, MAX_LISTS
    differing = [
        (line, row, column)
        for line in lines
        for column, row in enumerate(line.cells)
        if row and (row.verdict != "same" or row.causes)
    ]
    for line, row, column in sorted(differing, key=lambda each: _GRAVITY[each[1].verdict]):
        if room > 0:
            line.details.append(_detail(names[column].name, row, comparison.pairs[column], base))
            room -= 2 if line.details[-1].lists else 1
        else:
            line.is_abridged = True
    for line in lines:
        if line.query and line.query.error is None and not any(detail.lists for detail in line.details):
            if room > 0:
                line.alone = ranked_list(line.query, line.query, base.suite.limit, base.tool.score_tolerance)
                room -= 1
            else:
                line.is_abridged = True


def grid_of(comparison: Comparison) -> Grid:
    base, *others = label_comparison(comparison)
    every = _lines(comparison)
    lines = every[:MAX_LINES]
    _fill(lines, comparison, others)
    counts = Counter(verdict for line in lines for verdict in line.verdicts)
    filters = {verdict: counts[verdict] for verdict in MARKS if counts[verdict]}
    return Grid(base.name, [name for name, _ in others], lines, len(every) - len(lines), filters)
