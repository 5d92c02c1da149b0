"""The two pages, in every format: the summary of a comparison, and the report of results by themselves.

The formats that are slow to import are imported when they are asked for.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence

from orchestrator.compare.assessment import Assessment, assess, assess_results
from orchestrator.compare.model import Comparison
from orchestrator.render.badge import assessment_badge, report_badge
from orchestrator.render.brief import render_brief
from orchestrator.render.context import report_context, summary_context
from orchestrator.render.data import comparison_data, report_data
from orchestrator.render.engine import render_blocks, render_json
from orchestrator.render.spreadsheet import comparison_csv, report_csv
from orchestrator.render.terminal import PlainText
from orchestrator.results.model import Result


def render_summary(comparison: Comparison, format: str, gates: Collection[str] = ()) -> str:
    """Assesses a comparison under the --fail-on `gates`, and renders its summary.

    The format `brief` is as much of `terminal` as fits one screen.
    """
    return render_assessed(comparison, assess(comparison, gates), format)


def render_assessed(comparison: Comparison, assessment: Assessment, format: str) -> str:
    match format:
        case "json":
            return render_json(comparison_data(comparison, assessment))
        case "csv":
            return comparison_csv(comparison, assessment)
        case "junit":
            from orchestrator.render.junit import comparison_junit

            return comparison_junit(comparison, assessment)
        case "badge":
            return assessment_badge(assessment, comparison.results)
        case "html":
            from orchestrator.render.page import summary_page

            return summary_page(comparison, assessment)
        case "brief":
            return render_brief(comparison, assessment, PlainText.for_terminal())
    return render_blocks("summary.j2", format, **summary_context(comparison, assessment))


def render_report(
    results: Sequence[Result], format: str, absent: Sequence[str] = (), by: str = "platform"
) -> str:
    """Renders the figures of results in `format`, without comparing them.

    `absent` names the platforms that were expected but have no result. `by` is what a line of CSV stands for: platform,
    repository or query.
    """
    match format:
        case "json":
            return render_json(report_data(results, absent))
        case "csv":
            return report_csv(results, absent, by)
        case "junit":
            from orchestrator.render.junit import report_junit

            return report_junit(results, absent, assess_results(results, absent))
        case "badge":
            return report_badge(results, assess_results(results, absent))
        case "html":
            from orchestrator.render.page import report_page

            return report_page(results, absent)
    return render_blocks("report.j2", format, **report_context(results, absent))
