"""What `--trace` records, and what it keeps out."""

import getpass
import json
import os
import venv

import pytest

from tests.adapters.test_batch_step import batch_tool
from tests.adapters.test_http_kind import assert_nothing_runs, http_tool
from tests.support import posix_only
from tests.traces.support import (
    Services,
    common,
    compiled_tool,
    first_cause,
    needs_node,
    needs_strace_and_cc,
    node_tool,
    path_with,
    python_tool,
    trace_in,
    uses_in,
)

pytestmark = posix_only


def compare_runs(project, tool, base_env=None, other_env=None, between=lambda: None):
    arguments = [*common(project, tool), "--trace"]
    project.run(*arguments, "--label", "a", out="a.json", env=base_env)
    between()
    project.run(*arguments, "--label", "b", out="b.json", env=other_env)
    return project.json("compare", "a.json", "b.json", code=1)


def test_a_python_tool_on_the_oldest_python(project, python39):
    settings = project.write("settings/finder.json", "{}")
    code = f"""
        import os, pathlib, shutil, sqlite3, subprocess
        pathlib.Path({str(settings)!r}).read_text()
        pathlib.Path({str(settings)!r} + ".old").exists()
        shutil.which("no-such-ranker")
        subprocess.run("ranker --fast | no-such-filter", shell=True)
        os.environ.get("FINDER_MODE"), dict(os.environ), os.environ.copy()
    """
    tool = python_tool(project, "False", code, env={"COPIED_ONLY": "1"})
    platform = project.platform("oldest", python=python39)
    result = project.run(
        *common(project, tool), "--trace", "--platform", platform, env=path_with(project, "ranker")
    )
    files = {name.rpartition("/")[2]: use for name, use in uses_in(result, "file").items()}
    programs = {name: use["outcome"] for name, use in uses_in(result, "program").items() if name != "sh"}
    assert trace_in(result)["watchers"][0] == "python 3.9"
    assert programs == {"no-such-ranker": "missing", "ranker": "found", "no-such-filter": "missing"}
    assert (
        files["finder.json"]["sha256"] == "44136fa355b3" and files["finder.json.old"]["outcome"] == "missing"
    )
    assert "alpha.py" not in files
    assert uses_in(result, "variable")["FINDER_MODE"]["outcome"] == "unset"
    assert "COPIED_ONLY" not in uses_in(result, "variable")
    assert uses_in(result, "library")["libsqlite3"]["version"].startswith("3.")


def test_no_counted_step_is_watched_and_the_traced_pass_is_not_counted(project):
    log = project.write("steps.log", "")
    code = f"""
        import os, sys
        under_strace = os.path.exists("/proc") and "TracerPid:\\t0" not in open("/proc/self/status").read()
        print(sys.gettrace() is not None, under_strace, file=open({str(log)!r}, "a"))
    """
    tool = python_tool(project, "False", code)
    project.samerun("run", *common(project, tool), "--profile", "default", "--trace", "--out", "result.json")
    *counted, traced = log.read_text().splitlines()
    assert set(counted) == {"False False"} and traced.startswith("True")
    assert len(project.read_json("result.json")["repositories"][0]["queries"][0]["search_ms"]) == 5


def test_a_pass_that_answers_differently_is_unusable(project):
    result = project.run(*common(project, python_tool(project, "sys.gettrace()")), "--trace")
    assert (
        trace_in(result)["unusable"] == "The traced pass answered `handle` differently from the counted one."
    )
    assert (
        "uses" not in trace_in(result) and result["repositories"][0]["queries"][0]["top_hit"] == "alpha.py:1"
    )
    assert result["repositories"][0]["notes"][-1].startswith("Its trace is unusable.")


def test_no_secret_reaches_a_trace(project, tmp_path):
    home = tmp_path / "people" / "marguerite"
    secrets = {
        "variable": "hunter2-variable",
        "file": "hunter2-content",
        "argument": "hunter2-argument",
        "literal": "hunter2-literal",
        "key": "k9Zx81mQp0Ls72nVb4Rt6Yw3",
    }
    keys = project.write(home / ".config" / "finder" / "keys", secrets["file"])
    code = f"""
        import contextlib, os, subprocess, sys, urllib.request
        token, argument, content = os.environ["API_TOKEN"], sys.argv[4], open({str(keys)!r}).read()
        print(token, argument, content, file=sys.stderr)
        for name in (token, argument, {secrets["key"]!r}, "marguerite"):
            os.path.exists({str(tmp_path)!r} + f"/store/{{name}}.json")
        subprocess.run(["true", token, argument, content])
        subprocess.run(f"KEY={{content}} true --key {secrets["literal"]} <<END\\n{{content}}\\nEND", shell=True)
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({{}}))
        opener.open(os.environ["SERVICE"] + f"/{{content}}?key={secrets["literal"]}")
    """
    search = ["{python}", "{tool_dir}/counter.py", "{root}", "{limit}", "{query}", "{key}"]
    tool = python_tool(
        project,
        "False",
        code,
        search=search,
        options={"key": secrets["argument"]},
        pass_env=["API_TOKEN", "SERVICE"],
    )
    with Services() as services:
        env = {
            "API_TOKEN": secrets["variable"],
            "SERVICE": f"http://127.0.0.1:{services.up}",
            "HOME": str(home),
        }
        result = project.run(*common(project, tool), "--trace", env=env)
    assert uses_in(result, "file")["~/.config/finder/keys"]["outcome"] == "found"
    assert uses_in(result, "service")["localhost:$SERVICE"]["outcome"] == "connected"
    names = json.dumps([[use["name"], use.get("version")] for use in trace_in(result)["uses"]])
    assert services.up not in names and (getpass.getuser() == "root" or getpass.getuser() not in names)
    for secret in (*secrets.values(), "marguerite"):
        assert secret not in json.dumps(trace_in(result))


def test_two_traces_of_the_embedded_tool_are_equal(project):
    arguments = [*common(project, "embedded"), "--trace"]
    first, second = (trace_in(project.run(*arguments)) for _ in range(2))
    assert first == second and {run["step"] for run in first["code"]} == {"index", "search"}


def test_a_server_that_is_killed_and_a_batch_script_leave_their_traces(project):
    suite = common(project, "")[:2]
    for make_tool, script in ((http_tool, "server.py"), (batch_tool, "bench.py")):
        trace = trace_in(project.run(*suite, "--tool", make_tool(project), "--trace"))
        assert (script, "search") in {(run["file"], run["step"]) for run in trace["code"]}
    assert_nothing_runs(project)


def test_a_kept_file_that_was_damaged(project):
    kept = project.write("kept/index.db", "whole")
    tool = python_tool(project, f"open({str(kept)!r}).read() != 'whole'")
    data = compare_runs(project, tool, between=lambda: kept.write_text("who"))
    name, proof, detail = first_cause(data)
    assert (name, proof) == ("file", "consistent")
    assert detail.endswith("kept/index.db has one content on a, and has another on b, in searching")


def test_a_module_that_only_one_machine_has(project):
    platforms = []
    for name in ("full", "bare"):
        venv.create(project.folder / name, symlinks=True)
        platforms.append(project.platform(name, python=str(project.folder / name / "bin" / "python")))
    project.write(next(project.folder.glob("full/lib/*/site-packages")) / "stemmer.py", "__version__ = '2.2'")
    code = "try:\n    import stemmer\nexcept ImportError:\n    stemmer = None"
    arguments = [*common(project, python_tool(project, "stemmer", code)), "--trace"]
    results = [project.run(*arguments, "--platform", name, out=f"{name}.json") for name in platforms]
    assert uses_in(results[0], "library")["stemmer"]["version"] == "2.2"
    name, _, detail = first_cause(project.json("compare", "full.json", "bare.json", code=1))
    assert (name, detail) == ("library", "stemmer was found on full, and is missing on bare, in searching")


def test_a_processor_that_chooses_from_a_table(project):
    # It imitates the other processor before the tool starts.
    hook = project.write(
        "other/sitecustomize.py", "import os, platform\nplatform.machine = lambda: os.environ['CPU']"
    )
    tool = project.tool(
        before="import platform\nskipped = {'arm64': 1}.get(platform.machine(), 0)",
        after="answer = {'results': results[skipped:]}",
        pass_env=["CPU"],
        env={"PYTHONPATH": str(hook.parent)},
    )
    cause = compare_runs(project, tool, {"CPU": "x86_64"}, {"CPU": "arm64"})["rows"][0]["causes"][0]
    assert (cause["name"], cause["where"]) == ("code-path", [{"file": "counter.py", "line": 2}])


@pytest.mark.lab
def test_a_python_tool_in_a_container_and_on_windows(project, lab_windows, dock):
    code = "import os, shutil\nsystem = 'windows' if os.name == 'nt' else 'posix'\nshutil.which('git')"
    arguments = [*common(project, python_tool(project, "system == 'windows'", code)), "--trace"]
    dock.platform("container", arch="amd64")
    project.platform("windows", **lab_windows.platform_keys(), os="windows", ssh_config=os.devnull)
    for name in ("container", "windows"):
        project.run(*arguments, "--platform", name, out=f"{name}.json")
    causes = project.json("compare", "container.json", "windows.json", code=1)["rows"][0]["causes"]
    assert causes[0]["detail"] == "git was found on container, and is missing on windows, in searching"
    assert next(cause for cause in causes if cause["name"] == "code-path")["where"][0]["line"] == 2


def test_a_service_that_answers_with_an_error(project):
    code = """
        import http.client, os
        service = http.client.HTTPConnection("127.0.0.1", int(os.environ["PORT"]))
        service.request("GET", "/")
    """
    tool = python_tool(project, "service.getresponse().status != 200", code, pass_env=["PORT"])
    with Services() as services:
        env = {"PORT": services.up}
        data = compare_runs(project, tool, env, env, lambda: setattr(services.server, "status", 503))
    assert first_cause(data)[0] == "service" and "gave an error or no answer on b" in first_cause(data)[2]


def test_a_query_that_fails_on_one_side_gets_its_lead(project):
    arguments = [
        *common(project, python_tool(project, "__import__('subprocess').call(['ranker'])")),
        "--trace",
    ]
    project.run(*arguments, out="a.json", env=path_with(project, "ranker"))
    project.run(*arguments, out="b.json", code=None)
    data = project.json("compare", "a.json", "b.json", code=None)
    assert data["rows"][0]["verdict"] == "missing" and first_cause(data)[2].startswith("ranker was found")


@needs_node
@pytest.mark.parametrize(
    ("ending", "body"),
    [
        ("js", "try { require('child_process').execSync('ranker 2>&1'); } catch (error) { reverse = true; }"),
        ("mjs", "import { spawnSync } from 'node:child_process';\nreverse = !!spawnSync('ranker').error;"),
    ],
)
def test_a_node_tool_lacks_a_program(project, ending, body):
    data = compare_runs(project, node_tool(project, body, ending), base_env=path_with(project, "ranker"))
    assert first_cause(data) == (
        "program",
        "consistent",
        "ranker was found on a, and is missing on b, in searching",
    )
    branch = next(cause for cause in data["rows"][0]["causes"] if cause["name"] == "code-path")
    assert branch["where"][0]["file"] == f"finder.{ending}"


@needs_strace_and_cc
def test_a_compiled_tool_lacks_a_program(project):
    data = compare_runs(
        project, compiled_tool(project, 'system("ranker")'), base_env=path_with(project, "ranker")
    )
    assert first_cause(data) == (
        "program",
        "consistent",
        "ranker was found on a, and is missing on b, in searching",
    )
