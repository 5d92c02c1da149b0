"""The tables of how each metric and each timing changed against the base."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from orchestrator.compare.assessment import Assessment
from orchestrator.compare.effects import Effect, Effects, spell_p
from orchestrator.compare.labels import pair_labels
from orchestrator.compare.model import Comparison, Pair
from orchestrator.render.table import Cells, Figure, Table, duration, signed, whole

_INTERVAL = "95% interval"


def _effect_cells(effect: Effect) -> Cells:
    low, high = (signed(bound, effect.digits) for bound in effect.interval)
    return {
        "metric": effect.metric.title,
        "wins": whole(effect.wins),
        "losses": whole(effect.losses),
        "change": signed(effect.delta, effect.digits),
        _INTERVAL: Figure(f"{low} to {high}"),
        "p": Figure(spell_p(effect.p)),
    }


def _by_pair(comparison: Comparison, assessment: Assessment | None) -> Iterator[tuple[Pair, Effect]]:
    known = assessment.effects if assessment else {}
    for pair in comparison.pairs:
        effects = known.get(pair.name) or Effects(comparison.base, pair)
        yield from ((pair, effect) for effect in effects.by_metric())


def effects_table(comparison: Comparison, assessment: Assessment | None = None) -> Table:
    """A table of each metric that changed from the base: queries that won and lost, mean change and p-value.

    `assessment` only saves time: the changes that it has already computed are reused.
    """
    labels = pair_labels(comparison)
    lines = [
        {"platform": labels[pair.name] if len(labels) > 1 else "", **_effect_cells(effect)}
        for pair, effect in _by_pair(comparison, assessment)
        if effect.wins or effect.losses
    ]
    return Table.of(lines, most=None)


def ratios_table(comparison: Comparison) -> Table:
    lines = [
        {
            "timing": timing.step,
            "before": duration(timing.base_ms),
            "after": duration(timing.other_ms),
            "ratio": Figure(f"{timing.ratio:.2f}"),
            _INTERVAL: Figure(f"{timing.interval[0]:.2f} to {timing.interval[1]:.2f}"),
            "rounds": whole(timing.rounds),
            "answer": timing.answer,
        }
        for timing in comparison.timings
    ]
    return Table.of(lines)


def effects_data(comparison: Comparison, assessment: Assessment) -> dict[str, Any]:
    return {
        "effects": [
            {"platform": pair.name, **vars(effect), "metric": effect.metric.name}
            for pair, effect in _by_pair(comparison, assessment)
        ],
        "timings": [{**vars(timing), "slower": timing.is_slower} for timing in comparison.timings],
    }
