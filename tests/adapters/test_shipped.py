"""The shipped definitions against the real tools, which are installed from their package indexes."""

import json
import os
import shutil
import sys

import pytest

from orchestrator.tools.load import load_tool
from orchestrator.tools.shipment import Resolved, tool_info
from tests.adapters.support import paths, rows, texts
from tests.explain.experiments import confirmed
from tests.support import corpus, needs_tmpfs, posix_only

FILES = {
    "app/routes.py": 'def register_route(path):\n    """Add a route."""\n    return path\n',
    "app/session.py": "import os\n\n\ndef open_session():\n    return os.getpid()\n",
    "web/cookie.js": "function parseCookie(header) {\n  return header.split(';');\n}\n",
}
QUERIES = [
    {"id": "session", "text": "open_session", "expected_hits": ["app/session.py:4"]},
    {"id": "cookie", "text": "parseCookie", "mode": "lexical", "expected_hits": ["web/cookie.js:1"]},
    {"id": "nothing", "text": "--qqzzxx"},
]
JCODEMUNCH = "1.108.399"
needs_npm = pytest.mark.skipif(shutil.which("npm") is None, reason="codegraph is installed with npm")

# In one process of xdist, so that each tool is installed once, and the long installs start early.
pytestmark = pytest.mark.xdist_group("shipped-tools")


@pytest.fixture
def suite(project):
    return project.suite(corpus(files=FILES, queries=QUERIES))


@pytest.mark.parametrize(
    ("tool", "release", "fetches"),
    [
        ("jcodemunch", JCODEMUNCH, True),
        ("jcodemunch-mcp", JCODEMUNCH, True),
        ("code-review-graph", "2.3.9", False),
        pytest.param("codegraph", "1.6.1", False, marks=needs_npm),
    ],
)
def test_a_tool_finds_symbols_repeats_itself_and_can_be_published(project, suite, tool, release, fetches):
    run = ["--suite", suite, "--tool", f"{tool}@{release}"]
    result = project.run(*run)
    (repository,) = result["repositories"]
    session, _, nothing = rows(result)
    assert (result["tool"]["version"], result["quality"]["top1"], nothing["hits"]) == (release, 1, [])
    assert (repository["indexed"]["files"], repository["notes"]) == (sorted(FILES), [])
    assert repository["indexed"]["symbol_count"] >= 3
    assert session["hits"][0]["score"] > 0
    assert ("os.getpid()" in "".join(texts(session, "fetch"))) == fetches
    project.samerun("reference", "result.json")
    # Another run has other paths and times, so every row is the same only if all that varies is declared.
    project.run(*run, out="again.json")
    again = project.json("compare", "again.json", "--reference", "reference.json")
    assert [row["verdict"] for row in again["rows"]] == ["same"] * 3


@pytest.mark.parametrize("tool", ["jcodemunch", "jcodemunch-mcp"])
def test_a_lowered_file_cap_makes_reference_refuse(project, suite, tool):
    run = ["--suite", suite, "--tool", f"{tool}@{JCODEMUNCH}", "--profile", "untimed"]
    refusal = project.samerun("reference", *run, "--tool-option", "max_files=2", code=3).stderr
    assert "is incomplete" in refusal
    assert "file_limit: 1" in refusal
    assert not (project.folder / "reference.json").exists()


def test_the_lifetime_counter_moves_the_served_tokens_only(project, suite):
    run = ["--suite", suite, "--tool", f"jcodemunch@{JCODEMUNCH}"]
    fresh = project.run(*run, out="fresh.json")
    used = project.run(*run, "--vary", "lifetime-counter=100000000000", out="used.json")
    assert json.loads(texts(rows(used)[0], "search")[0])["_meta"]["total_tokens_saved"] >= 10**11
    assert rows(used)[0]["usage"]["stable_tokens"] == rows(fresh)[0]["usage"]["stable_tokens"]
    row = project.json("compare", "fresh.json", "used.json")["rows"][0]
    assert row["verdict"] == "same"
    assert "counter" in [cause["name"] for cause in row["causes"]]


# unch's documented command line: hits on stdout, and everything else on stderr.
UNCH = """
import argparse, os, pathlib, sys
if sys.argv[1] == "--version":
    sys.exit(print("v0.4.4"))
parser = argparse.ArgumentParser()
for flag in ("--root", "--model", "--lib", *(["--state-dir"] if sys.argv[1] == "index" else ["--limit", "--mode"])):
    parser.add_argument(flag)
if sys.argv[1] == "search":
    parser.add_argument("query")
given = parser.parse_args(sys.argv[2:])
root = pathlib.Path(given.root)
state = pathlib.Path(getattr(given, "state_dir", None) or root / ".semsearch")
if sys.argv[1] == "index":
    print("\\rIndex already up to date" if state.exists() else "\\rIndexed 7 symbols in 3 files", file=sys.stderr)
    (state / "yzma").mkdir(parents=True, exist_ok=True)
    sys.exit()
assert state.exists() and os.path.isdir(os.environ["YZMA_LIB"]) and given.model == "embeddinggemma"
assert (os.environ["SEMSEARCH_YZMA_VERSION"], os.environ["SEMSEARCH_YZMA_PROCESSOR"]) == ("b8581", "cpu")
found = [
    f"{path.relative_to(root)}:{number}"
    for path in sorted(root.glob("[a-z]*/*.*"))
    for number, line in enumerate(path.read_text().splitlines(), 1)
    if given.query in line
]
print(f"\\rFound {len(found)} matches" if found else "\\rNo matches found", file=sys.stderr)
for rank, place in enumerate(found[: int(given.limit)], 1):
    print(f"{rank:2d}. {place}  {'lexical' if given.mode == 'lexical' else '0.1234':<7}")
"""


@posix_only
def test_unch_against_a_stand_in_that_prints_its_documented_format(project, suite):
    program = project.write("bin/unch", f"#!{sys.executable}\n{UNCH}")
    program.chmod(0o755)
    env = {"PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}"}
    result = project.run("--suite", suite, "--tool", "unch", "--profile", "ci", env=env)
    semantic, lexical, nothing = rows(result)
    indexed = result["repositories"][0]["indexed"]
    assert (result["tool"]["version"], indexed["symbol_count"], indexed["file_count"]) == ("0.4.4", 7, 3)
    assert {"llama_build": "b8581", "processor": "cpu"}.items() <= result["tool"]["options"].items()
    assert semantic["hits"] == [{"path": "app/session.py", "line": 4, "score": 0.1234}]
    assert lexical["hits"] == [{"path": "web/cookie.js", "line": 1}]
    assert (paths(nothing), nothing["error"]) == ([], None)


@pytest.mark.parametrize(("tool", "text"), [("bm25s", "open_session"), ("minilm", "start a login")])
def test_a_chunk_tool_meets_a_line_inside_its_chunk(project, tool, text):
    queries = [{"id": "session", "text": text, "expected_hits": ["app/session.py:4"]}]
    suite = project.suite(corpus(files=FILES, queries=queries))
    result = project.run("--suite", suite, "--tool", tool)
    assert {"path": "app/session.py", "line": 1, "end_line": 5}.items() <= rows(result)[0]["hits"][0].items()
    assert (result["quality"]["top1"], result["repositories"][0]["indexed"]["complete"]) == (1, True)


# The keys that probe prints, with its blocks in the order of their files.
PROBE = """
import json, os, sys
blocks = [("app/routes.py", [1, 3], 0.5), ("app/session.py", [4, 5], 2.5)]
results = [{"file": os.path.abspath(file), "lines": lines, "bm25_score": score} for file, lines, score in blocks]
print("probe-code 0.6.0" if sys.argv[1] == "--version" else json.dumps({"results": results}))
"""


@posix_only
def test_probe_against_a_stand_in_gets_a_reference_that_admits_what_is_unknown(project, suite):
    program = project.write("bin/probe", f"#!{sys.executable}\n{PROBE}")
    program.chmod(0o755)
    env = {"PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}"}
    project.samerun("reference", "--suite", suite, "--tool", "probe", "--profile", "untimed", env=env)
    reference = project.read_json("reference.json")
    assert rows(reference)[0]["hits"][0] == {"path": "app/session.py", "line": 4, "end_line": 5, "score": 2.5}
    assert (reference["provisional"], reference["repositories"][0]["indexed"]["complete"]) == (False, None)
    assert "is not known: probe has no index" in (project.folder / "reference.md").read_text("utf-8")


@needs_tmpfs
@pytest.mark.skipif(shutil.which("meilisearch") is None, reason="needs meilisearch")
def test_meilisearch_breaks_its_ties_by_walk_order(project):
    platforms = [project.platform(order, vary={"walk-order": order}) for order in ("sorted", "ntfs")]
    arguments = ["--suite", project.suite(), "--tool", "meilisearch", "--profile", "untimed"]
    tied, unique = project.json("matrix", *arguments, *(f"--platform={name}" for name in platforms))["rows"]
    assert (tied["verdict"], confirmed(tied), unique["verdict"]) == ("tie-break", {"walk-order"}, "same")


@pytest.mark.parametrize(
    ("tool", "released"),
    [("ripgrep", "63f3f835d899e6c2"), ("bm25s", "f735281757e422af"), ("jcodemunch-mcp", "37776ee8fd7535fa")],
)
def test_a_definition_of_each_kind_keeps_its_released_hash(tool, released):
    assert tool_info(load_tool(tool), Resolved(None, None, None)).definition_sha256.startswith(released)
