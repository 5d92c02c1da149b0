"""`samerun tool lock`: pins the versions of a tool's packages for every platform."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from orchestrator.commands.inputs import choose_tool
from orchestrator.commands.settings import ToolLockSettings
from orchestrator.tools.lock import LockReport, ToolLock, lock_path, read_lock, write_lock
from orchestrator.tools.model import ToolFile
from orchestrator.tools.npm import optional_but_absent, releases_in
from orchestrator.tools.packages import install_entries, locked_resolution, package_without_wheel
from orchestrator.tools.resolving import lock_of_a_run, make_lock
from orchestrator.tools.runners import RUNNERS


def _without_wheels(file: ToolFile, lock: ToolLock) -> dict[str, str | None]:
    if lock.python is None:
        return {}
    resolution = locked_resolution(install_entries(file), lock.python)
    with ThreadPoolExecutor() as pool:
        lacking = pool.map(lambda runner: package_without_wheel(resolution, runner), RUNNERS.values())
        return dict(zip(RUNNERS, lacking, strict=True))


def lock_tool(settings: ToolLockSettings) -> LockReport:
    """Writes the tool's lock, keeping the versions that it holds unless `upgrade` is set.

    With `out`, the packages that a run would get now are written there, and the tool's own lock is left alone.
    """
    file, out, upgrade = choose_tool(settings), settings.out, settings.upgrade
    path = Path(out) if out else lock_path(file)
    if out and not upgrade:
        earlier, lock = None, lock_of_a_run(file)
    else:
        earlier = read_lock(path) if path.exists() and not upgrade else None
        lock = make_lock(file, earlier)
    is_needed = bool(out or lock.asked or path.exists())
    if is_needed and lock != earlier:
        write_lock(lock, path)
    return LockReport(
        tool=file.tool.name,
        lock_file=str(path) if is_needed else None,
        changed=is_needed and lock != earlier,
        sha256=lock.digest,
        python=list(lock.python.packages) if lock.python else [],
        npm=releases_in(lock.npm or {}),
        npm_not_found=optional_but_absent(lock.npm or {}),
        without_wheel=_without_wheels(file, lock),
    )
