"""`samerun reference`: writes the result to publish, against which later runs and reports are compared."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass
from pathlib import Path

from orchestrator.commands.input_files import named_files, plan_files, project_files
from orchestrator.commands.inputs import choose_platform, measuring_plan
from orchestrator.commands.measure import measure_platforms, result_path
from orchestrator.commands.outputs import keep_copy, refuse_overwriting, write_output
from orchestrator.commands.settings import ReferenceSettings
from orchestrator.compare.model import Comparison
from orchestrator.compare.rows import compare
from orchestrator.errors import InputError, Interrupted, SamerunError
from orchestrator.redact import shown_path
from orchestrator.reference.publish import as_reference
from orchestrator.render.reference import render_reference
from orchestrator.results.model import Result
from orchestrator.results.opening import open_result
from orchestrator.results.store import load_own_result, load_result, save_result
from orchestrator.run.matrix import ProgressCallback


@dataclass(frozen=True)
class Publication:
    """What `samerun reference` wrote: the reference, and the path of its Markdown `table`.

    `review` is its comparison with the reference that it replaced, if there was one.
    """

    reference: Result
    table: Path
    review: Comparison | None


def _table_beside(out: Path) -> Path:
    """The path of the Markdown table for the reference `out`: reference.md for reference.json.

    Raises InputError now if either path cannot be used, since the run may be long.
    """
    if not out.name or out.suffix.lower() == ".md":
        raise InputError(
            f"--out {out}: cannot hold the reference.", "Name a .json file; its table goes beside it."
        )
    table = out.with_suffix(".md")
    for path in (out, table):
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: is not a plain file.", "Choose another --out.")
    return table


def _measured(settings: ReferenceSettings, out: Path) -> Result:
    """Runs the benchmark for `samerun reference`, and returns the result, which is to be published as `out`.

    The result is also saved in the results folder, so it is not lost if it turns out to be unfit as a reference.
    """
    plan, target = measuring_plan(settings), choose_platform(settings.platform, settings.label)
    inputs = named_files("platforms", [settings.platform or "local"])
    path = result_path(settings.results_folder, plan, target)
    if path.resolve() == out.resolve():
        raise InputError(f"--out {out}: is where the measurement itself is kept.", "Choose another name.")
    refuse_overwriting([out], [*plan_files(plan), *inputs])
    outcome = measure_platforms(settings, plan, [target], {target.name: path}, inputs=inputs)
    settings.progress("note", f"Kept the measurement in {path}")
    if outcome.interrupted:
        raise Interrupted(outcome.results[0])
    return outcome.results[0]


def _is_table_of(earlier: Result | None, table: Path) -> bool:
    """Whether the file `table` is exactly the Markdown table that samerun wrote for the `earlier` reference.

    It renders the table again, so it does not need the cache's record of written files.
    """
    with contextlib.suppress(OSError, ValueError, SamerunError):
        if earlier is not None and earlier.provenance is not None:
            return table.read_text("utf-8") == render_reference(earlier, "markdown")
    return False


def _write(published: Result, out: Path, table: Path, progress: ProgressCallback) -> None:
    # Rendered first, so that a broken template leaves both files as they were.
    page, earlier = render_reference(published, "markdown"), load_own_result(out)
    if earlier is None:
        keep_copy(out, progress)
    save_result(published, out)
    write_output(table, page, progress, is_own=_is_table_of(earlier, table))
    published.files[:] = [out]


def _replaced_reference(path: Path) -> Result | None:
    with contextlib.suppress(InputError):
        return load_result(path) if path.is_file() else None
    return None


def _chooses_a_run(settings: ReferenceSettings) -> bool:
    names = ("suite", "tool", "tool_options", "platform", "profile", "vary", "label", "resume")
    return any(getattr(settings, name) for name in names)


def reference(settings: ReferenceSettings) -> Publication:
    """Writes the reference to publish, and its table beside it."""
    path = settings.reference_or_configured(settings.out) or Path("reference.json")
    table, replaced = _table_beside(path), _replaced_reference(path)
    result, qrels = settings.result, settings.qrels
    if qrels and result is None:
        raise InputError("--qrels: labels a TREC run, and none is named.", "Name the run, or leave it out.")
    if result is None:
        measured = _measured(settings, path)
    elif _chooses_a_run(settings):
        raise InputError(f"{result}: is already measured.", "Leave out the options that choose a run.")
    else:
        measured = open_result(Path(result), metrics=settings.metrics, qrels=Path(qrels) if qrels else None)
        inputs = [*measured.files, *project_files(), *([Path(qrels)] if qrels else [])]
        # If the input is itself a reference, it may be overwritten, because the new file keeps its measurement.
        is_rewritten = measured.provenance is not None
        refuse_overwriting([table] if is_rewritten else [path, table], inputs)
    published = as_reference(
        measured,
        settings.project.root,
        allow_unpinned=settings.allow_unpinned,
        from_stored_result=result is not None,
    )
    _write(published, path, table, settings.progress)
    if (
        configured := settings.reference_or_configured(None)
    ) is None or configured.resolve() != path.resolve():
        settings.progress(
            "warning", f"Nothing is gated against {path} until `reference` in the configuration names it."
        )
    review = compare(replaced, [published], against_reference=True, with_stored=False) if replaced else None
    return Publication(published, table, review)


def gate_command(settings: ReferenceSettings, published: Result) -> list[str]:
    """The `samerun matrix` command that compares a later release with the reference `published`."""
    flags = settings.suite_and_tool_flags
    configured = Path(settings.config.suite).stem, Path(settings.config.tool).stem
    if settings.result and configured != (published.suite.id, published.tool.name):
        flags = ["--suite", published.suite.id, "--tool", published.tool.name]
    file, gating = published.files[0], settings.reference_or_configured(None)
    if gating is None or gating.resolve() != file.resolve():
        flags = ["--reference", shown_path(file), *flags]
    return ["samerun", "matrix", *flags]
