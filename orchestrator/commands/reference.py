"""`samerun reference`."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

from orchestrator.commands.input_files import named_files, plan_files, project_files
from orchestrator.commands.inputs import choose_platform, choose_reference, make_plan
from orchestrator.commands.measure import measure_platforms, result_path
from orchestrator.commands.outputs import keep_copy, refuse_overwriting, write_output
from orchestrator.commands.stored import default_folder
from orchestrator.config import find_project
from orchestrator.errors import InputError, Interrupted, SamerunError
from orchestrator.reference.publish import as_reference
from orchestrator.render.reference import render_reference
from orchestrator.results.model import Result
from orchestrator.results.opening import open_result
from orchestrator.results.store import load_own_result, load_result, save_result
from orchestrator.run.matrix import Report, quietly
from orchestrator.run.plan import Plan


def table_beside(out: Path) -> Path:
    """Checked before the run, which may be long."""
    if not out.name or out.suffix.lower() == ".md":
        raise InputError(
            f"--out {out}: cannot hold the reference.", "Name a .json file; its table goes beside it."
        )
    table = out.with_suffix(".md")
    for path in (out, table):
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: is not a plain file.", "Choose another --out.")
    return table


def _measured(
    plan: Plan, platform: str | None, label: str | None, out: Path, progress: Report, *, resume: bool
) -> Result:
    """Saved as `run` saves it, so that a refusal loses nothing."""
    target, inputs = choose_platform(platform, label), named_files("platforms", [platform or "local"])
    path = result_path(default_folder(), plan, target)
    if path.resolve() == out.resolve():
        raise InputError(f"--out {out}: is where the measurement itself is kept.", "Choose another name.")
    refuse_overwriting([out], [*plan_files(plan), *inputs])
    outcome = measure_platforms(plan, [target], {target.name: path}, progress, resume=resume, inputs=inputs)
    progress("note", f"Kept the measurement in {path}")
    if outcome.interrupted:
        raise Interrupted(outcome.results[0])
    return outcome.results[0]


def _is_table_of(earlier: Result | None, table: Path) -> bool:
    """So a table is known in a fresh clone too, where the cache has no record of it."""
    with contextlib.suppress(OSError, ValueError, SamerunError):
        if earlier is not None and earlier.provenance is not None:
            return table.read_text("utf-8") == render_reference(earlier, "markdown")
    return False


def _write(published: Result, out: Path, table: Path, progress: Report) -> None:
    # Rendered first, so that a broken template leaves both files as they were.
    page, earlier = render_reference(published, "markdown"), load_own_result(out)
    if earlier is None:
        keep_copy(out, progress)
    save_result(published, out)
    write_output(table, page, progress, is_own=_is_table_of(earlier, table))
    published.files[:] = [out]


def _reference_path(out: str | os.PathLike[str] | None) -> Path:
    return choose_reference(Path(out) if out else None) or Path("reference.json")


def current_reference(out: str | os.PathLike[str] | None) -> Result | None:
    """The one that `reference` would replace, if it can be read."""
    with contextlib.suppress(InputError):
        if (path := _reference_path(out)).is_file():
            return load_result(path)
    return None


def reference(
    result: str | os.PathLike[str] | None = None,
    *,
    suite: str | None = None,
    tool: str | None = None,
    tool_options: Sequence[str] | None = None,
    platform: str | None = None,
    profile: str | None = None,
    vary: Sequence[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    allow_unpinned: bool = False,
    label: str | None = None,
    resume: bool = False,
    metrics: Sequence[str] | None = None,
    qrels: str | os.PathLike[str] | None = None,
    progress: Report = quietly,
) -> Result:
    """Writes the reference to publish, and its table beside it. The keywords are the command's flags."""
    path = _reference_path(out)
    table = table_beside(path)
    if qrels and result is None:
        raise InputError("--qrels: labels a TREC run, and none is named.", "Name the run, or leave it out.")
    if result is None:
        plan = make_plan(suite, tool, tool_options, profile, vary, metrics=metrics)
        measured = _measured(plan, platform, label, path, progress, resume=resume)
    elif any((suite, tool, tool_options, platform, profile, vary, label, resume)):
        raise InputError(f"{result}: is already measured.", "Leave out the options that choose a run.")
    else:
        measured = open_result(Path(result), metrics=metrics, qrels=Path(qrels) if qrels else None)
        inputs = [*measured.files, *project_files(), *([Path(qrels)] if qrels else [])]
        # A reference is written again in its place, with the measurement that it holds.
        is_rewritten = measured.provenance is not None
        refuse_overwriting([table] if is_rewritten else [path, table], inputs)
    published = as_reference(
        measured, find_project().root, allow_unpinned=allow_unpinned, from_stored_result=result is not None
    )
    _write(published, path, table, progress)
    return published
