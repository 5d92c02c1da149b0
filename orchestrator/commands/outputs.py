"""Writes output files safely: never over an input, and over a user's own file only after making a backup."""

from __future__ import annotations

import contextlib
import filecmp
import hashlib
import itertools
import shutil
from collections.abc import Iterable
from pathlib import Path

from orchestrator.cache import file_digest, recall, remember
from orchestrator.compare.model import Comparison
from orchestrator.errors import InputError
from orchestrator.files import write_atomically
from orchestrator.render.summary import render_summary
from orchestrator.run.matrix import ProgressCallback, ignore_progress

SUMMARIES = {"summary.md": "markdown", "summary.html": "html"}


def is_same_file(one: Path, another: Path) -> bool:
    try:
        return one.samefile(another) and one.is_file()
    except OSError:
        return False


def refuse_overwriting(outputs: Iterable[Path | None], inputs: Iterable[Path], flag: str = "--out") -> None:
    """Raises InputError if an output would replace an input. Call it before the work, which may be long."""
    if existing := [path for path in outputs if path is not None and path.is_file()]:
        for read, written in itertools.product(inputs, existing):
            if is_same_file(read, written):
                raise InputError(
                    f"{written}: is an input of this command, and would be overwritten.",
                    f"Choose another {flag}, or move that input elsewhere.",
                )


def keep_copy(path: Path, progress: ProgressCallback) -> None:
    """Backs up a file that is about to be replaced, as NAME.bak or NAME.2.bak, and warns. No backup is overwritten."""
    if not path.is_file() or not path.stat().st_size:
        return
    for number in itertools.count(1):
        copy = path.with_name(f"{path.name}{f'.{number}' if number > 1 else ''}.bak")
        if copy.is_file() and filecmp.cmp(path, copy, shallow=False):
            break
        if not copy.exists() and not copy.is_symlink():
            shutil.copy2(path, copy)
            break
    progress(
        "warning", f"{path} is replaced, and samerun did not write what it held. A copy is kept in {copy}"
    )


def _was_written_by_samerun(path: Path) -> bool:
    try:
        return recall("written", file_digest(path)) is not None
    except OSError:
        return False


def write_output(path: Path, text: str, progress: ProgressCallback, *, is_own: bool = False) -> None:
    """Writes a summary, table or reply, first backing up a file there that samerun did not write.

    `is_own` says that the caller knows that samerun wrote it.
    """
    content = text.encode()
    digest = hashlib.sha256(content).hexdigest()
    if path.is_file() and not (is_own or file_digest(path) == digest or _was_written_by_samerun(path)):
        keep_copy(path, progress)
    # Remember the file's hash, to recognize it later as samerun's. A marker in the text would be posted with it, and
    # would remain after the user edited the file.
    with contextlib.suppress(OSError):
        remember("written", digest, b"")
    write_atomically(path, content)


def discard_outputs(paths: Iterable[Path], progress: ProgressCallback) -> None:
    """Removes files that are about to be out of date, so that a failure cannot leave them beside new ones."""
    for path in filter(Path.is_file, paths):
        if not _was_written_by_samerun(path):
            keep_copy(path, progress)
        path.unlink()


def write_summaries(
    comparison: Comparison, folder: Path, progress: ProgressCallback = ignore_progress
) -> None:
    """Writes summary.md and summary.html. If that fails, both are removed: an earlier one may say that all is well."""
    try:
        for name, format in SUMMARIES.items():
            write_output(folder / name, render_summary(comparison, format), progress)
    except Exception:
        discard_outputs((folder / name for name in SUMMARIES), progress)
        raise
