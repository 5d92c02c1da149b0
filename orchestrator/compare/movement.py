"""How much of each metric's movement comes from ties, and how much is real."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction

from orchestrator.compare.model import Pair
from orchestrator.results.metrics import rank_credit, weighted_score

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


def movements(pair: Pair) -> list[Movement]:
    """The score is split before it is rounded. Empty if the sides have nothing in common."""
    rows = [(row, row.base, row.other) for row in pair.rows if row.base is not None and row.other is not None]
    if all(row.verdict in ("missing", "not-comparable") for row, _, _ in rows):
        return []
    moves: Counter[tuple[str, int | None, int | None]] = Counter()
    tokens = dict.fromkeys(_SHARES, 0)
    for row, base, other in rows:
        share = _SHARE_OF.get(row.verdict, "unknown")
        if base.expected_hits:
            moves[share, base.observed_rank, other.observed_rank] += 1
        tokens["ties"] += row.tie_tokens
        tokens["unknown" if share == "unknown" else "real"] += row.real_tokens
    found = []
    if labelled := moves.total():
        parts = {share: [Fraction(0)] * 3 for share in _SHARES}
        for (share, before, after), count in moves.items():
            steps = zip(parts[share], rank_credit(before), rank_credit(after), strict=True)
            parts[share] = [total + (new - old) * count / labelled for total, old, new in steps]
        for index, metric in enumerate(("top1", "top3", "mrr")):
            found.append(Movement(metric, *(float(parts[share][index]) for share in _SHARES)))
        found.append(Movement("score", *(float(weighted_score(*parts[share])) for share in _SHARES)))
    if any(
        base.usage.stable_tokens is not None and other.usage.stable_tokens is not None
        for _, base, other in rows
    ):
        found.append(Movement("stable_tokens", *(tokens[share] for share in _SHARES)))
    return found
