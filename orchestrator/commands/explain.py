"""`samerun explain`, which tests why two results differ, and `verify`, which tests if a tool repeats itself."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import msgspec

from orchestrator.catalog import defined_in_project
from orchestrator.commands.gates import choose_gates
from orchestrator.commands.inputs import choose_platform, choose_tool, make_plan, make_runner
from orchestrator.commands.settings import ExplainSettings, VerifySettings
from orchestrator.compare.evidence import is_worth_testing
from orchestrator.compare.evidence_store import save_evidence, with_evidence
from orchestrator.compare.gates import parse_gates
from orchestrator.compare.model import Comparison
from orchestrator.compare.rows import compare
from orchestrator.errors import InputError, Interrupted
from orchestrator.explain import verify as verification
from orchestrator.explain.definitions import suite_of, tool_of
from orchestrator.explain.experiment import Experiment
from orchestrator.explain.runner import ExperimentRunner
from orchestrator.redact import public
from orchestrator.results.model import Result
from orchestrator.results.opening import open_result, share_metrics
from orchestrator.results.trec import is_run_file
from orchestrator.run.plan import PROFILES, Plan


def with_proofs(comparison: Comparison, experiment: Experiment, folder: Path | None) -> Comparison:
    """Runs the experiments that test why rows differ, and returns the comparison with the causes that they found.

    Their outcomes are also saved in `folder`, if one is given.
    """
    if not experiment.rows:
        return comparison
    try:
        evidence = experiment.run()
    except KeyboardInterrupt:
        comparison.notes.append("The experiments were interrupted. What had run is cached.")
        raise Interrupted(comparison) from None
    proved = with_evidence(comparison, [evidence])
    try:
        if folder is not None:
            save_evidence(folder, evidence.subjects, evidence)
    except (InputError, OSError) as error:
        proved.notes.append(f"The evidence was not stored. {public(str(error))}")
    return proved


def _runner_where_measured(settings: ExplainSettings, plan: Plan, result: Result) -> ExperimentRunner | None:
    """An experiment runner on the platform that measured `result`. None unless the project defines that platform."""
    name = result.platform.name
    if name not in defined_in_project("platforms") and name not in (settings.config.platforms or ()):
        return None
    # Drop the platform's own `vary`, because the result records the conditions that it was measured under.
    return make_runner(settings, plan, msgspec.structs.replace(choose_platform(name), vary={}), name)


def explain(settings: ExplainSettings) -> Comparison:
    """Gives every row its verdict, and tests the causes by experiment."""
    gates, target = choose_gates(settings), choose_platform(settings.platform)
    base, other = (
        side if isinstance(side, Result) else open_result(Path(side), metrics=settings.metrics)
        for side in (settings.base, settings.other)
    )
    if is_run_file(base) or is_run_file(other):
        raise InputError(
            "A TREC run has no tool to experiment with.", "Use `samerun compare` for its verdicts."
        )
    share_metrics([base, other])
    comparison = replace(compare(base, [other], with_stored=False), gates=gates)
    if not any(map(is_worth_testing, comparison.rows)):
        return comparison
    chosen = choose_tool(settings, tool_of(base, settings.tool))
    plan = Plan(suite_of(base, settings.suite), chosen, PROFILES["untimed"])
    elsewhere = settings.other_platform
    there = make_runner(settings, plan, choose_platform(elsewhere), elsewhere) if elsewhere else None
    here = make_runner(settings, plan, target, settings.platform)
    reachable = (
        _runner_where_measured(settings, plan, base),
        there or _runner_where_measured(settings, plan, other),
    )
    for runner in reachable:
        if (
            runner is not None and runner is not there
        ):  # Runs on platforms that the user did not name share the local run budget.
            runner.runs, runner.pace = here.runs, here.pace
    experiment = Experiment(comparison, here, locate=settings.locate, there=there, reachable=reachable)
    if settings.dry_run:
        return replace(compare(base, [other]), gates=gates, notes=experiment.plan())
    return with_proofs(comparison, experiment, next((file.parent for file in base.files), None))


def verify(settings: VerifySettings) -> verification.Verification:
    """Runs `samerun verify`: checks that repeated runs give the same hits, and finds which conditions change them."""
    repeats = verification.DEFAULT_REPEATS if settings.repeats is None else settings.repeats
    if repeats < 2:
        raise InputError(f"--repeats {repeats}: leaves nothing to compare.", "Use 2 or more.")
    gates = parse_gates(settings.fail_on or settings.config.fail_on)
    plan, target = make_plan(settings, metrics=settings.metrics), choose_platform(settings.platform)
    runner = ExperimentRunner(
        plan, target, budget=10**6, report=settings.progress, platform_spec=settings.platform, use_cache=False
    )
    runner.runs_with_lists = 2  # Two runs list hits past the limit, so a flaky tool's ties can be recognized.
    return verification.verify(runner, repeats=repeats, with_sweep=settings.sweep, gates=gates)
