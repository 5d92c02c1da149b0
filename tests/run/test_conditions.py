import json
import sys

import pytest

from tests.support import TIED_FILES, corpus, needs_tmpfs, posix_only

EXPECTED = {
    "sorted": ["Beta.py", "Zeta.py", "_gamma.py", "alpha.py", "delta.py"],
    "reversed": ["delta.py", "alpha.py", "_gamma.py", "Zeta.py", "Beta.py"],
    "ntfs": ["alpha.py", "Beta.py", "delta.py", "Zeta.py", "_gamma.py"],
}


@pytest.fixture
def no_tmpfs(tmp_path):
    return {"SAMERUN_TMPFS": str(tmp_path / "absent")}


def walked(result):
    return [hit["path"] for hit in result["repositories"][0]["queries"][0]["hits"]]


def observed(project, expression, *arguments, files=TIED_FILES, **options):
    tool = project.tool(before="import locale, pathlib, shutil", after=f'answer["seen"] = {expression}')
    result = project.run("--suite", project.suite(corpus(files=files)), "--tool", tool, *arguments, **options)
    return json.loads(result["repositories"][0]["queries"][0]["payloads"][0]["text"])["seen"]


@needs_tmpfs
@pytest.mark.parametrize("order", EXPECTED)
def test_tmpfs_sets_the_order(project, order):
    result = project.run(
        "--suite", project.suite(), "--tool", project.tool(), "--vary", f"walk-order={order}"
    )
    assert walked(result) == EXPECTED[order]
    assert [result["repositories"][0]["walk"][key] for key in ("order", "method")] == [order, "tmpfs"]
    assert result["platform"]["simulated"]


def test_without_tmpfs_the_hook_serves_python_tools(project, no_tmpfs):
    listings = '[os.listdir(root), [path.name for path in pathlib.Path(root).glob("*.py")]]'
    listed, globbed = observed(project, listings, "--vary", "walk-order=reversed", env=no_tmpfs)
    assert [name for name in listed if name.endswith(".py")] == globbed == EXPECTED["reversed"]
    assert walked(project.read_json("result.json")) == EXPECTED["reversed"]


@pytest.mark.parametrize(
    ("search", "reason"),
    [
        (["git", "grep", "-l", "{query}"], "serves only Python tools"),
        (["{python}", "-I", "-c", "import os; print(*os.listdir())", "{query}"], "listed no folder"),
    ],
)
def test_without_tmpfs_other_tools_are_refused(project, no_tmpfs, search, reason):
    tool = project.tool(search=search, hits={"pattern": "^(?P<path>.+)$"})
    result = project.run(
        "--suite", project.suite(), "--tool", tool, "--vary", "walk-order=reversed", env=no_tmpfs, code=3
    )
    assert all(reason in query["error"] for query in result["repositories"][0]["queries"])


def test_a_recorded_walk_is_replayed_exactly(project):
    arguments = ["--suite", project.suite(), "--tool", project.tool()]
    for vary in ([], ["--vary", "walk-order=shuffle:7"]):
        recorded = project.run(*arguments, *vary, out="recorded.json")
        replayed = project.run(*arguments, "--vary", "walk-order=recorded:recorded.json")
        assert walked(replayed) == walked(recorded)
        assert replayed["repositories"][0]["walk"]["digest"] == recorded["repositories"][0]["walk"]["digest"]


def test_the_environment_is_allow_listed_and_the_home_is_fresh(project):
    expression = '[dict(os.environ), os.listdir(os.path.expanduser("~"))]'
    env, home = observed(project, expression, env={"PRIVATE_SETTING": "x", "PYTHONHASHSEED": "5"})
    assert "PRIVATE_SETTING" not in env
    assert (env["PYTHONHASHSEED"], env["DO_NOT_TRACK"], env["HOME"], home) == ("0", "1", "<home>", [])


@pytest.mark.parametrize(
    ("vary", "expression", "expected"),
    [
        ("hash-seed=4000000000", 'os.environ["PYTHONHASHSEED"]', "4000000000"),
        ("git=absent", 'shutil.which("git")', None),
        pytest.param("git=absent", 'bool(shutil.which("sh"))', True, marks=posix_only),
        ("encoding=cp1252", 'pathlib.Path(root, "a.py").read_text()', "Ã©"),
        ("root-path=150", "len(root)", 150),
        ("root-path=with space", "pathlib.Path(root).parent.name", "with space"),
    ],
)
def test_a_condition_reaches_the_tool(project, vary, expression, expected):
    assert observed(project, expression, "--vary", vary, files={"a.py": "é"}) == expected


@posix_only
def test_a_command_gets_no_pipe_to_mistake_for_its_input(project):
    assert observed(project, 'os.path.samestat(os.fstat(0), os.stat("/dev/null"))')


def test_a_query_reaches_the_tool_as_it_was_written(project):
    text = "-x $(touch y) `z` %PATH% {root} \"é\" 'a' | <|endoftext|>\nnext"
    suite = project.suite(corpus(queries=[{"id": "odd", "text": text}]))
    result = project.run("--suite", suite, "--tool", project.tool(after='answer["query"] = query'))
    assert json.loads(result["repositories"][0]["queries"][0]["payloads"][0]["text"])["query"] == text


@pytest.mark.skipif(sys.platform != "linux", reason="other file systems may refuse a name that is not NFC")
def test_paths_are_made_relative_and_nfc(project):
    suite = project.suite(corpus(files={"cafe\u0301/a.py": "handle"}))
    tool = project.tool(after='for hit in results: hit["file"] = os.path.join(root, hit["file"])')
    assert walked(project.run("--suite", suite, "--tool", tool)) == ["caf\u00e9/a.py"]
