import pytest

from orchestrator.suites.load import load_suite
from tests.suites.label_files import REPOS, REPOS_CSV, SHAPES, TASKS, saved_suite, tasks_of, written_out
from tests.support import git

COMMITS = {repo["repo"]: repo for repo in REPOS}
LAYOUTS = {
    **{name: {"repos.csv": REPOS_CSV, **files} for name, (files, _) in SHAPES.items() if name != "a filter"},
    "all in each record": {"q.json": [{**task, **COMMITS[task["repo"]]} for task in TASKS]},
    "two lists in one file": {"q.json": {"repos": REPOS, "tasks": TASKS}},
    "queries in each repository": {"q.json": [{**repo, "cases": tasks_of(repo)} for repo in REPOS]},
    "repositories by name": {
        "repos.json": {repo["repo"]: {"url": repo["url"], "sha": repo["commit"]} for repo in REPOS},
        "q.json": TASKS,
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_guess_reads_the_same_suite(project, layout):
    paths = [project.write(f"bench/{name}", content) for name, content in LAYOUTS[layout].items()]
    shown = project.samerun("suite", "import", *paths, "--out", "suites/new.toml").stdout
    assert "3 queries of 2 repositories" in shown and "route, or 404" in shown and "`relevant`" in shown
    assert (
        load_suite("new").suite.revision
        == saved_suite(project.folder, repositories=written_out()).suite.revision
    )


@pytest.mark.parametrize(
    ("name", "content", "grades"),
    [
        ("q.json", {"where is it": ["a.py", "b.py"]}, []),
        ("q.tsv", "query\tfile\tgrade\nwhere is it\ta.py\t2\nwhere is it\tb.py\t0\n", [2, 0]),
    ],
)
def test_queries_without_ids(project, name, content, grades):
    project.samerun("suite", "import", project.write(name, content), project.write("r.json", REPOS[:1]))
    (query,) = load_suite("project").suite.repositories[0].queries
    assert (query.id, query.places) == ("where-is-it", ["a.py", "b.py"])
    assert [label.grade for label in query.graded] == grades


def test_what_cannot_be_guessed_is_named(project):
    project.write("cases.json", [{"ask": "where is it", "symbols": ["main"]}])
    gaps = project.json("suite", "import", "cases.json", code=1)["not_guessed"]
    assert [gap.split(",")[0] for gap in gaps] == [
        "`text`",
        "`expected_hits` or `relevant`",
        "the repositories",
    ]
    assert "`ask`, `symbols`" in gaps[0]
    assert "exists already" in project.samerun("suite", "import", "cases.json", code=2).stderr
    assert (
        "is an input"
        in project.samerun("suite", "import", "cases.json", "--out", "cases.json", code=2).stderr
    )


def test_labels_of_the_projects_own_files_pin_the_project(project):
    project.write("a.py", "def main(): ...\n")
    project.write("cases.csv", "Question,Expected File\nwhere is main,a.py:1\n")
    git(project.folder, "init", "-q")
    git(project.folder, "add", "-A")
    git(project.folder, "commit", "-qm", "Start")
    project.samerun("suite", "import", "cases.csv")
    project.write("suites/labels.json", [{"query": "main", "file": "a.py"}])
    project.samerun("suite", "import", "suites/labels.json", "--out", "suites/other.toml")
    assert "1 of 1 expected hit found" in project.samerun("suite", "check").stdout
    refused = project.samerun("run", "--suite", "cases", "--out", "cases.csv", code=2)
    assert "is an input" in refused.stderr
