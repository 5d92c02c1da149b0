"""Combines the flags and the configuration that decide whether a comparison passes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from orchestrator.commands.options import Gating
from orchestrator.compare.gates import check_allowance, parse_gates
from orchestrator.compare.thresholds import THRESHOLD_KINDS, Gate, Threshold, check_depths, parse_thresholds
from orchestrator.config import Config

if TYPE_CHECKING:
    from orchestrator.run.plan import Plan


def thresholds_of(source: Gating | Config) -> list[Threshold]:
    thresholds = []
    for kind in THRESHOLD_KINDS:
        key = kind.replace("-", "_")
        place = f"The project's configuration, at {key}" if isinstance(source, Config) else f"--{kind}"
        thresholds += parse_thresholds(kind, getattr(source, key), place)
    return thresholds


def choose_gates(settings: Gating, plan: Plan | None = None) -> frozenset[Gate]:
    """The --fail-on, --allow and threshold values in force, from the flags and the configuration.

    A threshold flag, such as `--min mrr=0.5`, replaces only the configured one of its kind and metric. If `plan`, the
    description of the coming run, is passed, a metric that needs more hits than its suite keeps is refused now, since
    the run may be long.
    """
    config, given = settings.config, thresholds_of(settings)
    replaced = {(threshold.kind, threshold.metric.key) for threshold in given}
    configured = [kept for kept in thresholds_of(config) if (kept.kind, kept.metric.key) not in replaced]
    named = parse_gates(settings.fail_on or config.fail_on, settings.allow or config.allow)
    gates = frozenset[Gate]([*named, *given, *configured])
    check_allowance(gates)
    if plan is not None:
        check_depths(gates, plan.suite.suite.limit)
    return gates
