"""`samerun compare`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from orchestrator.commands.inputs import absent_from, choose_gates
from orchestrator.commands.settings import CompareSettings
from orchestrator.compare.model import Comparison
from orchestrator.compare.rows import compare, compare_platforms
from orchestrator.errors import InputError
from orchestrator.results.opening import open_result, open_results, share_metrics


def compare_files(settings: CompareSettings) -> Comparison:
    paths, qrels = list(map(Path, settings.results)), Path(settings.qrels) if settings.qrels else None
    gates, loaded = choose_gates(settings), open_results(paths, metrics=settings.metrics, qrels=qrels)
    reference = Path(settings.reference) if settings.reference else None
    base = open_result(reference, metrics=settings.metrics, qrels=qrels) if reference else None
    share_metrics([*loaded, *filter(None, [base])])
    if reference is not None or paths[0].is_dir():
        comparison = compare_platforms(loaded, base)
    elif len(paths) > 1:
        comparison = compare(loaded[0], loaded[1:])
    else:
        raise InputError(f"{paths[0]}: there is nothing to compare it with.", "Name a second result.")
    return replace(comparison, gates=gates, absent=absent_from(loaded, settings.expect))
