"""Keeping the overview table up to date between two markers in a Markdown file."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from markdown_it import MarkdownIt

from orchestrator import limits
from orchestrator.compare.labels import label_results, tool_labels
from orchestrator.compare.trend import trends
from orchestrator.errors import InputError
from orchestrator.render.context import benchmark_sections, in_release_order
from orchestrator.render.engine import render_blocks
from orchestrator.render.remarks import remarks, timing_remarks
from orchestrator.render.savings import describe_savings
from orchestrator.render.table import Phrase
from orchestrator.render.timings import STEPS
from orchestrator.results.model import Result
from orchestrator.text import read_bytes

# A clock or a counter moves these from one run to the next, and `--check` would never pass.
_VOLATILE_COLUMNS = (*STEPS, "tokens", "bytes", "reduction", "ratio", "grep-top-3")


def overview_block(results: Sequence[Result], *, with_timings: bool) -> str:
    """The Markdown tables and notes on `results` that samerun keeps up to date in a user's README.

    Without `with_timings`, times and other figures that vary from run to run are left out. The wording must not change,
    or `--check` would fail on users' READMEs.
    """
    named = label_results(in_release_order(results, trends(results)))
    hidden = () if with_timings else _VOLATILE_COLUMNS
    benchmarks = [
        replace(section, table=section.table.without(hidden))
        for section in benchmark_sections(named, is_committed=True)
    ]
    notes = remarks(named, is_committed=True) + (timing_remarks(named) if with_timings else [])
    firsts: dict[tuple[int, str], str] = {}
    for position, benchmark in enumerate(benchmarks):
        tools = tool_labels([result for _, result in benchmark.named])
        for tool, (name, result) in zip(tools, benchmark.named, strict=True):
            if saving := describe_savings(result, stable=not with_timings):
                firsts.setdefault((position, tool), Phrase(f"{name}: {saving}"))
    return render_blocks("readme.j2", "markdown", benchmarks=benchmarks, notes=[*firsts.values(), *notes])


def read_markdown(path: Path) -> str:
    try:
        return read_bytes(path, limits.DOCUMENT_BYTES).decode("utf-8")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not valid UTF-8.", "Save it as UTF-8.") from error


def with_block(document: str, block: str, marker: str, path: Path) -> str:
    """The Markdown `document` with `block` put between `<!-- MARKER:start -->` and `<!-- MARKER:end -->`.

    Nothing outside those comments changes.
    """
    lines = re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", document)
    # A page that explains the markers shows them as code.
    spans = (token.map for token in MarkdownIt().parse(document) if token.type in ("fence", "code_block"))
    code = {number for span in spans if span for number in range(*span)}
    wanted = [f"<!-- {marker}:{edge} -->" for edge in ("start", "end")]
    starts, ends = (
        [n for n, line in enumerate(lines) if line.lstrip("\ufeff").strip() == comment and n not in code]
        for comment in wanted
    )
    if len(starts) != 1 or len(ends) != 1 or starts[0] > ends[0]:
        found = ", ".join(str(number + 1) for number in sorted(starts + ends))
        raise InputError(
            f"{path}, line {found}: the markers are not one start and then one end."
            if found
            else f"{path}: has no markers.",
            f"Put `{wanted[0]}` and `{wanted[1]}` where the table goes, each once and on a line of its own.",
        )
    newline = "\r\n" if lines[starts[0]].endswith("\r\n") else "\n"
    return "".join([*lines[: starts[0] + 1], f"\n{block}\n".replace("\n", newline), *lines[ends[0] :]])
