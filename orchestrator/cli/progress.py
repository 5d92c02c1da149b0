"""Progress on stderr: a live line per platform on a terminal, plain lines anywhere else."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from orchestrator.render.escape import visible
from orchestrator.run.progress import Activity, Finished

if TYPE_CHECKING:
    from orchestrator.run.matrix import ProgressCallback


def as_log() -> ProgressCallback:
    """A progress callback for when there is no terminal: it writes plain lines to stderr.

    Of the updates on one task, such as "1 of 9 done" and "2 of 9 done", it writes only the first.
    """
    logged: set[tuple[str, Hashable]] = set()

    def report(name: str, text: str) -> None:
        if isinstance(text, Activity):
            if (name, text.step) in logged or (isinstance(text, Finished) and not name):
                return
            logged.add((name, text.step))
        sys.stderr.write(visible(f"[{name or 'samerun'}] {text}") + "\n")

    return report


@contextmanager
def showing_progress() -> Iterator[ProgressCallback]:
    if not sys.stderr.isatty() or os.environ.get("CI") or os.environ.get("TERM") == "dumb":
        yield as_log()
        return

    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TaskID, TextColumn, TimeElapsedColumn
    from rich.table import Column

    columns = (
        SpinnerColumn(),
        TextColumn("{task.description}", style="bold", markup=False),
        TimeElapsedColumn(),
        TextColumn("{task.fields[text]}", markup=False, table_column=Column(overflow="fold")),
    )
    tasks: dict[str, TaskID] = {}
    lock = threading.Lock()
    # Slowly, because drawing shares the machine with the steps that are being timed.
    with Progress(
        *columns, console=Console(stderr=True), refresh_per_second=2, redirect_stdout=False
    ) as progress:

        def report(name: str, text: str) -> None:
            if not isinstance(text, Activity):  # Whole lines, because they must stay in view.
                progress.console.out(visible(f"[{name}] {text}"), highlight=False)
                return
            with lock:
                if name not in tasks:
                    tasks[name] = progress.add_task(visible(name or "samerun"), total=1, text="")
                is_finished = isinstance(text, Finished)
                progress.update(
                    tasks[name],
                    text=visible(text),
                    completed=is_finished,
                    visible=bool(name) or not is_finished,
                )

        yield report
