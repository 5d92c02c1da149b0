"""The tool definition format. See docs/tools.md."""

from __future__ import annotations

import contextlib
import dataclasses
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec

from orchestrator.worker.placeholders import fill

if TYPE_CHECKING:
    from orchestrator.tools.checkouts import Revision

RELEASE = re.compile(r"[0-9A-Za-z][0-9A-Za-z.!+_-]{0,63}")
Command = Annotated[list[str], msgspec.Meta(min_length=1)]
Seconds = Annotated[float, msgspec.Meta(gt=0, le=86_400)]
OptionValue = str | int | float | bool

STEPS = ("version", "warmup", "index", "reindex", "search", "batch", "evidence", "fetch", "describe")
INDEX_FACTS = ("files", "symbols", "complete", "head", "capabilities", "skipped")
_TIMEOUT_FALLBACKS = {
    "version": "start",
    "warmup": "setup",
    "reindex": "index",
    "batch": "index",
    "evidence": "search",
    "fetch": "search",
    "describe": "index",
}


class DefinitionTable(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Call(DefinitionTable, frozen=True, kw_only=True):
    """A step of a tool, such as `search`, that is a call and not a command line.

    `call` names a tool of an MCP server or a function of a Python adapter. Without it, the step is an HTTP request.
    """

    call: str | None = None
    arguments: dict[str, Any] = {}

    get: str | None = None
    post: str | None = None
    put: str | None = None
    delete: str | None = None
    params: dict[str, OptionValue | list[OptionValue]] = {}
    json: Any = None
    headers: dict[str, str] = {}
    ok_statuses: list[Annotated[int, msgspec.Meta(ge=100, le=599)]] = []


Step = Command | Call


class Hits(DefinitionTable, frozen=True, kw_only=True):
    """The [hits] table of a tool definition, which says how to extract hits from the tool's answer.

    For a JSON answer, `list`, `path`, `line`, `score` and so on are JMESPath expressions. For text, `pattern` is a
    regular expression with groups named `path`, `line` and so on. If the tool answers all queries at once (a `batch`
    step), the expression `answers` selects the answers in its output, and `query` the query id in each.
    """

    list: str = "@"
    path: str = "path"
    line: str | None = None
    end_line: str | None = None
    first_line: Literal[0, 1] = 1
    id: str | None = None
    score: str | None = None
    json_lines: bool = False
    pattern: str | None = None
    empty: str | None = None
    sort: Literal["descending", "ascending"] | None = None
    answers: str | None = None
    query: str | None = None


class IndexFacts(DefinitionTable, frozen=True, kw_only=True):
    """The [indexed] table of a tool definition: how to read facts about its index, such as the files in it.

    They are read from the output of the `describe` step, or else of `index`: by JMESPath expressions, by the regular
    expression `pattern`, or with `lines` as one file a line.
    """

    files: str | None = None
    symbols: str | None = None
    complete: str | None = None
    head: str | None = None
    capabilities: str | None = None
    skipped: str | None = None
    pattern: str | None = None
    lines: bool = False
    stderr: bool = False
    completeness_unknown: Annotated[str, msgspec.Meta(min_length=1)] | None = None


class Timeouts(DefinitionTable, frozen=True, kw_only=True):
    setup: Seconds = 1800
    start: Seconds = 120
    index: Seconds = 1800
    search: Seconds = 60
    version: Seconds | None = None
    warmup: Seconds | None = None
    reindex: Seconds | None = None
    batch: Seconds | None = None
    evidence: Seconds | None = None
    fetch: Seconds | None = None
    describe: Seconds | None = None

    @property
    def by_step(self) -> dict[str, float]:
        return {
            name: getattr(self, name) or getattr(self, _TIMEOUT_FALLBACKS[name])
            for name in self.__struct_fields__
        }


class DeclaredCondition(DefinitionTable, frozen=True, kw_only=True):
    """A condition that a tool's definition adds: a way in which machines differ that can change its answers.

    samerun imitates it by setting the tool's `option`, environment variables (`env`), or files in the home folder
    (`home_files`). In the last two, `{value}` is replaced by the condition's value, such as 500 for `--vary cap=500`.
    """

    cause: str | None = None
    values: list[OptionValue] = []
    option: str | None = None
    env: dict[str, str] = {}
    home_files: dict[str, str] = {}
    hint: str = ""


class Tool(DefinitionTable, frozen=True, kw_only=True):
    name: Annotated[str, msgspec.Meta(min_length=1)]
    kind: Literal["command", "python", "mcp", "http"] = "command"
    description: str = ""

    install: list[str] = []
    npm: list[str] = []
    package: str | None = None
    release: str | None = None
    source: str | None = None
    files: list[str] = []
    models: list[str] = []
    binary: dict[str, str] = {}
    setup: dict[str, list[Command]] = {}
    adapter: str | None = None
    server: Command | None = None
    ready: str | None = None
    session: Literal["round", "query", "repository"] = "round"
    shorthands: dict[str, Command] = {}

    version: Step | None = None
    warmup: Step | None = None
    index: Step | None = None
    reindex: Step | None = None
    search: Step | None = None
    batch: Step | None = None
    evidence: Step | None = None
    fetch: Step | None = None
    describe: Step | None = None
    fetch_count: Annotated[int, msgspec.Meta(ge=1)] = 3
    ok_exit_codes: list[int] = msgspec.field(default_factory=lambda: [0])
    timeouts: Timeouts = Timeouts()

    hits: Hits = Hits()
    evidence_hits: Hits | None = None
    indexed: IndexFacts = IndexFacts()
    max_limit: Annotated[int, msgspec.Meta(ge=1)] | None = None
    depth: Annotated[int, msgspec.Meta(ge=200)] = 250
    score_tolerance: Annotated[float, msgspec.Meta(ge=0, lt=1)] = 1e-6
    scores_rounded: bool = False
    ties_depend_on_limit: bool = False

    volatile: list[str] = []
    counters: list[str] = []
    stamps: list[str] = []
    volatile_patterns: dict[str, str] = {}

    options: dict[str, OptionValue] = {}
    choices: dict[str, list[OptionValue]] = {}
    cwd: str = "{root}"
    env: dict[str, str] = {}
    pass_env: list[str] = []
    home_files: dict[str, str] = {}
    index_paths: list[str] = []
    written_in_python: bool | None = None
    conditions: dict[str, DeclaredCondition] = {}

    @property
    def steps(self) -> dict[str, Step]:
        return {name: step for name in STEPS if (step := getattr(self, name)) is not None}

    @property
    def program(self) -> Command | None:
        """The command line of the search step, or of the server that answers it. None for a Python adapter."""
        step = self.search or self.batch
        return step if isinstance(step, list) and self.kind != "http" else self.server

    @property
    def step_timeouts(self) -> dict[str, float]:
        """The timeout in seconds of each step, such as `index` or `search`, by its name.

        If the tool answers all queries at once (a `batch` step), that step's timeout is also the default for
        `evidence`, the step that searches again with a larger limit to reveal ties.
        """
        seconds = self.timeouts.by_step
        if self.batch is not None and self.timeouts.evidence is None:
            seconds["evidence"] = seconds["batch"]
        return seconds


def option_text(value: OptionValue) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def option_like(default: OptionValue, text: str) -> OptionValue:
    """Converts an option's `text` to a number or boolean if its `default` is one: "5" gives 5.

    A call then passes the tool the type that it expects. Text that does not convert is returned as it is.
    """
    if not isinstance(default, str):
        with contextlib.suppress(msgspec.DecodeError):
            value = msgspec.json.decode(text)
            if isinstance(value, int | float) and option_text(value) == text:
                return value
    return text


@dataclasses.dataclass(frozen=True)
class ToolFile:
    """A loaded tool definition and its `path`, with the version and options that were chosen for this run.

    `pins` holds versions of Python packages by name, and overrides the lock file. `chosen_options` were given by the
    user, and apply at any git revision; `configured_options` come from the project's current configuration.

    With a git `revision`, the tool's files come from that commit and `lock` is that commit's lock file, but `path`
    still points into the work tree. `notes` tell the user which files had to come from the work tree instead. If the
    commit has its own definition or lock file and the work tree's was used, `unmeasured` names that file.
    `same_definition` asks for the work tree's definition and lock file at every revision.
    """

    tool: Tool
    path: Path
    pins: Mapping[str, str] = dataclasses.field(default_factory=dict)
    revision: Revision | None = None
    lock: Path | None = None
    notes: tuple[str, ...] = ()
    unmeasured: tuple[str, ...] = ()
    same_definition: bool = False
    configured_options: Mapping[str, str] | None = None
    chosen_options: Mapping[str, str] = dataclasses.field(default_factory=dict)

    def locate(self, path: Path) -> Path:
        """Maps `path`, a file in the user's checkout, to the same file at the git revision that is being measured.

        If no revision was chosen, it returns `path`.
        """
        return self.revision.locate(path) if self.revision else path

    def changed(self, **keys: Any) -> ToolFile:
        """A copy of the tool with other values for some keys of its definition."""
        return dataclasses.replace(self, tool=msgspec.structs.replace(self.tool, **keys))

    @property
    def filled_install(self) -> list[str]:
        return [fill(text, {"release": self.tool.release, **self.options}) for text in self.tool.install]

    @property
    def filled_npm(self) -> list[str]:
        return [fill(text, {"release": self.tool.release or "latest"}) for text in self.tool.npm]

    @property
    def options(self) -> dict[str, str]:
        return {name: option_text(value) for name, value in self.tool.options.items()}
