"""Renders the HTML report, a single file that loads nothing from the network."""

from __future__ import annotations

import html
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from markupsafe import Markup

from orchestrator import __version__
from orchestrator.compare.assessment import Assessment
from orchestrator.compare.labels import listed
from orchestrator.compare.model import GRAVEST_FIRST, Comparison
from orchestrator.errors import EXIT_CHANGED
from orchestrator.render.causes import standing, warning_lines
from orchestrator.render.charts import timing_panels, token_panels
from orchestrator.render.context import report_context, summary_context
from orchestrator.render.engine import blocks_of, render_template, script_context
from orchestrator.render.escape import visible
from orchestrator.render.grid import MARKS, grid_of
from orchestrator.render.markup import Html
from orchestrator.render.row_tables import unjudged_groups
from orchestrator.render.table import Code, with_code
from orchestrator.results.model import Result
from orchestrator.text import count_of


def _already_escaped(block: Callable[..., str]) -> Callable[..., Markup]:
    return lambda *arguments, **keywords: Markup(block(*arguments, **keywords))


def _unbroken(text: str) -> Markup:
    """The text as HTML in which a line can wrap before a path's `:LINE` or `:START-END`, but never inside it."""
    return Markup(re.sub(r":\d+(?:-\d+)?", r'<span class="whole">\g<0></span>', html.escape(visible(text))))


def _message(text: str) -> Markup:
    parts = with_code(text).parts
    return Markup("").join(
        Markup("<code>{}</code>").format(_unbroken(part)) if isinstance(part, Code) else _unbroken(part)
        for part in parts
    )


def _page(template: str, results: Sequence[Result], context: dict[str, Any], **more: Any) -> str:
    blocks = {name: _already_escaped(block) for name, block in blocks_of(Html()).items()}
    charts = [
        (benchmark, timing_panels(benchmark.named), token_panels(benchmark.named))
        for benchmark in context["benchmarks"]
    ]
    dates = [result.created_at[:10] for result in results if result.created_at]
    return render_template(
        template,
        **blocks,
        **context,
        **more,
        format="html",
        charts=charts,
        measured=max(dates, default=None),
        version=__version__,
    )


def summary_page(comparison: Comparison, assessment: Assessment) -> str:
    counts = Counter(row.verdict for row in comparison.rows)
    return _page(
        "summary.html.j2",
        comparison.results,
        summary_context(comparison, assessment),
        **script_context("copy.js.j2", "grid.js.j2"),
        unbroken=_unbroken,
        message=_message,
        standing=standing,
        warning_lines=warning_lines,
        count_of=count_of,
        marks=MARKS,
        counts={
            verdict: counts[verdict]
            for verdict in GRAVEST_FIRST
            if counts[verdict] or verdict == "real-change"
        },
        grid=grid_of(comparison, assessment),
        gated=[reason.name for reason in assessment.reasons if reason.exit_code == EXIT_CHANGED],
        unjudged=unjudged_groups(comparison),
    )


def report_page(results: Sequence[Result], absent: Sequence[str]) -> str:
    tools = listed([result.tool.name for result in results])
    suites = listed([f"{result.suite.id} v{result.suite.version}" for result in results])
    title = f"{tools} on {suites}" if results else "No result arrived"
    return _page("report.html.j2", results, report_context(results, absent), title=title)
