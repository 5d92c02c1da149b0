"""`samerun run`, and the measuring that other commands share: saving results as they arrive, and resuming."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from orchestrator.commands.input_files import named_files, plan_files
from orchestrator.commands.inputs import choose_platform, make_plan
from orchestrator.commands.result_files import ResultFiles, file_name
from orchestrator.commands.stored import default_folder
from orchestrator.errors import Interrupted
from orchestrator.platforms.model import Platform
from orchestrator.results.model import Result
from orchestrator.run.matrix import Outcome, Report, quietly, run_matrix
from orchestrator.run.plan import Plan


def result_path(folder: Path, plan: Plan, platform: Platform) -> Path:
    return folder / file_name(platform.name, plan.shard)


def measure_platforms(
    plan: Plan,
    platforms: Sequence[Platform],
    paths: Mapping[str, Path],
    progress: Report,
    *,
    resume: bool,
    inputs: Sequence[Path] = (),
    as_matrix: bool = False,
) -> Outcome:
    """`paths` holds the result file of each platform, by name. `inputs` are the files read beyond the plan's."""
    files = ResultFiles(paths, [*plan_files(plan), *inputs], progress)

    def save(result: Result) -> None:
        result.matrix = list(paths) if as_matrix else []
        files.save(result)

    outcome = run_matrix(
        plan, platforms, report=progress, save=save, earlier=files.to_resume() if resume else None
    )
    for result in outcome.results:
        files.finish(result)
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
    metrics: Sequence[str] | None = None,
    progress: Report = quietly,
) -> Result:
    """Measures one platform and writes its result. The arguments are the flags of `samerun run`."""
    plan, target = (
        make_plan(suite, tool, tool_options, profile, vary, shard, metrics),
        choose_platform(platform, label),
    )
    path = Path(out) if out else result_path(default_folder(), plan, target)
    inputs = named_files("platforms", [platform or "local"])
    outcome = measure_platforms(plan, [target], {target.name: path}, progress, resume=resume, inputs=inputs)
    if outcome.interrupted:
        raise Interrupted(outcome.results[0])
    return outcome.results[0]
