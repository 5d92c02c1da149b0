"""`samerun compare`: compares stored results, and runs nothing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from orchestrator.commands.gates import choose_gates
from orchestrator.commands.reference_gate import reference_checks
from orchestrator.commands.settings import CompareSettings
from orchestrator.compare.model import Comparison
from orchestrator.compare.row_checks import partly_indexed
from orchestrator.compare.rows import compare, compare_platforms
from orchestrator.compare.thresholds import thresholds_in
from orchestrator.errors import InputError
from orchestrator.results.grouping import absent_from
from orchestrator.results.model import Result
from orchestrator.results.opening import open_result, open_results, share_metrics


def compare_in_order(results: Sequence[Result]) -> Comparison:
    """Compares each result with the first.

    If the first of three or more is incomplete, a complete one is the base instead, so that the others are still
    compared.
    """
    base, *others = results
    if len(others) > 1 and (not base.is_whole or not base.has_measurements or partly_indexed(base)):
        return compare_platforms(results)
    return compare(base, others)


def compare_files(settings: CompareSettings) -> Comparison:
    paths, qrels = list(map(Path, settings.results)), Path(settings.qrels) if settings.qrels else None
    gates = choose_gates(settings)
    loaded = open_results(paths, metrics=settings.metrics, qrels=qrels, packed=True)
    reference = Path(settings.reference) if settings.reference else None
    base = open_result(reference, metrics=settings.metrics, qrels=qrels, packed=True) if reference else None
    share_metrics([*loaded, *filter(None, [base])])
    if reference is not None or paths[0].is_dir():
        comparison = compare_platforms(loaded, base)
        comparison.checks.extend(reference_checks(comparison, settings))
    elif len(paths) > 1 or any(threshold.kind != "max-drop" for threshold in thresholds_in(gates)):
        comparison = compare_in_order(loaded)
    else:
        raise InputError(
            f"{paths[0]}: there is nothing to compare it with.",
            "Name a second result, or a floor with --min.",
        )
    return replace(comparison, gates=gates, absent=absent_from(loaded, settings.expect))
