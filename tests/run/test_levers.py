"""Each lever reaches a real process, and the result records what the process met."""

import datetime
import json
import os
import shutil
import sys
import time
from pathlib import Path

import pytest

from orchestrator.worker.surroundings import ignore_patterns, telling_folders

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="several levers are Linux's")

FILES = {"a.py": "handle", "\u00e9.py": "handle"}
SEEN = """
import concurrent.futures, datetime, subprocess, time
def output(*command, **more):
    try:
        return subprocess.check_output(command, cwd=root, text=True, **more)
    except subprocess.TimeoutExpired:
        return "timed out"
done = []
with concurrent.futures.ThreadPoolExecutor(3) as pool:
    list(pool.map(lambda n: (time.sleep(0.02 * n), done.append(n)), (2, 1, 0)))
answer["seen"] = dict(
    cores=[len(os.sched_getaffinity(0)), os.cpu_count()],
    done=done,
    days=[str(datetime.date.today()), str(datetime.datetime.now())[:10], time.strftime("%F")],
    names=sorted(name for name in os.listdir(root) if name.endswith(".py")),
    times=[os.stat(os.path.join(root, name)).st_mtime for name in sorted(os.listdir(root))],
    listed=output("git", "ls-files"),
    log=output("git", "log", "--format=tformat:logged", timeout=50),
    sorted=output("sort", input="B\\na\\n"),
    above=root.split("/")[-4:-2],
    ignored=os.path.exists(os.path.join(root, "..", ".ignore")),
)
"""
ALL = {
    "threads": "1",
    "date": "2031-02-03",
    "mtime": "descending",
    "unicode-names": "nfd",
    "git-config": "core.quotepath=false",
    "timeout": "log",
    "root-folders": "build/tests",
    "ignore-file": ".ignore:a.py",
}


def run(project, conditions):
    suite, tool = project.suite(project.repository(files=FILES)), project.tool(after=SEEN)
    flags = [word for pair in conditions.items() for word in ("--vary", "=".join(pair))]
    result = project.run("--suite", suite, "--tool", tool, *flags)
    (repository,) = result["repositories"]
    seen = json.loads(repository["queries"][0]["payloads"][0]["text"])["seen"]
    return seen, {**result["environment"]["observed"], **repository["observed"]}


def test_a_plain_run_pins_file_times_and_records_the_defaults(project):
    seen, observed = run(project, {})
    assert len(set(seen["times"])) == 1 and seen["times"][0] < time.time() - 86400
    assert (seen["log"], seen["sorted"], seen["ignored"]) == ("logged\n", "B\na\n", False)
    assert "\\303" in seen["listed"]
    assert observed.pop("date") in seen["days"] or datetime.datetime.now(datetime.timezone.utc).hour == 0
    assert observed["threads"] == str(len(os.sched_getaffinity(0)))
    expected = {"mtime": "pinned", "unicode-names": "nfc", "git-config": "default", "locale": "C"}
    assert expected.items() <= observed.items()


def test_many_levers_reach_the_tool_at_once_and_are_read_back(project):
    seen, observed = run(project, ALL)
    assert ALL.items() <= observed.items()
    assert (seen["cores"], seen["done"], seen["days"]) == ([1, 1], [2, 1, 0], ["2031-02-03"] * 3)
    assert seen["names"] == ["a.py", "e\u0301.py"]
    assert seen["times"] == sorted(set(seen["times"]), reverse=True)
    assert (seen["listed"], seen["log"]) == ("a.py\n\u00e9.py\n", "timed out")
    assert (seen["above"], seen["ignored"]) == (["build", "tests"], True)


def test_a_locale_collates_or_is_recorded_as_absent(project):
    can_compile = shutil.which("localedef") and Path("/usr/share/i18n/locales/en_US").exists()
    seen, observed = run(project, {"locale": "en_US.UTF-8" if can_compile else "xx_XX.UTF-8"})
    assert (seen["sorted"], observed["locale"]) == (
        ("a\nB\n", "en_US.UTF-8") if can_compile else ("B\na\n", "C")
    )


def test_only_words_that_bear_on_the_corpus_are_recorded(tmp_path):
    (tmp_path / ".ignore").write_text("# notes\nprivate-plans\n*.py\n/a.py\n**/src/\n")
    assert ignore_patterns(tmp_path / "repo", {"a.py", "src"}) == {".ignore": ["*.py", "**/src/"]}
    assert telling_folders(["home", "Ann Lee", ".cache", "tests"]) == [".hidden", "tests", "with space"]
