"""`samerun matrix`: measures several platforms, compares them, and tests walk order by experiment."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from orchestrator.commands.explain import with_proofs
from orchestrator.commands.gates import choose_gates
from orchestrator.commands.input_files import named_files
from orchestrator.commands.inputs import choose_platforms, make_runner, measuring_plan, platform_names
from orchestrator.commands.measure import measure_platforms, result_path
from orchestrator.commands.outputs import discard_outputs, write_summaries
from orchestrator.commands.reference_gate import gating_reference, reference_checks, versions_since_reference
from orchestrator.commands.settings import MatrixSettings
from orchestrator.compare.checks import Check
from orchestrator.compare.evidence_store import FILE_NAME as EVIDENCE_FILE
from orchestrator.compare.evidence_store import save_evidence
from orchestrator.compare.model import Comparison
from orchestrator.compare.rows import compare_platforms
from orchestrator.errors import InputError, Interrupted
from orchestrator.explain.experiment import Experiment
from orchestrator.explain.placement import platform_for_experiments
from orchestrator.explain.runner import ExperimentRunner, check_platform
from orchestrator.platforms.model import LocalPlatform
from orchestrator.redact import public
from orchestrator.results.opening import share_metrics
from orchestrator.results.shards import restricted_to
from orchestrator.run.matrix import ProgressCallback, ignore_progress


def _forget_earlier_evidence(comparison: Comparison, folder: Path, progress: ProgressCallback) -> None:
    """Removes what earlier experiments stored about these result files, so that it cannot pass for this run's.

    If evidence.jsonl is damaged, the whole file is removed.
    """
    try:
        save_evidence(folder, [file.name for pair in comparison.pairs for file in pair.result.files], None)
    except InputError:
        discard_outputs([folder / EVIDENCE_FILE], progress)


def prove_and_summarize(
    comparison: Comparison,
    runner: ExperimentRunner | None,
    folder: Path,
    progress: ProgressCallback = ignore_progress,
) -> Comparison:
    """Runs the experiment that tests whether walk order caused the differing rows, and writes the summaries.

    Returns the comparison with the experiment's outcome. The summaries go to `folder` even if the experiment fails, or
    is skipped because `runner` is None. `comparison` must not include the stored outcomes of earlier experiments.
    """
    write_summaries(comparison, folder, progress)
    try:
        _forget_earlier_evidence(comparison, folder, progress)
        if runner is not None:
            comparison = with_proofs(comparison, Experiment(comparison, runner, walk_only=True), folder)
    except Exception as error:
        comparison.checks.append(Check("walk-order", "broke", "the walk-order experiment failed", "broke"))
        comparison.notes.append(f"The walk-order experiment failed: {public(str(error))}")
    finally:
        write_summaries(comparison, folder, progress)
    return comparison


def matrix(settings: MatrixSettings) -> Comparison:
    """Measures several platforms, and tells tie-breaks from real changes."""
    plan, names = measuring_plan(settings, settings.shard), platform_names(settings)
    chosen, gates = choose_platforms(names, settings.label), choose_gates(settings, plan)
    experiment_platform = settings.experiment_platform
    if experiment_platform and not settings.experiment:
        raise InputError("--no-experiment and --experiment-platform contradict each other.", "Give only one.")
    target = choose_platforms([experiment_platform])[0] if experiment_platform else None
    if target is not None:
        check_platform(target)
    base = gating_reference(settings, settings.reference)
    inputs = [*named_files("platforms", [*names, experiment_platform]), *(base.files if base else ())]
    if base is not None and plan.shard is not None:
        base = restricted_to(base, {repository.id for repository in plan.repositories})
    folder = Path(settings.out or settings.results_folder)
    paths = {platform.name: result_path(folder, plan, platform) for platform in chosen}
    # With --label, these results will be combined with others, so they are not recorded as a whole matrix.
    outcome = measure_platforms(
        settings, plan, chosen, paths, inputs=inputs, as_matrix=settings.label is None
    )
    share_metrics([*outcome.results, *filter(None, [base])])
    comparison = replace(compare_platforms(outcome.results, base, with_stored=False), gates=gates)
    comparison.checks.extend(reference_checks(comparison, settings))
    comparison.versions = versions_since_reference(comparison)
    comparison.suite_and_tool_flags = settings.suite_and_tool_flags
    if outcome.interrupted:
        raise Interrupted(prove_and_summarize(comparison, None, folder, settings.progress))
    if target is None and (target := platform_for_experiments(chosen, outcome.results, comparison.base)):
        experiment_platform = names[chosen.index(target)]
    runner = make_runner(settings, plan, target or LocalPlatform(name="local"), experiment_platform)
    return prove_and_summarize(comparison, runner if settings.experiment else None, folder, settings.progress)
