"""The functions and types that the `samerun` package exports."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, ParamSpec, TypeVar, get_args

from orchestrator.commands import explain as explaining
from orchestrator.commands import history, settings, tool_lock
from orchestrator.commands import matrix as matrices
from orchestrator.commands import measure as measuring
from orchestrator.commands import summarize as summarizing
from orchestrator.commands import triage as triaging
from orchestrator.commands.compare import compare_in_order
from orchestrator.commands.gates import choose_gates, thresholds_of
from orchestrator.commands.options import Gating, Thresholds
from orchestrator.compare import assessment, rows
from orchestrator.compare.assessment import Assessment
from orchestrator.compare.gates import parse_gates
from orchestrator.compare.model import Cause, Comparison, Row
from orchestrator.compare.thresholds import Gate
from orchestrator.errors import InputError, SamerunError, suggest
from orchestrator.explain.verify import Verification
from orchestrator.history.bisection import Bisection
from orchestrator.render.bisection import render_bisection
from orchestrator.render.exports import EXPORT_FORMATS, render_export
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
P = ParamSpec("P")
S = TypeVar("S")
T = TypeVar("T")


def _public(name: str, settings_type: Callable[P, S], command: Callable[[S], T]) -> Callable[P, T]:
    """Wraps a command as an API function called `name`, whose parameters are the fields of `settings_type`."""

    def function(*arguments: P.args, **keywords: P.kwargs) -> T:
        return command(settings_type(*arguments, **keywords))

    function.__name__ = function.__qualname__ = name
    function.__doc__ = command.__doc__
    returned = command.__annotations__["return"]
    function.__signature__ = inspect.signature(settings_type).replace(return_annotation=returned)  # type: ignore[attr-defined]
    return function


bisect = _public("bisect", settings.BisectSettings, history.bisect)
diff = _public("diff", settings.DiffSettings, history.diff)
explain = _public("explain", settings.ExplainSettings, explaining.explain)
lock_tool = _public("lock_tool", settings.ToolLockSettings, tool_lock.lock_tool)
matrix = _public("matrix", settings.MatrixSettings, matrices.matrix)
measure = _public("measure", settings.RunSettings, measuring.measure)
summarize = _public("summarize", settings.SummarizeSettings, summarizing.summarize)
triage = _public("triage", settings.TriageSettings, triaging.triage)
verify = _public("verify", settings.VerifySettings, explaining.verify)


def load(
    path: str | os.PathLike[str],
    *,
    metrics: Sequence[str] | None = None,
    qrels: str | os.PathLike[str] | None = None,
) -> Result:
    """Opens a result, a reference, a TREC run, or a folder with the shards (separately measured parts) of one result.

    `metrics` names the metrics to report, as --metric does. `qrels` is a file of relevance labels for a TREC run.
    """
    return open_result(Path(path), metrics=metrics, qrels=Path(qrels) if qrels else None)


def compare(base: Result, *others: Result, reference: bool = False) -> Comparison:
    """Compares each of `others` with `base`, and gives every row a verdict.

    `reference` says that `base` is a published reference. Token counts that changed outside ties then count as a change
    too.
    """
    if reference:
        return rows.compare(base, others, against_reference=True)
    return compare_in_order([base, *others])


def _gated(comparison: Comparison, given: Gating) -> Comparison:
    """A copy of the comparison with the pass-or-fail rules in `given`, such as --fail-on and --min, added to its own.

    A comparison that came without rules also gets those of the project's configuration, as in `samerun compare`.
    """
    if comparison.gates:
        added: list[Gate] = [*parse_gates(given.fail_on or (), given.allow or ()), *thresholds_of(given)]
        return replace(comparison, gates=comparison.gates.union(added))
    return replace(comparison, gates=choose_gates(given))


def assess(
    comparison: Comparison,
    gates: Collection[str] = (),
    *,
    allow: Sequence[str] = (),
    min: Thresholds = None,
    min_each: Thresholds = None,
    max_drop: Thresholds = None,
) -> Assessment:
    """Decides pass or fail: the exit code, the finding and its reasons.

    `gates` are further values of --fail-on. `allow`, `min`, `min_each` and `max_drop` add rules as the flags of those
    names do, as in `min={"mrr": 0.55}`.
    """
    given = Gating(allow=allow, min=min, min_each=min_each, max_drop=max_drop)
    return assessment.assess(_gated(comparison, given), gates)


def exit_code(
    comparison: Comparison,
    fail_on: Iterable[str] = (),
    allow: Sequence[str] = (),
    *,
    min: Thresholds = None,
    min_each: Thresholds = None,
    max_drop: Thresholds = None,
) -> int:
    """The exit code that `samerun compare` would give this comparison."""
    given = Gating(fail_on=fail_on, allow=allow, min=min, min_each=min_each, max_drop=max_drop)
    return assessment.assess(_gated(comparison, given)).exit_code


def render(
    subject: Comparison | Bisection | Finding | Verification | Result | Sequence[Result],
    format: Format = "markdown",
    fail_on: Iterable[str] = (),
    *,
    allow: Sequence[str] = (),
    min: Thresholds = None,
    min_each: Thresholds = None,
    max_drop: Thresholds = None,
) -> str:
    """Renders the summary of a comparison, the report of results, or what bisect, triage or verify found.

    `fail_on`, `allow`, `min`, `min_each` and `max_drop` add pass-or-fail rules to a comparison or a bisection, as the
    flags of those names do. Of these, only `fail_on` applies to what verify found.
    """
    if format not in get_args(Format):
        raise InputError(f"There is no format `{format}`.", suggest(format, get_args(Format)))
    given = Gating(fail_on=fail_on, allow=allow, min=min, min_each=min_each, max_drop=max_drop)
    if isinstance(subject, Bisection) and subject.ends is not None:
        subject = replace(subject, ends=_gated(subject.ends, given))
    elif isinstance(subject, Verification):
        subject = replace(subject, gates=parse_gates(given.fail_on or ()).union(subject.gates))
    if isinstance(subject, Bisection | Finding | Verification) and format in EXPORT_FORMATS:
        return render_export(subject, format)
    if isinstance(subject, Bisection):
        return render_bisection(subject, format)
    if isinstance(subject, Finding):
        return render_finding(subject, format)
    if isinstance(subject, Verification):
        return render_verification(subject, format)
    if isinstance(subject, Comparison):
        return render_summary(_gated(subject, given), format)
    return render_report([subject] if isinstance(subject, Result) else subject, format)
