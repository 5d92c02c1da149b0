"""Builds what a platform needs to run a tool: archives of its files and packages, and the worker's instructions."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from orchestrator.cache import digest_of, file_digest
from orchestrator.checkout import place_in_history
from orchestrator.errors import PlatformError
from orchestrator.parcels import Parcel
from orchestrator.redact import public
from orchestrator.results.model import Environment, ToolInfo
from orchestrator.tools.model import Tool, ToolFile
from orchestrator.tools.npm import NpmLock, check_platform_package, node_platform, npm_packages_for
from orchestrator.tools.own_package import npm_name, own_entry, package_name, released_entry
from orchestrator.tools.packages import Resolution, packages_for
from orchestrator.tools.resolving import resolve_packages
from orchestrator.tools.revisions import commit_and_dirt, work_tree_of
from orchestrator.tools.sources import binary_parcel, files_parcel, shipped_name
from orchestrator.worker.placeholders import fill

T = TypeVar("T")

_SECRET_NAME = re.compile("key|token$|secret|password|credential", re.IGNORECASE)


@dataclass(frozen=True)
class Resolved:
    """What is worked out once about a tool for all platforms: its files, package versions, hashes and commit."""

    files: Parcel | None
    resolution: Resolution | None
    files_sha256: str | None
    npm: NpmLock | None = None
    lock_sha256: str | None = None
    disk_files_sha256: str | None = None
    commit: str | None = None
    dirty: bool | None = None
    committed_at: int | None = None
    commit_depth: int | None = None


@dataclass(frozen=True)
class Shipment:
    """All that one platform needs to run a tool.

    `job` holds the worker's instructions for it, `parcels` the archives of its files and packages, and `info` its
    description for the result.
    """

    job: dict[str, Any]
    parcels: list[Parcel]
    info: ToolInfo


def resolve_tool(file: ToolFile) -> Resolved:
    files, on_disk = files_parcel(file) or (None, None)
    # A script named by its absolute path is not shipped, but a change to it is still a change of tool.
    commands = [step for step in (*file.tool.steps.values(), file.tool.server) if isinstance(step, list)]
    scripts = {argument for command in commands for argument in command[1:] if len(argument) < 255}
    digests = sorted(
        file_digest(path) for path in map(Path, scripts) if path.is_absolute() and path.is_file()
    )
    files_sha256, disk_sha256 = (
        digest_of([*digests, parcel.digest]) if parcel else digest_of(digests) if digests else None
        for parcel in (files, on_disk)
    )
    python, npm, lock_sha256 = resolve_packages(file)
    disk_sha256 = None if disk_sha256 == files_sha256 else disk_sha256
    commit, dirty = commit_and_dirt(file)
    place = place_in_history(work_tree_of(file) or file.path.parent, commit)
    return Resolved(files, python, files_sha256, npm, lock_sha256, disk_sha256, commit, dirty, *place)


@functools.cache
def _fields_of(kind: type[msgspec.Struct]) -> tuple[msgspec.structs.FieldInfo, ...]:
    """The fields of a msgspec struct class. Cached, because msgspec evaluates the annotations at each call."""
    return msgspec.structs.fields(kind)


def _stated(value: object) -> object:
    """A tool definition as plain data for hashing, without the keys that are at their defaults.

    So adding a key to the format changes no tool's hash.
    """
    if not isinstance(value, msgspec.Struct):
        return msgspec.to_builtins(value)
    return {
        field.name: _stated(stated)
        for field in _fields_of(type(value))
        if (stated := getattr(value, field.name))
        != (field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory())
    }


def shown_options(file: ToolFile) -> dict[str, str]:
    """The tool's options as a result records them, without secrets or the home folder."""
    return {name: "<secret>" if _SECRET_NAME.search(name) else public(v) for name, v in file.options.items()}


def tool_info(file: ToolFile, resolved: Resolved) -> ToolInfo:
    tool = file.tool
    indexed = msgspec.structs.replace(tool.indexed, completeness_unknown=None)
    definition = msgspec.structs.replace(
        tool, description="", options={}, choices={}, conditions={}, indexed=indexed
    )
    return ToolInfo(
        name=tool.name,
        kind=tool.kind,
        version=tool.release,
        release=tool.release,
        options=shown_options(file),
        definition_sha256=digest_of(_stated(definition)),
        files_sha256=resolved.files_sha256,
        disk_files_sha256=resolved.disk_files_sha256,
        lock_sha256=resolved.lock_sha256,
        commit=resolved.commit,
        dirty=resolved.dirty,
        committed_at=resolved.committed_at,
        commit_depth=resolved.commit_depth,
        score_tolerance=tool.score_tolerance,
        scores_rounded=tool.scores_rounded,
    )


def _for_platform(table: Mapping[str, T], environment: Environment, key: str) -> T | None:
    wanted = f"{environment.os}-{environment.arch}"
    for name in (wanted, environment.os, "default"):
        if name is not None and name in table:
            return table[name]
    if table and key == "binary":
        raise PlatformError(f"The tool has no binary for {wanted}.", f"Add `{wanted}` under [binary].")
    return None


def _is_python(tool: Tool, program: list[str] | None, scripts: Mapping[str, str]) -> bool:
    if tool.written_in_python is not None:
        return tool.written_in_python
    if program is None:
        return True
    return program[0] in scripts or "python" in Path(program[0]).name.lower() or program[0].endswith(".py")


def _note_version(info: ToolInfo, tool: Tool, resolved: Resolved, providers: Mapping[str, str]) -> str | None:
    """Sets `info.version` and `info.release`, and returns the name of the package that is the tool itself, if any.

    `version` comes only from that package, never from a dependency. `release` is the value that `--tool NAME@RELEASE`
    would take.
    """
    requirements = resolved.resolution.requirements if resolved.resolution else ()
    names: dict[str | None, str] = {
        **dict(zip(tool.install, map(package_name, requirements), strict=True)),
        **{entry: npm_name(entry) for entry in tool.npm},
    }
    versions: dict[str | None, str] = {package.name: package.version for package in reversed(info.packages)}
    own = names.get(own_entry(tool)) or providers.get(tool.program[0] if tool.program else "")
    info.version = tool.release or versions.get(own)
    info.release = tool.release or versions.get(names.get(released_entry(tool)))
    return own


def ship(file: ToolFile, resolved: Resolved, environment: Environment) -> Shipment:
    tool, info = file.tool, tool_info(file, resolved)
    if resolved.npm:
        check_platform_package(file, resolved.npm, environment)
    python = resolved.resolution and packages_for(resolved.resolution, environment)
    npm = resolved.npm and npm_packages_for(resolved.npm, environment)
    packages, node_modules = (
        Parcel(package_set.digest) if package_set else None for package_set in (python, npm)
    )
    info.packages = [
        package for package_set in (python, npm) if package_set for package in package_set.packages
    ]
    own_package = _note_version(info, tool, resolved, python.providers if python else {})
    scripts = python.scripts if python else {}
    binary = None
    if name := _for_platform(tool.binary, environment, "binary"):
        binary = binary_parcel(
            file, fill(name, {"release": tool.release}), for_windows=environment.os == "windows"
        )
    job = {
        **{
            key: getattr(tool, key)
            for key in (
                "kind",
                "server",
                "ready",
                "cwd",
                "env",
                "pass_env",
                "home_files",
                "index_paths",
                "models",
            )
        },
        **{key: getattr(tool, key) for key in ("ok_exit_codes", "fetch_count", "session", "steps")},
        "hits": tool.hits,
        "evidence_hits": tool.evidence_hits,
        "timeouts": tool.step_timeouts,
        "describes_on_stderr": tool.indexed.stderr,
        "release": tool.release or "",
        "options": file.options,
        "typed_options": tool.options,
        "cache_name": re.sub(r"[^\w-]", "_", tool.name),
        "files": resolved.files and resolved.files.digest,
        "binary": binary and binary.digest,
        "packages": packages and packages.digest,
        "node_modules": node_modules and node_modules.digest,
        "node_platform": "-".join(node_platform(environment)),
        "scripts": scripts,
        "own_package": own_package,
        "setup": _for_platform(tool.setup, environment, "setup") or [],
        "adapter": shipped_name(tool.adapter) if tool.kind == "python" and tool.adapter else None,
        "program": tool.program,
        "is_python": _is_python(tool, tool.program, scripts),
    }
    parcels = [parcel for parcel in (resolved.files, binary, packages, node_modules) if parcel is not None]
    return Shipment(msgspec.to_builtins(job), parcels, info)
