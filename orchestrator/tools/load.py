"""Loading a tool definition, and choosing its release, options and declared conditions."""

from __future__ import annotations

import ast
import dataclasses
import re
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from orchestrator.catalog import locate
from orchestrator.documents import Document, read_document
from orchestrator.errors import InputError, suggest
from orchestrator.tools.checkouts import Revision
from orchestrator.tools.model import STEPS, Call, Tool, ToolFile, option_like, option_text
from orchestrator.tools.own_package import npm_name, package_name, released_entry
from orchestrator.tools.revisions import COMMIT, commit_named, own_revision, work_tree_of
from orchestrator.tools.sources import existing_path
from orchestrator.tools.validate import placeholders_in, validate

# Nothing but a version: it may come from an outsider's report, and it ends up in a requirement.
RELEASE = re.compile(r"[0-9A-Za-z][0-9A-Za-z.!+_-]{0,63}")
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


def _with_adapter_steps(document: Document, tool: Tool) -> Tool:
    if tool.adapter is None:
        raise document.error(
            "", "the key `adapter` is missing.", "Name the Python file that defines `search`."
        )
    defined = _names_defined_in(document, document.path.parent / tool.adapter)
    return replace(
        tool, **{step: Call(call=step) for step in STEPS if step in defined and step not in tool.steps}
    )


def _with_shorthands_expanded(tool: Tool) -> Tool:
    words = {f"{{{name}}}": arguments for name, arguments in tool.shorthands.items()}

    def expanded(command: list[str]) -> list[str]:
        return [word for argument in command for word in words.get(argument, [argument])]

    commands = {**tool.steps, "server": tool.server}
    return replace(
        tool,
        setup={key: list(map(expanded, each)) for key, each in tool.setup.items()},
        **{name: expanded(command) for name, command in commands.items() if isinstance(command, list)},
    )


def _fills_release(tool: Tool) -> bool:
    keys = [tool.install, tool.npm, tool.setup, tool.binary, tool.steps, tool.server, tool.env]
    return "release" in placeholders_in(keys)


def with_release(file: ToolFile, release: str) -> ToolFile:
    """The same tool at another release: `{release}` if the definition has it, else its own package."""
    tool = file.tool
    if not RELEASE.fullmatch(release):
        raise InputError(f"`{release[:80]}` is not a release of {tool.name}.", "Write it like 1.2.3.")
    if _fills_release(tool):
        return file.changed(release=release)
    entry = released_entry(tool) or ""
    if entry in tool.npm:
        npm = [f"{npm_name(each)}@{release}" if each == entry else each for each in tool.npm]
        return file.changed(release=release, npm=npm)
    named = _REQUIREMENT_NAME.fullmatch(entry)
    if named is None or (file.path.parent / entry).exists():
        raise InputError(
            f"{file.path}: cannot choose a release of {tool.name}.",
            "Name its package in `install` or `npm`, or use `{release}` in the definition.",
        )
    install = [f"{named[1]}=={release}" if each == entry else each for each in tool.install]
    return file.changed(release=release, install=install)


def _with_revision(file: ToolFile, revision: Revision) -> ToolFile:
    file, tool = dataclasses.replace(file, revision=revision), file.tool
    if tool.kind != "python" or tool.adapter is None:
        return file
    # The adapter of that time may have had other steps.
    defined = _names_defined_in(read_document(file.path), existing_path(file, "adapter", tool.adapter))
    implicit = [step for step in STEPS if tool.steps.get(step) in (None, Call(call=step))]
    return file.changed(**{step: Call(call=step) if step in defined else None for step in implicit})


def with_version(file: ToolFile, version: str) -> ToolFile:
    """At a git revision that the user named, or else at a release. `{release}` takes all but a full commit id."""
    top = work_tree_of(file)
    may_be_revision = COMMIT.fullmatch(version) or not _fills_release(file.tool)
    if top and may_be_revision and (commit := commit_named(top, version)):
        return _with_revision(file, Revision(top, commit))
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
    """At the release or commit that a result names. The result may be a stranger's."""
    if COMMIT.fullmatch(version) and work_tree_of(file):
        return _with_revision(file, own_revision(file, version))
    return with_release(file, version)


def with_package_versions(file: ToolFile, versions: Mapping[str, str]) -> ToolFile:
    """The tool with those of its Python packages at these versions. One that it does not need is not added."""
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
    return file.changed(options={**file.tool.options, **chosen})


def split_release(spec: str) -> tuple[str, str]:
    """`spec` is a name or a path, with `@RELEASE` or `@REVISION` after it if wanted."""
    name, at, release = spec.rpartition("@")
    return (name, release) if at and name and not Path(spec).is_file() else (spec, "")


def load_tool(spec: str) -> ToolFile:
    name, release = split_release(spec)
    document = read_document(locate("tools", name))
    tool = _with_shorthands_expanded(document.convert(Tool, {"name": document.path.stem, **document.data}))
    if tool.kind == "python":
        tool = _with_adapter_steps(document, tool)
    validate(document, tool)
    file = ToolFile(tool, document.path.absolute())
    return with_version(file, release) if release else file
