"""Windows CPython behind cmd.exe, under Wine."""

import os
import secrets
import signal

import psutil
import pytest

from lab.wine import PYTHON_FOLDER
from tests.support import TIED_FILES, wait_until
from tests.transports.matrix_support import first_error
from tests.transports.ssh_support import connect, private_home, ssh_platform  # noqa: F401

pytestmark = pytest.mark.lab

ODD_QUERY = 'é "a b" & %PATH% ^ \\ 中'
# Starts a detached grandchild that bears a token, and hangs.
HANG = """
    if query == "handle":
        import subprocess, time
        sleep = [sys.executable, "-c", "import time; time.sleep(600)", {token!r}]
        subprocess.Popen(sleep, creationflags=subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.DETACHED_PROCESS)
        time.sleep(600)
"""
ADAPTER = """
def search(root, query):
    print("noise")
    return [{"path": root + "\\\\pkg\\\\only.py", "id": query}]
"""
MCP_SERVER = """
import json, sys
for line in sys.stdin.buffer:
    request = json.loads(line)
    if "id" in request:
        query = request["params"].get("arguments", {}).get("query")
        text = json.dumps([{"path": "pkg\\\\only.py", "id": query}])
        print(json.dumps({"id": request["id"], "result": {"content": [{"type": "text", "text": text}]}}), flush=True)
"""


@pytest.fixture
def sshd(start_sshd, lab_wine):
    return start_sshd(wine=lab_wine)


@pytest.fixture
def windows(project, sshd, lab_wine):
    """A platform with a folder of its own, whose runs must leave only the cache there."""
    folder = lab_wine.prefix / "drive_c" / f"é {secrets.token_hex(4)}"
    yield ssh_platform(project, sshd, os="windows", workdir=f"C:\\{folder.name}", reconnects=0)
    wait_until(lambda: os.listdir(folder) == ["samerun.cache"] and not sshd.commands())


def bearing(token):
    return [each for each in psutil.process_iter(["cmdline"]) if token in (each.info["cmdline"] or [])]


def first_hits(result):
    assert first_error(result) is None
    return result["repositories"][0]["queries"][0]["hits"]


def odd_suite(project):
    return project.suite(project.repository(queries=[{"id": "odd", "text": ODD_QUERY}]))


def test_a_python_is_found_and_gives_the_same_hits(project, sshd):
    arguments = ["--suite", project.suite(), "--profile", "quick", "--tool-option", "ties=id", "--out", "out"]
    platform = ssh_platform(project, sshd, python=None)

    rows = project.json("matrix", *arguments, "--platform", "local", "--platform", platform)["rows"]

    assert [row["verdict"] for row in rows] == ["same", "same"]
    result = project.read_json("out/far.json")
    assert (result["environment"]["os"], result["environment"]["emulation"]) == ("windows", "wine")
    assert "C:" not in (project.folder / "out/far.json").read_text(encoding="utf-8")


def test_a_compiled_wheel_and_a_querys_text(project, windows):
    after = """
        import markupsafe._speedups as compiled
        answer["results"] = [{"file": os.path.basename(compiled.__file__)}, {"file": query.encode().hex()}]
    """
    tool = project.tool(after=after, install=["markupsafe==3.0.2"])

    hits = first_hits(project.run("--suite", odd_suite(project), "--tool", tool, "--platform", windows))

    assert [hit["path"] for hit in hits] == ["_speedups.cp311-win_amd64.pyd", ODD_QUERY.encode().hex()]


@pytest.mark.parametrize(
    "keys",
    [
        {"kind": "python", "adapter": "adapter.py"},
        {
            "kind": "mcp",
            "server": ["{python}", "{tool_dir}/server.py"],
            "search": {"call": "search", "arguments": {"query": "{query}"}},
        },
    ],
    ids=["python", "mcp"],
)
def test_a_tool_that_keeps_running(project, windows, keys):
    project.write("tools/adapter.py", ADAPTER)
    project.write("tools/server.py", MCP_SERVER)
    project.write("tools/mine.json", {**keys, "hits": {"id": "id"}})

    (hit,) = first_hits(project.run("--suite", odd_suite(project), "--tool", "mine", "--platform", windows))

    assert (hit["path"], hit["id"]) == ("pkg/only.py", ODD_QUERY)


def test_walk_order_is_imposed_by_the_hook(project, windows):
    arguments = ["--suite", project.suite(), "--tool", project.tool(), "--vary", "walk-order=sorted"]

    hits = first_hits(project.run(*arguments, "--platform", windows))

    assert [hit["path"] for hit in hits] == ["Beta.py", "Zeta.py", "_gamma.py", "alpha.py", "delta.py"]


def test_names_that_windows_cannot_hold_are_reported(project, windows):
    long = "/".join(["d" * 60] * 5) + "/deep.py"
    names = ["aux.py", "nul/inside.py", "what?.py", "dot.", "Same.py", "same.py", "Pkg/other.py", long]
    (folder := project.folder / "repositories/corpus").mkdir(parents=True)
    (folder / "link.py").symlink_to("alpha.py")
    suite = project.suite(project.repository(files={**TIED_FILES, **dict.fromkeys(names, "x = 1\n")}))

    result = project.run("--suite", suite, "--tool", project.tool(), "--platform", windows)

    notes = dict(note.split(": ", 1) for note in result["repositories"][0]["notes"])
    assert all("left out" in notes[name] for name in ("aux.py", "nul", "what?.py", "dot.", "same.py"))
    assert "merged" in notes["pkg"] and "260" in notes[long] and "symlink" in notes["link.py"]
    assert "aux.py" in project.samerun("report", "result.json").stdout


def test_a_timeout_ends_the_whole_process_tree(project, windows):
    token = secrets.token_hex(8)
    # The next query runs only once the hung one has been ended, and waits for the test to have looked.
    wait = f"""
    else:
        import time
        while not os.path.exists({"Z:" + str(project.folder / "go")!r}):
            time.sleep(0.05)
    """
    tool = project.tool(after=HANG.format(token=token).rstrip() + wait, timeouts={"search": 15})
    arguments = ["--suite", project.suite(), "--tool", tool, "--platform", windows, "--out", "result.json"]

    with project.start("run", "--profile", "untimed", *arguments) as process:
        wait_until(lambda: bearing(token))
        wait_until(lambda: not bearing(token))
        project.write("go", "")
        process.communicate()

    hung, answered = project.read_json("result.json")["repositories"][0]["queries"]
    assert "timed out after 15 s" in hung["error"] and answered["error"] is None


@pytest.mark.parametrize("fault", ["ctrl-c", "sshd killed"])
def test_no_process_outlives_its_connection(project, sshd, windows, fault):
    token = secrets.token_hex(8)
    tool = project.tool(after=HANG.format(token=token), timeouts={"search": 600})

    with project.start("run", "--suite", project.suite(), "--tool", tool, "--platform", windows) as process:
        wait_until(lambda: bearing(token))
        process.send_signal(signal.SIGINT) if fault == "ctrl-c" else sshd.kill()
        process.communicate()

    assert process.returncode == (130 if fault == "ctrl-c" else 3)
    wait_until(lambda: not bearing(token))


def test_a_python_whose_path_has_spaces(project, sshd, lab_wine):
    folder = lab_wine.prefix / "drive_c" / f"Program Files (x86) {secrets.token_hex(4)}"
    folder.symlink_to(PYTHON_FOLDER)

    target = connect(ssh_platform(project, sshd, python=f"C:\\{folder.name}\\python.exe"))

    assert target.probe.environment.os == "windows"
