"""The lock file beside a suite: the revision of each version, so that a version keeps one meaning."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

import msgspec

from orchestrator.documents import read_document
from orchestrator.errors import InputError
from orchestrator.files import write_atomically
from orchestrator.suites.model import SuiteFile

Revision = Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{64}$")]


class Lock(msgspec.Struct, forbid_unknown_fields=True):
    """Revisions by suite id and then by version. A renamed suite keeps the record of its old id."""

    revisions: dict[str, dict[int, Revision]]


class LockState(msgspec.Struct, frozen=True):
    """A suite as it is now, against what its lock file holds for that version."""

    suite_id: str
    suite_version: int
    revision: str
    lock_file: str
    status: Literal["locked", "unlocked", "changed"]
    locked_revision: str | None
    next_version: int

    @property
    def problem(self) -> str:
        if self.status == "unlocked":
            return f"Version {self.suite_version} of {self.suite_id} is not locked."
        return (
            f"{self.lock_file}: version {self.suite_version} of {self.suite_id} was locked with other "
            "queries, hits, pins, repositories or limit."
        )

    @property
    def remedy(self) -> str:
        if self.status == "unlocked":
            return "Record it with `samerun suite lock`."
        return f"Undo the change, or set `suite_version` to {self.next_version} and run `samerun suite lock`."


def lock_path(file: SuiteFile) -> Path:
    return file.path.with_name(f"{file.path.stem}.lock.json")


def _read_lock(path: Path) -> Lock:
    return read_document(path).convert(Lock) if path.exists() else Lock({})


def lock_state(file: SuiteFile) -> LockState:
    suite, path = file.suite, lock_path(file)
    versions = _read_lock(path).revisions.get(suite.suite_id, {})
    recorded = versions.get(suite.suite_version)
    return LockState(
        suite_id=suite.suite_id,
        suite_version=suite.suite_version,
        revision=suite.revision,
        lock_file=str(path),
        status="unlocked" if recorded is None else "locked" if recorded == suite.revision else "changed",
        locked_revision=recorded,
        next_version=max([suite.suite_version, *versions]) + 1,
    )


def lock_suite(file: SuiteFile) -> LockState:
    """Record the suite's version, unless it is there already. A recorded version is never overwritten."""
    state = lock_state(file)
    if state.status == "changed":
        raise InputError(state.problem, state.remedy)
    if state.status == "unlocked":
        path = lock_path(file)
        lock = _read_lock(path)
        lock.revisions.setdefault(state.suite_id, {})[state.suite_version] = state.revision
        write_atomically(path, msgspec.json.format(msgspec.json.encode(lock), indent=2) + b"\n")
    return lock_state(file)
