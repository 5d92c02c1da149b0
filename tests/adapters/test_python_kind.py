import json

import pytest

from tests.adapters.support import adapter_tool, paths, rows, texts
from tests.support import QUERIES

FETCH = """
def fetch(root, path):
    return pathlib.Path(root, path).read_text()
"""
# Marks an answer that it has given before in this process, as a cache would.
REMEMBERING = """
asked, plain = [], search
def search(root, index, query, limit):
    answer = {"results": plain(root, index, query, limit), "cached": query in asked, "earlier": len(asked)}
    asked.append(query)
    return answer
"""
IN_RESULTS = {"list": "results", "line": "line", "score": "score"}


def test_an_adapter_is_timed_and_may_print_and_be_async(project):
    more = """
    plain = search
    async def search(root, index, query, limit):
        print("noise")
        os.system("echo more noise")
        return plain(root, index, query, limit)
    def version():
        return "adapted 4.5.6"
    """
    result = project.run(
        "--suite", project.suite(), "--tool", adapter_tool(project, more), "--profile", "default"
    )
    (repository,) = result["repositories"]
    assert result["tool"]["version"] == "4.5.6"
    assert (len(repository["cold_index_ms"]), len(repository["warm_index_ms"])) == (1, 3)
    assert [len(row["search_ms"]) for row in rows(result)] == [5, 5]
    assert (repository["indexed"]["file_count"], repository["indexed"]["complete"]) == (6, True)
    assert paths(rows(result)[1]) == ["pkg/only.py"]


def test_search_and_fetch_tokens_are_counted_apart(project):
    import tiktoken

    count = tiktoken.get_encoding("cl100k_base").encode_ordinary
    result = project.run("--suite", project.suite(), "--tool", adapter_tool(project, FETCH, fetch_count=2))
    tied, unique = rows(result)
    assert texts(tied, "fetch") == ["def handle(request):\n    return request\n"] * 2
    assert texts(unique, "search") == ['[{"path":"pkg/only.py","line":1,"score":1}]']
    search, fetch = len(count(texts(unique, "search")[0])), len(count("def unique_name():\n    return 1\n"))
    usage = unique["usage"]
    assert (usage["search_tokens"], usage["fetch_tokens"], usage["tokens"]) == (search, fetch, search + fetch)


@pytest.mark.parametrize(("session", "earlier"), [("round", [0, 1, 0]), ("query", [0, 0, 0])])
def test_every_query_is_measured_cold(project, session, earlier):
    again = {"id": "again", "text": "handle", "mode": "lexical"}
    suite = project.suite(project.repository(queries=[*QUERIES, again]))
    tool = adapter_tool(project, REMEMBERING, hits=IN_RESULTS, session=session)
    answers = [
        json.loads(texts(row, "search")[0]) for row in rows(project.run("--suite", suite, "--tool", tool))
    ]
    assert [(answer["cached"], answer["earlier"]) for answer in answers] == [(False, n) for n in earlier]


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("raise KeyError('lost')", "KeyError: 'lost' (adapted.py, line"),
        ("os._exit(9)", "ended the tool"),
        ("import time; time.sleep(600)", "raise `search` under [timeouts]"),
    ],
)
def test_a_failed_call_costs_only_its_query(project, fault, said):
    more = f"""
    plain = search
    def search(root, index, query, limit):
        if query == "handle":
            {fault}
        return plain(root, index, query, limit)
    """
    tool = adapter_tool(project, more, timeouts={"search": 4})
    failed, answered = rows(project.run("--suite", project.suite(), "--tool", tool, code=3))
    assert said in failed["error"]
    assert paths(answered) == ["pkg/only.py"]


def test_an_unreadable_answer_is_kept_but_not_counted(project):
    tool = adapter_tool(project, "def search(query): return 'no JSON for ' + query")
    row = rows(project.run("--suite", project.suite(), "--tool", tool, code=3))[0]
    assert "is not JSON" in row["error"]
    assert (texts(row, "search"), row["usage"]["tokens"]) == (["no JSON for handle"], None)


def test_options_keep_their_types(project):
    more = (
        "def search(depth, fast, word, options): return {'results': [], 'got': [depth, fast, word, options]}"
    )
    tool = adapter_tool(project, more, hits=IN_RESULTS, options={"depth": 1, "fast": False, "word": "a"})
    chosen = ["--tool-option", "depth=7", "--tool-option", "fast=true", "--tool-option", "word=8"]
    result = project.run("--suite", project.suite(), "--tool", tool, *chosen)
    got = json.loads(texts(rows(result)[0], "search")[0])["got"]
    assert got == [7, True, "8", {"depth": 7, "fast": True, "word": "8"}]
    assert result["tool"]["options"] == {"depth": "7", "fast": "true", "word": "8"}


# Like a bounded heap: which of the equal scores come first depends on how many are asked for.
HEAP = """
def ranked(limit, flip, worse):
    names = ["a", "b", "c", "d"][:: -1 if flip and limit == 2 else 1]
    return [{"path": n, "score": 1 if n == worse else 2} for n in names][:limit]
def search(limit, flip):
    return [{"path": hit["path"]} for hit in ranked(limit, flip, "")]
def evidence(limit, flip, worse):
    return ranked(limit, flip, worse)
"""


@pytest.mark.parametrize(
    ("declared", "worse", "verdict"),
    [(True, "", "tie-break"), (False, "", "undetermined"), (True, "d", "undetermined")],
)
def test_a_declared_heap_may_reorder_equal_scores_and_nothing_else(project, declared, worse, verdict):
    options = {"flip": False, "worse": worse}
    tool = adapter_tool(project, HEAP, options=options, ties_depend_on_limit=declared)
    run = ["--suite", project.suite(limit=2), "--tool", tool]
    project.run(*run, out="base.json")
    project.run(*run, "--tool-option", "flip=true", out="other.json")
    found = project.json("compare", "base.json", "other.json", code=int(verdict != "tie-break"))
    assert {row["verdict"] for row in found["rows"]} == {verdict}


def test_an_import_error_leads_with_the_loaders_line_and_not_with_the_librarys_advice(project):
    more = """
    try:
        raise ImportError("libstdc++.so.6: cannot open shared object file")
    except ImportError as error:
        advice = "Please read the guide to installing.\\n" * 40
        raise ImportError(f"\\n\\nIMPORTANT\\n{advice}Original error was: {error}\\n") from error
    """
    tool = adapter_tool(project, more)
    error = project.run("--suite", project.suite(), "--tool", tool, code=3)["repositories"][0]["error"]
    assert "libstdc++.so.6: cannot open" in error[:100] and "system library" in error
    assert "IMPORTANT" in error and "\n" not in error


def test_an_index_in_memory_is_built_again_after_a_crash(project):
    more = """
    files = []
    def index():
        files.append("pkg/only.py")
        return {}
    def search(query):
        if query == "handle":
            os._exit(1)
        return [{"path": name} for name in files]
    """
    tool = adapter_tool(project, more, session="repository")
    failed, answered = rows(project.run("--suite", project.suite(), "--tool", tool, code=3))
    assert "ended the tool" in failed["error"] and paths(answered) == ["pkg/only.py"]
