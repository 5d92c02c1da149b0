"""`samerun matrix`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from orchestrator.commands.explain import with_proofs
from orchestrator.commands.input_files import named_files
from orchestrator.commands.inputs import choose_gates, choose_platforms, choose_reference, make_plan
from orchestrator.commands.measure import measure_platforms, result_path
from orchestrator.commands.outputs import write_summaries
from orchestrator.commands.stored import default_folder
from orchestrator.compare.evidence_store import save_evidence
from orchestrator.compare.model import Comparison
from orchestrator.compare.rows import compare_platforms
from orchestrator.config import find_project
from orchestrator.errors import InputError, Interrupted
from orchestrator.explain.experiment import Experiment
from orchestrator.explain.placement import platform_for_experiments
from orchestrator.explain.runner import ExperimentRunner, check_platform
from orchestrator.platforms.model import LocalPlatform
from orchestrator.redact import public
from orchestrator.results.opening import open_result, share_metrics
from orchestrator.results.shards import restricted_to
from orchestrator.run.matrix import Report, quietly


def prove_and_summarize(
    comparison: Comparison, runner: ExperimentRunner | None, folder: Path, progress: Report = quietly
) -> Comparison:
    """`comparison` is without stored evidence. Whatever happens to the experiment, the summaries are written."""
    write_summaries(comparison, folder, progress)
    try:
        # An earlier experiment on these files must not speak for this one.
        save_evidence(folder, [file.name for pair in comparison.pairs for file in pair.result.files], None)
        if runner is not None:
            comparison = with_proofs(comparison, Experiment(comparison, runner, walk_only=True), folder)
    except Exception as error:
        comparison.notes.append(f"The walk-order experiment failed: {public(str(error))}")
    finally:
        write_summaries(comparison, folder, progress)
    return comparison


def matrix(
    suite: str | None = None,
    tool: str | None = None,
    *,
    tool_options: Sequence[str] | None = None,
    platforms: Sequence[str] | None = None,
    profile: str | None = None,
    vary: Sequence[str] | None = None,
    reference: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    shard: str | None = None,
    label: str | None = None,
    resume: bool = False,
    fail_on: Iterable[str] | None = None,
    allow: Iterable[str] | None = None,
    experiment: bool = True,
    experiment_platform: str | None = None,
    budget: int | None = None,
    use_cache: bool = True,
    metrics: Sequence[str] | None = None,
    progress: Report = quietly,
) -> Comparison:
    """Measures several platforms, and tells tie-breaks from real changes. The keywords are the command's flags."""
    plan = make_plan(suite, tool, tool_options, profile, vary, shard, metrics)
    chosen, gates = choose_platforms(platforms, label), choose_gates(fail_on, allow)
    if experiment_platform and not experiment:
        raise InputError("--no-experiment and --experiment-platform contradict each other.", "Give only one.")
    target = choose_platforms([experiment_platform])[0] if experiment_platform else None
    if target is not None:
        check_platform(target)
    reference = choose_reference(Path(reference) if reference else None)
    base = open_result(reference) if reference else None
    names = [*(platforms or find_project().config.platforms), experiment_platform]
    inputs = [*named_files("platforms", names), *(base.files if base else ())]
    if base is not None and plan.shard is not None:
        base = restricted_to(base, {repository.id for repository in plan.repositories})
    folder = Path(out) if out else default_folder()
    paths = {each.name: result_path(folder, plan, each) for each in chosen}
    # A labelled matrix is one piece of a folder that somebody assembles.
    outcome = measure_platforms(
        plan, chosen, paths, progress, resume=resume, inputs=inputs, as_matrix=label is None
    )
    share_metrics([*outcome.results, *filter(None, [base])])
    comparison = replace(compare_platforms(outcome.results, base, with_stored=False), gates=gates)
    if outcome.interrupted:
        raise Interrupted(prove_and_summarize(comparison, None, folder, progress))
    if target is None and (target := platform_for_experiments(chosen, outcome.results, comparison.base)):
        experiment_platform = names[chosen.index(target)]
    runner = ExperimentRunner(
        plan,
        target or LocalPlatform(name="local"),
        budget=budget,
        report=progress,
        platform_spec=experiment_platform,
        use_cache=use_cache,
    )
    return prove_and_summarize(comparison, runner if experiment else None, folder, progress)
