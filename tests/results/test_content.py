"""A token saving is given only for answers that hold content."""

import json

import pytest

import samerun
from orchestrator.results.content import gives_only_places
from orchestrator.results.model import Hit, Payload, QueryResult, Usage
from orchestrator.results.store import save_result
from tests.results_support import result

PATHS = ["src/my app/router.py", "src/util.py", "README.md"]


def answering(text, *fetched):
    payloads = [Payload("search", text), *(Payload("fetch", source) for source in fetched)]
    usage = Usage(100, 10, 10, 10, 0, 10, 0, 8747, 90_000)
    row = QueryResult(id="q", hits=list(map(Hit, PATHS)), payloads=payloads, usage=usage)
    return result(row, tokenizer="cl100k_base")


def lines(form):
    return "Found 3 results for your query in 1.5ms\n" + "".join(
        form.replace("PATH", path) + "\n" for path in PATHS
    )


def records(**keys):
    return json.dumps({"query": "how are routes matched", "hits": [{"path": path, **keys} for path in PATHS]})


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(PATHS),
        records(line=3, score=0.5, kind="function", name="match_route", language="python"),
        records(id="src/a.py::Router.match#method", reason="keyword match"),
        lines("PATH"),
        lines("1. PATH:10-40 (score 1.5e-3)"),
        lines("path=PATH score=0.5 line=3"),
        lines('{"file": "PATH", "start line": 3}'),
        lines("PATH").replace("/", "\\"),
    ],
)
def test_places_and_their_metadata_are_no_content(text):
    assert gives_only_places(answering(text))
    assert not gives_only_places(answering(text, "x"))


@pytest.mark.parametrize(
    "text",
    [
        records(signature="def handle(request):"),
        records(snippet="class Router:\n    routes = []\n"),
        records(summary="Matches a request to its route"),
        lines("PATH:3:func main() {"),
        json.dumps({"content": [{"text": records(code="return match(path)")}]}),
    ],
)
def test_code_and_prose_are_content(text):
    assert not gives_only_places(answering(text))


@pytest.mark.parametrize("format", ["text", "markdown", "html", "json", "csv"])
def test_no_format_gives_a_saving_for_paths_alone(format):
    assert "874.7" in samerun.render(answering(records(code="def f(x):")), format)
    assert "874.7" not in samerun.render(answering(json.dumps(PATHS)), format)


def test_the_configuration_switches_the_saving_off(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_result(answering(records(code="def f(x):")), tmp_path / "result.json")
    assert "grep-top-3" in samerun.render(samerun.load("result.json"))
    (tmp_path / "samerun.toml").write_text("token_saving = false\n")
    assert "grep-top-3" not in samerun.render(samerun.load("result.json"))
