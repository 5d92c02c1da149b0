"""How an option is declared, and the options that several commands share.

An option is one field of a frozen settings class. The command's flag, its help and the keyword of its function in
`samerun` all follow from that field. This module imports little, so that `--help` stays quick.
"""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

if TYPE_CHECKING:
    from orchestrator.catalog import Section
    from orchestrator.config import Config, Project

PathName = str | os.PathLike[str]


@dataclass(frozen=True)
class Flag:
    """How a field of a command's settings class appears on the command line.

    The flag is named after the field, unless `name` is given. A list is a flag that can be repeated, and the flag of a
    switch that is on by default turns it off. `completes` is "suites", "tools" or "platforms": the names that the shell
    offers to complete it.
    """

    metavar: str | None
    help: str
    name: str | None = None
    completes: "Section | None" = None
    minimum: int | None = None


class Argument(Flag):
    """A field that is a positional argument on the command line."""


def switch(help: str, name: str | None = None) -> Flag:
    return Flag(None, help, name)


SuiteName = Annotated[str | None, Flag("NAME|FILE", "The suite. [default: demo]", completes="suites")]
ToolName = Annotated[
    str | None,
    Flag(
        "NAME|FILE[@VERSION]",
        "The tool, at a release or git revision if you wish. [default: embedded]",
        completes="tools",
    ),
]
PlatformNames = Annotated[
    Sequence[str] | None,
    Flag("NAME|FILE", "Where to run; repeat it for each. [default: local]", "--platform", "platforms"),
]
Conditions = Annotated[
    Sequence[str] | None,
    Flag(
        "K=V", "Imitate a condition, such as walk-order=ntfs, line-endings=crlf, git=absent or hash-seed=7."
    ),
]
ShardName = Annotated[str | None, Flag("I/N", "Run every Nth repository, from the Ith.")]
ReferenceFile = Annotated[PathName | None, Flag("FILE", "The result to compare against.")]
QrelsFile = Annotated[PathName | None, Flag("FILE", "Labels for TREC run files.")]
Expected = Annotated[
    Sequence[str], Flag("NAME", "A platform that must be there; it is named if it is absent.")
]
DryRun = Annotated[bool, switch("Show the plan and its cost, and run nothing.")]
WithExperiment = Annotated[
    bool, switch("Do not test by experiment whether walk order moved rows.", "--no-experiment")
]


# Each as METRIC=VALUE, or the values by metric.
Thresholds = Iterable[str] | Mapping[str, float] | None


def _ignore_progress(_name: str, _text: str) -> None:
    pass


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The base class of each command's settings. Its fields hold the options that the user gave.

    `project` and `config` give the project's configuration file, for the options that were not given.
    """

    progress: Callable[[str, str], None] = _ignore_progress

    def __post_init__(self) -> None:
        # A generator could be read only once, and the caller could change a list.
        for field in fields(self):
            if isinstance(value := getattr(self, field.name), Mapping):
                object.__setattr__(self, field.name, tuple(f"{key}={item}" for key, item in value.items()))
            elif isinstance(value, Iterable) and not isinstance(value, str):
                object.__setattr__(self, field.name, tuple(value))

    @cached_property
    def project(self) -> "Project":
        from orchestrator.config import find_project

        return find_project()

    @property
    def config(self) -> "Config":
        return self.project.config

    @property
    def results_folder(self) -> Path:
        return self.project.root / self.config.out

    def reference_or_configured(self, given: PathName | None) -> Path | None:
        if given:
            return Path(given)
        return self.project.root / self.config.reference if self.config.reference else None


@dataclass(frozen=True, kw_only=True)
class SuiteChoice(Settings):
    suite: SuiteName = None


@dataclass(frozen=True, kw_only=True)
class ToolChoice(Settings):
    tool: ToolName = None
    tool_options: Annotated[
        Sequence[str] | None, Flag("K=V", "Set one of the tool's options.", "--tool-option")
    ] = None


@dataclass(frozen=True, kw_only=True)
class SuiteAndTool(ToolChoice, SuiteChoice):
    """The options that choose the suite and the tool."""

    @property
    def suite_and_tool_flags(self) -> list[str]:
        """These options as the user gave them, for a command that is suggested as the next step."""
        from orchestrator.redact import shown_path

        flags = []
        for flag, given in (("--suite", self.suite), ("--tool", self.tool)):
            if given:  # Summaries are posted, so a path must not name the user's home.
                flags += [flag, shown_path(Path(given)) if Path(given).is_absolute() else str(given)]
        for option in self.tool_options or ():
            flags += ["--tool-option", option]
        return flags


@dataclass(frozen=True, kw_only=True)
class OnePlatform(Settings):
    platform: Annotated[
        str | None, Flag("NAME|FILE", "Where to run. [default: local]", completes="platforms")
    ] = None


@dataclass(frozen=True, kw_only=True)
class Scoring(Settings):
    metrics: Annotated[
        Sequence[str] | None,
        Flag(
            "NAME",
            "Also report this: ndcg@K, recall@K, precision@K, hit@K, all@K, mrr@K, map or f1. Repeat it for each.",
            "--metric",
        ),
    ] = None


@dataclass(frozen=True, kw_only=True)
class Measuring(Scoring, SuiteAndTool):
    """The options of the commands that measure and store a result: `run`, `matrix` and `reference`."""

    profile: Annotated[
        str | None,
        Flag(
            "NAME",
            "Cold indexes/warm indexes/searches: default (1/3/5), ci (1/1/1), quick (1/0/1) or untimed.",
        ),
    ] = None
    vary: Conditions = None
    label: Annotated[str | None, Flag("NAME", "Another name for the one platform.")] = None
    resume: Annotated[bool, switch("Keep what an earlier run of the same plan measured.")] = False
    trace: Annotated[
        bool, switch("Also record what the tool does, in an untimed pass, so that differences can be traced.")
    ] = False


@dataclass(frozen=True, kw_only=True)
class Gating(Scoring):
    """The options that decide whether a comparison passes: --fail-on, --allow and the thresholds."""

    fail_on: Annotated[
        Iterable[str] | None,
        Flag(
            "GATE",
            "Also exit 1 for this: tie-break, same-hits, missing, not-comparable or tokens; in diff, slower.",
        ),
    ] = None
    allow: Annotated[
        Iterable[str] | None,
        Flag(
            "better|changes",
            "Pass real changes that lower no metric of their row; or any, if --min and --max-drop are met.",
        ),
    ] = None
    min: Annotated[Thresholds, Flag("METRIC=VALUE", "Exit 1 if the metric's mean is below this.")] = None
    min_each: Annotated[Thresholds, Flag("METRIC=VALUE", "Exit 1 if any query is below this.")] = None
    max_drop: Annotated[
        Thresholds, Flag("METRIC=VALUE", "Exit 1 if the metric's mean fell by more than this.")
    ] = None


@dataclass(frozen=True, kw_only=True)
class Experimenting(Settings):
    budget: Annotated[
        int | None, Flag("RUNS", "The most runs of any one repository. [default: 64]", minimum=0)
    ] = None
    use_cache: Annotated[bool, switch("Run experiments even if they are cached.", "--no-cache")] = True
