"""samerun as users get it: outside the checkout, from a wheel and from a git URL."""

import os
import pkgutil
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

import orchestrator.commands
from orchestrator.tools.sources import files_in
from tests.support import git, needs_tmpfs

ROOT = Path(__file__).parents[1]


def uv(*arguments):
    subprocess.run([find_uv_bin(), *arguments, "--quiet"], check=True)


@needs_tmpfs
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_main_job_runs_in_an_empty_folder_and_the_readmes_commands_in_a_repository(
    project, tmp_path, monkeypatch, source
):
    checkout, environment = tmp_path / "checkout", tmp_path / "environment"
    for file in files_in(ROOT, skip_ignored=True):
        (checkout / file.relative_to(ROOT)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, checkout / file.relative_to(ROOT))
    if source == "wheel":
        uv("build", "--out-dir", tmp_path / "dist", "--python", sys.executable, checkout)
        (requirement,) = (tmp_path / "dist").glob("*.whl")
    else:
        for step in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Release"]):
            git(checkout, *step)
        requirement = f"git+{checkout.as_uri()}"
    uv("venv", "--python", sys.executable, environment)
    uv("pip", "install", "--python", environment, requirement)
    checkout.rename(tmp_path / "gone")

    def samerun(*arguments):
        command = [environment / ("Scripts" if os.name == "nt" else "bin") / "samerun", *arguments]
        env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        return subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout

    assert "samerun-demo" in samerun("matrix", "--profile", "untimed")
    assert sorted(os.listdir("samerun-results")) == ["local.json", "summary.html", "summary.md"]

    project.repository("theirs")
    monkeypatch.chdir(project.folder / "repositories/theirs")
    readme = (ROOT / "README.md").read_text("utf-8")
    commands = [
        shlex.split(line, comments=True) for line in re.findall("(?m)^samerun (?:init|try|matrix).*", readme)
    ]
    assert [command[1] for command in commands] == ["init", "try", "matrix"]
    said = [samerun(*command[1:]) for command in commands]
    assert said[0].count("wrote") == 6 and "simulated-ntfs" in said[2]


# Other libraries stay loaded, since no cycle of samerun's can run through them.
IMPORT_EACH_AFRESH = """
import importlib, sys
for name in sys.argv[1:]:
    for loaded in [loaded for loaded in sys.modules if loaded.partition(".")[0] in ("orchestrator", "samerun")]:
        del sys.modules[loaded]
    importlib.import_module(name)
"""


@pytest.mark.slow
def test_each_command_can_be_the_first_thing_imported():
    """Other tests run in forks that have imported everything, which would hide a cycle."""
    modules = pkgutil.iter_modules(orchestrator.commands.__path__, "orchestrator.commands.")
    names = [module.name for module in modules]
    assert subprocess.run([sys.executable, "-c", IMPORT_EACH_AFRESH, *names]).returncode == 0
