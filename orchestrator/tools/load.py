"""Loading a tool definition, and choosing its release, options and declared conditions."""

from __future__ import annotations

import ast
import contextlib
import dataclasses
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from orchestrator.catalog import locate
from orchestrator.checkout import COMMIT
from orchestrator.config import config_in, find_project
from orchestrator.documents import Document, read_document
from orchestrator.errors import InputError, suggest
from orchestrator.tools.checkouts import Revision
from orchestrator.tools.lock import lock_path, read_lock
from orchestrator.tools.model import (
    RELEASE,
    STEPS,
    Call,
    OptionValue,
    Tool,
    ToolFile,
    option_like,
    option_text,
)
from orchestrator.tools.own_package import npm_name, package_name, released_entry
from orchestrator.tools.revisions import own_revision, revision_named, work_tree_of
from orchestrator.tools.sources import existing_path, later_helpers
from orchestrator.tools.steps import placeholders_in
from orchestrator.tools.validate import validate

T = TypeVar("T")

# Nothing but a version: it may come from an outsider's report, and it ends up in a requirement.
_VERSION_NUMBER = re.compile(r"v?\d+\.\d.*|\d{1,6}")
_REQUIREMENT_NAME = re.compile(r"([A-Za-z0-9][\w.-]*(?:\[[\w,. -]*\])?)\s*(?:[<>=!~][^/\\@]*)?")


def _names_defined_in(document: Document, adapter: Path) -> set[str]:
    try:
        module = ast.parse(adapter.read_bytes())
    except OSError as error:
        problem = f"{adapter} cannot be read ({error.strerror})."
        raise document.error("adapter", problem, "Give its path from the definition's folder.") from error
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{adapter}: is not valid Python: {error}.", "Correct it.") from error
    return {node.name for node in module.body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)}


def _with_adapter_steps(document: Document, file: ToolFile) -> ToolFile:
    tool = file.tool
    if tool.adapter is None:
        raise document.error(
            "", "the key `adapter` is missing.", "Name the Python file that defines `search`."
        )
    adapter = (
        existing_path(file, "adapter", tool.adapter) if file.revision else file.path.parent / tool.adapter
    )
    defined = _names_defined_in(document, adapter)
    # A tool uses `search` or `batch`, never both. If the adapter defines both functions, one is only a helper.
    if tool.batch is not None:
        defined.discard("search")
    elif tool.search is not None or "search" in defined:
        defined.discard("batch")
    return file.changed(
        **{step: Call(call=step) for step in STEPS if step in defined and step not in tool.steps}
    )


def _with_shorthands_expanded(tool: Tool) -> Tool:
    words = {f"{{{name}}}": arguments for name, arguments in tool.shorthands.items()}

    def expanded(command: list[str]) -> list[str]:
        return [word for argument in command for word in words.get(argument, [argument])]

    commands = {**tool.steps, "server": tool.server}
    return replace(
        tool,
        setup={key: list(map(expanded, setup_commands)) for key, setup_commands in tool.setup.items()},
        **{name: expanded(command) for name, command in commands.items() if isinstance(command, list)},
    )


def _fills_release(tool: Tool) -> bool:
    keys = [tool.install, tool.npm, tool.setup, tool.binary, tool.steps, tool.server, tool.env]
    return "release" in placeholders_in(keys)


def with_release(file: ToolFile, release: str) -> ToolFile:
    """A copy of the tool that installs the published version `release`, such as 1.2.3.

    This fills the placeholder `{release}` if the definition has it, or else pins the tool's package.
    """
    tool = file.tool
    if not RELEASE.fullmatch(release):
        raise InputError(f"`{release[:80]}` is not a release of {tool.name}.", "Write it like 1.2.3.")
    if _fills_release(tool):
        return file.changed(release=release)
    entry = released_entry(tool) or ""
    if entry in tool.npm:
        npm = [
            f"{npm_name(requirement)}@{release}" if requirement == entry else requirement
            for requirement in tool.npm
        ]
        return file.changed(release=release, npm=npm)
    named = _REQUIREMENT_NAME.fullmatch(entry)
    if named is None or (file.path.parent / entry).exists():
        raise InputError(
            f"{file.path}: cannot choose a release of {tool.name}.",
            "Name its package in `install` or `npm`, or use `{release}` in the definition.",
        )
    install = [
        f"{named[1]}=={release}" if requirement == entry else requirement for requirement in tool.install
    ]
    return file.changed(release=release, install=install)


def _read_definition(source: Path, path: Path, revision: Revision | None = None) -> ToolFile:
    """Loads and validates the tool definition in the file `source`, as if that file were at `path`.

    Relative paths in it start from the folder of `path`.
    """
    document = read_document(source)
    defaults = {"name": path.stem}
    if document.data.get("kind") == "http":
        # A server may keep its index in memory, and a new one would then find nothing.
        defaults["session"] = "repository"
    tool = _with_shorthands_expanded(document.convert(Tool, {**defaults, **document.data}))
    file = ToolFile(tool, path, revision=revision)
    if tool.kind == "python":
        file = _with_adapter_steps(document, file)
    validate(document, file.tool)
    return file


def _configured_at(file: ToolFile, revision: Revision) -> Mapping[str, str]:
    """The `tool_options` that the project's configuration set at this git revision.

    If there was no configuration then, or it named another tool, the current options are returned.
    """
    if file.configured_options is None:
        return {}
    project = find_project()
    config = config_in(revision.locate(project.root / "samerun.toml").parent)
    if config is None or split_release(config.tool)[0] != split_release(project.config.tool)[0]:
        return file.configured_options
    return {name: option_text(value) for name, value in config.tool_options.items()}


def _with_revision(file: ToolFile, revision: Revision) -> ToolFile:
    """A copy of the tool whose code comes from a git revision.

    It uses that revision's definition and lock file if they exist and load, or else those in the work tree.
    """
    notes: list[str] = []
    unmeasured: list[str] = []

    def own(path: Path, read: Callable[[Path], T]) -> T | None:
        """Parses the file `path` as it was at the git revision, with `read`. Returns None to use today's file instead.

        That happens if the old file is missing or invalid, or with --same-definition. If it may affect the measurement,
        a note for the user is recorded.
        """
        then = revision.locate(path)
        if not then.is_file():
            notes.extend([f"ran with today's {path.name}, for lack of its own"] if path.is_file() else [])
            return None
        if not file.same_definition:
            try:
                return read(then)
            except InputError as error:
                problem = error.problem.replace(str(then), path.name).rstrip(".")
                reason = f"because its own does not load ({problem})"
        elif path.is_file() and then.read_text("latin-1") == path.read_text("latin-1"):
            return None
        else:
            reason = "because of --same-definition"
        notes.append(f"ran with today's {path.name}, {reason}")
        unmeasured.append(path.name)
        return None

    def defined(source: Path, configured: Mapping[str, str]) -> Tool:
        read, options = _read_definition(source, file.path, revision), {**configured, **file.chosen_options}
        return with_options(read, {name: text for name, text in options.items() if name in read.options}).tool

    def checked_lock(path: Path) -> Path:
        read_lock(path)
        return path

    tool = own(file.path, lambda then: defined(then, _configured_at(file, revision)))
    tool = tool or defined(file.path, file.configured_options or {})
    lock = own(lock_path(file), checked_lock) if tool.install or tool.npm else None
    file = dataclasses.replace(file, tool=tool, revision=revision, lock=lock, unmeasured=tuple(unmeasured))
    notes += [f"ran with today's {name}, for lack of its own" for name in later_helpers(file)]
    unknown = [name for name in file.chosen_options if name not in tool.options]
    notes += [f"ran without the option `{name}`, which did not exist then" for name in unknown]
    return dataclasses.replace(file, notes=tuple(notes))


def with_version(file: ToolFile, version: str) -> ToolFile:
    """A copy of the tool at `version`, which the user typed: a git revision if one has that name, or else a release.

    If the definition uses the placeholder `{release}`, anything but a full commit id is taken as a release.
    """
    top = work_tree_of(file)
    may_be_revision = COMMIT.fullmatch(version) or not _fills_release(file.tool)
    if may_be_revision and (revision := revision_named(file, version)):
        return _with_revision(file, revision)
    try:
        if top is None or _VERSION_NUMBER.fullmatch(version) or not may_be_revision:
            return with_release(file, version)
    except InputError as error:
        if top is None or not may_be_revision:
            remedy = (
                "For a git revision, give the tool's tracked code as `source`, or as a path in `install`."
            )
            raise InputError(error.problem, f"{error.remedy} {remedy}") from None
    raise InputError(
        f"`{version[:80]}` is not a commit in {top}.",
        "Name a branch, tag or commit, and fetch it if need be.",
    )


def with_recorded_version(file: ToolFile, version: str) -> ToolFile:
    """The tool at the release or commit that a result names.

    A result is untrusted input, so the commit must be in the user's own history.
    """
    if COMMIT.fullmatch(version) and work_tree_of(file):
        return _with_revision(file, own_revision(file, version))
    return with_release(file, version)


def with_package_versions(file: ToolFile, versions: Mapping[str, str]) -> ToolFile:
    """The tool with some Python packages pinned to these versions. A package that it does not need is not added."""
    for name, version in versions.items():
        if not re.fullmatch(r"[A-Za-z0-9][\w.-]*", name) or not RELEASE.fullmatch(version):
            raise InputError(
                f"`{name[:80]}` `{version[:80]}` is not a package's release.", "Write it like 1.2.3."
            )
    pins = {package_name(name): version for name, version in versions.items()}
    return dataclasses.replace(file, pins={**file.pins, **pins})


def with_options(file: ToolFile, options: Mapping[str, str]) -> ToolFile:
    for name, text in options.items():
        if name not in file.tool.options:
            remedy = suggest(name, file.tool.options) if file.tool.options else "Declare it under [options]."
            raise InputError(f"{file.path}: {file.tool.name} has no option `{name}`.", remedy)
        choices = list(map(option_text, file.tool.choices.get(name, [])))
        if choices and text not in choices:
            raise InputError(f"{file.path}: the option `{name}` cannot be `{text}`.", suggest(text, choices))
    chosen = {name: option_like(file.tool.options[name], text) for name, text in options.items()}
    file = dataclasses.replace(file, chosen_options={**file.chosen_options, **options})
    return file.changed(options={**file.tool.options, **chosen})


def with_configured_options(file: ToolFile, options: Mapping[str, OptionValue]) -> ToolFile:
    """A copy of the tool with the `tool_options` of the project's configuration applied.

    A tool at a git revision gets the options that were configured at that revision.
    """
    texts = {name: option_text(value) for name, value in options.items()}
    file = dataclasses.replace(file, configured_options=texts)
    if file.revision is not None:
        return _with_revision(file, file.revision)
    return dataclasses.replace(file, tool=with_options(file, texts).tool)


def split_release(spec: str) -> tuple[str, str]:
    """Splits `NAME@RELEASE` or `NAME@REVISION` in two. NAME may be a path, and the second part may be absent."""
    # Both a path and a revision, such as `HEAD@{1}`, may hold an `@`.
    for end in (len(spec), *(found.start() for found in re.finditer("@", spec))) if "@" in spec else ():
        with contextlib.suppress(InputError):
            locate("tools", spec[:end])
            return spec[:end], spec[end + 1 :]
    name, _, release = spec.partition("@")
    return (name, release) if name else (spec, "")


def load_tool(spec: str) -> ToolFile:
    name, release = split_release(spec)
    path = locate("tools", name)
    file = _read_definition(path, path.absolute())
    return with_version(file, release) if release else file
