"""Against a server that keeps its index in memory, and misbehaves on request."""

import json
import textwrap

import psutil
import pytest

from orchestrator.errors import InputError
from orchestrator.tools.load import load_tool
from orchestrator.worker.http_request import build_request
from tests.adapters.support import paths, rows, texts
from tests.explain.experiments import confirmed
from tests.support import QUERIES, needs_tmpfs, wait_until
from tests.transports.ssh_support import private_home, ssh_platform  # noqa: F401

SERVER = """
import http.server, json, os, socketserver, subprocess, sys, time, urllib.parse
port, notes = int(os.environ["PORT"]), sys.argv[1]
helper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)", notes], start_new_session=True)
with open(notes, "a") as file:
    print(os.getpid(), helper.pid, file=file)
texts, health_checks = {}, []
AT_START

class Handler(http.server.BaseHTTPRequestHandler):
    def reply(self, answer, status=200, **headers):
        body = json.dumps(answer).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        health_checks.append(self.path)
        self.reply({}, 200 if self.path == "/health" and len(health_checks) > 2 else 503)

    def do_POST(self):
        assert len(health_checks) > 2 and self.headers["Content-Type"] == "application/json"
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/index":
            for folder, folders, files in os.walk(body["root"]):
                folders[:] = [name for name in folders if name != ".git"]
                texts.update({path: open(path).read() for path in (os.path.join(folder, n) for n in files)})
            return self.reply({"files": len(texts)})
        query, url = body["q"], urllib.parse.urlsplit(self.path)
        if query == "handle":
            FAULT
        hits = [{"path": path, "line": 1, "score": text.count(query)} for path, text in texts.items() if query in text]
        seen = [urllib.parse.unquote(url.path.split("/")[2]), urllib.parse.parse_qs(url.query), query]
        self.reply({"hits": hits[: body["limit"]], "seen": seen, "next": f"http://127.0.0.1:{port}/2"})

socketserver.TCPServer(("127.0.0.1", port), Handler).serve_forever()
"""
DEFINITION = {
    "kind": "http",
    "env": {"PORT": "{port}"},
    "ready": "/health",
    "index": {"post": "/index", "json": {"root": "{root}"}},
    "search": {
        "post": "/search/{query}",
        "params": {"q": "{query}"},
        "json": {"q": "{query}", "limit": "{limit}"},
    },
    "hits": {"list": "hits", "line": "line", "score": "score"},
}


def http_tool(project, at_start="", fault="pass", **keys):
    project.write("tools/server.py", SERVER.replace("AT_START", at_start).replace("FAULT", fault))
    server = ["{python}", "{tool_dir}/server.py", str(project.folder / "pids")]
    project.write("tools/served.json", {**DEFINITION, "server": server, **keys})
    return "served"


def run_server(project, *faults, suite=None, code=0, env=None, **keys):
    tool = http_tool(project, *faults, **keys)
    result = project.run("--suite", suite or project.suite(), "--tool", tool, code=code, env=env)
    assert_nothing_runs(project)
    return result


def starts(project):
    return (project.folder / "pids").read_text().splitlines()


def assert_nothing_runs(project):
    def runs(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    wait_until(lambda: not any(runs(int(pid)) for line in starts(project) for pid in line.split()))


def test_a_query_stays_data_in_a_path_a_parameter_and_a_body(project):
    odd = ['a/b?c=d&e#f "g" \\ 100% +é日本\r\nX: {limit} {port}', ".."]
    suite = project.suite(project.repository(queries=[{"id": f"q{n}", "text": q} for n, q in enumerate(odd)]))
    answers = [json.loads(texts(row, "search")[0]) for row in rows(run_server(project, suite=suite))]
    assert [answer["seen"] for answer in answers] == [[text, {"q": [text]}, text] for text in odd]
    assert answers[0]["next"] == "http://127.0.0.1:<port>/2"


def test_the_server_that_indexed_answers_every_round_and_only_requests_are_timed(project):
    tool = http_tool(project, timeouts={"start": 60})
    project.samerun("run", "--suite", project.suite(), "--tool", tool, "--out", "result.json")
    repository = project.read_json("result.json")["repositories"][0]
    tied, unique = repository["queries"]
    assert (len(paths(tied)), paths(unique), len(unique["search_ms"])) == (5, ["pkg/only.py"], 5)
    assert len(starts(project)) == 1 and unique["other_round"] is None
    requests = [
        *repository["cold_index_ms"],
        *repository["warm_index_ms"],
        *tied["search_ms"],
        *unique["search_ms"],
    ]
    assert sum(requests) <= repository["tool_ms"]


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("print('out of disk', flush=True); os._exit(7)", "code 7 during the search request: out of disk"),
        ("return self.reply({'error': 'no such field'}, 400)", '400 Bad Request: {"error": "no such field"}'),
        ("return self.reply({}, 307, Location='/search/')", "a redirect to /search/"),
        ("return self.reply({'hits': []}, **{'Content-Length': 99})", "no whole answer (IncompleteRead)"),
        ("print('KeyError: 3', flush=True); return self.reply('oops', 500)", "Error: KeyError: 3."),
        ("time.sleep(600)", "raise `search` under [timeouts]"),
    ],
)
def test_a_failed_request_costs_only_its_query_even_if_the_index_was_lost(project, fault, said):
    timeouts = {"search": 4} if "sleep" in fault else {}
    failed, answered = rows(run_server(project, "", fault, code=3, timeouts=timeouts))
    assert said in failed["error"]
    assert paths(answered) == ["pkg/only.py"]


@pytest.mark.parametrize(
    ("at_start", "keys", "said"),
    [
        ("sys.exit('no licence')", {}, ["code 1 before it was ready: no licence"]),
        ("sys.exit()", {}, ["code 0 before it was ready", "foreground"]),
        (
            "print('loading a model', flush=True); time.sleep(600)",
            {"timeouts": {"start": 5}, "index": None},
            ["not ready after 5 s (nothing listened", "loading a model", "raise `start`"],
        ),
        ("", {"ready": "/helth", "timeouts": {"start": 5}}, ["GET /helth got 503"]),
    ],
)
def test_a_server_that_never_gets_ready_fails_its_repository_once(project, at_start, keys, said):
    error = run_server(project, at_start, code=3, **keys)["repositories"][0]["error"]
    assert all(part in error for part in said), error
    assert len(starts(project)) == 1


def test_a_port_that_was_taken_meanwhile_is_given_up_for_another(project):
    taken = "if len(open(notes).readlines()) == 1: sys.exit('bind: Address already in use')"
    assert paths(rows(run_server(project, taken))[1]) == ["pkg/only.py"]


def test_a_command_reaches_the_server_and_nothing_goes_through_a_proxy(project):
    index = """
        import json, sys, urllib.request
        body, headers = json.dumps({"root": sys.argv[2]}).encode(), {"Content-Type": "application/json"}
        urllib.request.urlopen(urllib.request.Request(f"http://127.0.0.1:{sys.argv[1]}/index", body, headers))
    """
    project.write("tools/index.py", textwrap.dedent(index))
    # No client can speak to a proxy of this scheme, so one that tried would fail without connecting.
    env = {"http_proxy": "unusable://proxy", "no_proxy": "", "NO_PROXY": ""}
    command = ["{python}", "{tool_dir}/index.py", "{port}", "{root}"]
    result = run_server(project, index=command, pass_env=["http_proxy"], env=env)
    assert paths(rows(result)[1]) == ["pkg/only.py"]


def test_repositories_that_are_measured_at_once_have_a_server_each(project):
    repositories = [project.repository(name, {f"{name}.py": "handle"}, QUERIES[:1]) for name in "abc"]
    assert list(map(paths, rows(run_server(project, suite=project.suite(*repositories))))) == [
        ["a.py"],
        ["b.py"],
        ["c.py"],
    ]


def test_a_killed_controller_leaves_no_server(project):
    tool = http_tool(project, fault="open(notes + '.asked', 'w'); time.sleep(600)")
    with project.start("run", "--suite", project.suite(), "--tool", tool) as controller:
        wait_until((project.folder / "pids.asked").exists)
        controller.kill()
    assert_nothing_runs(project)


@needs_tmpfs
def test_its_ties_are_confirmed_as_walk_order(project):
    platforms = [project.platform(order, vary={"walk-order": order}) for order in ("sorted", "ntfs")]
    arguments = ["--suite", project.suite(), "--tool", http_tool(project), "--profile", "untimed"]
    tied, unique = project.json("matrix", *arguments, *(f"--platform={name}" for name in platforms))["rows"]
    assert (tied["verdict"], unique["verdict"]) == ("tie-break", "same")
    assert confirmed(tied) == {"walk-order"}


def test_parameters_and_headers():
    step = {
        "get": "/my index/{repo}?v=1",
        "params": {"lang": "{languages}", "exact": True, "n": "{limit}"},
        "json": None,
        "headers": {"x-repo": "{repo}"},
    }
    request = build_request(step, "get", {"repo": "a/b", "languages": ["go", "c++"], "limit": 3})
    assert request.target == "/my%20index/a%2Fb?v=1&lang=go&lang=c%2B%2B&exact=true&n=3"
    assert (request.method, request.headers, request.body) == ("GET", {"X-Repo": b"a/b"}, None)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"server": None}, "`server` is missing"),
        ({"env": {}}, "never told its port"),
        ({"ready": "http://localhost/health"}, "at ready: .* is not a path"),
        ({"search": {"get": "{query}"}}, "at search.get: .* is not a path"),
        ({"search": {"get": "/", "post": "/{query}"}}, "not one HTTP request"),
        ({"search": {"call": "find", "arguments": {"q": "{query}"}}}, "not one HTTP request"),
        ({"search": {"post": "/", "jsno": {}}}, "Did you mean `json`"),
        ({"search": {"get": "/search"}}, "never passes the query"),
        ({"search": ["client", "{query}"]}, "never asks the server"),
        ({"kind": "command", "ready": None}, 'Set `kind` to "http"'),
        ({"options": {"port": 1}}, "built-in placeholder"),
    ],
)
def test_a_mistake_in_the_definition(tmp_path, keys, said):
    (tmp_path / "tool.json").write_text(json.dumps({**DEFINITION, "server": ["serve"], **keys}))
    with pytest.raises(InputError, match=said):
        load_tool(str(tmp_path / "tool.json"))


def test_over_ssh_it_answers_and_leaves_nothing_running(project, start_sshd):
    platform = ssh_platform(project, start_sshd())
    result = project.run("--suite", project.suite(), "--tool", http_tool(project), "--platform", platform)
    assert paths(rows(result)[1]) == ["pkg/only.py"]
    assert_nothing_runs(project)


def test_on_the_oldest_python(project, python39):
    platform = project.platform("oldest", python=python39)
    result = project.run("--suite", project.suite(), "--tool", http_tool(project), "--platform", platform)
    assert paths(rows(result)[1]) == ["pkg/only.py"]


def test_a_traced_pass_has_its_own_server_and_takes_a_suites_options(project):
    suite = project.suite({**project.repository(), "options": {"depth": 3, "languages": ["go"]}})
    result = project.run("--suite", suite, "--tool", http_tool(project), "--trace")
    assert not result["repositories"][0]["trace"].get("unusable") and len(starts(project)) == 2
    assert_nothing_runs(project)


def test_a_server_that_loads_an_index_from_disk_may_be_renewed_for_each_query(project):
    at_start = (
        "texts = json.load(open('texts.json'))\n"
        "assert open(os.path.expanduser('~/port.conf')).read() == str(port)"
    )
    keys = {
        "cwd": "{index}",
        "index": ["{python}", "-c", "open('texts.json', 'w').write('{\"a.py\": \"unique_name\"}')"],
        "home_files": {"port.conf": "{port}"},
        "session": "query",
        "search": {**DEFINITION["search"], "ok_statuses": [404]},
    }
    result = run_server(project, at_start, "return self.reply({'hits': []}, 404)", **keys)
    assert (list(map(paths, rows(result))), len(starts(project))) == ([[], ["a.py"]], 2)
