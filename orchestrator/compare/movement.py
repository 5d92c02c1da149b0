"""How much of each metric's movement comes from ties, and how much is real."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from orchestrator.compare.model import Pair
from orchestrator.results.metric_table import Metric, metrics_of
from orchestrator.results.model import QueryResult
from orchestrator.results.targets import Targets

_SHARE_OF = {"tie-break": "ties", "same": "real", "same-hits": "real", "real-change": "real"}
_SHARES = ("ties", "real", "unknown")


@dataclass(frozen=True)
class Movement:
    """`unknown` comes from rows that are undetermined, missing or not comparable."""

    metric: str
    ties: float
    real: float
    unknown: float

    @property
    def total(self) -> float:
        return self.ties + self.real + self.unknown


def _values(metrics: Sequence[Metric], query: QueryResult) -> list[Fraction]:
    targets = Targets(query)
    finds = targets.finds(query.hits)
    return [Fraction(metric.value(finds, targets.grades)) for metric in metrics]


def movements(pair: Pair) -> list[Movement]:
    """The score is split before it is rounded. Empty if the sides have nothing in common."""
    rows = [(row, row.base, row.other) for row in pair.rows if row.base is not None and row.other is not None]
    if all(row.verdict in ("missing", "not-comparable") for row, _, _ in rows):
        return []
    metrics = metrics_of(pair.result)
    moved = {share: [Fraction(0)] * len(metrics) for share in _SHARES}
    tokens = dict.fromkeys(_SHARES, 0)
    for row, base, other in rows:
        share = _SHARE_OF.get(row.verdict, "unknown")
        if base.is_labelled and row.verdict not in ("same", "same-hits"):
            steps = zip(moved[share], _values(metrics, base), _values(metrics, other), strict=True)
            moved[share] = [total + after - before for total, before, after in steps]
        tokens["ties"] += row.tie_tokens
        tokens["unknown" if share == "unknown" else "real"] += row.real_tokens
    labelled = sum(base.is_labelled for _, base, _ in rows)
    found = [
        Movement(metric.name, *(float(moved[share][n] / labelled) for share in _SHARES))
        for n, metric in enumerate(metrics)
        if labelled
    ]
    if any(
        base.usage.stable_tokens is not None and other.usage.stable_tokens is not None
        for _, base, other in rows
    ):
        found.append(Movement("stable_tokens", *(tokens[share] for share in _SHARES)))
    return found
