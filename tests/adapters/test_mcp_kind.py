"""Against a server that misbehaves as real ones do, and against the official SDK's."""

import msgspec
import pytest

from orchestrator.tools.model import Hits
from orchestrator.worker.mcp_lists import as_list_of_hits
from tests.adapters.support import paths, rows, texts

SERVER = """
import json, sys

def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)

class Unanswered(Exception):
    pass

def text(*parts):
    return {"content": [{"type": "text", "text": part} for part in parts]}

def find(text_, most):
    assert type(most) is int
    if text_ == "handle":
        FAULT
    return text("1) alpha.py:1", "2) pkg/only.py:2")

def show(file, line):
    assert type(line) is int
    return {"content": [], "structuredContent": {"shown": f"{file}@{line}"}}

print("starting up, on stdout", flush=True)
initialized = False
for line in sys.stdin:
    request = json.loads(line)
    if request["method"] == "initialize":
        send(id=request["id"], result={"protocolVersion": request["params"]["protocolVersion"]})
    elif request["method"] == "notifications/initialized":
        initialized = True
    else:
        assert initialized
        send(method="notifications/message", params={"data": "working"})
        # With the id of the client's own request, which must not be taken for its answer.
        send(id=request["id"], method="ping")
        assert json.loads(next(sys.stdin))["result"] == {}
        send(id="roots", method="roots/list")
        assert json.loads(next(sys.stdin))["error"]["code"] == -32601
        try:
            send(id=request["id"], result=globals()[request["params"]["name"]](**request["params"]["arguments"]))
        except Unanswered:
            pass
        except LookupError as error:
            send(id=request["id"], error={"code": -32602, "message": f"unknown: {error}"})
"""


def run_server(project, fault="pass", code=0, **keys):
    project.write("tools/server.py", SERVER.replace("FAULT", fault))
    definition = {
        "kind": "mcp",
        "server": ["{python}", "{tool_dir}/server.py"],
        "search": {"call": "find", "arguments": {"text_": "{query}", "most": "{limit}"}},
        "fetch": {"call": "show", "arguments": {"file": "{path}", "line": "{line}"}},
        "hits": {"pattern": r"^\d+\) (?P<path>.+):(?P<line>\d+)$"},
    }
    project.write("tools/served.json", {**definition, **keys})
    return project.run("--suite", project.suite(), "--tool", "served", code=code)


def test_search_then_fetch_through_logs_pings_and_requests(project):
    row = rows(run_server(project))[0]
    assert paths(row) == ["alpha.py", "pkg/only.py"]
    assert texts(row, "fetch") == ['{"shown":"alpha.py@1"}', '{"shown":"pkg/only.py@2"}']
    assert row["observed_rank"] == 1


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("return {**text('the index is locked'), 'isError': True}", "the index is locked"),
        ("raise KeyError('colour')", "unknown: 'colour'"),
        ("sys.exit('out of memory')", "out of memory"),
        (
            "send(id=None, error={'code': -32700, 'message': 'cannot parse'}); raise Unanswered",
            "cannot parse",
        ),
        ("return {'content': [{'type': 'resource', 'resource': {'blob': 'AA=='}}]}", "no text (resource)"),
        ("return {'resultType': 'input_required'}", "input_required"),
    ],
)
def test_a_failed_call_costs_only_its_query(project, fault, said):
    failed, answered = rows(run_server(project, fault, code=3))
    assert said in failed["error"]
    assert answered["error"] is None


# In one process of xdist, so that each release is installed once.
installs_the_sdk = pytest.mark.xdist_group("mcp-sdk")

SDK_SERVER = """
from mcp import types
try:
    from mcp.server.mcpserver import MCPServer
except ImportError:
    from mcp.server.fastmcp import FastMCP as MCPServer
server = MCPServer("finder")

@server.tool(structured_output=False)
def find(text_: str, most: int):
    found = types.TextResourceContents(uri="file:///hits", text="1) alpha.py:1")
    return types.EmbeddedResource(type="resource", resource=found)

@server.tool()
def show(file: str, line: int) -> str:
    return f"{file}@{line}"

if STATELESS_ONLY:
    # The SDK serves whichever revision its client opens with. This keeps it to the one without a handshake.
    from mcp.server import runner
    async def stateless(server, read, write, *, lifespan_state, raise_exceptions, **_):
        await runner._serve_modern_stream(
            server, read, write, lifespan_state=lifespan_state, raise_exceptions=raise_exceptions
        )
    runner._serve_legacy_stream = stateless
server.run()
"""


@installs_the_sdk
@pytest.mark.parametrize(("sdk", "stateless_only"), [("1.30.0", False), ("2.4.1", False), ("2.4.1", True)])
def test_the_official_sdks_servers_and_their_embedded_resources(project, sdk, stateless_only):
    project.write("tools/sdk.py", SDK_SERVER.replace("STATELESS_ONLY", str(stateless_only)))
    result = run_server(project, install=[f"mcp=={sdk}"], server=["{python}", "{tool_dir}/sdk.py"])
    assert [(paths(row), texts(row, "fetch")) for row in rows(result)] == [(["alpha.py"], ["alpha.py@1"])] * 2


def test_a_server_that_never_answers_is_ended(project):
    silent = ["{python}", "-c", "import time; time.sleep(600)"]
    result = run_server(project, server=silent, timeouts={"start": 0.5}, code=3)
    assert "raise `start` under [timeouts]" in rows(result)[0]["error"]


LISTING_SERVER = """
try:
    from mcp.server.mcpserver import MCPServer
except ImportError:
    from mcp.server.fastmcp import FastMCP as MCPServer
server = MCPServer("finder")

@server.tool()
def untyped(count: str):
    return [{"path": f"{number}.py"} for number in range(int(count))]

@server.tool()
def typed(count: str) -> list[dict]:
    return untyped(count)

server.run()
"""


@installs_the_sdk
@pytest.mark.parametrize("sdk", ["1.30.0", "2.4.1"])
def test_a_list_from_the_official_sdk_with_none_one_and_two_hits(project, sdk):
    project.write("tools/sdk.py", LISTING_SERVER)
    call = {"arguments": {"count": "{query}"}}
    definition = {
        "kind": "mcp",
        "install": [f"mcp=={sdk}"],
        "server": ["{python}", "{tool_dir}/sdk.py"],
        "search": {"call": "untyped", **call},
        "evidence": {"call": "typed", **call},
    }
    project.write("tools/listing.json", definition)
    suite = project.suite(project.repository(queries=[{"id": count, "text": count} for count in "012"]))
    answered = rows(project.run("--suite", suite, "--tool", "listing"))
    wanted = [[], ["0.py"], ["0.py", "1.py"]]
    assert [paths(row) for row in answered] == [paths(row["ranking"]) for row in answered] == wanted


HIT = '{"path": "a.py"}'


@pytest.mark.parametrize(
    ("blocks", "structured", "hits", "text"),
    [
        ([], {"result": []}, {"list": "result"}, '{"result":[]}'),
        ([HIT], {"result": [{"path": "a.py"}]}, {"list": "result"}, f'{{"result":[{HIT}]}}'),
        ([HIT, HIT], None, {"list": "[?path]"}, f"[{HIT},{HIT}]"),
        (["a.py", "1"], {"result": ["a.py", "1"]}, {"path": "@"}, '["a.py","1"]'),
        ([], {"result": []}, {"pattern": "(?P<path>.+)"}, ""),
        # These are read as they came.
        ([f"[{HIT}]"], None, {}, None),
        (['{"result": []}'], {"result": []}, {"list": "result"}, None),
        (['{"results": []}'], None, {"list": "results"}, None),
        ([HIT, HIT], None, {"json_lines": True}, None),
        ([""], None, {}, None),
        (["The index is locked."], None, {}, None),
        ([], {"error": "locked"}, {}, None),
    ],
)
def test_a_list_takes_the_shape_that_the_definition_reads(blocks, structured, hits, text):
    assert as_list_of_hits(blocks, structured, msgspec.to_builtins(Hits(**hits))) == text
