"""`samerun explain` and `samerun verify`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from orchestrator.commands.inputs import choose_gates, choose_platform, choose_tool, make_plan
from orchestrator.compare.assessment import parse_gates
from orchestrator.compare.evidence import is_worth_testing
from orchestrator.compare.evidence_store import save_evidence, with_evidence
from orchestrator.compare.model import Comparison
from orchestrator.compare.rows import compare
from orchestrator.errors import InputError, Interrupted
from orchestrator.explain import verify as verification
from orchestrator.explain.definitions import suite_of, tool_of
from orchestrator.explain.experiment import Experiment
from orchestrator.explain.runner import ExperimentRunner
from orchestrator.results.model import Result
from orchestrator.results.opening import open_result, share_metrics
from orchestrator.results.trec import is_run_file
from orchestrator.run.matrix import Report, quietly
from orchestrator.run.plan import PROFILES, Plan


def with_proofs(comparison: Comparison, experiment: Experiment, folder: Path | None) -> Comparison:
    """Runs the experiment, and stores its evidence in `folder` for whoever reads the results next."""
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
    except InputError as error:
        proved.notes.append(f"The evidence was not stored. {error}")
    return proved


def explain(
    base: Result | str | os.PathLike[str],
    other: Result | str | os.PathLike[str],
    *,
    suite: str | None = None,
    tool: str | None = None,
    tool_options: Sequence[str] | None = None,
    platform: str | None = None,
    other_platform: str | None = None,
    budget: int | None = None,
    use_cache: bool = True,
    dry_run: bool = False,
    locate: bool = False,
    fail_on: Iterable[str] | None = None,
    allow: Iterable[str] | None = None,
    metrics: Sequence[str] | None = None,
    progress: Report = quietly,
) -> Comparison:
    """Gives every row its verdict, and tests the causes by experiment. The keywords are the command's flags."""
    gates, target = choose_gates(fail_on, allow), choose_platform(platform)
    base, other = (
        each if isinstance(each, Result) else open_result(Path(each), metrics=metrics)
        for each in (base, other)
    )
    if is_run_file(base) or is_run_file(other):
        raise InputError(
            "A TREC run has no tool to experiment with.", "Use `samerun compare` for its verdicts."
        )
    share_metrics([base, other])
    comparison = replace(compare(base, [other], with_stored=False), gates=gates)
    if not any(map(is_worth_testing, comparison.rows)):
        return comparison
    chosen = choose_tool(tool_of(base, tool), tool_options)
    plan = Plan(suite_of(base, suite), chosen, PROFILES["untimed"])
    runner_on = partial(ExperimentRunner, plan, budget=budget, report=progress, use_cache=use_cache)
    there = (
        runner_on(choose_platform(other_platform), platform_spec=other_platform) if other_platform else None
    )
    experiment = Experiment(comparison, runner_on(target, platform_spec=platform), locate=locate, there=there)
    if dry_run:
        return replace(compare(base, [other]), gates=gates, notes=experiment.plan())
    return with_proofs(comparison, experiment, next((file.parent for file in base.files), None))


def verify(
    suite: str | None = None,
    tool: str | None = None,
    *,
    tool_options: Sequence[str] | None = None,
    platform: str | None = None,
    repeats: int | None = None,
    sweep: bool = True,
    fail_on: Iterable[str] = (),
    metrics: Sequence[str] | None = None,
    progress: Report = quietly,
) -> verification.Verification:
    """Checks that the tool agrees with itself, and finds what moves it. The keywords are the command's flags."""
    repeats = verification.DEFAULT_REPEATS if repeats is None else repeats
    if repeats < 2:
        raise InputError(f"--repeats {repeats}: leaves nothing to compare.", "Use 2 or more.")
    plan, target = make_plan(suite, tool, tool_options, metrics=metrics), choose_platform(platform)
    runner = ExperimentRunner(
        plan, target, budget=10**6, report=progress, platform_spec=platform, use_cache=False
    )
    runner.runs_with_lists = 2  # So that a flaky tool's ties show as ties.
    return verification.verify(runner, repeats=repeats, with_sweep=sweep, gates=parse_gates(fail_on))
