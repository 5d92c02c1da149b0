"""What `run` and `matrix` share: measuring with progress, saving as results arrive, and resuming."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from orchestrator.cli.progress import showing_progress
from orchestrator.errors import InputError
from orchestrator.platforms.model import Platform
from orchestrator.results.model import Result
from orchestrator.results.store import load_result, save_result
from orchestrator.run.matrix import Outcome, run_matrix
from orchestrator.run.plan import Plan


def result_path(folder: Path, plan: Plan, platform: Platform) -> Path:
    shard = f".shard-{plan.shard.index}-of-{plan.shard.count}" if plan.shard else ""
    return folder / f"{platform.name}{shard}.json"


def _check_writable(path: Path) -> None:
    """Before the run, which may be long, rather than after it."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{path.parent}: cannot be made a folder ({error.strerror}).", "Choose another --out."
        ) from error
    if path.is_dir():
        raise InputError(f"{path}: is a folder.", "Give --out the name of a file.")


def _earlier_results(paths: Mapping[str, Path]) -> dict[str, Result]:
    earlier = {}
    for name, path in paths.items():
        try:
            if path.exists():
                earlier[name] = load_result(path)
        except InputError as error:
            sys.stderr.write(f"warning: {error.problem} Measuring it afresh.\n")
    return earlier


def measure(plan: Plan, platforms: Sequence[Platform], paths: Mapping[str, Path], *, resume: bool) -> Outcome:
    """`paths` holds the result file of each platform, by name."""
    for path in paths.values():
        _check_writable(path)
    with showing_progress() as report:
        return run_matrix(
            plan,
            platforms,
            report=report,
            save=lambda result: save_result(result, paths[result.platform.name]),
            earlier=_earlier_results(paths) if resume else None,
        )
