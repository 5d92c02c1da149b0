"""A plan: everything about a run that is the same on every platform."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from orchestrator.conditions.base import Setup
from orchestrator.conditions.registry import checked, tool_under
from orchestrator.errors import InputError, suggest
from orchestrator.platforms.model import Platform
from orchestrator.results.model import Profile, Shard, Walk
from orchestrator.results.store import load_result
from orchestrator.suites.model import Repository, SuiteFile
from orchestrator.tools.model import ToolFile

if TYPE_CHECKING:
    from orchestrator.tools.shipment import Resolved

PROFILES = {
    profile.name: profile
    for profile in (
        Profile("default", cold_index_runs=1, warm_index_runs=3, search_runs=5, timed=True),
        Profile("ci", cold_index_runs=1, warm_index_runs=1, search_runs=1, timed=True),
        Profile("quick", cold_index_runs=1, warm_index_runs=0, search_runs=1, timed=True),
        Profile("untimed", cold_index_runs=1, warm_index_runs=0, search_runs=1, timed=False),
    )
}


class Relisting(Walk, kw_only=True):
    """A walk order for an experiment that finds which line of a Python tool depends on the order of a listing.

    The source lines in `calls`, each as FILE:LINE, get folder listings in the order `other`, and all other lines in the
    normal order. If `calls` is None, every line gets `other`.
    """

    other: dict[str, list[str]]


@dataclass(frozen=True)
class Plan:
    """The settings of a run that all platforms share: a suite, a tool, conditions, and a `profile` of repeat counts.

    `only` restricts it to some repositories. `walks` holds, by repository, walk orders to replay exactly.
    """

    suite: SuiteFile
    tool: ToolFile
    profile: Profile
    conditions: Mapping[str, str] = field(default_factory=dict)
    walks: Mapping[str, Walk] = field(default_factory=dict)
    only: frozenset[str] | None = None
    shard: Shard | None = None
    baselines: bool = True
    lists_past_limit: bool = True
    keeps_run: bool = False  # For showing what a batch step wrote.
    is_traced: bool = False
    cores: int | None = (
        None  # How many of the platform's cores an untimed run may keep busy; by default, all.
    )
    # If given, copies of the plan share it, so that an experiment's many runs resolve the tool only once.
    resolved_tools: dict[str, Resolved] | None = field(default=None, compare=False, repr=False)

    @property
    def repositories(self) -> list[Repository]:
        repositories = self.suite.suite.repositories
        if self.shard is not None:
            repositories = repositories[self.shard.index - 1 :: self.shard.count]
        return [repository for repository in repositories if self.only is None or repository.id in self.only]

    def under(self, setup: Setup) -> Plan:
        """A copy of this run's settings, changed for an experiment. `setup` is a set of values such as `git=absent`.

        Its conditions replace the current ones. Values that choose the tool's release or options are applied to the
        tool.
        """
        changes = sorted(setup, key=lambda change: (change.condition.rank, change.key))
        tool = tool_under(self.tool, {c.key: c.value or "" for c in changes if not c.condition.is_varied})
        conditions = {c.key: c.value or "" for c in changes if c.condition.is_varied}
        return replace(
            self, tool=tool, conditions=conditions, walks=next((c.walks for c in changes if c.walks), {})
        )

    def conditions_on(self, platform: Platform) -> dict[str, str]:
        """The conditions of a run on `platform`, such as `{"git": "absent"}`.

        They are those for all platforms, overridden by those in the `vary` table of this platform's definition.
        `walk-order` is `recorded` when the walk order of an earlier run is replayed.
        """
        own = {name: str(value) for name, value in platform.vary.items()}
        checked(own, self.tool, f"platform `{platform.name}`, at vary")
        conditions = checked({**self.conditions, **own}, self.tool, "--vary")
        if own.get("walk-order", "").startswith("recorded:"):
            raise InputError(
                f"platform `{platform.name}`: cannot replay a walk.", "Pass it with --vary instead."
            )
        if self.walks and "walk-order" not in own:
            conditions["walk-order"] = "recorded"
        return conditions


def profile_named(name: str) -> Profile:
    if name not in PROFILES:
        raise InputError(f"There is no profile named `{name}`.", suggest(name, PROFILES))
    return PROFILES[name]


def parse_shard(text: str) -> Shard:
    found = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text)
    if found is None or not 1 <= int(found[1]) <= int(found[2]):
        raise InputError(f"--shard {text}: is not a shard.", "Write I/N, with I from 1 to N.")
    return Shard(int(found[1]), int(found[2]))


def recorded_walks(conditions: Mapping[str, str]) -> dict[str, Walk]:
    """Loads each repository's walk order from the file in the condition `walk-order=recorded:RESULT_FILE`.

    Empty if there is no such condition.
    """
    kind, _, file = conditions.get("walk-order", "").partition(":")
    if kind != "recorded":
        return {}
    walks = {repo.id: repo.walk for repo in load_result(Path(file)).repositories if repo.walk is not None}
    if not walks:
        raise InputError(f"{file}: records no walk order.", "Name a result that samerun measured.")
    return walks
