"""Looks up reported numbers among the reference's figures, and detects a report that is just a copy of them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from typing import NamedTuple

from orchestrator.errors import InputError
from orchestrator.results.model import Result
from orchestrator.triage.figures import Key, RowNames
from orchestrator.triage.measures import BASELINES, CONTEXT
from orchestrator.triage.names import words
from orchestrator.triage.report import Figure, Report, Statement
from orchestrator.triage.runs import ReportedRun

# A number is taken for another published figure only if a match by chance is less likely than this.
_COINCIDENCE = 0.1


class Cell(NamedTuple):
    """One figure that the maintainer published, with its row (`key`) and its metric.

    If it is not the reference's own figure, `elsewhere` names the release or quotes the line that it comes from.
    """

    key: Key
    measure: str
    figure: Figure
    elsewhere: str = ""


class Published:
    """Looks up the published figure that corresponds to a figure in a user's report.

    `known` holds the runs of other releases, which are read only if a figure differs from the reference.
    """

    def __init__(self, reference: ReportedRun, known: Iterable[ReportedRun] = ()) -> None:
        self.reference, self._known = reference, known
        self._names, self._row = RowNames(reference.table, ()), cache(reference.table.completed)

    @cached_property
    def _releases(self) -> list["Published"]:
        return [Published(run) for run in self._known]

    def cell_of(self, said: Statement) -> Cell | None:
        with suppress(InputError):
            if (key := self._names.key_of(said)) and (figure := self._row(key).first(said.measure)):
                return Cell(key, said.measure, figure)
        return None

    def agrees(self, said: Statement) -> bool:
        return bool((cell := self.cell_of(said)) and said.figure and not said.figure.distance(cell.figure))

    def lookalike(self, said: Statement) -> Cell | None:
        """For a user's figure that differs from the reference, finds another published figure that it equals.

        That may be of another release, row or metric, which suggests a mix-up. Returns None if there is none, or if
        the match may well be chance.
        """
        if not (own := self.cell_of(said)) or not (figure := said.figure) or self.agrees(said):
            return None
        for cells in ([*self._of_other_releases(said, own)], [*self._beside(own)]):
            cells = [cell for cell in cells if cell.figure.source != "bounds"]
            equal = [cell for cell in cells if not figure.distance(cell.figure)]
            chance = len(cells) * 2 * (figure.slack or (figure.value > 1) / 2) / (abs(figure.value) or 1e-9)
            if equal and chance < _COINCIDENCE and (len(equal) == 1 or equal[0].elsewhere):
                return equal[0]
        return None

    def _of_other_releases(self, said: Statement, own: Cell) -> Iterator[Cell]:
        for other in self._releases:
            if cell := other.cell_of(said):
                yield own._replace(figure=cell.figure, elsewhere=other.reference.name)
        text = self.reference.report
        for printed in text.statements:
            if printed.figure and printed.measure == own.measure and self.cell_of(printed) == own:
                yield own._replace(
                    figure=printed.figure, elsewhere=f"`{text.line_of(printed)[:100].strip()}`"
                )

    def _beside(self, own: Cell) -> Iterator[Cell]:
        table = self.reference.table
        rows = [key for key in {*table.entries, Key()} if bool(key.query) == bool(own.key.query)]
        measures = [name for name in self._row(own.key).figures if name not in (*CONTEXT, *BASELINES)]
        for key, measure in {*((key, own.measure) for key in rows), *((own.key, name) for name in measures)}:
            if (figure := self._row(key).first(measure)) and figure.source != "mean":
                yield Cell(key, measure, figure)

    def is_copy(self, result: Result) -> bool:
        """Whether a reported result is a copy of the reference. A real run has other timings, date or machine."""
        ours = self.reference.result
        parts = (
            ["repositories"] if result.timing.cold_index_ms else ["repositories", "created_at", "environment"]
        )
        return ours is not None and all(getattr(result, part) == getattr(ours, part) for part in parts)

    def copy_in(self, report: Report) -> set[tuple[str, int]]:
        """Finds a pasted copy of the reference's table in a user's report, and returns its (file, line number) pairs.

        Empty unless the whole table was copied.
        """
        text, wanted = self.reference.report, Counter[str]()
        for source, lines in text.lines.items():
            # Timings between the figures count too: a run of one's own would not repeat them.
            numbers = [said.line for said in text.statements if said.source == source and said.is_result]
            span = range(min(numbers, default=0), max(numbers, default=0) + 1)
            wanted.update(words(lines[n]) for n in span if any(map(str.isdigit, lines.get(n, ""))))
        theirs = {(said.source, said.line) for said in report.statements if said.is_reporters}
        places, copied = [(source, n) for source, lines in report.lines.items() for n in lines], set()
        for source, number in sorted(places, key=theirs.__contains__):
            if wanted[line := words(report.lines[source][number])]:
                wanted[line] -= 1
                copied.add((source, number))
        return copied if len(copied) > 1 and not wanted.total() else set()
