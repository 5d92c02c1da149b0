"""The HTML report's grid of queries by platforms, and the details that each of its lines expands to."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from urllib.parse import quote

from orchestrator.compare.answers import score_tolerance
from orchestrator.compare.assessment import Assessment
from orchestrator.compare.labels import label_comparison
from orchestrator.compare.model import GRAVEST_FIRST, UNJUDGED, Comparison, Pair, Row, Verdict
from orchestrator.compare.row_checks import row_key
from orchestrator.errors import EXIT_CHANGED
from orchestrator.render.ranked import Excerpt, RankedList, first_difference, ranked_list
from orchestrator.render.row_tables import (
    describe_metrics,
    rank_change,
    rank_loss,
    ranks_of,
    row_metrics,
    token_change,
)
from orchestrator.results.metric_table import Metric
from orchestrator.results.model import QueryResult, Result

# Each verdict has its own symbol, so that colour is not needed to tell them apart.
MARKS: dict[Verdict, str] = {
    "real-change": "✕",
    "undetermined": "?",
    "not-comparable": "⊘",
    "missing": "!",
    "tie-break": "⇄",
    "same-hits": "≈",
    "same": "✓",
}
# Few enough that a browser on a phone still opens the page quickly.
MAX_LINES = 2000
MAX_LISTS = 1500


@dataclass(frozen=True)
class RowDetail:
    """What the HTML report shows when one query on one platform is expanded.

    `lists` holds the base's and the platform's ranked hits. It is None if the row is the same, or could not be judged.
    """

    platform: str
    row: Row
    rank: str
    metrics: str
    tokens: str
    rounded: bool
    lists: tuple[RankedList, RankedList] | None
    excerpt: Excerpt | None

    @property
    def rank_moved(self) -> bool:
        return len(set(ranks_of(self.row))) > 1


@dataclass
class GridLine:
    """One query's line in the HTML report's table of queries by platforms, with a cell for each platform.

    `alone` is the single list of hits to show if no platform differs.
    """

    repo: str
    id: str
    query: QueryResult | None
    cells: list[Row | None]
    details: list[RowDetail] = field(default_factory=list)
    alone: RankedList | None = None
    is_abridged: bool = False

    @property
    def anchor(self) -> str:
        """The URL fragment that links to this line."""
        return "row=" + "/".join(quote(name, safe="", errors="replace") for name in (self.repo, self.id))

    @property
    def verdicts(self) -> list[Verdict]:
        return sorted({row.verdict for row in self.cells if row}, key=GRAVEST_FIRST.index)


@dataclass(frozen=True)
class Grid:
    """The HTML report's grid of queries by platforms.

    `filters` counts the lines that hold each verdict. `gated` has the key of each row that fails a gate.
    """

    base: str
    platforms: list[str]
    lines: list[GridLine]
    left_out: int
    filters: dict[Verdict, int]
    gated: Collection[tuple[str, str, str]]

    def fails(self, row: Row) -> bool:
        return row_key(row) in self.gated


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
    return list(lines.values())


def _detail(name: str, row: Row, pair: Pair, base: Result, metrics: Sequence[Metric]) -> RowDetail:
    lists = excerpt = None
    if row.base and row.other and row.verdict not in (*UNJUDGED, "same"):
        terms = (base.suite.limit, score_tolerance(base, pair.result))
        lists = ranked_list(row.base, row.other, *terms), ranked_list(row.other, row.base, *terms)
        excerpt = first_difference(row.base, row.other) if row.verdict == "same-hits" else None
    changes = rank_change(row), describe_metrics(row, metrics), token_change(row)
    return RowDetail(name, row, *changes, pair.result.tool.scores_rounded, lists, excerpt)


def _fill(grid: Grid, comparison: Comparison) -> None:
    """Adds to the grid's lines what they show when expanded, such as ranked hits.

    The most serious rows come first, until MAX_LISTS lists have been added.
    """
    base, room, metrics = comparison.base, MAX_LISTS, row_metrics(comparison)
    differing = [
        (line, row, column)
        for line in grid.lines
        for column, row in enumerate(line.cells)
        if row and (row.verdict != "same" or row.causes)
    ]
    for line, row, column in sorted(differing, key=lambda cell: _gravity([cell[1]], grid.gated)):
        if room > 0:
            line.details.append(_detail(grid.platforms[column], row, comparison.pairs[column], base, metrics))
            room -= 2 if line.details[-1].lists else 1
        else:
            line.is_abridged = True
    for line in grid.lines:
        if line.query and line.query.error is None and not any(detail.lists for detail in line.details):
            if room > 0:
                line.alone = ranked_list(line.query, line.query, base.suite.limit, base.tool.score_tolerance)
                room -= 1
            else:
                line.is_abridged = True


def _gravity(rows: Sequence[Row | None], gated: Collection[tuple[str, str, str]]) -> tuple[object, ...]:
    """A sort key that puts first the rows that fail a gate, then the worse verdict, then the greater loss of rank."""
    differing = (row for row in rows if row and row.verdict != "same")
    keys = (
        (row_key(row) not in gated, GRAVEST_FIRST.index(row.verdict), rank_loss(row)) for row in differing
    )
    return min(keys, default=(True, len(GRAVEST_FIRST)))


def grid_of(comparison: Comparison, assessment: Assessment) -> Grid:
    """Builds the HTML report's grid. The platforms that do not pass come first, so they are in view at any width."""
    failing = assessment.reasons_by_row()
    gated = {key for key, reason in failing.items() if reason.exit_code == EXIT_CHANGED}
    changed, at_fault = ({platform for platform, _, _ in keys} for keys in (gated, failing))
    base, *others = label_comparison(comparison)
    columns = sorted(
        zip(comparison.pairs, others, strict=True),
        key=lambda column: (column[0].name not in changed, column[0].name not in at_fault),
    )
    comparison = replace(comparison, pairs=[pair for pair, _ in columns])
    every = sorted(_lines(comparison), key=lambda line: _gravity(line.cells, gated))
    lines = every[:MAX_LINES]
    counts = Counter(verdict for line in lines for verdict in line.verdicts)
    filters = {verdict: counts[verdict] for verdict in GRAVEST_FIRST if counts[verdict]}
    grid = Grid(base.name, [name for _, (name, _) in columns], lines, len(every) - len(lines), filters, gated)
    _fill(grid, comparison)
    return grid
