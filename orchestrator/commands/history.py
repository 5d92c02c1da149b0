"""`samerun diff`, which compares two versions of a tool, and `bisect`, which finds those that changed a row."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from orchestrator.commands.gates import choose_gates, thresholds_of
from orchestrator.commands.input_files import plan_files
from orchestrator.commands.inputs import choose_platform, make_plan
from orchestrator.commands.outputs import (
    SUMMARIES,
    discard_outputs,
    refuse_overwriting,
    write_output,
    write_summaries,
)
from orchestrator.commands.result_files import ResultFiles
from orchestrator.commands.settings import BisectSettings, DiffSettings
from orchestrator.compare.checks import Check
from orchestrator.compare.model import Comparison
from orchestrator.errors import InputError, Interrupted
from orchestrator.explain.runner import check_platform
from orchestrator.history.bisection import Bisection
from orchestrator.history.bisector import Bisector
from orchestrator.history.turns import DEFAULT_ROUNDS, take_turns
from orchestrator.history.versions import line_between
from orchestrator.render.changes import render_comment
from orchestrator.results.model import Result, ToolInfo
from orchestrator.run.matrix import ProgressCallback
from orchestrator.tools.load import with_version
from orchestrator.tools.model import ToolFile
from orchestrator.tools.revisions import revision_notes

_RESULTS, _COMMENT = ("base.json", "other.json"), "comment.md"


def _save(measured: Comparison | Result, folder: Path, progress: ProgressCallback) -> None:
    """Writes the results, summaries and pull-request comment of `samerun diff` to `folder`.

    Those of an earlier run are cleared first, so that old and new files never mix.
    """
    results = [measured] if isinstance(measured, Result) else measured.results
    stores = [ResultFiles({results[0].platform.name: folder / name}, [], progress) for name in _RESULTS]
    discard_outputs([folder / name for name in (*SUMMARIES, _COMMENT)], progress)
    for store in stores:
        store.clear_for(results[0])
    for position, (store, result) in enumerate(zip(stores, results, strict=False)):
        result.platform.position = position
        store.save(result)
        store.finish(result)
    if isinstance(measured, Comparison):
        write_summaries(measured, folder, progress)
        write_output(folder / _COMMENT, render_comment(measured), progress)


def _definition_checks(tools: Iterable[ToolFile]) -> list[Check]:
    """Returns a "not checked" warning, as a `Check`, for each tool definition or lock file that was not measured.

    That happens when the tool was measured at a git revision, but with today's copy of the file and not that commit's.
    """
    names = sorted({name for tool in tools for name in tool.unmeasured})
    return [Check("definition", "unchecked", f"the change to {name} was not measured") for name in names]


def _versions_compared(settings: DiffSettings, newer: ToolInfo) -> list[str]:
    """The two versions, as `samerun bisect` takes them. Empty if the newer has changes that are not committed."""
    last = settings.other or newer.release or ("HEAD" if newer.commit and not newer.dirty else None)
    return [settings.base, last] if last else []


def diff(settings: DiffSettings) -> Comparison:
    """Measures two revisions or releases of the tool in alternating rounds, and compares them."""
    plan = make_plan(settings, settings.profile or "ci", metrics=settings.metrics)
    gates, out, progress = choose_gates(settings, plan), settings.out, settings.progress
    rounds = DEFAULT_ROUNDS if settings.rounds is None else settings.rounds
    tolerated = settings.config.slower_ratio if settings.slower_ratio is None else settings.slower_ratio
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
    today = replace(plan.tool, same_definition=settings.same_definition)
    other = today if settings.other is None else with_version(today, settings.other)
    tools = with_version(today, settings.base), other
    plans = replace(plan, tool=tools[0]), replace(plan, tool=tools[1])

    def finish(measured: Comparison | Result) -> None:
        if isinstance(measured, Comparison):
            measured.gates = gates
            today_is = "your work tree" if measured.results[1].tool.commit else "the version in use"
            measured.names = settings.base, settings.other or today_is
            measured.versions = _versions_compared(settings, measured.results[1].tool)
            measured.suite_and_tool_flags = settings.suite_and_tool_flags
            measured.checks += _definition_checks(tools)
            measured.notes += revision_notes(tools)
        if out is not None:
            _save(measured, Path(out), progress)

    try:
        comparison = take_turns(
            plans, choose_platform(settings.platform), rounds, tolerated, progress, is_gated="slower" in gates
        )
    except Interrupted as interrupted:
        finish(*interrupted.args)
        raise
    finish(comparison)
    return comparison


def bisect(settings: BisectSettings) -> Bisection:
    """Names the commits or releases that changed each row."""
    plan, target = make_plan(settings, metrics=settings.metrics), choose_platform(settings.platform)
    gates = choose_gates(settings, plan)
    plan = replace(plan, tool=replace(plan.tool, same_definition=settings.same_definition))
    line = line_between(plan.tool, settings.good, settings.bad, settings.between or ())
    check_platform(target)
    bisector = Bisector(plan, line, target, settings.budget, settings.progress, use_cache=settings.use_cache)
    if settings.dry_run:
        return Bisection(line, notes=bisector.plan())

    def finish(bisection: Bisection) -> Bisection:
        tools = [with_version(plan.tool, version) for version in bisection.measured]
        if (ends := bisection.ends) is not None:
            checks = [*ends.checks, *_definition_checks(tools)]
            ends = replace(ends, gates=gates, checks=checks, names=(settings.good, settings.bad))
        return replace(bisection, ends=ends, notes=[*bisection.notes, *revision_notes(tools)])

    floors = [threshold for threshold in thresholds_of(settings) if threshold.kind != "max-drop"]
    try:
        return finish(bisector.run(floors, moved_only=settings.moved_only))
    except Interrupted as interrupted:
        raise Interrupted(finish(*interrupted.args)) from None
