"""Parses --min, --min-each and --max-drop. `threshold_checks.py` checks results against them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, get_args

from orchestrator.errors import InputError
from orchestrator.results.metric_table import Metric, checked_metrics, metric_named

ThresholdKind = Literal["min", "min-each", "max-drop"]
THRESHOLD_KINDS: tuple[ThresholdKind, ...] = get_args(ThresholdKind)


@dataclass(frozen=True)
class Threshold:
    """A gate on a metric, such as `--min mrr=0.55`.

    `value` is the lowest allowed mean (`min`), the lowest allowed for any one query (`min-each`), or the most that the
    mean may fall (`max-drop`).
    """

    kind: ThresholdKind
    metric: Metric
    value: float

    def __str__(self) -> str:
        return f"--{self.kind} {self.metric.name}={self.value:g}"


# A value of --fail-on or --allow, or a threshold.
Gate = str | Threshold


def _threshold(kind: ThresholdKind, text: str, place: str) -> Threshold:
    name, equals, number = (part.strip() for part in text.partition("="))
    if not name or not equals or name.endswith((">", "<")):
        raise InputError(f"{place}: `{text}` is not METRIC=VALUE.", "Write it as in `mrr=0.55`.")
    metric = metric_named(name, place)
    try:
        value = float(number)
    except ValueError:
        value = math.nan
    if not 0 <= value <= metric.measure.highest:
        raise InputError(
            f"{place}: `{number}` is not a value of {metric.title}.",
            f"Write a number from 0 to {metric.measure.highest:g}, such as {0.05 * metric.measure.highest:g}.",
        )
    return Threshold(kind, metric, value)


def parse_thresholds(
    kind: ThresholdKind, given: Mapping[str, float] | Iterable[str] | None, place: str
) -> list[Threshold]:
    """Parses METRIC=VALUE texts, or a table of values by metric. `place` names their source in an error."""
    if isinstance(given, Mapping):
        given = [f"{name}={value}" for name, value in given.items()]
    texts = [given] if isinstance(given, str) else given or ()
    return [_threshold(kind, text, place) for joined in texts for text in joined.split(",")]


def thresholds_in(gates: Iterable[Gate]) -> list[Threshold]:
    """The thresholds among a command's gates, in a fixed order."""
    thresholds = (gate for gate in gates if isinstance(gate, Threshold))
    return sorted(thresholds, key=lambda threshold: (THRESHOLD_KINDS.index(threshold.kind), str(threshold)))


def check_depths(gates: Iterable[Gate], limit: int) -> None:
    """Refuses a threshold whose metric needs more hits than the suite's `limit`."""
    for threshold in thresholds_in(gates):
        checked_metrics([threshold.metric.name], limit, f"--{threshold.kind}")
