"""`samerun matrix`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from orchestrator.cli import experimenting, options, showing
from orchestrator.errors import EXIT_INTERRUPTED, InputError

if TYPE_CHECKING:
    from orchestrator.compare.model import Comparison
    from orchestrator.explain.bench import Bench


def _experiment(comparison: Comparison, bench: Bench, files: list[Path | None]) -> bool:
    """False if it was interrupted. Whatever else happens to it, the summary still follows."""
    from orchestrator.explain.conclusions import conclusions
    from orchestrator.explain.experiment import Experiment
    from orchestrator.redact import public

    try:
        experiment = Experiment(comparison, bench, files, walk_only=True)
        if not experiment.run():
            return False
        comparison.notes += conclusions(comparison, experiment.cases)
    except Exception as error:
        comparison.notes.append(f"The walk-order experiment failed: {public(str(error))}")
    return True


def matrix(
    suite: options.SuiteOption = None,
    tool: options.ToolOption = None,
    tool_option: options.ToolOptionsOption = None,
    platform: options.PlatformsOption = None,
    profile: options.ProfileOption = None,
    vary: options.VaryOption = None,
    reference: options.ReferenceOption = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where results and summaries go. [default: samerun-results]"),
    ] = None,
    shard: options.ShardOption = None,
    label: options.LabelOption = None,
    resume: options.ResumeOption = False,
    fail_on: options.FailOnOption = None,
    no_experiment: Annotated[
        bool, typer.Option("--no-experiment", help="Do not test by experiment whether walk order moved rows.")
    ] = False,
    experiment_platform: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE", help="Where to experiment. [default: a Linux platform of the matrix]"
        ),
    ] = None,
    budget: experimenting.BudgetOption = None,
    no_cache: experimenting.NoCacheOption = False,
    format: showing.ResultFormatOption = showing.ResultFormat.text,
) -> None:
    """Measure several platforms, and tell tie-breaks from real changes.

    \b
    Examples:
      samerun matrix --platform local --platform simulated-ntfs
      samerun matrix --suite ci --reference reference.json
    """
    from orchestrator.cli.measuring import measure, result_path
    from orchestrator.commands.inputs import choose_gates, choose_platforms, choose_reference, make_plan
    from orchestrator.commands.stored import default_folder
    from orchestrator.compare.gate import exit_code
    from orchestrator.compare.rows import compare_platforms
    from orchestrator.config import find_project
    from orchestrator.explain.bench import check_platform
    from orchestrator.explain.placement import platform_for_experiments
    from orchestrator.platforms.model import LocalPlatform
    from orchestrator.render.summary import write_summaries
    from orchestrator.results.opening import open_result
    from orchestrator.results.shards import restricted_to

    plan = make_plan(suite, tool, tool_option, profile, vary, shard)
    platforms, gates = choose_platforms(platform, label), choose_gates(fail_on)
    if no_experiment and experiment_platform:
        raise InputError("--no-experiment and --experiment-platform contradict each other.", "Give only one.")
    target = choose_platforms([experiment_platform])[0] if experiment_platform else None
    if target is not None:
        check_platform(target)
    reference = choose_reference(reference)
    base = open_result(reference) if reference else None
    if base is not None and plan.shard is not None:
        base = restricted_to(base, {repository.id for repository in plan.repositories})
    folder = out or default_folder()
    paths = {each.name: result_path(folder, plan, each) for each in platforms}
    outcome = measure(plan, platforms, paths, resume=resume)
    comparison, is_interrupted = compare_platforms(outcome.results, base), outcome.interrupted
    write_summaries(comparison, folder)
    if comparison.pairs and not (no_experiment or is_interrupted):
        if target is None and (
            target := platform_for_experiments(platforms, outcome.results, comparison.base)
        ):
            specs = platform or find_project().config.platforms
            experiment_platform = specs[platforms.index(target)]
        target = target or LocalPlatform(name="local")
        bench = experimenting.bench_for(plan, target, experiment_platform, budget, no_cache)
        files = [
            reference if result is base else paths[result.platform.name] for result in comparison.results
        ]
        is_interrupted = not _experiment(comparison, bench, files)
        write_summaries(comparison, folder)
    showing.show_summary(comparison, format.value, gates)
    sys.stderr.write(f"Wrote the results, summary.md and summary.html to {folder}\n")
    raise typer.Exit(EXIT_INTERRUPTED if is_interrupted else exit_code(comparison, gates))
