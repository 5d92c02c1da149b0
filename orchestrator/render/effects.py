"""What a change did to each metric and to each timing."""

from __future__ import annotations

from typing import Any

from orchestrator.compare.effects import Effects, spell_p
from orchestrator.compare.labels import pair_labels
from orchestrator.compare.model import Comparison
from orchestrator.render.table import Table, duration, signed

_INTERVAL = "95% interval"


def effects_table(comparison: Comparison) -> Table | None:
    """Of the metrics that some row moved."""
    labels, rows = pair_labels(comparison), []
    for pair in comparison.pairs:
        for effect in Effects(comparison.base, pair).by_metric():
            if effect.wins or effect.losses:
                delta, low, high = (signed(each, effect.digits) for each in (effect.delta, *effect.interval))
                counts = (f"{count:,}" for count in (effect.wins, effect.losses))
                rows.append(
                    [
                        labels[pair.name],
                        effect.metric.title,
                        *counts,
                        delta,
                        f"{low} to {high}",
                        spell_p(effect.p),
                    ]
                )
    figures = ["wins", "losses", "change", _INTERVAL, "p"]
    table = Table(["platform", "metric", *figures], rows, figures)
    return table.without(["platform"] if len(comparison.pairs) == 1 else []) if rows else None


def ratios_table(comparison: Comparison) -> Table | None:
    rows = [
        [
            each.step,
            *map(duration, (each.base_ms, each.other_ms)),
            f"{each.ratio:.2f}",
            f"{each.interval[0]:.2f} to {each.interval[1]:.2f}",
            f"{each.rounds:,}",
        ]
        for each in comparison.timings
    ]
    figures = ["before", "after", "ratio", _INTERVAL, "rounds"]
    return Table(["timing", *figures], rows, figures) if rows else None


def effects_data(comparison: Comparison) -> dict[str, Any]:
    return {
        "effects": [
            {"platform": pair.name, **vars(effect), "metric": effect.metric.name}
            for pair in comparison.pairs
            for effect in Effects(comparison.base, pair).by_metric()
        ],
        "timings": [{**vars(each), "slower": each.is_slower} for each in comparison.timings],
    }
