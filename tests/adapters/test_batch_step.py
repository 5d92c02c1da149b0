"""A maintainer's own benchmark script, through every command."""

import json
import re
import textwrap
from pathlib import Path

import pytest

from orchestrator.errors import InputError
from orchestrator.tools.load import load_tool
from tests.adapters.support import paths, rows
from tests.explain.experiments import confirmed
from tests.support import QUERIES, git, needs_tmpfs

GUIDE = (Path(__file__).parents[2] / "docs/guide.md").read_text(encoding="utf-8")
# The guide's example, so that it is known to work.
DEFINITION, SCRIPT = re.findall(
    r"```\w+\n(.*?)```", GUIDE.partition("## Run your benchmark script")[2], re.S
)[:2]
SORTED_SCRIPT = SCRIPT.replace('Path(root).rglob("*.py")', 'sorted(Path(root).rglob("*.py"), key=str)')


def batch_tool(project, script=SCRIPT, keys=""):
    project.write("tools/bench.py", script)
    project.write("tools/mybench.toml", DEFINITION + keys)
    return "mybench"


def in_two_walk_orders(project, tool, suite, code=0):
    platforms = [project.platform(order, vary={"walk-order": order}) for order in ("sorted", "ntfs")]
    arguments = ["--suite", suite, "--tool", tool, "--profile", "untimed"]
    return project.json("matrix", *arguments, *(f"--platform={name}" for name in platforms), code=code)[
        "rows"
    ]


def test_what_a_batch_cannot_give_is_absent_in_every_format(project):
    arguments = ["--suite", project.suite(), "--tool", batch_tool(project)]
    project.samerun("run", *arguments, "--out", "result.json")
    result = project.read_json("result.json")
    assert (paths(rows(result)[1]), result["quality"]["queries"]) == (["pkg/only.py"], 2)
    assert len(result["repositories"][0]["batch_ms"]) == 5 and result["timing"]["batch_ms"] > 0
    assert result["timing"]["warm_search_ms"] is None and not any(row["search_ms"] for row in rows(result))
    assert set(result["usage"].values()) == {None}
    for format in ("text", "markdown", "html"):
        shown = project.samerun("report", "result.json", "--format", format).stdout
        assert "batch" in shown and not re.search(
            "warm search|stable tokens|samerun vocabulary|grep-top", shown
        )
    assert " time=" not in project.samerun("report", "result.json", "--format", "junit").stdout


def test_try_shows_the_run_beside_its_hits(project):
    shown = project.samerun("try", "unique", "--suite", project.suite(), "--tool", batch_tool(project)).stdout
    assert "unique Q0 pkg/only.py 1 1 mybench" in shown and re.search(r"1 +pkg/only.py +1", shown)


@needs_tmpfs
def test_a_tie_across_the_limit_is_confirmed_as_walk_order(project):
    tied, unique = in_two_walk_orders(project, batch_tool(project), project.suite(limit=2))
    assert (tied["verdict"], confirmed(tied), unique["verdict"]) == ("tie-break", {"walk-order"}, "same")


@pytest.mark.parametrize("takes_limit", [True, False])
def test_a_script_with_a_limit_of_its_own_is_not_taken_to_have_listed_everything(project, takes_limit):
    tool = batch_tool(project, SCRIPT.replace("int(limit)", "3"))
    if not takes_limit:
        project.write("tools/mybench.toml", DEFINITION.replace("{limit}", "3"))
    result = project.run("--suite", project.suite(limit=2), "--tool", tool)
    assert [row["ranking"]["exhausted"] for row in rows(result)] == [False, True]


def test_a_script_that_ranks_otherwise_in_a_later_round_is_flaky(project):
    alternate = 'flag = Path(root, "flag"); odd = flag.exists(); flag.touch()\nwith open'
    script = SORTED_SCRIPT.replace("with open", alternate).replace("enumerate(best,", "enumerate(best[odd:],")
    project.samerun(
        "run", "--suite", project.suite(), "--tool", batch_tool(project, script), "--out", "r.json"
    )
    assert all(row["other_round"] is not None for row in rows(project.read_json("r.json")))


@pytest.mark.parametrize(
    ("script", "said"),
    [
        (SCRIPT + "raise OSError('disk full')", "batch command exited with code 1: OSError: disk full"),
        ("print('no such model')", "without writing `{run}`: no such model"),
        (SCRIPT + "print('done', file=open(run, 'a'))", "Line 7 of the run"),
        (SCRIPT.replace('query["id"]', 'query["id"].upper()'), "`HANDLE`, which was not asked"),
        # The first round's file must not pass for the second's.
        ("import os\nif os.path.exists('x'): raise SystemExit\nopen('x', 'w')\n" + SCRIPT, "without writing"),
    ],
    ids=["crash", "no file", "damaged", "other ids", "stale file"],
)
def test_a_script_that_fails_gives_no_figures(project, script, said):
    arguments = ["--suite", project.suite(), "--tool", batch_tool(project, script), "--out", "result.json"]
    project.samerun("run", *arguments, code=3)
    assert all(said in row["error"] and not row["hits"] for row in rows(project.read_json("result.json")))


def test_diff_and_bisect_find_the_commit_that_changed_the_script(project):
    suite, commits = project.suite(), []
    project.write(".gitignore", "repositories\nsamerun-results\n")
    git(project.folder, "init", "-q")
    worse = SORTED_SCRIPT.replace('"*.py"', '"[!o]*.py"')
    for script in (SORTED_SCRIPT, SORTED_SCRIPT + "\n", worse, worse + "\n"):
        batch_tool(project, script)
        git(project.folder, "add", "-A")
        git(project.folder, "commit", "-qm", "Change the script")
        commits.append(git(project.folder, "rev-parse", "HEAD"))
    arguments = ["--suite", suite, "--tool", "mybench"]

    changed = project.json("diff", commits[0], *arguments, "--rounds", 2, "--profile", "ci", code=1)
    found = project.samerun("bisect", commits[0], commits[3], *arguments, code=None).stdout

    assert [row["verdict"] for row in changed["rows"]] == ["same", "real-change"]
    assert re.search(rf"{commits[2][:7]}.*unique|unique.*{commits[2][:7]}", found, re.S)
    assert '"step": "batch"' in json.dumps(changed)


def test_an_adapter_gets_the_suites_options_and_may_return_its_run(project):
    adapter = """
        import json

        def batch(queries, repo, folder, options):
            asked = [json.loads(line) for line in open(queries)]
            assert asked[1] == {"id": "b", "text": "é", "mode": "lexical", "options": {"names": ["x", "y"]}}
            assert (repo, options) == ("corpus", {"folder": "pkg"})
            return {"a": [], "b": [{"path": f"{folder}/only.py"}]}
    """
    project.write("tools/adapter.py", textwrap.dedent(adapter).replace("é", "\\xe9"))
    project.write("tools/mine.json", {"kind": "python", "adapter": "adapter.py", "options": {"folder": "."}})
    queries = [
        {"id": "a", "text": "a"},
        {"id": "b", "text": "é", "mode": "lexical", "options": {"names": ["x", "y"]}},
    ]
    suite = project.suite({**project.repository(queries=queries), "options": {"folder": "pkg"}})
    assert list(map(paths, rows(project.run("--suite", suite, "--tool", "mine")))) == [[], ["pkg/only.py"]]


def test_options_of_a_repository_and_a_query_reach_a_command(project):
    queries = [{**QUERIES[0], "options": {"names": ["a b", "c"]}}, {"id": "long", "text": "x" * 200_000}]
    suite = project.suite({**project.repository(queries=queries), "options": {"names": ["r"], "deep": True}})
    script = (
        "import json, os, sys; size = str(os.path.getsize(sys.argv[1]))\n"
        "print(json.dumps([{'path': path} for path in [*sys.argv[2:], os.environ['AT'], size]]))"
    )
    definition = {
        "search": ["{python}", "-c", script, "{query_file}", "{names}", "--in={names}"],
        "options": {"names": "default", "deep": False},
        "env": {"AT": "{repo} {deep}"},
    }
    project.write("tools/echo.json", definition)
    assert list(map(paths, rows(project.run("--suite", suite, "--tool", "echo")))) == [
        ["a b", "c", "--in=a b,c", "corpus true", "6"],
        ["r", "--in=r", "corpus true", "200000"],
    ]


def test_beside_search_an_adapters_function_named_batch_is_no_step(tmp_path):
    (tmp_path / "adapter.py").write_text("def search(): pass\ndef batch(): pass\n")
    (tmp_path / "tool.json").write_text('{"kind": "python", "adapter": "adapter.py"}')
    assert list(load_tool(str(tmp_path / "tool.json")).tool.steps) == ["search"]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"search": ["find", "{query}"]}, "takes the place of `search`"),
        ({"fetch": ["show", "{path}"]}, "at fetch"),
        ({"batch": ["bench", "{run}"]}, "never passes the queries"),
        ({"batch": ["bench", "{queries}", "{query}"]}, "belongs to one query"),
        ({"batch": ["bench", "{queries}", "{runs}"]}, "Did you mean `run`"),
        ({"hits": {"pattern": "(?P<path>.+)"}}, "no group named `query`"),
        ({"batch": None, "search": ["find", "{query}"], "hits": {"query": "id"}}, "only for `batch`"),
    ],
)
def test_a_mistake_in_the_definition(tmp_path, keys, said):
    (tmp_path / "tool.json").write_text(json.dumps({"batch": ["bench", "{queries}", "{run}"], **keys}))
    with pytest.raises(InputError, match=said):
        load_tool(str(tmp_path / "tool.json"))


def test_a_walk_order_that_was_not_imposed_gives_no_rows(project):
    tool = batch_tool(project, SCRIPT.replace('Path(root).rglob("*.py")', '[Path(root, "alpha.py")]'))
    arguments = ["--suite", project.suite(), "--tool", tool, "--vary", "walk-order=ntfs"]
    result = project.run(*arguments, env={"SAMERUN_TMPFS": str(project.folder / "absent")}, code=3)
    assert all(row["error"] and not row["hits"] for row in rows(result))


def test_verify_claims_no_agreement_of_payloads_that_it_does_not_have(project):
    arguments = ["--suite", project.suite(), "--tool", batch_tool(project, SORTED_SCRIPT)]
    finding = project.json("verify", *arguments, "--no-sweep")["finding"]
    assert "same hits" in finding and "tokens" not in finding and "payloads" not in finding
