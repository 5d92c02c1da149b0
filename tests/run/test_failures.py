import signal

import psutil
import pytest

from tests.support import corpus, posix_only, wait_until

# Starts a grandchild outside its own process group, records both ids, and hangs.
HANG = """
    if query == "handle" and not root.endswith("first"):
        import subprocess, time
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], start_new_session=True)
        with open({pids!r} + ".new", "w") as file:
            json.dump([os.getpid(), child.pid, root], file)
        os.replace({pids!r} + ".new", {pids!r})
        time.sleep(600)
"""


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("fault", "parts"),
    [
        ('sys.exit("no index here")', ["exited with code 1: no index here", "ok_exit_codes"]),
        ('print("Segmentation fault"); sys.exit()', ["is not JSON", "Segmentation fault", "samerun try"]),
        ('sys.stdout.buffer.write(b"\\xff\\xfe\\x00"); sys.exit()', ["is not JSON"]),
        ('answer = {"hits": []}', ["`results` is not a list"]),
        ('answer = {"results": [{"line": 1}]}', ["a hit has no path"]),
        ('answer = {"results": [{"file": "a", "score": float("nan")}]}', ["score nan"]),
        ('[print("x" * 65536) for _ in iter(int, 1)]', ["more than the limit of 32 MiB"]),
    ],
)
def test_one_failed_query_does_not_end_the_run(project, fault, parts):
    tool = project.tool(after=f'if query == "handle": {fault}')
    failed, answered = project.run("--suite", project.suite(), "--tool", tool, code=3)["repositories"][0][
        "queries"
    ]
    assert all(part in failed["error"] for part in parts), failed["error"]
    assert (answered["error"], answered["observed_rank"]) == (None, 1)


def test_the_progress_says_why_a_platform_failed(project):
    tool = project.tool(after='if query == "handle": sys.exit("no index \\x1b[2J here")')
    stderr = project.samerun(
        "run", "--suite", project.suite(), "--tool", tool, "--profile", "ci", code=3
    ).stderr
    assert "[local] failed: The search command exited with code 1: no index" in stderr
    assert "\x1b" not in stderr


def test_a_flood_on_stderr_does_no_harm(project):
    tool = project.tool(after='sys.stderr.write("noise\\n" * 10_000_000)')
    assert project.run("--suite", project.suite(), "--tool", tool)["quality"]["queries"] == 2


def test_a_timeout_ends_the_whole_process_tree(project):
    tool = project.tool(after=HANG.format(pids=str(project.folder / "pids")), timeouts={"search": 5})
    hung, answered = project.run("--suite", project.suite(), "--tool", tool, code=3)["repositories"][0][
        "queries"
    ]
    assert "timed out after 5 s" in hung["error"] and "[timeouts]" in hung["error"]
    assert answered["error"] is None
    assert wait_until(lambda: all(map(is_gone, project.read_json("pids")[:2])))


@posix_only
@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_ending_the_controller_keeps_what_was_measured_and_leaves_nothing(project, ending):
    suite = project.suite(corpus("first"), corpus("second"))
    tool = project.tool(after=HANG.format(pids=str(project.folder / "pids")))
    result = project.folder / "out/local.json"
    with project.start(
        "matrix", "--suite", suite, "--tool", tool, "--profile", "ci", "--out", "out"
    ) as controller:
        wait_until(lambda: (project.folder / "pids").exists() and result.exists())
        controller.send_signal(getattr(signal, ending))
        _, stderr = controller.communicate()
    *pids, root = project.read_json("pids")
    assert wait_until(lambda: all(map(is_gone, pids)) and not (project.folder / root).exists())
    first, second = project.read_json(result)["repositories"]
    assert first["error"] is None and "--resume" in second["error"]
    if ending != "SIGKILL":
        assert controller.returncode == 130 and "Traceback" not in stderr
        assert (project.folder / "out/summary.md").exists()


def test_an_absent_tool_is_named_once_for_the_platform(project):
    result = project.run(
        "--suite", project.suite(), "--tool", project.tool(search=["no-such-tool", "{query}"]), code=3
    )
    assert "`no-such-tool` was not found" in result["error"] and "Install it" in result["error"]


def test_a_failed_index_costs_only_its_repository(project):
    suite = project.suite(corpus("good"), corpus("bad"))
    index = [
        "{python}",
        "-c",
        "import sys; sys.exit(sys.argv[1].endswith('bad') and 'no parser' or 0)",
        "{root}",
    ]
    good, bad = project.run("--suite", suite, "--tool", project.tool(index=index), code=3)["repositories"]
    assert good["error"] is None and "index command exited with code 1: no parser" in bad["error"]


@pytest.mark.parametrize(
    ("keys", "parts"),
    [
        ({"serch": []}, ["unknown key `serch`", "Did you mean `search`?"]),
        ({"search": "rg {query}"}, ["at search", "got `str`"]),
        ({"search": ["rg", "{qeury}"]}, ["unknown placeholder `{qeury}`", "`query`"]),
        ({"kind": "MCP"}, ["at kind", "Did you mean `mcp`?"]),
        ({"search": ["rg"]}, ["never passes the query"]),
        ({"hits": {"list": "a[["}}, ["at hits.list", "JMESPath"]),
        ({"hits": {"pattern": "("}}, ["at hits.pattern", "regular expression"]),
        ({"hits": {"pattern": ".*"}}, ["no group named `path`"]),
        ({"files": ["absent.py"]}, ["at files", "absent.py does not exist"]),
    ],
)
def test_a_mistake_in_a_tool_file(project, keys, parts):
    said = project.samerun("run", "--suite", project.suite(), "--tool", project.tool(**keys), code=2).stderr
    assert all(part in said for part in ["counter.json", *parts]), said


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--suite", "dmeo"], "Did you mean `demo`?"),
        (["--tool", "missing.toml"], "there is no such tool file"),
        (["--platform", "typo"], "Did you mean `workdir`?"),
        (["--platform", "kind"], "Did you mean `docker`?"),
        (["--profile", "untimd"], "Did you mean `untimed`?"),
        (["--vary", "walk_order=ntfs"], "Did you mean `walk-order`?"),
        (["--vary", "walk-order=zfs"], "shuffle:SEED"),
        (["--tool-option", "tie=id"], "Did you mean `ties`?"),
        (["--tool", "embedded@2"], "cannot choose a release"),
        (["--shard", "3/2"], "I from 1 to N"),
        (["--out", "."], "is a folder"),
    ],
)
def test_a_mistake_on_the_command_line(project, arguments, message):
    project.platform("typo", work_dir="x")
    project.platform("kind", kind="doker")
    assert message in project.samerun("run", *arguments, code=2).stderr
