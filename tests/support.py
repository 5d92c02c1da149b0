"""Being a user of samerun: making repositories, suites and tools, and running the real command."""

import atexit
import functools
import json
import os
import subprocess
import sys
import tempfile
import textwrap
import time
from pathlib import Path

import pytest

from orchestrator.worker.staging import find_tmpfs
from orchestrator.worker.tree import remove_tree
from tests.launcher import can_fork, run_forked

needs_tmpfs = pytest.mark.skipif(find_tmpfs() is None, reason="setting any tool's walk order needs a tmpfs")
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX processes or file names")

# `handle` ties across files whose NTFS, APFS and sorted orders all differ; `unique` has one best hit.
TIED_FILES = {
    **{
        f"{name}.py": "def handle(request):\n    return request\n"
        for name in ("alpha", "Beta", "_gamma", "delta", "Zeta")
    },
    "pkg/only.py": "def unique_name():\n    return 1\n",
}
QUERIES = [
    {"id": "handle", "text": "handle", "expected_hits": ["alpha.py:1"]},
    {"id": "unique", "text": "unique_name", "expected_hits": ["pkg/only.py:1"]},
]

# Ranks files by how often they hold the query, and leaves ties in the order of the walk.
_COUNT_AND_RANK = """
import os, sys
root, limit, query = sys.argv[1], int(sys.argv[2]), sys.argv[3]
results = []
for folder, folders, files in os.walk(root):
    folders[:] = [name for name in folders if name != ".git"]
    for name in files:
        path = os.path.join(folder, name)
        with open(path, encoding="utf-8", errors="replace") as file:
            score = file.read().count(query)
        if score:
            results.append({"file": os.path.relpath(path, root), "line": 1, "score": score})
results.sort(key=lambda hit: -hit["score"])
answer = {"results": results[:limit]}
"""
COUNTING_SEARCH = "import json" + _COUNT_AND_RANK
# The same as `print(json.dumps(answer))`. Importing json would nearly double the cost of each search.
_PRINT_THE_ANSWER = """
import _json
encode = _json.make_encoder(None, None, _json.encode_basestring_ascii, None, ": ", ", ", False, False, True)
print("".join(encode(answer, 0)))
"""


def git(folder, *arguments):
    identity = ["-c", "user.name=samerun tests", "-c", "user.email=tests@example.invalid"]
    command = ["git", "-C", str(folder), *identity, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


@functools.cache
def _shared_repository(name, files):
    folder = Path(tempfile.mkdtemp(prefix="corpus-")).resolve()
    atexit.register(remove_tree, folder)
    return Project(folder).repository(name, dict(files))


def corpus(name="corpus", files=TIED_FILES, queries=QUERIES):
    """Like `Project.repository`, but tests share the repository, so samerun fetches it only once. Do not change it."""
    return {**_shared_repository(name, tuple(files.items())), "queries": queries}


class Project:
    def __init__(self, folder):
        self.folder = Path(folder)

    def write(self, name, content):
        """`content` is bytes, text, or a value to write as JSON."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, (str, bytes)) else json.dumps(content, indent=1)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    def read_json(self, name):
        return json.loads((self.folder / name).read_bytes())

    def repository(self, name="corpus", files=TIED_FILES, queries=QUERIES):
        """Commits `files` to a git repository, and returns its entry for a suite."""
        folder = self.folder / "repositories" / name
        for path, content in files.items():
            self.write(folder / path, content)
        git(folder, "init", "-q")
        git(folder, "add", "-A")
        git(folder, "commit", "-q", "--allow-empty", "-m", "Corpus")
        return {
            "id": name,
            "url": folder.as_uri(),
            "commit": git(folder, "rev-parse", "HEAD"),
            "queries": queries,
        }

    def suite(self, *repositories, name="tiny", **keys):
        """Writes suites/NAME.json, with one default repository unless some are given, and returns NAME."""
        repositories = list(repositories) or [corpus()]
        self.write(
            f"suites/{name}.json",
            {"suite_id": name, "suite_version": 1, "repositories": repositories, **keys},
        )
        return name

    def tool(self, before="", after="", name="counter", **keys):
        """A command tool made of COUNTING_SEARCH. `after` may change `answer` before it is printed."""
        script = [
            textwrap.dedent(before),
            COUNTING_SEARCH if "json" in before + after else _COUNT_AND_RANK,
            textwrap.dedent(after),
            _PRINT_THE_ANSWER,
        ]
        self.write(f"tools/{name}.py", "\n".join(script))
        definition = {
            "search": ["{python}", f"{{tool_dir}}/{name}.py", "{root}", "{limit}", "{query}"],
            "hits": {"list": "results", "path": "file", "line": "line", "score": "score"},
        }
        self.write(f"tools/{name}.json", {**definition, **keys})
        return name

    def platform(self, name, **keys):
        self.write(f"platforms/{name}.json", keys)
        return name

    def start(self, *arguments, env=None, **options):
        return subprocess.Popen(
            [sys.executable, "-m", "samerun", *map(str, arguments)],
            cwd=self.folder,
            env={**os.environ, **(env or {})},
            **{"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options},
            encoding="utf-8",
        )

    def samerun(self, *arguments, code=0, env=None, input=""):
        """Runs the command, and checks its exit code (unless `code` is None) and that it shows no traceback."""
        if can_fork(env or {}):
            ended, stdout, stderr = run_forked([*map(str, arguments)], self.folder, env or {}, input)
        else:
            with self.start(*arguments, env=env) as process:
                stdout, stderr = process.communicate(input)
            ended = process.returncode
        assert "Traceback" not in stderr, stderr
        assert code in (None, ended), f"exit code {ended}\n{stdout}\n{stderr}"
        return subprocess.CompletedProcess(arguments, ended, stdout, stderr)

    def kill(self, *arguments, after, env):
        """Starts the command, and sends it SIGKILL `after` that many seconds."""
        if can_fork(env):
            run_forked([*map(str, arguments)], self.folder, env, "", kill_after=after)
            return
        with self.start(*arguments, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as victim:
            time.sleep(after)
            victim.kill()

    def json(self, *arguments, **options):
        return json.loads(self.samerun(*arguments, "--format", "json", **options).stdout)

    def run(self, *arguments, out="result.json", **options):
        """An untimed `samerun run`, and the result file that it wrote."""
        self.samerun("run", "--profile", "untimed", "--out", out, *arguments, **options)
        return self.read_json(out)
