"""A badge for a README, as an SVG file that needs no service."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from rich.cells import cell_len

from orchestrator.compare.model import Comparison
from orchestrator.compare.trend import benchmarks
from orchestrator.errors import InputError
from orchestrator.render.engine import render_template
from orchestrator.render.escape import visible
from orchestrator.render.headline import tone_of
from orchestrator.render.lineup import tool_labels
from orchestrator.render.markup import Tone
from orchestrator.results.model import Result
from orchestrator.text import count_of

_PIXELS_PER_CHARACTER = 6.2


def _badge(label: str, message: str, tone: Tone, results: Sequence[Result]) -> str:
    marks = {
        "simulated": sum(result.platform.simulated for result in results),
        "emulated": sum(result.platform.emulated for result in results),
        "provisional": sum(result.provisional for result in results),
    }
    said = [mark if count == len(results) else f"{count} {mark}" for mark, count in marks.items() if count]
    message += f" ({', '.join(said)})" if said else ""
    widths = [round(cell_len(visible(text)) * _PIXELS_PER_CHARACTER) for text in (label, message)]
    tone = "warning" if marks["provisional"] and tone != "bad" else tone
    return render_template("badge.svg.j2", label=label, message=message, tone=tone, widths=widths)


def _span(values: Sequence[int]) -> str:
    return f"{min(values):,}" if min(values) == max(values) else f"{min(values):,} to {max(values):,}"


def report_badge(results: Sequence[Result], absent: Sequence[str]) -> str:
    measured = [result for result in results if result.has_measurements]
    if len(benchmarks(measured)) > 1 or len(set(tool_labels(measured))) > 1:
        raise InputError(
            "A badge shows one release of one tool on one benchmark, and these results hold several.",
            "Name only the results that it is for.",
        )
    label = f"{results[0].suite.id} v{results[0].suite.version}" if results else "samerun"
    if absent or not measured or not all(result.is_whole or result.platform.optional for result in results):
        return _badge(label, "incomplete", "warning", results)
    whole = [result for result in results if result.is_whole] or measured
    scores = [result.quality.score for result in whole if result.quality]
    tokens = [result.usage.stable_tokens for result in whole if result.usage.stable_tokens is not None]
    figure = (
        f"score {_span(scores)}" if scores else f"{_span(tokens)} stable tokens" if tokens else "measured"
    )
    return _badge(label, f"{figure} on {count_of(len(whole), 'platform')}", "plain", whole)


def comparison_badge(comparison: Comparison) -> str:
    counts, tone = Counter(row.verdict for row in comparison.rows), tone_of(comparison)
    measured = [result for result in comparison.results if result.has_measurements]
    if counts["real-change"]:
        message = count_of(counts["real-change"], "real change")
    elif tone == "bad":
        message = f"{counts['undetermined']:,} undetermined" if counts["undetermined"] else "tokens moved"
    elif tone == "warning":
        message = "not comparable" if counts["not-comparable"] else "incomplete"
    elif len(measured) < 2:
        message, tone = "nothing compared", "plain"
    else:
        platforms = len(measured) - comparison.against_reference
        message = f"no real change on {count_of(platforms, 'platform')}"
    return _badge("samerun", message, tone, measured)
