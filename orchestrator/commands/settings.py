"""The settings of each command: the shared options that it inherits, and its own.

The fields before `KW_ONLY` are also the positional parameters of the command's function in `samerun`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Annotated, Union

from orchestrator.commands.options import (
    Argument,
    Conditions,
    DryRun,
    Expected,
    Experimenting,
    Flag,
    Gating,
    Measuring,
    OnePlatform,
    PathName,
    PlatformNames,
    QrelsFile,
    ReferenceFile,
    Scoring,
    Settings,
    ShardName,
    SuiteAndTool,
    SuiteName,
    ToolChoice,
    ToolName,
    WithExperiment,
    switch,
)

if TYPE_CHECKING:
    from orchestrator.results.model import Result

ResultOrFile = Union[PathName, "Result"]


@dataclass(frozen=True)
class RunSettings(OnePlatform, Measuring):
    suite: SuiteName = None
    tool: ToolName = None
    _: KW_ONLY
    out: Annotated[
        PathName | None, Flag("FILE", "The result file. [default: samerun-results/PLATFORM.json]")
    ] = None
    shard: ShardName = None


@dataclass(frozen=True)
class MatrixSettings(Experimenting, Gating, Measuring):
    suite: SuiteName = None
    tool: ToolName = None
    _: KW_ONLY
    platforms: PlatformNames = None
    reference: ReferenceFile = None
    out: Annotated[
        PathName | None, Flag("DIR", "Where results and summaries go. [default: samerun-results]")
    ] = None
    shard: ShardName = None
    experiment: WithExperiment = True
    experiment_platform: Annotated[
        str | None, Flag("NAME|FILE", "Where to experiment. [default: a Linux platform of the matrix]")
    ] = None


@dataclass(frozen=True)
class SummarizeSettings(Experimenting, Gating, SuiteAndTool):
    folder: Annotated[PathName, Argument("DIR", "The results, or their shards.")]
    _: KW_ONLY
    expect: Expected = ()
    reference: ReferenceFile = None
    experiment: WithExperiment = True
    experiment_platform: Annotated[str | None, Flag("NAME|FILE", "Where to experiment. [default: local]")] = (
        None
    )


@dataclass(frozen=True, kw_only=True)
class CompareSettings(Gating):
    results: Annotated[Sequence[PathName], Argument("BASE OTHER...", "Result files, or folders of them.")]
    reference: ReferenceFile = None
    expect: Expected = ()
    qrels: QrelsFile = None


@dataclass(frozen=True, kw_only=True)
class ReportSettings(Scoring):
    results: Annotated[
        Sequence[PathName], Argument("FILE_OR_DIR", "Results, or folders of them. [default: samerun-results]")
    ] = ()
    expect: Expected = ()
    qrels: QrelsFile = None
    update: Annotated[
        PathName | None,
        Flag(
            "FILE",
            "Write the overview table between <!-- samerun:start --> and <!-- samerun:end --> in FILE.",
        ),
    ] = None
    check: Annotated[bool, switch("With --update: write nothing, and exit 1 if FILE is out of date.")] = False
    timings: Annotated[bool, switch("With --update: add timings and tokens, which vary between runs.")] = (
        False
    )
    marker: Annotated[str | None, Flag("NAME", "With --update: the markers' name. [default: samerun]")] = None


@dataclass(frozen=True, kw_only=True)
class Revisions(Settings):
    same_definition: Annotated[
        bool, switch("Use today's definition, options and lock for every revision, not each one's own.")
    ] = False


@dataclass(frozen=True)
class DiffSettings(Revisions, Gating, OnePlatform, SuiteAndTool):
    base: Annotated[str, Argument("BASE", "A git revision or a release of the tool.")]
    other: Annotated[str | None, Argument("[OTHER]", "Another. [default: the work tree]")] = None
    _: KW_ONLY
    profile: Annotated[str | None, Flag("NAME", "What each turn measures, as for `run`. [default: ci]")] = (
        None
    )
    rounds: Annotated[int | None, Flag("N", "Timed turns of each version. [default: 6]")] = None
    slower_ratio: Annotated[
        float | None, Flag("RATIO", "What a timing's interval must lie above to be slower. [default: 1.2]")
    ] = None
    out: Annotated[
        PathName | None, Flag("DIR", "Write both results, the summaries and comment.md there.")
    ] = None


@dataclass(frozen=True)
class BisectSettings(Revisions, Experimenting, Gating, OnePlatform, SuiteAndTool):
    good: Annotated[str, Argument("GOOD", "A git revision or a release of the tool.")]
    bad: Annotated[str, Argument("BAD", "A later one, in which rows have changed.")]
    _: KW_ONLY
    between: Annotated[
        Sequence[str] | None,
        Flag("VERSION", "Each version to search, oldest first. [default: ask git or the package index]"),
    ] = None
    moved_only: Annotated[bool, switch("Search only for the rows that moved a metric.")] = False
    dry_run: DryRun = False


@dataclass(frozen=True)
class ExplainSettings(Experimenting, Gating, OnePlatform, SuiteAndTool):
    base: Annotated[ResultOrFile, Argument("BASE", "The result that the control must reproduce.")]
    other: Annotated[ResultOrFile, Argument("OTHER", "The result that differs from it.")]
    _: KW_ONLY
    suite: Annotated[str | None, Flag("NAME|FILE", "The suite. [default: the one with BASE's id]")] = None
    tool: Annotated[str | None, Flag("NAME|FILE", "The tool. [default: the one with BASE's name]")] = None
    other_platform: Annotated[
        str | None, Flag("NAME|FILE", "OTHER's platform: rows that stay unexplained are run there too.")
    ] = None
    locate: Annotated[bool, switch("Follow a confirmed walk order to its listing calls and folders.")] = False
    dry_run: DryRun = False


@dataclass(frozen=True)
class VerifySettings(Scoring, OnePlatform, SuiteAndTool):
    suite: SuiteName = None
    tool: ToolName = None
    _: KW_ONLY
    repeats: Annotated[int | None, Flag("N", "How many runs must agree. [default: 5]")] = None
    sweep: Annotated[bool, switch("Only repeat the run; try no condition.", "--no-sweep")] = True
    fail_on: Annotated[
        Iterable[str],
        Flag(
            "GATE",
            "Also exit 1 if a condition causes this: real-change, undetermined, tie-break, same-hits or tokens.",
        ),
    ] = ()


@dataclass(frozen=True, kw_only=True)
class ReferenceSettings(OnePlatform, Measuring):
    result: Annotated[
        PathName | None, Argument("[RESULT]", "A stored result to publish, instead of measuring.")
    ] = None
    out: Annotated[
        PathName | None, Flag("FILE", "The reference; its table goes beside it. [default: reference.json]")
    ] = None
    allow_unpinned: Annotated[bool, switch("Write it despite objections, stamped as provisional.")] = False
    qrels: QrelsFile = None


@dataclass(frozen=True)
class TriageSettings(Experimenting, OnePlatform, SuiteAndTool):
    report: Annotated[
        PathName | None,
        Argument("REPORT", "A file, a thread, a folder or zip of attachments, or - for standard input."),
    ] = None
    reference: ReferenceFile = None
    _: KW_ONLY
    replay: Annotated[bool, switch("Search for the cause by running the tool here.")] = False
    their_version: Annotated[str, Flag("VERSION", "The release that the reporter ran.")] = ""
    column: Annotated[str, Flag("NAME|N", "The column with the reporter's figures.")] = ""
    reference_column: Annotated[str, Flag("NAME|N", "The same for the reference.")] = ""
    measure: Annotated[str, Flag("NAME", "What a figure is, where the report does not say.")] = ""
    reporter: Annotated[str, Flag("LOGIN", "Who the reporter is, in a thread.")] = ""
    lines: Annotated[str, Flag("N-M,...", "Confirm that these lines hold the reporter's figures.")] = ""
    read: Annotated[
        Sequence[str], Flag("N=WHAT", "Correct a line's owner, row or metric: 7=ours, 7.2=MRR. Repeatable.")
    ] = ()
    require: Annotated[
        str, Flag("hits|confirmed", "Call a report that rests on anything less not comparable.")
    ] = ""
    known: Annotated[
        Sequence[PathName], Flag("FILE", "Another release's result or table, to recognise its figures.")
    ] = ()
    solved: Annotated[bool, switch("The reporter has solved it, so the reply asks for nothing.")] = False
    qrels: QrelsFile = None
    repos: Annotated[
        Sequence[str], Flag("ID", "The row of figures that name none; repeat it for each table.", "--repo")
    ] = ()
    reply: Annotated[PathName | None, Flag("FILE", "Also write the reply to this file.")] = None
    log: Annotated[
        PathName | None, Flag("FILE", "Append to this reproduction log; without REPORT, show it.")
    ] = None
    source: Annotated[str, Flag("TEXT", "Where the report came from, for the log.")] = ""


@dataclass(frozen=True, kw_only=True)
class TrySettings(OnePlatform, SuiteAndTool):
    query: Annotated[
        str | None, Argument(None, "Any text, or the id of one of the suite's queries. [default: the first]")
    ] = None
    repo: Annotated[str | None, Flag("ID", "One of the suite's repositories. [default: the first]")] = None
    mode: Annotated[str | None, Flag(None, "The query's mode. [default: auto]")] = None
    vary: Conditions = None


@dataclass(frozen=True, kw_only=True)
class DoctorSettings(SuiteAndTool):
    platforms: PlatformNames = None


@dataclass(frozen=True)
class ToolLockSettings(ToolChoice):
    tool: ToolName = None
    _: KW_ONLY
    upgrade: Annotated[bool, switch("Take the newest releases, not those that are locked.")] = False
    out: Annotated[
        PathName | None,
        Flag("FILE", "Leave the lock alone, and write what a run would get now here, for SAMERUN_TOOL_LOCK."),
    ] = None


@dataclass(frozen=True, kw_only=True)
class SuiteSettings(Settings):
    suites: Annotated[
        Sequence[str],
        Argument(
            "SUITE", "Names or files. [default: the configured suite, and those in the project's suites/]"
        ),
    ] = ()
    suite: Annotated[Sequence[str], Flag("NAME|FILE", "The same as a SUITE argument.")] = ()


@dataclass(frozen=True, kw_only=True)
class SuiteImportSettings(Settings):
    files: Annotated[
        Sequence[PathName],
        Argument("FILE...", "JSON, JSON Lines, YAML, CSV or TOML files, gzipped or not, or folders of them."),
    ]
    out: Annotated[PathName | None, Flag("FILE", "The suite to write. [default: suites/NAME.toml]")] = None
    only: Annotated[
        Sequence[str],
        Flag("ID", "Keep only this repository or query; `*` matches any text. Repeat it for each."),
    ] = ()


@dataclass(frozen=True, kw_only=True)
class SuiteMineSettings(Settings):
    repositories: Annotated[
        Sequence[str],
        Argument("REPOSITORY", "A folder, a git URL or OWNER/NAME on GitHub. Add @REVISION to end there."),
    ]
    queries: Annotated[int, Flag("N", "How many queries from each repository. [default: 100]", minimum=1)] = (
        100
    )
    out: Annotated[
        PathName | None, Flag("FILE", "The suite to write, TOML or JSON. [default: suites/NAME-mined.toml]")
    ] = None


@dataclass(frozen=True, kw_only=True)
class SuiteCheckSettings(SuiteSettings):
    require_lock: Annotated[bool, switch("Also fail for a version that is not locked yet.")] = False
