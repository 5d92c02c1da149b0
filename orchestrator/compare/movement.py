"""How much of each metric's movement comes from ties, and how much is real."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction

from orchestrator.compare.model import Move, Pair
from orchestrator.results.metric_table import metrics_of

_SHARE_OF = {"tie-break": "ties", "same": "real", "same-hits": "real", "real-change": "real"}
_SHARES = ("ties", "real", "unknown")


@dataclass(frozen=True)
class Movement:
    """The change in one metric against the base, split into the part due to `ties` and the `real` part.

    `unknown` is the part from rows that are undetermined, missing or not comparable.
    """

    metric: str
    ties: float
    real: float
    unknown: float

    @property
    def total(self) -> float:
        return self.ties + self.real + self.unknown


def movements(pair: Pair) -> list[Movement]:
    """Splits the change in each metric, and in stable tokens, into what ties caused and what is real.

    The metric `score`, which is shown rounded, is split before rounding. Empty if no row could be compared.
    """
    rows = [(row, row.base, row.other) for row in pair.rows if row.base is not None and row.other is not None]
    if all(row.verdict in ("missing", "not-comparable") for row, _, _ in rows):
        return []
    # Many rows move alike, so that the exact arithmetic is done once for each kind.
    moves: Counter[tuple[str, Move]] = Counter()
    tokens = dict.fromkeys(_SHARES, 0)
    for row, base, _ in rows:
        share = _SHARE_OF.get(row.verdict, "unknown")
        if base.is_labelled and row.verdict not in ("same", "same-hits"):
            moves[share, pair.move_of(row)] += 1
        tokens["ties"] += row.tie_tokens
        tokens["unknown" if share == "unknown" else "real"] += row.real_tokens
    labelled = sum(base.is_labelled for _, base, _ in rows)
    found = []
    for metric in metrics_of(pair.result) if labelled else ():
        moved = dict.fromkeys(_SHARES, Fraction(0))
        for (share, (before, after)), count in moves.items():
            moved[share] += count * (Fraction(metric.value(*after)) - Fraction(metric.value(*before)))
        found.append(Movement(metric.name, *(float(moved[share] / labelled) for share in _SHARES)))
    if any(
        base.usage.stable_tokens is not None and other.usage.stable_tokens is not None
        for _, base, other in rows
    ):
        found.append(Movement("stable_tokens", *(tokens[share] for share in _SHARES)))
    return found
