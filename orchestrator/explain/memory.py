"""The cache of experiments: one repository's run under one setup, kept for as long as nothing has changed."""

from __future__ import annotations

import dataclasses
import os
import shutil
import threading
from pathlib import Path

import msgspec

from orchestrator.cache import cache_folder, digest_of, file_digest
from orchestrator.errors import SamerunError
from orchestrator.files import write_atomically
from orchestrator.platforms.model import Platform
from orchestrator.results.model import RepositoryResult, Result
from orchestrator.results.vocabulary import token_counter
from orchestrator.run.plan import Plan
from orchestrator.run.platform_run import PlatformRun
from orchestrator.tools.shipment import resolve_tool
from orchestrator.transports.worker_archive import worker_archive


def probe_installation(plan: Plan, platform: Platform) -> Result:
    """A run of no repository: it shows the platform, and the tool as it is installed there now."""
    empty = dataclasses.replace(plan, only=frozenset())
    run = PlatformRun(empty, platform, {}, resolve_tool(plan.tool), lambda _: None, lambda _: None)
    try:
        run.prepare()
        run.measure(threading.Event())
    except SamerunError as error:
        run.fail(str(error))
    finally:
        run.close()
    return run.result


def _local_programs(plan: Plan) -> dict[str, str]:
    """The worker hashes the program that searches. An indexer may be another."""
    names = {step[0] for step in plan.tool.tool.steps.values() if isinstance(step, list)}
    return {name: file_digest(Path(path)) for name in names if (path := shutil.which(name))}


def installation_digest(plan: Plan, probe: Result) -> str:
    is_local = probe.platform.kind == "local"
    parts = [
        [probe.plan, probe.tool, probe.environment, probe.platform.details.get("image_id")],
        [_local_programs(plan), [os.environ.get(name) for name in plan.tool.tool.pass_env]]
        if is_local
        else [],
        [worker_archive().name, token_counter() is not None],
    ]
    return digest_of(msgspec.to_builtins(parts))


def entry_for(installation: str, plan: Plan, repo: str, attempt: int) -> Path | None:
    """None for a repository without a pin, whose content may have moved."""
    if not any(each.id == repo and each.pin for each in plan.repositories):
        return None
    conditions = {**plan.conditions, **({"walk-order": plan.walks[repo]} if repo in plan.walks else {})}
    return cache_folder("experiments") / digest_of(
        msgspec.to_builtins([installation, repo, conditions, attempt])
    )


def recall(entry: Path) -> RepositoryResult | None:
    try:
        return msgspec.json.decode(entry.read_bytes(), type=RepositoryResult)
    except (OSError, ValueError):
        return None


def remember(entry: Path, repository: RepositoryResult) -> None:
    """A failure is not kept: its reason may be gone by the next time."""
    if repository.is_whole:
        write_atomically(entry, msgspec.json.encode(repository))
