"""`samerun summarize`: what `matrix` does after measuring, for results that were measured elsewhere."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from orchestrator.commands.count import count_and_save, has_answers
from orchestrator.commands.gates import choose_gates
from orchestrator.commands.inputs import choose_platform, choose_tool, make_runner
from orchestrator.commands.matrix import prove_and_summarize
from orchestrator.commands.outputs import write_output
from orchestrator.commands.reference_gate import gating_reference, reference_checks
from orchestrator.commands.settings import SummarizeSettings
from orchestrator.compare.evidence import is_worth_testing
from orchestrator.compare.model import Comparison
from orchestrator.compare.rows import compare_platforms
from orchestrator.compare.thresholds import check_depths
from orchestrator.errors import InputError, RefusalError, SamerunError
from orchestrator.explain.definitions import suite_of, tool_of
from orchestrator.explain.runner import check_platform
from orchestrator.redact import public
from orchestrator.render.engine import render_listing
from orchestrator.render.summary import render_report
from orchestrator.results.grouping import absent_from
from orchestrator.results.model import Result
from orchestrator.results.opening import open_results, share_metrics
from orchestrator.results.store import load_results
from orchestrator.run.plan import PROFILES, Plan
from orchestrator.suites.load import load_suite
from orchestrator.worker import machine


def _counted_results(folder: Path, metrics: Sequence[str] | None) -> list[Result]:
    if not folder.is_dir():
        return []
    for result in load_results([folder]):
        if result.tokenizer is None and has_answers(result):
            count_and_save(result, result.files[0])
    return open_results([folder], allow_none=True, metrics=metrics)


def _base_first(results: Sequence[Result], expected: Sequence[str]) -> list[Result]:
    """Sorts results so that the base comes first.

    It uses the order of the platform names in `expected` (from --expect), then the order in which `samerun matrix` ran
    them. If neither decides, a result with this machine's system and architecture comes first.
    """
    places = {name: place for place, name in enumerate(dict.fromkeys(expected))}
    return sorted(
        results,
        key=lambda result: (
            places.get(result.platform.name, len(places)),
            result.platform.position,
            result.environment.os != machine.os_name(),
            result.environment.arch != machine.arch(),
        ),
    )


def _failure_pages(error: SamerunError, results: Sequence[Result], absent: Sequence[str]) -> dict[str, str]:
    """The text of summary.md and summary.html, by file name, for when `error` prevented any comparison.

    They state the error, and are meant to replace the summaries that an earlier run left.
    """
    said = [f"There are no verdicts. {public(str(error))}"]
    overview = render_report(results, "markdown", absent) if results or absent else ""
    return {
        "summary.md": f"{render_listing('markdown', {}, said)}\n{overview}",
        "summary.html": render_listing("html", {}, said),
    }


def summarize(settings: SummarizeSettings) -> Comparison:
    """Judges the results in a folder, and writes the evidence and the summaries there."""
    folder, gates = Path(settings.folder), choose_gates(settings)
    target = choose_platform(settings.experiment_platform)
    check_platform(target)
    expected = [name for names in settings.expect for name in names.replace(",", " ").split()]
    if folder.is_file() or not (expected or folder.exists()):
        raise InputError(f"{folder}: is not a folder.", "Name the folder that holds the results.")
    results: list[Result] = []
    try:
        results = _base_first(_counted_results(folder, settings.metrics), expected)
        if not results:
            raise RefusalError(f"{folder}: holds no result.", "See the logs of the jobs that measure.")
        # A mistyped name is an error even on the day when no experiment is needed.
        if settings.suite:
            load_suite(settings.suite)
        if settings.tool:
            choose_tool(settings)
        check_depths(gates, min(result.suite.limit for result in results))
        base = gating_reference(settings, settings.reference)
        share_metrics([*results, *filter(None, [base])])
        comparison = compare_platforms(results, base, with_stored=False)
    except SamerunError as error:
        for name, page in _failure_pages(error, results, absent_from(results, expected)).items():
            write_output(folder / name, page, settings.progress)
        raise
    comparison, runner = replace(comparison, gates=gates, absent=absent_from(results, expected)), None
    comparison.checks.extend(reference_checks(comparison, settings))
    if settings.experiment and any(map(is_worth_testing, comparison.rows)):
        try:
            chosen = choose_tool(settings, tool_of(results[0], settings.tool or None))
            plan = Plan(suite_of(results[0], settings.suite or None), chosen, PROFILES["untimed"])
            runner = make_runner(settings, plan, target, settings.experiment_platform)
        except InputError as error:
            comparison.notes.append(f"The walk-order experiment was not run. {public(str(error))}")
    return prove_and_summarize(comparison, runner, folder, settings.progress)
