"""Checking the controller and every platform, by doing all that a run does before its first repository."""

from __future__ import annotations

import shutil
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from orchestrator.cache import cache_root, scratch_folder
from orchestrator.errors import EXIT_BAD_INPUT, EXIT_NOT_COMPARABLE, EXIT_OK, SamerunError
from orchestrator.limits import MIB, in_mib
from orchestrator.platforms.model import Platform
from orchestrator.results.model import Result
from orchestrator.results.vocabulary import TOKENIZER, find_vocabulary
from orchestrator.run.matrix import ProgressCallback
from orchestrator.run.plan import Plan
from orchestrator.run.platform_run import PlatformRun
from orchestrator.run.progress import Finished
from orchestrator.tools.shipment import Resolved
from orchestrator.worker.machine import has_git
from orchestrator.worker.staging import find_tmpfs

Area = Literal["controller", "suite", "tool", "platform-file", "platform", "workflow"]
Status = Literal["ok", "warning", "failed", "skipped"]

_LOW_SPACE_BYTES = 1024 * MIB
_NO_TMPFS = "There is no tmpfs, so walk order can be set only for Python tools."
_NAME_A_TMPFS = "For other tools, name one in SAMERUN_TMPFS there, or vary walk order on a Linux platform."


@dataclass(frozen=True)
class Diagnosis:
    area: Area
    name: str
    status: Status
    finding: str
    remedy: str = ""

    @classmethod
    def failed(cls, area: Area, name: str, error: SamerunError) -> Diagnosis:
        return cls(area, name, "failed", error.problem, error.remedy)


def exit_code(checks: Sequence[Diagnosis]) -> int:
    failed = {check.area for check in checks if check.status == "failed"}
    if failed - {"controller", "platform"}:
        return EXIT_BAD_INPUT
    return EXIT_NOT_COMPARABLE if failed else EXIT_OK


def _git(*, needed: bool) -> Diagnosis:
    if has_git():
        return Diagnosis("controller", "git", "ok", "It runs.")
    finding = "It is absent or does not run, so no repository can be cloned."
    return Diagnosis("controller", "git", "failed" if needed else "warning", finding, "Install git.")


def _cache() -> Diagnosis:
    remedy = "Free some space, or set SAMERUN_CACHE_DIR to a writable folder."
    try:
        with scratch_folder() as folder:
            (folder / "probe").write_bytes(b"probe")
            free = shutil.disk_usage(folder).free
    except OSError as error:
        finding = f"{cache_root()} cannot be written ({error.strerror})."
        return Diagnosis("controller", "cache", "failed", finding, remedy)
    finding = f"{cache_root()} has {in_mib(free)} free."
    if free < _LOW_SPACE_BYTES:
        return Diagnosis("controller", "cache", "warning", finding, remedy)
    return Diagnosis("controller", "cache", "ok", finding)


def _vocabulary() -> Diagnosis:
    if find_vocabulary():
        return Diagnosis("controller", "vocabulary", "ok", f"{TOKENIZER} is there.")
    finding = f"Tokens cannot be counted without {TOKENIZER} and tiktoken, so results will show bytes."
    return Diagnosis("controller", "vocabulary", "warning", finding, "Run `samerun vocabulary [FILE]` once.")


def _tmpfs() -> Diagnosis:
    if found := find_tmpfs():
        return Diagnosis("controller", "tmpfs", "ok", f"{found[0]} can set any tool's walk order.")
    return Diagnosis("controller", "tmpfs", "warning", _NO_TMPFS, _NAME_A_TMPFS)


def check_controller(*, needs_git: bool) -> list[Diagnosis]:
    return [_git(needed=needs_git), _cache(), _vocabulary(), _tmpfs()]


def _describe(result: Result) -> str:
    seen, tool = result.environment, result.tool
    labels = [f"emulated: {seen.emulation}"] if seen.emulation else []
    labels += ["simulated"] if result.conditions else []
    system = f"{seen.os} {seen.arch}" + (f" ({'; '.join(labels)})" if labels else "")
    git = "git" if seen.git else "no git"
    return f"{system}, Python {seen.python}, {git}; {' '.join(filter(None, [tool.name, tool.version]))} installs."


def _check_platform(
    plan: Plan, resolved: Resolved, report: ProgressCallback, cancelled: threading.Event, platform: Platform
) -> Diagnosis:
    name = platform.name
    try:
        run = PlatformRun(plan, platform, {}, resolved, partial(report, name), lambda _: None)
        try:
            target = run.prepare()
            run.measure(cancelled)
        finally:
            run.close()
    except Exception as error:
        # An unexpected exception on one platform must not hide what was found on the others.
        known = error if isinstance(error, SamerunError) else SamerunError(f"Unexpected {error!r}.")
        report(name, Finished("failed"))
        check = Diagnosis.failed("platform", name, known)
        return (
            replace(check, status="warning", finding=f"Optional. {check.finding}")
            if platform.optional
            else check
        )
    report(name, Finished("done"))
    if "walk-order" in run.result.conditions and not target.probe.tmpfs:
        return Diagnosis("platform", name, "warning", f"{_describe(run.result)} {_NO_TMPFS}", _NAME_A_TMPFS)
    return Diagnosis("platform", name, "ok", _describe(run.result))


def check_platforms(
    plan: Plan, resolved: Resolved, platforms: Sequence[Platform], report: ProgressCallback
) -> list[Diagnosis]:
    """Connects to all platforms at once, installs the tool and asks for its version. No corpus is fetched."""
    empty = replace(plan, only=frozenset())
    cancelled = threading.Event()
    with ThreadPoolExecutor(max(1, len(platforms))) as pool:
        try:
            tasks = [pool.submit(_check_platform, empty, resolved, report, cancelled, p) for p in platforms]
            while wait(tasks, 0.5).not_done:  # On Windows a wait without a timeout is deaf to Ctrl-C.
                pass
        finally:
            cancelled.set()
    return [task.result() for task in tasks]
