"""The files of a tool that come from the controller's disk: a checkout, scripts, an adapter, a binary."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from orchestrator.catalog import PACKAGE
from orchestrator.checkout import git_records, top_of
from orchestrator.config import find_project
from orchestrator.errors import InputError
from orchestrator.parcels import Parcel, ParcelWriter, build_parcel, in_parcel_order
from orchestrator.tools.committed import ON_WINDOWS, CommittedFiles
from orchestrator.tools.model import ToolFile
from orchestrator.tools.own_package import is_local, own_entry, without_extras
from orchestrator.worker.parcel import EXECUTABLE

_BUILT_IN = "samerun:"
_NOT_SOURCE = re.compile(r"(^|/)(\.git|__pycache__|\.nox|\.venv|[^/]*\.egg-info)(/|$)")
_OUR_START = re.compile(rb'\{\s*"format": ?"samerun-')


def _is_our_output(file: Path) -> bool:
    """Results, evidence and locks written into the checkout must not make the next run look like another tool."""
    if file.name in ("summary.md", "summary.html") or file.suffix == ".partial":
        return True
    if file.suffix == ".md":  # A reference's table stands beside it.
        file = file.with_suffix(".json")
    if file.suffix not in (".json", ".jsonl") or not file.is_file():
        return False
    with file.open("rb") as content:
        return _OUR_START.match(content.read(64)) is not None


def is_tool_file(folder: Path, name: str) -> bool:
    return not _NOT_SOURCE.search(name) and not _is_our_output(folder / name)


def files_in(folder: Path, *, skip_ignored: bool) -> list[Path]:
    listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = git_records(folder, *listing) if skip_ignored and top_of(folder) else []
    names = names or [path.relative_to(folder).as_posix() for path in folder.rglob("*")]
    files = (folder / name for name in names if is_tool_file(folder, name))
    return [file for file in files if file.is_file() or file.is_symlink()]


def _when(file: ToolFile) -> str:
    return f" at {file.revision.commit[:12]}" if file.revision else ""


def existing_path(file: ToolFile, key: str, name: str) -> Path:
    """At the tool's revision, if it has one. A file that came later, and is not its code, is the work tree's."""
    path = PACKAGE / name.removeprefix(_BUILT_IN) if name.startswith(_BUILT_IN) else file.path.parent / name
    if file.revision is not None and not name.startswith(_BUILT_IN):
        earlier = file.revision.locate(path)
        path = earlier if earlier.exists() or path.resolve() in code_paths(file) else path
    if not path.exists():
        raise InputError(
            f"{file.path}, at {key}: {name} does not exist{_when(file)}.",
            "Give its path from the definition's folder.",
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


def _file_names(file: ToolFile) -> list[str]:
    return list(dict.fromkeys(filter(None, [*file.tool.files, file.tool.adapter, *_mentioned_files(file)])))


def _in_work_tree(file: ToolFile, names: Iterable[str | None]) -> list[Path]:
    paths = ((file.path.parent / name).resolve() for name in names if name and not name.startswith(_BUILT_IN))
    return list(filter(Path.exists, paths))


def _is_project(path: Path) -> bool:
    return path.is_file() or (path / "pyproject.toml").exists() or (path / "setup.py").exists()


def _projects(file: ToolFile, entry: str) -> list[Path]:
    """What a path in `install` may mean, the likeliest first."""
    name = Path(without_extras(entry)).expanduser()
    return list(
        filter(_is_project, ((base / name).resolve() for base in (file.path.parent, find_project().root)))
    )


def local_project(file: ToolFile, entry: str) -> Path:
    for path in _projects(file, entry)[:1]:
        if _is_project(located := file.revision.locate(path) if file.revision else path):
            return located
    raise InputError(
        f"{file.path}, at install: {without_extras(entry)} is not a Python project or wheel{_when(file)}.",
        "Give its path from the definition's folder.",
    )


def code_paths(file: ToolFile) -> list[Path]:
    """Where the code that searches lies on this disk. Any other file only connects it to samerun."""
    tool = file.tool
    projects = [
        path for entry in filter(is_local, file.filled_install) for path in _projects(file, entry)[:1]
    ]
    built = _in_work_tree(file, [tool.source, *tool.binary.values()]) + projects
    if built or own_entry(tool):
        return built
    command = " ".join(tool.program or [])
    scripts = [
        tool.adapter,
        *(name for name in _file_names(file) if f"{{tool_dir}}/{shipped_name(name)}" in command),
    ]
    uses_files = "{tool_dir}" in json.dumps([tool.program, tool.cwd, tool.env]) or tool.setup
    return _in_work_tree(file, scripts) or _in_work_tree(file, tool.files if uses_files else ())


def local_paths(file: ToolFile) -> list[Path]:
    return [*code_paths(file), *_in_work_tree(file, _file_names(file))]


def _groups(file: ToolFile) -> Iterator[tuple[Path, dict[Path, str]]]:
    """Each folder that the tool takes files from, and where those files stand under `{tool_dir}`."""
    tool = file.tool

    def under(folder: Path, prefix: str, *, skip_ignored: bool) -> dict[Path, str]:
        files = files_in(folder, skip_ignored=skip_ignored)
        return {each: prefix + each.relative_to(folder).as_posix() for each in files}

    if tool.source is not None:
        checkout = existing_path(file, "source", tool.source).resolve()
        yield checkout, under(checkout, "", skip_ignored=True)
    for name in _file_names(file):
        path, target = existing_path(file, "files", name).resolve(), shipped_name(name)
        if path.is_dir():
            yield path, under(path, "" if target == "." else f"{target}/", skip_ignored=False)
        else:
            yield path.parent, {path: target}


def files_read(file: ToolFile) -> list[Path]:
    """Every file of the controller's that may be shipped for the tool."""
    binaries = [file.path.parent / name for name in file.tool.binary.values()]
    return [*binaries, *(each for _, places in _groups(file) for each in places)]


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
    path = existing_path(file, "binary", name)
    target = file.tool.name + (".exe" if for_windows else "")
    return build_parcel(str(path), lambda writer: writer.add_bytes(target, path.read_bytes(), EXECUTABLE))
