"""`samerun diff` and `samerun bisect`."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from orchestrator.commands.input_files import plan_files
from orchestrator.commands.inputs import choose_gates, choose_platform, make_plan
from orchestrator.commands.outputs import SUMMARIES, refuse_overwriting, write_output, write_summaries
from orchestrator.commands.result_files import ResultFiles
from orchestrator.compare.model import Comparison
from orchestrator.config import find_project
from orchestrator.errors import InputError
from orchestrator.explain.runner import check_platform
from orchestrator.history.bisection import Bisection, Bisector
from orchestrator.history.turns import DEFAULT_ROUNDS, take_turns
from orchestrator.history.versions import line_between
from orchestrator.render.changes import render_comment
from orchestrator.run.matrix import Report, quietly
from orchestrator.tools.load import with_version
from orchestrator.tools.revisions import has_other_definition

_RESULTS, _COMMENT = ("base.json", "other.json"), "comment.md"


def _write(comparison: Comparison, folder: Path, progress: Report) -> None:
    for position, (name, result) in enumerate(zip(_RESULTS, comparison.results, strict=True)):
        result.platform.position = position
        files = ResultFiles({result.platform.name: folder / name}, [], progress)
        files.save(result)
        files.finish(result)
    write_summaries(comparison, folder, progress)
    write_output(folder / _COMMENT, render_comment(comparison), progress)


def diff(
    base: str,
    other: str | None = None,
    *,
    suite: str | None = None,
    tool: str | None = None,
    tool_options: Sequence[str] | None = None,
    platform: str | None = None,
    profile: str | None = None,
    metrics: Sequence[str] | None = None,
    rounds: int | None = None,
    slower_ratio: float | None = None,
    fail_on: Iterable[str] | None = None,
    allow: Iterable[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: Report = quietly,
) -> Comparison:
    """Measures two revisions or releases of the tool by turns. The keywords are the command's flags."""
    plan = make_plan(suite, tool, tool_options, profile or "ci", metrics=metrics)
    gates = choose_gates(fail_on, allow)
    rounds = DEFAULT_ROUNDS if rounds is None else rounds
    tolerated = find_project().config.slower_ratio if slower_ratio is None else slower_ratio
    if rounds < 2:
        raise InputError(f"--rounds {rounds}: gives no interval.", "Use 2 or more, or --profile untimed.")
    if not 1 <= tolerated < math.inf:
        raise InputError(
            f"--slower-ratio {tolerated:g}: is no slowdown.", "Use 1 or more: 1.2 tolerates 20%."
        )
    if "slower" in gates and not plan.profile.timed:
        raise InputError("--fail-on slower: the profile times nothing.", "Use --profile ci.")
    if out is not None:
        refuse_overwriting([Path(out, name) for name in (*_RESULTS, *SUMMARIES, _COMMENT)], plan_files(plan))
        Path(out).mkdir(parents=True, exist_ok=True)
    tools = with_version(plan.tool, base), plan.tool if other is None else with_version(plan.tool, other)
    plans = replace(plan, tool=tools[0]), replace(plan, tool=tools[1])
    measured = take_turns(
        plans, choose_platform(platform), rounds, tolerated, progress, is_gated="slower" in gates
    )
    comparison = replace(measured, gates=gates)
    if any(map(has_other_definition, tools)):
        comparison.notes.append(
            f"Both sides ran by today's {plan.tool.path.name}, so a change to it is not measured."
        )
    if out is not None:
        _write(comparison, Path(out), progress)
    return comparison


def bisect(
    good: str,
    bad: str,
    *,
    suite: str | None = None,
    tool: str | None = None,
    tool_options: Sequence[str] | None = None,
    platform: str | None = None,
    between: Sequence[str] | None = None,
    budget: int | None = None,
    use_cache: bool = True,
    dry_run: bool = False,
    progress: Report = quietly,
) -> Bisection:
    """Names the commits or releases that changed each row. The keywords are the command's flags."""
    plan, target = make_plan(suite, tool, tool_options), choose_platform(platform)
    line = line_between(plan.tool, good, bad, between or ())
    check_platform(target)
    bisector = Bisector(plan, line, target, budget, progress, use_cache=use_cache)
    return Bisection(line, notes=bisector.plan()) if dry_run else bisector.run()
