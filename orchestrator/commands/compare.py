"""`samerun compare`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from orchestrator.commands.inputs import choose_gates
from orchestrator.commands.stored import absent_from
from orchestrator.compare.model import Comparison
from orchestrator.compare.rows import compare, compare_platforms
from orchestrator.errors import InputError
from orchestrator.results.opening import open_result, open_results, share_metrics


def compare_files(
    paths: Sequence[Path],
    *,
    reference: Path | None = None,
    expect: Sequence[str] | None = None,
    fail_on: Iterable[str] | None = None,
    allow: Iterable[str] | None = None,
    metrics: Sequence[str] | None = None,
    qrels: Path | None = None,
) -> Comparison:
    gates, loaded = choose_gates(fail_on, allow), open_results(paths, metrics=metrics, qrels=qrels)
    base = open_result(reference, metrics=metrics, qrels=qrels) if reference else None
    share_metrics([*loaded, *filter(None, [base])])
    if reference is not None or paths[0].is_dir():
        comparison = compare_platforms(loaded, base)
    elif len(paths) > 1:
        comparison = compare(loaded[0], loaded[1:])
    else:
        raise InputError(f"{paths[0]}: there is nothing to compare it with.", "Name a second result.")
    return replace(comparison, gates=gates, absent=absent_from(loaded, expect))
