"""What `samerun suite check` and `samerun suite lock` show."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from orchestrator.redact import shown_path
from orchestrator.render.engine import render_listing
from orchestrator.render.next_step import next_step
from orchestrator.render.table import NOTHING, Code, Table
from orchestrator.suites.check import SuiteCheck
from orchestrator.suites.lock import LockState
from orchestrator.text import count_of

_HOW_TO_LOCK = "before you publish figures, lock the suite so that no edit to its queries goes unnoticed"
_SHORT_REVISION = 12


def _hit_table(check: SuiteCheck) -> Table:
    rows = [
        [hit.repo, hit.query, Code(hit.hit), hit.status, Code(hit.text) if hit.text else NOTHING]
        for hit in sorted(check.hits, key=lambda hit: hit.status == "ok")
    ]
    return Table(["Repository", "Query", "Expected hit", "Status", "Line"], rows, wide=["Line"])


def _check_blocks(check: SuiteCheck) -> list[str | Table]:
    lock = check.lock
    found = sum(hit.status == "ok" for hit in check.hits)
    outcome = "fails" if check.problems else "could not be checked in full" if check.errors else "passes"
    advice, file = [], shown_path(Path(check.path))
    if lock.status == "unlocked" and outcome == "passes":
        advice.append(next_step(_HOW_TO_LOCK, "samerun", "suite", "lock", file))
    elif outcome != "passes":
        advice.append(next_step("fix that, and check again", "samerun", "suite", "check", file))
    return [
        f"{lock.suite_id} version {lock.suite_version} ({check.path}) {outcome}: "
        f"{found:,} of {count_of(len(check.hits), 'expected hit')} found.",
        *check.problems,
        *check.errors,
        f"The suite's revision, a hash of its content, is `{lock.revision[:_SHORT_REVISION]}` ({lock.status}).",
        *advice,
        *([_hit_table(check)] if check.hits else []),
    ]


def render_checks(checks: Sequence[SuiteCheck], format: str) -> str:
    blocks = [block for check in checks for block in _check_blocks(check)]
    return render_listing(format, {"suites": checks}, blocks)


def render_locks(locks: Sequence[LockState], format: str) -> str:
    rows = [
        [lock.suite_id, str(lock.suite_version), Code(lock.revision[:_SHORT_REVISION]), Code(lock.lock_file)]
        for lock in locks
    ]
    table = Table(["Suite", "Version", "Revision", "Locked in"], rows, numeric=["Version"])
    opening = (
        "Locked. From now on, `samerun suite check` fails if a suite changes and its suite_version does not."
    )
    return render_listing(format, {"locks": locks}, [opening, next_step("commit the lock file"), table])
