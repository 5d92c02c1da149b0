"""A badge for a README, as an SVG file that needs no service."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from rich.cells import cell_len

from orchestrator.compare.assessment import Assessment, Tone
from orchestrator.compare.labels import marks_of, tool_labels
from orchestrator.compare.trend import benchmarks
from orchestrator.errors import InputError
from orchestrator.render.engine import render_template
from orchestrator.render.escape import visible
from orchestrator.render.quality import figures_in
from orchestrator.results.metric_table import leading_metric
from orchestrator.results.model import Result
from orchestrator.text import count_of

_PIXELS_PER_CHARACTER = 6.2


def _badge(label: str, message: str, tone: Tone, results: Sequence[Result]) -> str:
    marks = Counter(mark for result in results for mark, applies in marks_of(result).items() if applies)
    said = [mark if count == len(results) else f"{count} {mark}" for mark, count in marks.items()]
    message += f" ({', '.join(said)})" if said else ""
    widths = [round(cell_len(visible(text)) * _PIXELS_PER_CHARACTER) for text in (label, message)]
    tone = "warning" if marks["provisional"] and tone != "bad" else tone
    return render_template("badge.svg.j2", label=label, message=message, tone=tone, widths=widths)


def _span(values: Sequence[float], spec: str = ",") -> str:
    return " to ".join(dict.fromkeys(format(value, spec) for value in (min(values), max(values))))


def report_badge(results: Sequence[Result], assessment: Assessment) -> str:
    measured = [result for result in results if result.has_measurements]
    if len(benchmarks(measured)) > 1 or len(set(tool_labels(measured))) > 1:
        raise InputError(
            "A badge shows one release of one tool on one benchmark, and these results hold several.",
            "Name only the results that it is for.",
        )
    label = f"{results[0].suite.id} v{results[0].suite.version}" if results else "samerun"
    if assessment.reasons:
        return _badge(label, assessment.brief, assessment.tone, results)
    whole = [result for result in results if result.is_whole]
    metric = leading_metric(*whole)
    values = [value for result in whole for value in figures_in([metric], result).values()]
    tokens = [result.usage.stable_tokens for result in whole if result.usage.stable_tokens is not None]
    if values:
        figure = f"{metric.title} {_span(values, '.3f' if metric.measure.is_fraction else '.0f')}"
    else:
        figure = f"{_span(tokens)} stable tokens" if tokens else "measured"
    return _badge(label, f"{figure} on {count_of(len(whole), 'platform')}", "plain", whole)


def assessment_badge(assessment: Assessment, results: Sequence[Result]) -> str:
    measured = [result for result in results if result.has_measurements]
    return _badge("samerun", assessment.brief or "nothing compared", assessment.tone, measured)
