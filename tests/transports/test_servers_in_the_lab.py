"""An HTTP server and a batch script, in a container without a network and on Windows."""

import os

import psutil
import pytest

from tests.adapters.support import paths, rows
from tests.adapters.test_batch_step import batch_tool
from tests.adapters.test_http_kind import http_tool
from tests.support import wait_until
from tests.transports.ssh_support import private_home  # noqa: F401

pytestmark = pytest.mark.lab


@pytest.fixture(params=["docker", "windows"])
def platform(request, project):
    if request.param == "docker":
        request.getfixturevalue("dock").platform("docker", arch="amd64")
        return "docker"
    keys = request.getfixturevalue("lab_windows").platform_keys()
    return project.platform("windows", **keys, os="windows", ssh_config=os.devnull)


def test_a_server_that_dies_is_replaced_and_none_is_left(project, platform):
    mark = f"pids-{os.urandom(4).hex()}"
    server = ["{python}", "{tool_dir}/server.py", f"{{home}}/{mark}"]
    tool = http_tool(project, fault="print('out of disk', flush=True); os._exit(7)", server=server)

    result = project.run("--suite", project.suite(), "--tool", tool, "--platform", platform, code=3)

    failed, answered = rows(result)
    assert "code 7 during the search request: out of disk" in failed["error"]
    assert paths(answered) == ["pkg/only.py"]
    wait_until(lambda: not any(mark in str(found.info) for found in psutil.process_iter(["cmdline"])))


def test_a_batch_script(project, platform):
    result = project.run("--suite", project.suite(), "--tool", batch_tool(project), "--platform", platform)
    assert [len(paths(row)) for row in rows(result)] == [5, 1]
