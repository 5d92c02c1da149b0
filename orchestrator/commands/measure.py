"""`samerun run` and `try`, and the measuring that other commands share: saving results as they arrive, and resuming."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from orchestrator.commands.input_files import named_files, plan_files
from orchestrator.commands.inputs import choose_platform, make_plan, measuring_plan
from orchestrator.commands.options import Measuring
from orchestrator.commands.result_files import ResultFiles, file_name
from orchestrator.commands.settings import RunSettings, TrySettings
from orchestrator.errors import Interrupted
from orchestrator.platforms.model import Platform
from orchestrator.results.model import Result
from orchestrator.run.matrix import Outcome, run_matrix, run_once
from orchestrator.run.one_query import drop_advice_to_try, with_one_query
from orchestrator.run.plan import Plan


def result_path(folder: Path, plan: Plan, platform: Platform) -> Path:
    return folder / file_name(platform.name, plan.shard)


def measure_platforms(
    settings: Measuring,
    plan: Plan,
    platforms: Sequence[Platform],
    paths: Mapping[str, Path],
    *,
    inputs: Sequence[Path] = (),
    as_matrix: bool = False,
) -> Outcome:
    """Runs the suite and tool of `plan` on each platform, saving each result as it grows.

    `paths` holds the result file of each platform, by name. `inputs` are further files that must not be overwritten.
    With `as_matrix`, each result also records the names of all the platforms in `paths`.
    """
    files = ResultFiles(paths, [*plan_files(plan), *inputs], settings.progress)

    def save(result: Result) -> None:
        result.matrix = list(paths) if as_matrix else []
        files.save(result)

    earlier = files.to_resume() if settings.resume else None
    outcome = run_matrix(plan, platforms, report=settings.progress, save=save, earlier=earlier)
    for result in outcome.results:
        files.finish(result)
    return outcome


def measure(settings: RunSettings) -> Result:
    """Measures one platform and writes its result."""
    plan, target = (
        measuring_plan(settings, settings.shard),
        choose_platform(settings.platform, settings.label),
    )
    path = Path(settings.out) if settings.out else result_path(settings.results_folder, plan, target)
    inputs = named_files("platforms", [settings.platform or "local"])
    outcome = measure_platforms(settings, plan, [target], {target.name: path}, inputs=inputs)
    if outcome.interrupted:
        raise Interrupted(outcome.results[0])
    return outcome.results[0]


def try_query(settings: TrySettings) -> Result:
    """Runs one query, and stores nothing."""
    plan = make_plan(settings, "quick", settings.vary)
    plan = with_one_query(plan, settings.query, settings.repo, settings.mode)
    result = run_once(plan, choose_platform(settings.platform))
    drop_advice_to_try(result)
    return result
