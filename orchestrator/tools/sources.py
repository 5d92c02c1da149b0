"""The files of a tool that come from the controller's disk: a checkout, scripts, an adapter, a binary."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path

import msgspec

from orchestrator.catalog import PACKAGE
from orchestrator.checkout import ask_git
from orchestrator.errors import InputError
from orchestrator.parcels import Parcel, ParcelWriter, build_parcel
from orchestrator.tools.model import ToolFile
from orchestrator.worker.parcel import EXECUTABLE

_BUILT_IN = "samerun:"
_NOT_SOURCE = re.compile(r"(^|/)(\.git|__pycache__|\.nox|\.venv|[^/]*\.egg-info)(/|$)")
_RESULT_START = b'{"format":"samerun-result"'


def _is_our_output(file: Path) -> bool:
    """Results written into the checkout must not make the next run look like another tool."""
    if file.name in ("summary.md", "summary.html") or file.suffix == ".partial":
        return True
    if file.suffix == ".md":  # A reference's table stands beside it.
        file = file.with_suffix(".json")
    if file.suffix != ".json" or not file.is_file():
        return False
    with file.open("rb") as content:
        return content.read(len(_RESULT_START)) == _RESULT_START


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


def files_parcel(file: ToolFile) -> Parcel | None:
    tool = file.tool
    names = [*tool.files, *([tool.adapter] if tool.adapter else []), *_mentioned_files(file)]

    def fill(writer: ParcelWriter) -> None:
        if tool.source is not None:
            checkout = _existing(file, "source", tool.source)
            writer.add_files(checkout, files_in(checkout, skip_ignored=True))
        for name in dict.fromkeys(names):
            path, target = _existing(file, "files", name), shipped_name(name)
            if path.is_dir():
                writer.add_files(
                    path, files_in(path, skip_ignored=False), "" if target == "." else f"{target}/"
                )
            else:
                writer.add_file(target, path)

    return build_parcel(str(file.path), fill) if names or tool.source is not None else None


def binary_parcel(file: ToolFile, name: str, *, for_windows: bool) -> Parcel:
    """The binary under the tool's own name, so that one command serves every platform."""
    path = _existing(file, "binary", name)
    target = file.tool.name + (".exe" if for_windows else "")
    return build_parcel(str(path), lambda writer: writer.add_bytes(target, path.read_bytes(), EXECUTABLE))
