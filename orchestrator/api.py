"""The functions and types that the `samerun` package exports."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, get_args

from orchestrator.commands.explain import explain, verify
from orchestrator.commands.history import bisect, diff
from orchestrator.commands.matrix import matrix
from orchestrator.commands.measure import measure
from orchestrator.commands.summarize import summarize
from orchestrator.commands.tool_lock import lock_tool
from orchestrator.commands.triage import triage
from orchestrator.compare import rows
from orchestrator.compare.assessment import Assessment, assess, parse_gates
from orchestrator.compare.model import Cause, Comparison, Row
from orchestrator.errors import InputError, SamerunError, suggest
from orchestrator.explain.verify import Verification
from orchestrator.history.bisection import Bisection
from orchestrator.render.bisection import render_bisection
from orchestrator.render.summary import render_report, render_summary
from orchestrator.render.triage import render_finding
from orchestrator.render.verify import render_verification
from orchestrator.results.model import Result
from orchestrator.results.opening import open_result
from orchestrator.triage.finding import Finding

__all__ = [
    "Assessment",
    "Bisection",
    "Cause",
    "Comparison",
    "Finding",
    "Result",
    "Row",
    "SamerunError",
    "Verification",
    "assess",
    "bisect",
    "compare",
    "diff",
    "exit_code",
    "explain",
    "load",
    "lock_tool",
    "matrix",
    "measure",
    "render",
    "summarize",
    "triage",
    "verify",
]

Format = Literal["text", "markdown", "html", "json", "csv", "junit", "badge"]


def load(
    path: str | os.PathLike[str],
    *,
    metrics: Sequence[str] | None = None,
    qrels: str | os.PathLike[str] | None = None,
) -> Result:
    """A result, reference or TREC run, or a folder that holds the shards of one."""
    return open_result(Path(path), metrics=metrics, qrels=Path(qrels) if qrels else None)


def compare(base: Result, *others: Result, reference: bool = False) -> Comparison:
    """Gives every row of `others` its verdict. With `reference`, tokens that moved outside ties count too."""
    return rows.compare(base, others, against_reference=reference)


def exit_code(comparison: Comparison, fail_on: Iterable[str] = (), allow: Sequence[str] = ()) -> int:
    """What `samerun compare` would exit with."""
    return assess(comparison, parse_gates(fail_on, allow)).exit_code


def render(
    subject: Comparison | Bisection | Finding | Verification | Result | Sequence[Result],
    format: Format = "markdown",
    fail_on: Iterable[str] = (),
) -> str:
    """The summary of a comparison, the report of results, or what bisect, triage or verify found."""
    if format not in get_args(Format):
        raise InputError(f"There is no format `{format}`.", suggest(format, get_args(Format)))
    if isinstance(subject, Bisection):
        return render_bisection(subject, format)
    if isinstance(subject, Finding):
        return render_finding(subject, format)
    if isinstance(subject, Verification):
        return render_verification(subject, format)
    if isinstance(subject, Comparison):
        return render_summary(subject, format, parse_gates(fail_on))
    return render_report([subject] if isinstance(subject, Result) else subject, format)
