import pytest

from orchestrator.errors import InputError
from orchestrator.run.plan import PROFILES, Plan
from orchestrator.run.suite_options import check_suite_options
from orchestrator.tools.load import load_tool
from tests.suites.label_files import saved_suite, written_out
from tests.support import Project

SEARCH = ["find", "{query}"]
SIZE = {"size": 1}


def check(folder, tool, of_repository, of_queries, typed=()):
    repository = {**written_out()[0], "options": of_repository}
    for query, options in zip(repository["queries"], of_queries, strict=True):
        query["options"] = options
    definition = load_tool(str(Project(folder).write("tool.json", {"search": SEARCH, **tool})))
    check_suite_options(
        Plan(saved_suite(folder, repositories=[repository]), definition, PROFILES["ci"]), typed
    )


@pytest.mark.parametrize(
    ("tool", "of_repository", "of_queries", "typed"),
    [
        ({"search": [*SEARCH, "{size}"]}, {}, [SIZE, SIZE], ()),
        ({"search": [*SEARCH, "{size}"], "options": SIZE}, {}, [SIZE, {}], ["size"]),
        ({"search": [*SEARCH, "{size}"], "index": ["make", "{size}"]}, SIZE, [SIZE, {}], ()),
        ({}, SIZE, [{"unused": True}, {}], ()),
    ],
)
def test_options_that_reach_the_tool_pass(tmp_path, tool, of_repository, of_queries, typed):
    assert check(tmp_path, tool, of_repository, of_queries, typed) is None


@pytest.mark.parametrize(
    ("tool", "of_repository", "of_queries", "message"),
    [
        ({}, {"limit": 5}, [{}, {}], "`limit` is a built-in placeholder"),
        ({"search": [*SEARCH, "{size}"]}, {}, [SIZE, {}], "query `q2`: has no option `size`"),
        ({"index": ["make", "{size}"], "options": SIZE}, {}, [SIZE, {}], "once for a whole repository"),
        (
            {"search": None, "batch": ["all", "{queries}", "{run}", "{size}"]},
            {},
            [SIZE, SIZE],
            "whole repository",
        ),
        ({"version": ["find", "{size}"], "options": SIZE}, SIZE, [{}, {}], "once for a whole platform"),
        ({"options": SIZE, "choices": {"size": [1, 2]}}, {"size": 3}, [{}, {}], "cannot be `3`"),
        (
            {"options": SIZE, "conditions": {"cap": {"option": "size", "values": [9]}}},
            SIZE,
            [{}, {}],
            "`cap`",
        ),
    ],
)
def test_an_option_that_would_be_missing_or_passed_over_is_refused(
    tmp_path, tool, of_repository, of_queries, message
):
    with pytest.raises(InputError, match=message):
        check(tmp_path, tool, of_repository, of_queries)


def test_a_flag_that_the_suite_always_overrules_is_refused(project):
    suite = project.suite({**project.repository(), "options": {"k1": 2}})
    refused = project.samerun("run", "--suite", suite, "--tool-option", "k1=1", code=2)
    assert "--tool-option k1: has no effect" in refused.stderr
