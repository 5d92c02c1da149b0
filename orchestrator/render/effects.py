"""What a change did to each metric and to each timing."""

from __future__ import annotations

from typing import Any

from orchestrator.compare.effects import Effect, Effects, spell_p
from orchestrator.compare.labels import pair_labels
from orchestrator.compare.model import Comparison
from orchestrator.render.table import Cells, Table, duration, signed

_INTERVAL = "95% interval"


def _effect_cells(effect: Effect) -> Cells:
    low, high = (signed(bound, effect.digits) for bound in effect.interval)
    return {
        "metric": effect.metric.title,
        "wins": f"{effect.wins:,}",
        "losses": f"{effect.losses:,}",
        "change": signed(effect.delta, effect.digits),
        _INTERVAL: f"{low} to {high}",
        "p": spell_p(effect.p),
    }


def effects_table(comparison: Comparison) -> Table:
    """Of the metrics that some row moved."""
    labels = pair_labels(comparison)
    lines = [
        {"platform": labels[pair.name] if len(labels) > 1 else "", **_effect_cells(effect)}
        for pair in comparison.pairs
        for effect in Effects(comparison.base, pair).by_metric()
        if effect.wins or effect.losses
    ]
    return Table.of(lines, ["wins", "losses", "change", _INTERVAL, "p"])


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
