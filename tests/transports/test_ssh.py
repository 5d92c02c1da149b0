"""Whole runs on a real sshd: the cache, the host's Python, and login shells."""

import json
import os
import random
import shutil
import sys
from pathlib import Path

import pytest

from orchestrator.catalog import builtin_folder
from orchestrator.errors import InputError, PlatformError
from orchestrator.platforms.load import load_platform
from tests.lab_fixtures import unavailable
from tests.support import TIED_FILES
from tests.transports.matrix_support import first_error, matrix_arguments
from tests.transports.ssh_support import connect, private_home, relayed, script, ssh_platform, store_of  # noqa: F401


def heavy_suite(project):
    return project.suite(
        project.repository(files={**TIED_FILES, "blob.bin": random.Random(1).randbytes(3 << 20)})
    )


def test_a_host_gives_the_same_rows_as_this_machine(project, start_sshd):
    sshd = start_sshd()
    arguments = ["--suite", project.suite(), "--profile", "ci", "--tool-option", "ties=id", "--out", "out"]

    rows = project.json(
        "matrix", *arguments, "--platform", "local", "--platform", ssh_platform(project, sshd)
    )

    assert [row["verdict"] for row in rows["rows"]] == ["same", "same"]
    published = (project.folder / "out/far.json").read_text(encoding="utf-8")
    assert sshd.host.host not in published and str(sshd.folder) not in published
    assert [path.name for path in Path(sshd.host.home).iterdir()] == [".cache"]
    assert sshd.log.read_text().count("Accepted publickey") == 1
    assert not sshd.commands()


def test_a_second_run_sends_under_a_hundredth_of_the_first(project, start_sshd):
    sshd = start_sshd()
    tool = project.tool(before="import markupsafe._speedups", install=["markupsafe==3.0.2"])
    with relayed(sshd) as relay:
        arguments = ["--suite", heavy_suite(project), "--tool", tool, "--platform", relay.platform(project)]
        first = project.run(*arguments)
        sent_first = relay.sent
        second = project.run(*arguments)

    uploaded = int(first["platform"]["details"]["uploaded_bytes"])
    assert 3 << 20 < uploaded < sent_first
    assert relay.sent - sent_first < uploaded / 100
    assert second["platform"]["details"]["uploaded_bytes"] == "0"
    assert second["quality"] == first["quality"]


def test_platforms_that_share_a_host_upload_once_even_beside_another_run(project, start_sshd):
    sshd = start_sshd()
    names = [ssh_platform(project, sshd, f"far-{number}") for number in range(5)]
    suite, tool = heavy_suite(project), project.tool()

    with project.start("run", "--suite", suite, "--tool", tool, "--platform", names.pop()) as other:
        project.samerun(*matrix_arguments(project, tool, *names, suite=suite))
        other.communicate()

    assert other.returncode == 0
    stored = list(store_of(sshd).iterdir())
    details = [project.read_json(f"out/{name}.json")["platform"]["details"] for name in names]
    assert sum(int(each["uploaded_bytes"]) for each in details) <= sum(path.stat().st_size for path in stored)
    assert not [path for path in stored if path.suffix == ".partial"]


def test_damaged_files_on_the_host_are_sent_again(project, start_sshd):
    sshd = start_sshd()
    arguments = [
        "--suite",
        project.suite(),
        "--tool",
        project.tool(),
        "--platform",
        ssh_platform(project, sshd),
    ]
    first = project.run(*arguments)
    for path in filter(Path.is_file, store_of(sshd).iterdir()):
        path.write_bytes(bytes(path.stat().st_size) if path.suffix == ".pyz" else b"cut short")
    abandoned = store_of(sshd) / "old.partial"
    abandoned.touch()
    os.utime(abandoned, (0, 0))

    assert project.run(*arguments)["platform"]["details"] == first["platform"]["details"]
    assert not abandoned.exists()


def test_a_workdir_and_a_query_stay_text(project, start_sshd):
    sshd, odd = start_sshd(), 'it\'s $(touch made) `touch made`; "%PATH%" é'
    suite = project.suite(project.repository(files={"a.py": odd}, queries=[{"id": "odd", "text": odd}]))
    platform = ssh_platform(project, sshd, workdir=f"~/{odd}")

    result = project.run("--suite", suite, "--tool", project.tool(), "--platform", platform)

    assert [hit["path"] for hit in result["repositories"][0]["queries"][0]["hits"]] == ["a.py"]
    assert os.listdir(sshd.host.home) == [odd]
    assert os.listdir(Path(sshd.host.home, odd)) == ["samerun.cache"]


def test_a_python_is_found_behind_a_stub_that_fails(project, start_sshd, tmp_path):
    script(tmp_path / "bin/python3", "echo 'xcode-select: no developer tools' >&2; exit 1")
    script(tmp_path / "bin/python", f'touch {tmp_path}/used; exec {sys.executable} "$@"')
    shell = f'PATH={tmp_path}/bin:$PATH /bin/sh -c "$SSH_ORIGINAL_COMMAND"'
    sshd = start_sshd(config=["MaxSessions 1", f"ForceCommand {shell}"])

    assert connect(ssh_platform(project, sshd, python=None, workdir=str(tmp_path / "work"))).probe.machine
    assert (tmp_path / "used").exists()


def test_a_python_that_is_absent_or_too_old(project, start_sshd, tmp_path, capsys):
    sshd = start_sshd()
    old = script(tmp_path / "old", f'exec {sys.executable} -c "import sys; sys.version_info = (3, 8); $3"')
    for python, said in (("/home/someone/python", "code 127"), (old, "Python 3.8 is too old")):
        with pytest.raises(PlatformError, match=r"No working Python 3\.9.*set `python`") as raised:
            connect(ssh_platform(project, sshd, python=python))
        assert python not in str(raised.value)
        assert said in capsys.readouterr().err


def test_the_oldest_python(project, start_sshd, python39):
    result = project.run(
        "--suite", project.suite(), "--platform", ssh_platform(project, start_sshd(), python=python39)
    )

    assert result["environment"]["python"].startswith("3.9.")


def test_a_login_that_prints_on_both_streams(project, start_sshd, tmp_path):
    noise = 'printf "Welcome \\377"; yes noise | head -c 9000000 >&2; yes noise | head -c 3000000'
    python = script(tmp_path / "My Python (x86)/python", f'{noise}; exec {sys.executable} "$@"')
    platform = ssh_platform(project, start_sshd(), python=python)

    assert first_error(project.run("--suite", project.suite(), "--platform", platform)) is None


@pytest.mark.parametrize("folder", ["plain", "Program Files (x86)"])
def test_powershell_as_the_login_shell(project, start_sshd, tmp_path, folder):
    if not (pwsh := os.environ.get("SAMERUN_PWSH") or shutil.which("pwsh")):
        unavailable("needs PowerShell: pwsh on PATH, or SAMERUN_PWSH")
    quiet = "POWERSHELL_TELEMETRY_OPTOUT=1 POWERSHELL_UPDATECHECK=Off"
    sshd = start_sshd(config=[f'ForceCommand {quiet} exec {pwsh} -c "$SSH_ORIGINAL_COMMAND"'])
    python = script(tmp_path / folder / "python", f'exec {sys.executable} "$@"')
    platform = ssh_platform(project, sshd, python=python)

    result = project.run("--suite", heavy_suite(project), "--tool", project.tool(), "--platform", platform)

    assert result["quality"]["queries"] == 2 and first_error(result) is None


@pytest.mark.parametrize(
    "keys",
    [
        {"host": "-v"},
        {"host": "mac mini"},
        {"host": "mac:22"},
        {"user": "$USER"},
        {"python": "python3; true"},
        {"python": "%LOCALAPPDATA%\\python.exe"},
        {"port": 0},
        {"timeout": 0},
    ],
    ids=json.dumps,
)
def test_a_mistake_in_a_platform_file(project, keys):
    with pytest.raises(InputError, match=rf"far\.json.*{next(iter(keys))}"):
        load_platform(project.platform("far", **{"kind": "ssh", "host": "mac", **keys}))


@pytest.mark.parametrize("name", ["mac-mini", "windows-pc"])
def test_an_example_loads_with_every_key_uncommented(project, name):
    text = (builtin_folder("platforms") / "examples" / f"{name}.toml").read_text(encoding="utf-8")
    lines = [line.removeprefix("# ") if " = " in line else line for line in text.splitlines()]

    platform = load_platform(str(project.write(f"{name}.toml", "\n".join(lines))))

    assert (platform.name, platform.user) == (name, "bench") and platform.python
