"""Wheels of the projects that a definition names by their path."""

from __future__ import annotations

import base64
import csv
import hashlib
import io
import os
import re
import shutil
import sys
import zipfile
from email.parser import BytesHeaderParser
from pathlib import Path

from orchestrator.cache import file_digest, remembered_folder, scratch_folder
from orchestrator.checkout import ask_git, git_records, run_git, top_of
from orchestrator.tools.checkouts import share_state
from orchestrator.tools.committed import ON_WINDOWS, CommittedFiles, is_executable
from orchestrator.tools.sources import files_in
from orchestrator.tools.uv import run_uv

# Such as SETUPTOOLS_SCM_PRETEND_VERSION and CFLAGS.
_BUILD_VARIABLE = re.compile("SCM|PRETEND|DYNAMIC_VERSIONING|^(PDM|PBR|HATCH|CMAKE|SKBUILD|MATURIN)_|FLAGS$")


def _record_line(name: str, content: bytes) -> list[object]:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return [name, f"sha256={digest}", len(content)]


def _undo_crlf(wheel: Path) -> None:
    """Rewrites the metadata of a wheel built on Windows with LF line ends, so that it hashes as on Linux."""
    with zipfile.ZipFile(wheel) as archive:
        members = {info: archive.read(info) for info in archive.infolist() if not info.is_dir()}
    record = next(info for info in members if info.filename.endswith(".dist-info/RECORD"))
    del members[record]
    lines = io.StringIO()
    table = csv.writer(lines, lineterminator="\n")
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED) as archive:
        for info, built in members.items():
            is_generated = info.filename.rpartition("/")[0] == record.filename.rpartition("/")[0]
            content = built.replace(b"\r\n", b"\n") if is_generated else built
            archive.writestr(info, content)
            table.writerow(_record_line(info.filename, content))
        table.writerow([record.filename, "", ""])
        archive.writestr(record, lines.getvalue())


def _build_inputs(project: Path, top: Path) -> dict[str, Path]:
    """The files to copy for building the project's wheel, keyed by their paths from `top`, the top of its checkout."""
    files = files_in(project, skip_ignored=True)
    # Generated modules and data, which git ignores, still belong to the package that they lie in.
    packages = {Path(name).parent for name in files.values() if name.endswith("/__init__.py")}
    linked = {
        Path(name) for file, name in files.items() if file.is_dir() and not file.resolve().is_relative_to(top)
    }
    for folder in linked | {package for package in packages if package.parent not in packages}:
        inner = (
            files_in((project / folder).resolve(), skip_ignored=False) if (project / folder).exists() else {}
        )
        files |= {file: (folder / name).as_posix() for file, name in inner.items()}
    # A build may read beyond its own folder, and takes a missing tracked file for an uncommitted change.
    tracked = git_records(top, "ls-files", "-z", "--recurse-submodules") if (top / ".git").exists() else []
    inputs = {name: top / name for name in tracked}
    inputs |= {(project.relative_to(top) / name).as_posix(): file for file, name in files.items()}
    return {
        name: file for name, file in sorted(inputs.items()) if file.is_file() or _is_link_within(file, top)
    }


def _is_link_within(file: Path, top: Path) -> bool:
    return file.is_symlink() and file.resolve().is_relative_to(top)


def _git_state(repository: Path) -> list[str]:
    """The output of git that can affect a wheel built from `repository`: `git describe`, the tags and the index.

    A build may take its version and its list of files from these, so they are part of the wheel's cache key.
    """
    described = ask_git(repository, "describe", "--tags", "--always", "--long", "--abbrev=40")
    return [
        described,
        run_git(repository, "tag", "--format=%(refname) %(objectname)"),
        run_git(repository, "ls-files", "--stage"),
    ]


def _wheel_of_project(project: Path) -> Path:
    """Builds the project, and returns the cached folder that holds its wheel.

    It builds in a copy, so that the user's folder stays clean and only files in the cache key go in.
    """
    top = (ask_git(project, "ls-files") and top_of(project)) or project
    inputs = _build_inputs(project, top)
    folders = {parent for name in inputs for parent in Path(name).parents}
    repositories = sorted(folder for folder in folders if (top / folder / ".git").exists())
    key = [
        project.relative_to(top.parent).as_posix(),
        {
            name: str(file.readlink())
            if _is_link_within(file, top)
            else [file_digest(file), is_executable(file)]
            for name, file in inputs.items()
        },
        [_git_state(top / repository) for repository in repositories],
        {name: value for name, value in os.environ.items() if _BUILD_VARIABLE.search(name)},
        sys.version,
    ]

    def build(folder: Path) -> None:
        committed = CommittedFiles(top)
        with scratch_folder() as scratch:
            copy = scratch / top.name
            for name, file in inputs.items():
                (copy / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, copy / name, follow_symlinks=not _is_link_within(file, top))
                if not file.is_symlink() and (content := committed.converted(file)) is not None:
                    (copy / name).write_bytes(content)
            for repository in repositories:
                share_state(top / repository, copy / repository)
            run_uv("build", "--out-dir", folder, copy / project.relative_to(top), cwd=folder.parent)
        if ON_WINDOWS:
            _undo_crlf(next(folder.glob("*.whl")))

    return remembered_folder("wheels", key, build)


def wheel_of(path: Path) -> Path:
    """The wheel in the cache for a project's folder, an sdist or a wheel."""

    def build(folder: Path) -> None:
        if path.suffix == ".whl":
            shutil.copyfile(path, folder / path.name)
        else:
            run_uv("build", "--wheel", "--out-dir", folder, path, cwd=folder.parent)

    if path.is_dir():
        return next(_wheel_of_project(path.resolve()).glob("*.whl"))
    return next(remembered_folder("wheels", [[path.name, file_digest(path)]], build).glob("*.whl"))


def needs_of(wheel: Path) -> list[str]:
    """A wheel's requirements, from its metadata, such as ["Python >=3.10", "click>=8"]."""
    with zipfile.ZipFile(wheel) as archive:
        name = next(name for name in archive.namelist() if name.endswith(".dist-info/METADATA"))
        headers = BytesHeaderParser().parsebytes(archive.read(name))
    python = [f"Python {versions}" for versions in headers.get_all("Requires-Python", [])]
    return [*python, *map(str, headers.get_all("Requires-Dist", []))]
