"""A tool sent from a checkout as Git for Windows makes it. The workflow's test does so on Windows' Python."""

import os
from pathlib import PureWindowsPath

import pytest

from orchestrator.parcels import in_parcel_order
from orchestrator.results.model import ToolInfo
from orchestrator.tools import committed, sources, wheels
from orchestrator.tools.load import load_tool
from orchestrator.tools.runners import RUNNERS
from orchestrator.tools.shipment import resolve_tool, ship, tool_info
from orchestrator.worker.parcel import EXECUTABLE, read_entries
from orchestrator.worker.sandbox import locale_variables
from tests.adapters.test_installing import PYPROJECT
from tests.support import git, posix_only

FILES = {
    "tools/mine.toml": 'source = ".."\ninstall = [".."]\nsearch = ["./run", "{query}"]\n',
    "pyproject.toml": PYPROJECT,
    "finder.py": "#!/usr/bin/env python3\ndef main():\n    pass\n",
    "run": "exec finder\n",
    ".gitattributes": "*.ps1 text eol=crlf\n",
    "build.ps1": "make\r\n",
    "committed-with-crlf.txt": "a\r\nb\r\n",
    "data.bin": b"\0\r\n",
}


@posix_only
def test_a_windows_checkout_gives_the_files_and_hashes_of_a_linux_one(project, monkeypatch):
    for name, content in FILES.items():
        project.write(f"linux/{name}", content)
    (project.folder / "linux/run").chmod(0o755)
    os.symlink("run", project.folder / "linux/link")
    os.symlink("tools", project.folder / "linux/folder-link")
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Tool"]):
        git(project.folder / "linux", *command)
    git(
        project.folder,
        "clone",
        "-q",
        "-c",
        "core.autocrlf=true",
        "-c",
        "core.symlinks=false",
        "linux",
        "windows",
    )
    (project.folder / "windows/run").chmod(0o644)

    def sent_from(folder):
        file = load_tool(f"{folder}/tools/mine.toml")
        resolved = resolve_tool(file)
        return resolved, ship(file, resolved, RUNNERS["linux-x86_64"]).info

    _, linux = sent_from("linux")
    for module in (committed, sources, wheels):
        monkeypatch.setattr(module, "ON_WINDOWS", True)
    resolved, windows = sent_from("windows")

    assert (windows.files_sha256, windows.packages) == (linux.files_sha256, linux.packages)
    assert [e.path for e in read_entries(resolved.files.path) if e.kind == EXECUTABLE] == ["link", "run"]
    assert linux.disk_files_sha256 is None
    assert not windows.has_other_files(ToolInfo("mine", files_sha256=windows.disk_files_sha256))
    assert windows.has_other_files(ToolInfo("mine", files_sha256="0" * 64))


def test_the_hashes_of_a_tool_are_those_that_stored_results_hold(project):
    for name in ("Zeta.py", "_a.py", "a-b/x.py", "a/x.py", "a.py"):
        project.write(f"tools/code/{name}", "pass\n")
    project.write("tools/mine.json", {"files": ["code"], "search": ["x", "{query}"]})
    file = load_tool("mine")
    info = tool_info(file, resolve_tool(file))
    assert (info.definition_sha256[:16], info.files_sha256[:16]) == ("f688519ec0d2b045", "e9fda2405aa91c1f")


def test_files_are_sent_in_one_order_from_every_system():
    names = ["Zeta.py", "_a.py", "a/x.py", "a-b/x.py", "a.py"]
    assert [path.as_posix() for path in in_parcel_order(map(PureWindowsPath, reversed(names)))] == names


@pytest.mark.parametrize("system", ["linux", "darwin"])
def test_every_system_collates_by_code_point(system):
    variables = locale_variables(system)
    assert variables["LANG"] in ("C", "C.UTF-8") and variables.keys() <= {"LANG", "LC_CTYPE"}
    assert variables.get("LC_CTYPE", variables["LANG"]).endswith("UTF-8")
