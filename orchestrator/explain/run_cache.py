"""Caches the runs of experiments, each for as long as the tool, the platform and the conditions stay the same."""

from __future__ import annotations

import dataclasses
import os
import shutil
import threading
from pathlib import Path

import msgspec

from orchestrator import cache
from orchestrator.conditions.base import Observation
from orchestrator.errors import SamerunError
from orchestrator.platforms.model import Platform
from orchestrator.results.model import Result
from orchestrator.results.vocabulary import token_counter
from orchestrator.run.plan import Plan
from orchestrator.run.platform_run import PlatformRun, resolved_tool
from orchestrator.transports.worker_archive import worker_archive


def probe_installation(plan: Plan, platform: Platform) -> Result:
    """Installs the tool and runs it on no repository, for a result that describes just the platform and the tool."""
    empty = dataclasses.replace(plan, only=frozenset())
    run = PlatformRun(empty, platform, {}, resolved_tool(plan, platform, {}), lambda _: None, lambda _: None)
    try:
        run.prepare()
        run.measure(threading.Event())
    except SamerunError as error:
        run.fail(str(error))
    finally:
        run.close()
    return run.result


def _local_programs(plan: Plan) -> dict[str, str]:
    """Hashes each executable that the tool's definition runs on this machine, by name, for the cache key of a run.

    A result's own hash is not enough, as it covers only the program that searches.
    """
    names = {step[0] for step in plan.tool.tool.steps.values() if isinstance(step, list)}
    return {name: cache.file_digest(Path(path)) for name in names if (path := shutil.which(name))}


class RunCache:
    """Stores experiments' runs of the tool on disk, one for each repository, so that a later command can reuse them.

    A run is reused only for the same suite, tool and conditions (`plan`), the same platform and installation (described
    by `probe`, a result without rows), and the same `attempt`, so that a deliberate repeat is really run.
    """

    def __init__(self, plan: Plan, probe: Result, attempt: object) -> None:
        is_local = probe.platform.kind == "local"
        self._plan = plan
        self._identity = [
            [probe.plan, probe.tool, probe.environment, probe.platform.details.get("image_id")],
            [_local_programs(plan), [os.environ.get(name) for name in plan.tool.tool.pass_env]]
            if is_local
            else [],
            [worker_archive().name, token_counter() is not None, attempt],
        ]
        # A repository without a pin may have moved.
        self._pinned = {repository.id for repository in plan.repositories if repository.pin}

    def _key(self, repo: str) -> object:
        walk = {"walk-order": self._plan.walks[repo]} if repo in self._plan.walks else {}
        return msgspec.to_builtins([self._identity, repo, {**self._plan.conditions, **walk}])

    def recall(self, repo: str) -> Observation | None:
        stored = cache.recall("experiments", self._key(repo)) if repo in self._pinned else None
        result = msgspec.json.decode(stored, type=Result) if stored else None
        return Observation(result, result.repositories[0]) if result else None

    def remember(self, seen: Observation) -> None:
        """Caches one repository's run, unless it failed: the reason for a failure may be gone next time."""
        lacks_lists = self._plan.lists_past_limit and any(q.ranking is None for q in seen.repository.queries)
        if seen.repository.is_whole and not lacks_lists and seen.repository.id in self._pinned:
            alone = msgspec.structs.replace(seen.result, repositories=[seen.repository])
            cache.remember("experiments", self._key(seen.repository.id), msgspec.json.encode(alone))
