"""Finds what is unclear in a report, such as a screenshot or an unnamed metric. Any doubt rules out `reproduced`."""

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
    """Something in a user's report that triage could not read or compare, such as a screenshot or an unnamed metric.

    `cells` are the reference's figures that the user may have meant. The kind `row` means that the reference has no
    such query or repository.
    """

    kind: DoubtKind
    statement: Statement
    cells: Sequence[Cell] = ()

    @property
    def differs_anyway(self) -> bool:
        """Whether a figure with an unclear repository differs from the reference, whichever repository was meant."""
        figure, cells = self.statement.figure, self.cells if self.kind == "which-row" else ()
        return bool(cells) and all(figure and figure.distance(cell.figure) for cell in cells)


def find_doubts(
    said: list[Statement], runs: list[ReportedRun], ours: Published, repos: Sequence[str]
) -> list[Doubt]:
    """Lists the figures in a user's report that need a question back, each as a Doubt.

    These are figures whose meaning was guessed, figures compared with nothing, and quotations that differ from the
    reference. If the report has a result file, a figure in its text is listed only if it agrees with neither that
    file nor the reference.
    """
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
    """Yields a Doubt for each of the user's figures (`theirs`) that has no counterpart in the reference (`base`).

    Its kind is `uncompared` if the reference does not publish that metric.
    """
    yield from (Doubt("row", statement) for statement in theirs.foreign if statement.is_result)
    covered = pair_up(theirs, base).covered
    for key, statement in (
        (key, statement) for key, row in theirs.entries.items() for statement in row.statements
    ):
        name, ours = statement.measure, base[key].first(statement.measure)
        # A figure also counts as compared if a total that includes it was: the reference may have only totals.
        is_covered = any((scope, name) in covered for scope in (key, Key(key.repo), Key()))
        if statement.figure and statement.is_result and name not in BASELINES and not is_covered:
            is_astray = name in base.measures and not (ours and ours.source == "bounds")
            yield Doubt("row" if is_astray else "uncompared" if is_known(name) else "measure", statement)


def _about_cited_figures(
    cited: list[Statement], known: Sequence[RunFigures], repos: Sequence[str]
) -> Iterator[Doubt]:
    """Yields a Doubt for each figure that a user seems to quote from elsewhere, but that no `known` run has.

    Such a figure may be the user's own measurement after all. The first of `known` is the reference.
    """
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
    """Yields a Doubt, a point to ask the user about, for each screenshot, attachment, unread line and complaint.

    A complaint, such as "my numbers are lower", is skipped if a figure was found to differ (`differs`), or if the
    user's own figures follow it. A screenshot, attachment or unread line is skipped if a later correction gave figures,
    unless the report covers only part of the suite (`is_partial`).
    """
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
