"""Why figures that match may not be the whole story. While any doubt stands, nothing is `reproduced`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Literal, NamedTuple

from orchestrator.errors import InputError
from orchestrator.triage.figures import Key, RunFigures, lay_out
from orchestrator.triage.matching import match_pairs, pair_up
from orchestrator.triage.measures import BASELINES, is_known
from orchestrator.triage.published import Cell, Published
from orchestrator.triage.report import Statement
from orchestrator.triage.runs import ReportedRun

DoubtKind = Literal[
    "screenshot", "attachment", "unread", "complaint", "copy", "measure", "row", "which-row", "owner", "uncompared"
]  # fmt: skip


class Doubt(NamedTuple):
    """`row` is one that the reference lacks. `cells` are the published figures that the statement may be about."""

    kind: DoubtKind
    statement: Statement
    cells: Sequence[Cell] = ()

    @property
    def differs_anyway(self) -> bool:
        """Whether the figure differs from the reference whichever row it is of."""
        figure, cells = self.statement.figure, self.cells if self.kind == "which-row" else ()
        return bool(cells) and all(figure and figure.distance(cell.figure) for cell in cells)


def find_doubts(
    said: list[Statement], runs: list[ReportedRun], ours: Published, repos: Sequence[str]
) -> list[Doubt]:
    """Those about figures. Beside a full result, a figure in the text has only to agree with it."""
    table, results = ours.reference.table, [run.table for run in runs if run.result]
    others = [s for s in said if s.is_result and (s.owner == "cited" or (results and s.is_reporters))]
    unplaced = (doubt for run in runs for doubt in _unplaced(run.table, table))
    found = [] if results else [*_guessed(said, ours), *unplaced]
    return [*found, *_about_cited_figures(others, [table, *results], repos)]


def _guessed(said: list[Statement], ours: Published) -> Iterator[Doubt]:
    for statement in (statement for statement in said if statement.guess and statement.is_reporters):
        cells = (
            ours.cell_of(replace(statement, repo=repo)) for repo in (statement.repo, *statement.other_rows)
        )
        if statement.guess == "measure":
            yield Doubt("measure", replace(statement, measure=""))
        elif found := [*filter(None, cells)]:
            yield Doubt("owner" if statement.guess == "owner" else "which-row", statement, found)
        else:
            yield Doubt("uncompared" if statement.measure else "measure", statement)


def _unplaced(theirs: RunFigures, base: RunFigures) -> Iterator[Doubt]:
    """The reporter's figures that were set against nothing. `uncompared` is what the reference surely lacks."""
    yield from (Doubt("row", statement) for statement in theirs.foreign if statement.is_result)
    covered = pair_up(theirs, base).covered
    for key, statement in (
        (key, statement) for key, row in theirs.entries.items() for statement in row.statements
    ):
        name, ours = statement.measure, base[key].first(statement.measure)
        # The reference may have only a total in a figure's place.
        is_covered = any((scope, name) in covered for scope in (key, Key(key.repo), Key()))
        if statement.figure and statement.is_result and name not in BASELINES and not is_covered:
            is_astray = name in base.measures and not (ours and ours.source == "bounds")
            yield Doubt("row" if is_astray else "uncompared" if is_known(name) else "measure", statement)


def _about_cited_figures(
    cited: list[Statement], known: Sequence[RunFigures], repos: Sequence[str]
) -> Iterator[Doubt]:
    """Figures given as somebody else's that are none of the `known` ones: they may be the reporter's after all."""
    with suppress(InputError):
        table = lay_out(cited, known[0], repos)
        matches = [match_pairs(pair_up(table, run).pairs, run.volatile) for run in known]
        odd: set[Key] = set.intersection(*({m.pair.key for m in run if not m.agrees} for run in matches))
        for key in filter(odd.__contains__, table.entries):
            ours = known[0].completed(key)
            for statement in table[key].statements:
                if (
                    statement.figure
                    and (figure := ours.first(statement.measure))
                    and statement.figure.distance(figure)
                ):
                    yield Doubt("owner", statement, [Cell(key, statement.measure, figure)])
    yield from (Doubt("owner", s) for s in cited if s.figure and not s.measure and not s.figure.is_percent)


def doubts_from_remarks(said: list[Statement], *, differs: bool, is_partial: bool) -> Iterator[Doubt]:
    """A complaint is answered by figures that do differ, or by the reporter's own after it."""
    figures = [
        (at, statement) for at, statement in enumerate(said) if statement.is_result and statement.is_reporters
    ]
    last_own = max((at for at, statement in figures if statement.owner == "own"), default=-1)
    last_edition = max((statement.edition for _, statement in figures), default=0)
    for at, statement in enumerate(said):
        if statement.remark == "complaint":
            yield from [Doubt("complaint", statement)] if not differs and at > last_own else ()
        elif statement.remark and (is_partial or statement.edition >= last_edition):
            yield Doubt(statement.remark, statement)
