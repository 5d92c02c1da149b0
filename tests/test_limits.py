"""Past a limit the refusal is clear, and needs little memory: each command runs under a cap."""

import hashlib
import sys
import zipfile

import pytest

from orchestrator import limits
from tests.support import QUERIES

pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="only Linux enforces a cap on a process's data"
)


def capped(project, *arguments):
    import resource

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (500 * limits.MIB,) * 2)

    with project.start(*arguments, preexec_fn=cap) as process:
        stdout, stderr = process.communicate()
    assert "Traceback" not in stderr and "MemoryError" not in stdout + stderr, stderr
    return process.returncode, " ".join((stdout + stderr).split())


@pytest.mark.parametrize(("command", "limit"), [(["report"], "256 MiB"), (["run", "--suite"], "32 MiB")])
def test_a_huge_result_or_suite(project, command, limit):
    with open("huge.json", "wb") as file:
        file.truncate(4 << 30)
    code, said = capped(project, *command, "huge.json")
    assert code == 2 and f"huge.json: is larger than the limit of {limit}" in said


def test_an_endless_result(project):
    code, said = capped(project, "report", "/dev/zero")
    assert code == 2 and "larger than the limit" in said


def test_a_tool_that_never_stops_printing(project):
    tool = project.tool(search=["yes", "{query}"])
    code, said = capped(project, "run", "--suite", project.suite(), "--tool", tool, "--profile", "untimed")
    assert code == 3 and "printed more than the limit of 32 MiB" in said


def test_a_zip_bomb(project):
    with zipfile.ZipFile("bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(10):
            archive.writestr(f"{number}.txt", bytes(1000))
            archive.filelist[-1].file_size = 1000 * limits.MIB
    bomb = project.folder / "bomb.zip"
    suite = project.suite(
        {
            "id": "bomb",
            "url": str(bomb),
            "sha256": hashlib.sha256(bomb.read_bytes()).hexdigest(),
            "queries": QUERIES,
        }
    )
    code, said = capped(project, "run", "--suite", suite)
    assert code == 2 and "unpacks to more than 8,192 MiB" in said
