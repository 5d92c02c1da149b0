"""The files of a tool that come from the controller's disk: a checkout, scripts, an adapter, a binary."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from orchestrator.catalog import PACKAGE
from orchestrator.checkout import ask_git
from orchestrator.errors import InputError
from orchestrator.parcels import Parcel, ParcelWriter, build_parcel, in_parcel_order
from orchestrator.tools.committed import ON_WINDOWS, CommittedFiles
from orchestrator.tools.model import ToolFile
from orchestrator.worker.parcel import EXECUTABLE

_BUILT_IN = "samerun:"
_NOT_SOURCE = re.compile(r"(^|/)(\.git|__pycache__|\.nox|\.venv|[^/]*\.egg-info)(/|$)")
_OUR_START = re.compile(rb'\{\s*"format": ?"samerun-')


def _is_our_output(file: Path) -> bool:
    """Results and locks written into the checkout must not make the next run look like another tool."""
    if file.name in ("summary.md", "summary.html") or file.suffix == ".partial":
        return True
    if file.suffix == ".md":  # A reference's table stands beside it.
        file = file.with_suffix(".json")
    if file.suffix != ".json" or not file.is_file():
        return False
    with file.open("rb") as content:
        return _OUR_START.match(content.read(64)) is not None


def files_in(folder: Path, *, skip_ignored: bool) -> list[Path]:
    listing = skip_ignored and ask_git(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    names = [os.fsdecode(name) for name in (listing or b"").split(b"\0") if name]
    names = names or [path.relative_to(folder).as_posix() for path in folder.rglob("*")]
    files = (folder / name for name in names if not _NOT_SOURCE.search(name))
    return [file for file in files if (file.is_file() or file.is_symlink()) and not _is_our_output(file)]


def _existing(file: ToolFile, key: str, name: str) -> Path:
    path = PACKAGE / name.removeprefix(_BUILT_IN) if name.startswith(_BUILT_IN) else file.path.parent / name
    if not path.exists():
        raise InputError(
            f"{file.path}, at {key}: {name} does not exist.", "Give its path from the definition's folder."
        )
    return path


def shipped_name(name: str) -> str:
    """Where a file stands under `{tool_dir}`: at its relative path, or by its last part if it has none."""
    path = Path(os.path.normpath(name.removeprefix(_BUILT_IN)))
    return path.name if path.is_absolute() or ".." in path.parts else path.as_posix()


def _mentioned_files(file: ToolFile) -> list[str]:
    tool = file.tool
    text = json.dumps(
        msgspec.to_builtins([tool.steps, tool.server, tool.setup, tool.env]), ensure_ascii=False
    )
    names = re.findall(r'\{tool_dir\}/([^"{]+)"', text)
    return [name for name in names if (file.path.parent / name).exists() and ".." not in Path(name).parts]


def _groups(file: ToolFile) -> Iterator[tuple[Path, dict[Path, str]]]:
    """Each folder that the tool takes files from, and where those files stand under `{tool_dir}`."""
    tool = file.tool

    def under(folder: Path, prefix: str, *, skip_ignored: bool) -> dict[Path, str]:
        files = files_in(folder, skip_ignored=skip_ignored)
        return {each: prefix + each.relative_to(folder).as_posix() for each in files}

    if tool.source is not None:
        checkout = _existing(file, "source", tool.source).resolve()
        yield checkout, under(checkout, "", skip_ignored=True)
    names = [*tool.files, *([tool.adapter] if tool.adapter else []), *_mentioned_files(file)]
    for name in dict.fromkeys(names):
        path, target = _existing(file, "files", name).resolve(), shipped_name(name)
        if path.is_dir():
            yield path, under(path, "" if target == "." else f"{target}/", skip_ignored=False)
        else:
            yield path.parent, {path: target}


def files_parcel(file: ToolFile) -> tuple[Parcel, Parcel] | None:
    """The tool's files as committed, which are shipped, and as they lie on this disk, which may be the same."""
    groups = [(CommittedFiles(folder), places) for folder, places in _groups(file)]

    def as_committed(writer: ParcelWriter) -> None:
        for committed, places in groups:
            for each in in_parcel_order(places):
                committed.add(writer, places[each], each)

    def as_on_disk(writer: ParcelWriter) -> None:
        for _, places in groups:
            for each in sorted(places):
                writer.add_path(places[each], each)

    if not groups:
        return None
    parcel = build_parcel(str(file.path), as_committed)
    may_differ = ON_WINDOWS or any(
        committed.converted(each) for committed, places in groups for each in places
    )
    return parcel, build_parcel(str(file.path), as_on_disk) if may_differ else parcel


def binary_parcel(file: ToolFile, name: str, *, for_windows: bool) -> Parcel:
    """The binary under the tool's own name, so that one command serves every platform."""
    path = _existing(file, "binary", name)
    target = file.tool.name + (".exe" if for_windows else "")
    return build_parcel(str(path), lambda writer: writer.add_bytes(target, path.read_bytes(), EXECUTABLE))
