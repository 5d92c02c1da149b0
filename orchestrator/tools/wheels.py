"""Wheels of the projects that a definition names by their path."""

from __future__ import annotations

import base64
import csv
import hashlib
import io
import zipfile
from email.parser import BytesHeaderParser
from pathlib import Path

from orchestrator.cache import file_digest, remembered_folder
from orchestrator.tools.committed import ON_WINDOWS, CommittedFiles
from orchestrator.tools.sources import files_in
from orchestrator.tools.uv import run_uv


def _record_line(name: str, content: bytes) -> list[object]:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return [name, f"sha256={digest}", len(content)]


def _undo_crlf(wheel: Path, project: Path, files: list[Path]) -> None:
    """Makes a wheel from a CRLF checkout the one that Linux builds, and so gives it the same hash."""
    committed = CommittedFiles(project)
    with_lf = {
        file.read_bytes(): content
        for file in files
        if file.is_file() and (content := committed.converted(file)) is not None
    }
    if not with_lf and not ON_WINDOWS:
        return
    with zipfile.ZipFile(wheel) as archive:
        members = {info: archive.read(info) for info in archive.infolist() if not info.is_dir()}
    record = next(info for info in members if info.filename.endswith(".dist-info/RECORD"))
    del members[record]
    lines = io.StringIO()
    table = csv.writer(lines, lineterminator="\n")
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED) as archive:
        for info, built in members.items():
            is_generated = info.filename.rpartition("/")[0] == record.filename.rpartition("/")[0]
            content = built.replace(b"\r\n", b"\n") if is_generated else with_lf.get(built, built)
            archive.writestr(info, content)
            table.writerow(_record_line(info.filename, content))
        table.writerow([record.filename, "", ""])
        archive.writestr(record, lines.getvalue())


def wheel_of(path: Path) -> Path:
    """A wheel in the cache, named by the content that it was built from."""
    files = files_in(path, skip_ignored=True) if path.is_dir() else [path]
    key = [[str(f.relative_to(path.parent)), file_digest(f)] for f in sorted(files) if f.is_file()]

    def build(folder: Path) -> None:
        if path.suffix == ".whl":
            (folder / path.name).write_bytes(path.read_bytes())
        elif path.is_dir():
            # By way of an sdist, so that a stale build folder in the checkout cannot leak in.
            run_uv("build", "--out-dir", folder, path, cwd=folder.parent)
            _undo_crlf(next(folder.glob("*.whl")), path, files)
        else:
            run_uv("build", "--wheel", "--out-dir", folder, path, cwd=folder.parent)

    return next(remembered_folder("wheels", key, build).glob("*.whl"))


def needs_of(wheel: Path) -> list[str]:
    """The Python and the packages that a wheel requires."""
    with zipfile.ZipFile(wheel) as archive:
        name = next(name for name in archive.namelist() if name.endswith(".dist-info/METADATA"))
        headers = BytesHeaderParser().parsebytes(archive.read(name))
    python = [f"Python {versions}" for versions in headers.get_all("Requires-Python", [])]
    return [*python, *map(str, headers.get_all("Requires-Dist", []))]
