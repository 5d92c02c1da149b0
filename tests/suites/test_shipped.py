from collections import Counter

import pytest

from orchestrator.catalog import available
from orchestrator.suites.load import load_suite
from orchestrator.suites.lock import lock_state

CORE = ["gorilla/mux", "developit/mitt", "expressjs/morgan", "pallets-eco/blinker"]
SMALL = ["sindresorhus/p-queue", "expressjs/cors", "theskumar/python-dotenv"]
SIZES = {
    "demo": dict.fromkeys(["cachelib", "httpcore", "markdown-it-py"], 6),
    "smoke": dict.fromkeys(CORE, 3),
    "ci": dict.fromkeys([*CORE, *SMALL, "sindresorhus/p-limit"], 4),
    "default": {**dict(zip(CORE, [39, 28, 31, 31], strict=True)), **dict.fromkeys([*SMALL, "go-chi/chi"], 8)},
    "token-efficiency": dict.fromkeys(["expressjs/express", "fastapi/fastapi", "gin-gonic/gin"], 5),
}

# In an empty project, only the built-in suites are found.
pytestmark = pytest.mark.usefixtures("project")


def repositories(name):
    return load_suite(name).suite.repositories


def test_these_are_all_the_suites():
    assert available("suites").keys() == SIZES.keys()


@pytest.mark.parametrize("name", SIZES)
def test_it_is_pinned_and_locked_at_its_size(name):
    file = load_suite(name)
    assert file.suite.suite_id == f"samerun-{name}"
    assert lock_state(file).status == "locked"
    assert {repository.id: len(repository.queries) for repository in file.suite.repositories} == SIZES[name]
    assert all(repository.pin for repository in file.suite.repositories)


@pytest.mark.parametrize("name", ["demo", "smoke", "ci", "default"])
def test_every_query_is_its_own_and_labelled(name):
    assert "model-labelled" in load_suite(name).suite.description
    for repository in repositories(name):
        assert all(query.expected_hits for query in repository.queries)
        assert len({query.text for query in repository.queries}) == len(repository.queries)


def test_the_mode_mix_of_ci():
    modes = [Counter(query.mode for query in repository.queries) for repository in repositories("ci")]
    assert sum(modes, Counter()) == {"semantic": 9, "auto": 15, "lexical": 8}
    assert all(mix["lexical"] == 1 for mix in modes)


@pytest.mark.parametrize(("small", "large"), [("smoke", "ci"), ("ci", "default")])
def test_a_smaller_suite_samples_the_larger(small, large):
    larger = {repository.id: repository for repository in repositories(large)}
    for repository in repositories(small):
        if repository.id != "sindresorhus/p-limit":
            assert repository.pin == larger[repository.id].pin
            assert all(query in larger[repository.id].queries for query in repository.queries)


def test_token_efficiency_asks_the_same_of_every_repository():
    suite = load_suite("token-efficiency").suite
    queries = suite.repositories[0].queries
    assert suite.limit == 5
    assert all(repository.queries == queries for repository in suite.repositories)
    assert all(query.id == query.text.replace(" ", "-") and not query.expected_hits for query in queries)


def test_the_demos_hits_are_declarations_in_its_wheels(project):
    (check,) = project.json("suite", "check")["suites"]
    assert check["lock"]["suite_id"] == "samerun-demo"
    assert len(check["hits"]) == 25
    assert all(hit["text"].startswith(("def ", "async def ")) for hit in check["hits"])


def test_the_demo_shows_ties_on_every_machine(project):
    # Neither order depends on this machine's file system.
    for order in ("ntfs", "apfs"):
        project.run("--vary", f"walk-order={order}", out=f"{order}.json")
    verdicts = Counter(row["verdict"] for row in project.json("compare", "ntfs.json", "apfs.json")["rows"])
    assert verdicts.keys() == {"same", "tie-break"}
    assert verdicts["tie-break"] >= 5
