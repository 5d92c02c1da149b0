"""`samerun run`, and the measuring that other commands share: saving results as they arrive, and resuming."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from orchestrator.commands.inputs import choose_platform, make_plan
from orchestrator.commands.stored import default_folder
from orchestrator.errors import InputError, Interrupted
from orchestrator.platforms.model import Platform
from orchestrator.results.model import Result
from orchestrator.results.store import load_result, save_result
from orchestrator.run.matrix import Outcome, Report, quietly, run_matrix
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


def _earlier_results(paths: Mapping[str, Path], progress: Report) -> dict[str, Result]:
    earlier = {}
    for name, path in paths.items():
        try:
            if path.exists():
                earlier[name] = load_result(path)
        except InputError as error:
            progress("warning", f"{error.problem} Measuring it afresh.")
    return earlier


def measure_platforms(
    plan: Plan, platforms: Sequence[Platform], paths: Mapping[str, Path], progress: Report, *, resume: bool
) -> Outcome:
    """`paths` holds the result file of each platform, by name."""
    for path in paths.values():
        _check_writable(path)
    outcome = run_matrix(
        plan,
        platforms,
        report=progress,
        save=lambda result: save_result(result, paths[result.platform.name]),
        earlier=_earlier_results(paths, progress) if resume else None,
    )
    for result in outcome.results:
        result.files[:] = [paths[result.platform.name]]
    return outcome


def measure(
    suite: str | None = None,
    tool: str | None = None,
    *,
    tool_options: Sequence[str] | None = None,
    platform: str | None = None,
    profile: str | None = None,
    vary: Sequence[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    shard: str | None = None,
    label: str | None = None,
    resume: bool = False,
    progress: Report = quietly,
) -> Result:
    """Measures one platform and writes its result. The arguments are the flags of `samerun run`."""
    plan, target = (
        make_plan(suite, tool, tool_options, profile, vary, shard),
        choose_platform(platform, label),
    )
    path = Path(out) if out else result_path(default_folder(), plan, target)
    outcome = measure_platforms(plan, [target], {target.name: path}, progress, resume=resume)
    if outcome.interrupted:
        raise Interrupted(outcome.results[0])
    return outcome.results[0]
