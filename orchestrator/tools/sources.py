"""The files of a tool that come from the controller's disk: a checkout, scripts, an adapter, a binary."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from orchestrator.catalog import PACKAGE
from orchestrator.checkout import git_records, run_git, top_of
from orchestrator.config import find_project
from orchestrator.errors import InputError
from orchestrator.parcels import Parcel, ParcelWriter, build_parcel
from orchestrator.tools.checkouts import SUBMODULE_MODE, Revision
from orchestrator.tools.committed import ON_WINDOWS, CommittedFiles
from orchestrator.tools.model import ToolFile
from orchestrator.tools.own_package import is_local, own_entry, without_extras
from orchestrator.worker.parcel import EXECUTABLE

_BUILT_IN = "samerun:"
_NOT_SOURCE = re.compile(r"(^|/)(\.git|__pycache__|\.nox|\.venv|[^/]*\.egg-info)(/|$)")
_SPARSE = "S"  # How `git ls-files -t` marks a file that a sparse checkout leaves out.
_OUR_START = re.compile(rb'\{\s*"format": ?"samerun-')


def _is_our_output(file: Path) -> bool:
    """Whether samerun wrote this file.

    Results, evidence and locks are not tool files, or writing one would change the tool's hash.
    """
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


def _on_disk(folder: Path) -> dict[str, Path]:
    return {path.relative_to(folder).as_posix(): path for path in folder.rglob("*")}


def _not_ignored(folder: Path) -> dict[str, Path]:
    """Maps the relative name of each file under `folder` that git does not ignore to its path, submodules included.

    A file that is not on disk, as in a sparse checkout, gets its path in a temporary checkout of HEAD.
    """
    if (top := top_of(folder)) is None:
        return _on_disk(folder)
    found, absent = {}, []
    for record in git_records(folder, "ls-files", "-z", "-t", "--stage"):
        header, _, name = record.partition("\t")
        state, mode, *_ = header.split()
        path = found[name] = folder / name
        is_submodule = mode == SUBMODULE_MODE
        if is_submodule and any(path.glob("*")):
            inner = _not_ignored(path) if (path / ".git").exists() else _on_disk(path)
            found |= {Path(name, part).as_posix(): file for part, file in inner.items()}
        elif is_submodule or (state == _SPARSE and not os.path.lexists(path)):
            absent.append(name)
    for name in absent:
        path = found[name] = Revision(top, run_git(top, "rev-parse", "HEAD")).locate(folder) / name
        if not path.is_symlink():
            found |= {Path(name, part).as_posix(): file for part, file in _on_disk(path).items()}
    untracked = git_records(folder, "ls-files", "-z", "--others", "--exclude-standard")
    return found | {name: folder / name for name in untracked}


def files_in(folder: Path, *, skip_ignored: bool) -> dict[Path, str]:
    """Maps each file under `folder` to its relative name, without samerun's output or folders like .git and .venv.

    `skip_ignored` also leaves out what git ignores, unless git ignores the whole folder.
    """
    found = _not_ignored(folder)
    if not (found and skip_ignored):
        found |= _on_disk(folder)
    return {
        file: name
        for name, file in found.items()
        if (file.is_file() or file.is_symlink()) and not _NOT_SOURCE.search(name) and not _is_our_output(file)
    }


def _when(file: ToolFile) -> str:
    return f" at {file.revision.commit[:12]}" if file.revision else ""


def existing_path(file: ToolFile, key: str, name: str) -> Path:
    """The path of a file that the definition names under `key`, at the tool's revision if it has one.

    A file that the revision lacks is taken from the work tree, unless it is the tool's code.
    """
    path = PACKAGE / name.removeprefix(_BUILT_IN) if name.startswith(_BUILT_IN) else file.path.parent / name
    if file.revision is not None and not name.startswith(_BUILT_IN):
        earlier = file.locate(path)
        path = earlier if earlier.exists() or path.resolve() in code_paths(file) else path
    if not path.exists():
        raise InputError(
            f"{file.path}, at {key}: {name} does not exist{_when(file)}.",
            "Give its path from the definition's folder.",
        )
    return path


def shipped_name(name: str) -> str:
    """The relative path that a tool's file gets in `{tool_dir}`, the tool's folder on the platform.

    It is `name` as the definition wrote it, or only its last part if it is absolute or has `..`.
    """
    path = Path(os.path.normpath(name.removeprefix(_BUILT_IN)))
    return path.name if path.is_absolute() or ".." in path.parts else path.as_posix()


def _exists(file: ToolFile, path: Path) -> bool:
    """Whether the path exists in the work tree or at the tool's revision."""
    return path.exists() or file.locate(path).exists()


def _mentioned(file: ToolFile) -> list[str]:
    """The paths that the definition's commands name in the tool's folder: `run.py` for `{tool_dir}/run.py`."""
    tool = file.tool
    text = json.dumps(
        msgspec.to_builtins([tool.steps, tool.server, tool.setup, tool.env]), ensure_ascii=False
    )
    return [name for name in re.findall(r'\{tool_dir\}/([^"{]+)"', text) if ".." not in Path(name).parts]


def _file_names(file: ToolFile) -> list[str]:
    mentioned = [name for name in _mentioned(file) if _exists(file, file.path.parent / name)]
    return list(dict.fromkeys(filter(None, [*file.tool.files, file.tool.adapter, *mentioned])))


def _in_work_tree(file: ToolFile, names: Iterable[str | None]) -> list[Path]:
    paths = ((file.path.parent / name).resolve() for name in names if name and not name.startswith(_BUILT_IN))
    return [path for path in paths if _exists(file, path)]


def _is_project(path: Path) -> bool:
    return path.is_file() or (path / "pyproject.toml").exists() or (path / "setup.py").exists()


def _projects(file: ToolFile, entry: str) -> list[Path]:
    """The Python projects or wheels that `entry`, a path in the tool's `install` list, may mean.

    It is tried from the definition's folder first, then from the top of the user's project.
    """
    name = Path(without_extras(entry)).expanduser()
    paths = ((base / name).resolve() for base in (file.path.parent, find_project().root))
    return [path for path in paths if _is_project(path) or _is_project(file.locate(path))]


def local_project(file: ToolFile, entry: str) -> Path:
    for path in _projects(file, entry)[:1]:
        if _is_project(located := file.locate(path)):
            return located
    raise InputError(
        f"{file.path}, at install: {without_extras(entry)} is not a Python project or wheel{_when(file)}.",
        "Give its path from the definition's folder.",
    )


def code_paths(file: ToolFile) -> list[Path]:
    """The local paths of the tool's search code, without the files that only connect it to samerun."""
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


def _later_scripts(file: ToolFile) -> dict[Path, str]:
    """Finds scripts that the tool's commands need, but that did not exist yet at the git revision being measured.

    They are taken from the work tree. Returns a dict from each one's path to its name in the tool's `source` folder.
    """
    source, definition = (file.path.parent / (file.tool.source or "")).resolve(), file.path.resolve()
    if file.tool.source is None or file.revision is None or not source.is_dir():
        return {}
    later = {source / name for name in _mentioned(file) if not file.locate(source / name).exists()}
    if source in definition.parent.parents and any(definition.parent in path.parents for path in later):
        # A script beside the definition may import its neighbours.
        later |= {path for path in definition.parent.rglob("*") if not file.locate(path).exists()} - {
            definition
        }
    # Skip files that git ignores, because they were built from today's code and not from the revision's.
    todays = files_in(source, skip_ignored=True) if later else {}
    return {path: name for path, name in todays.items() if source / name in later}


def later_helpers(file: ToolFile) -> list[str]:
    """The names of the files that the tool needs but its git revision lacks, so they come from the work tree."""
    named = [name for name in _file_names(file) if not name.startswith(_BUILT_IN)]
    lacking = [name for name in named if not file.locate(file.path.parent / name).exists()]
    return [*lacking, *_later_scripts(file).values()]


def _groups(file: ToolFile) -> Iterator[tuple[Path, dict[Path, str]]]:
    """Yields the tool's local files, grouped by the folder they come from, as `(folder, files)`.

    `files` maps each file's local path to the relative path that it gets on the platform.
    """
    tool = file.tool

    def under(folder: Path, prefix: str, *, skip_ignored: bool) -> dict[Path, str]:
        return {path: prefix + name for path, name in files_in(folder, skip_ignored=skip_ignored).items()}

    if tool.source is not None:
        checkout = existing_path(file, "source", tool.source).resolve()
        yield checkout, under(checkout, "", skip_ignored=True)
        yield from ((path.parent, {path: name}) for path, name in _later_scripts(file).items())
    for name in _file_names(file):
        path, target = existing_path(file, "files", name).resolve(), shipped_name(name)
        if path.is_dir():
            yield path, under(path, "" if target == "." else f"{target}/", skip_ignored=False)
        else:
            yield path.parent, {path: target}


def files_read(file: ToolFile) -> list[Path]:
    """Every local file that may be sent to a platform as part of the tool, including its binaries."""
    binaries = [file.path.parent / name for name in file.tool.binary.values()]
    return [*binaries, *(path for _, places in _groups(file) for path in places)]


def files_parcel(file: ToolFile) -> tuple[Parcel, Parcel] | None:
    """Packs the tool's files into two archives, and returns both. None if the tool has no files.

    The first is sent to platforms, and holds the files as git would check them out on Linux. The second holds them as
    they are on this disk. The two differ only in things such as line ends, and are often the same.
    """
    groups = [(CommittedFiles(folder), places) for folder, places in _groups(file)]

    def as_committed(writer: ParcelWriter) -> None:
        for committed, places in groups:
            for path in sorted(places, key=lambda path: places[path].split("/")):
                committed.add(writer, places[path], path)

    def as_on_disk(writer: ParcelWriter) -> None:
        for _, places in groups:
            for path in sorted(places):
                writer.add_path(places[path], path)

    if not groups:
        return None
    parcel = build_parcel(str(file.path), as_committed)
    may_differ = ON_WINDOWS or any(
        committed.converted(path) for committed, places in groups for path in places
    )
    return parcel, build_parcel(str(file.path), as_on_disk) if may_differ else parcel


def binary_parcel(file: ToolFile, name: str, *, for_windows: bool) -> Parcel:
    """Packs the tool's executable `name` into an archive to send to a platform.

    It is renamed to the tool's name, so that one command works on every platform.
    """
    path = existing_path(file, "binary", name)
    target = file.tool.name + (".exe" if for_windows else "")
    return build_parcel(str(path), lambda writer: writer.add_bytes(target, path.read_bytes(), EXECUTABLE))
