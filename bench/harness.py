"""Timing a piece of work beside its baseline."""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

SAMERUN = str(Path(sys.executable).with_name("samerun"))


class Unavailable(Exception):
    """This machine lacks something that a benchmark needs."""


@dataclass(frozen=True)
class Line:
    """One line of the benchmark's table. `met` says whether the target was met, and is None if no baseline was run."""

    work: str
    measured: str
    baseline: str
    target: str
    met: bool | None


class Finished(NamedTuple):
    seconds: float
    peak_mib: float
    cpu_seconds: float


def timed(command: Sequence[str | Path], *, cwd: Path | None = None, ok: Sequence[int] = (0,)) -> Finished:
    started = time.perf_counter()
    process = subprocess.Popen(command, cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    assert process.stderr is not None
    said = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in ok:
        raise Unavailable(
            f"{command[0]} exited with {process.returncode}: {said.decode(errors='replace')[-400:]}"
        )
    peak_mib = usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))
    return Finished(seconds, peak_mib, usage.ru_utime + usage.ru_stime)


def side_by_side(rounds: int, *works: Callable[[], float]) -> list[float]:
    """The median time of each piece of work. They alternate, so drift affects all alike, after one round to warm up."""
    samples = [[work() for work in works] for _ in range(rounds + 1)][1:]
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def costs_side_by_side(rounds: int, *works: Callable[[], Finished]) -> list[Finished]:
    """Like `side_by_side`, with the median of each kind of cost."""
    samples = [[work() for work in works] for _ in range(rounds + 1)][1:]
    return [
        Finished(*map(statistics.median, zip(*costs, strict=True))) for costs in zip(*samples, strict=True)
    ]


def write_json(path: Path, value: Any) -> Path:
    path.write_text(json.dumps(value), encoding="utf-8")
    return path


def tiny_suite(folder: Path, queries: int) -> Path:
    """Writes a suite that asks the demo's first package the same query `queries` times."""
    from orchestrator.suites.load import load_suite

    first = load_suite("demo").suite.repositories[0]
    asked = [{"id": f"q{number}", "text": "cache"} for number in range(queries)]
    repository = {"id": first.id, "package": first.package, "sha256": first.sha256, "queries": asked}
    return write_json(
        folder / "suite.json", {"suite_id": "bench", "suite_version": 1, "repositories": [repository]}
    )


def sleeping_tool(folder: Path, seconds: float) -> Path:
    """Writes a tool whose search only sleeps. It takes no limit, so each query is one process and no deeper search."""
    search = ["sh", "-c", f"exec sleep {seconds}", "{query}"]
    return write_json(folder / "sleeper.json", {"search": search, "hits": {"pattern": "(?P<path>.+)"}})
