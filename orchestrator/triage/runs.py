"""The runs in a report: one for each platform, from a full result or from the figures alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from orchestrator import limits
from orchestrator.results.model import Result
from orchestrator.results.shards import merge_shards
from orchestrator.results.tokens import count_tokens
from orchestrator.triage.figures import RunFigures, lay_out
from orchestrator.triage.names import words
from orchestrator.triage.readers.results import stated_by, statements_of
from orchestrator.triage.report import Hints, Report, Stated, Statement


@dataclass
class ReportedRun:
    """One benchmark run that triage compares: the user's on one platform, or the reference.

    It always has a `table` of figures. It has a `result` only if it came from a result file, and not from pasted text.
    """

    name: str
    table: RunFigures
    stated: Stated
    result: Result | None = None
    set_aside: list[str] = field(default_factory=list)
    # For a reference, the text that it was read from.
    report: Report = field(default_factory=lambda: Report(""))

    @property
    def version(self) -> str:
        return self.stated.versions[0] if len(self.stated.versions) == 1 else ""

    def with_measures(self, said: list[Statement]) -> ReportedRun:
        """Returns this run with more metrics computed from its hits, or unchanged if it has no full result.

        It adds the metrics that the user's figures (`said`) name, and nDCG@10, MAP and recall@10, which a user may
        mean without naming them.
        """
        measures = sorted({"ndcg@10", "map", "recall@10", *(statement.measure for statement in said)})
        return replace(self, table=run_of(self.result, measures=measures).table) if self.result else self

    def hints(self) -> Hints:
        """The names to look for when reading a user's report: this reference's repositories, queries and metrics.

        They include the methods, which are the tools or variants that a published table compares.
        """
        table = self.table
        return Hints(
            repos=table.named("repo") if table.named("method") else tuple(table.repos),
            queries=(*table.named("query"), *(key.query for key in table.entries if key.query)),
            methods=table.named("method"),
            measures=tuple(table.measures),
            result=self.result,
            tool=self.stated.tool,
            version=self.version,
        )


def run_of(result: Result, reference: RunFigures | None = None, measures: Sequence[str] = ()) -> ReportedRun:
    """Converts a result to a table of figures, with the metrics of `reference` or else those in `measures`."""
    table = lay_out(statements_of(result, reference.measures if reference else measures), reference)
    payloads = (payload for _, query in result.rows() for payload in query.payloads)
    table.volatile = frozenset(span.kind for payload in payloads for span in payload.volatile)
    return ReportedRun(result.platform.name, table, stated_by(result), result)


def runs_in(
    report: Report, statements: list[Statement], reference: RunFigures | None, repos: Sequence[str] = ()
) -> list[ReportedRun]:
    """Splits a user's report into one run for each platform, from its result files or else the figures in its text.

    `statements` are those figures. Rows are named as in `reference`, which is None when the reference itself is read.
    """
    if report.results:
        for result in report.results:
            count_tokens(result)
        return [run_of(result, reference) for result in merge_shards(report.results)]
    platforms = {
        words(statement.platform): statement.platform for statement in statements if statement.is_result
    }
    limits.check_report(len(platforms), "platforms", report.name)
    runs = []
    for platform, name in platforms.items():
        own = [s for s in statements if words(s.platform) == platform or not (s.platform or s.is_result)]
        runs.append(ReportedRun(name or "report", lay_out(own, reference, repos), replace(report.stated)))
    return runs
