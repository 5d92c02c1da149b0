"""`samerun suite mine`, on histories that the tests write."""

import pytest
import tomli

from tests.support import git

WORDS = ["parse", "render", "connect", "retry", "close", "encode", "decode", "escape"]
SOURCE = "".join(f"def {word}(value):\n    return '{word}'\n\n\n" for word in WORDS)


class Repository:
    def __init__(self, project):
        project.repository("app", {"core.py": SOURCE, "README.md": "Read me.\n"})
        self.folder = project.folder / "repositories" / "app"
        self.first = self.git("rev-parse", "HEAD")

    def git(self, *arguments):
        return git(self.folder, *arguments)

    def commit(self, message, path, old, new):
        file = self.folder / path
        file.write_text(file.read_text("utf-8").replace(old, new) if old else new, "utf-8")
        self.git("add", "-A")
        self.git("commit", "-q", "-m", message)
        return self.git("rev-parse", "HEAD")

    def change(self, word, path="core.py", message=""):
        return self.commit(message or f"Let {word} keep its value (#7)", path, f"'{word}'", "value")


@pytest.fixture
def app(project):
    return Repository(project)


def mined_repository(project, path="suites/app-mined.toml"):
    return tomli.loads((project.folder / path).read_text("utf-8"))["repositories"][0]


def test_a_mined_suite_checks_and_runs_and_accounts_for_every_commit(project, app):
    used = [app.change("parse")]
    app.commit("Explain how to install", "README.md", "Read", "Install")
    app.commit("Add a cache for values", "cache.py", "", "SIZE = 1\n")
    app.commit("Make the cache larger", "cache.py", "1", "2")
    app.commit("Make room at the top", "core.py", "def parse", "\n\n\ndef parse")
    app.git("revert", "--no-edit", app.change("escape"))
    app.git("mv", "core.py", "naïve name.py")
    app.git("commit", "-q", "-m", "Give the module another name")
    app.git("checkout", "-q", "-b", "side")
    used.append(
        app.change("render", "naïve name.py", "Let core.py render\n\nSigned-off-by: A <a@example.com>")
    )
    app.git("checkout", "-q", "-")
    app.git("merge", "-q", "--no-ff", "-m", "Take the side branch", "side")
    app.commit("Start a new core module", "core.py", "", "LIMIT = 1\n")
    app.commit("Raise the new limit", "core.py", "1", "2")
    used += [app.change(word, "naïve name.py") for word in WORDS[2:7]]

    said = project.json("suite", "mine", app.folder)

    mined = mined_repository(project)
    assert (mined["commit"], mined["hide_origin"]) == (app.first, True)
    assert [query["id"] for query in mined["queries"]] == [commit[:12] for commit in used]
    assert [list(query.values())[1:] for query in mined["queries"][:2]] == [
        ["Let parse keep its value", ["core.py:1-2"], "describes-change"],
        ["Let core.py render", ["core.py:5-6"], "names-file"],
    ]
    dropped = {reason: count for reason, count in said["repositories"][0]["dropped"].items() if count}
    assert dropped == {"merge": 1, "revert": 2, "mechanical": 1, "no_source": 1, "not_at_pin": 5}
    assert len(used) + sum(dropped.values()) == int(app.git("rev-list", "--count", f"{app.first}..HEAD"))
    assert "too short for 100" in said["notes"][0]
    project.samerun("suite", "check", "app-mined")
    assert project.run("--suite", "app-mined")["quality"]["mrr"] == 1


def test_the_pin_is_recent_and_comes_before_every_commit_used(project, app):
    app.git("checkout", "-q", "-b", "old")
    app.change("escape")
    app.git("checkout", "-q", "-")
    commits = [app.change(word) for word in WORDS[:5]]
    app.git("merge", "-q", "-m", "Take the old branch", "old")

    said = project.json("suite", "mine", app.folder, "--queries", 3, "--out", "three.json")

    mined = project.read_json("three.json")["repositories"][0]
    assert mined["commit"] == commits[1]
    assert [query["id"] for query in mined["queries"]] == [commit[:12] for commit in commits[2:]]
    assert said["repositories"][0]["dropped"]["not_after_pin"] == 1


def test_the_same_history_gives_the_same_suite_whatever_came_later_and_whatever_git_is_told(project, app):
    last = [app.change(word) for word in WORDS[:7]][-1]
    project.samerun("suite", "mine", app.folder, "--out", "one.toml")
    app.change("escape")
    app.git("config", "diff.interHunkContext", "50")
    app.git("config", "diff.external", "false")
    project.write(app.folder / ".gitattributes", "* binary\n")
    settings = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "color.ui", "GIT_CONFIG_VALUE_0": "always"}

    project.samerun("suite", "mine", f"{app.folder}@{last}", "--out", "two.toml", env=settings)
    project.samerun("suite", "mine", f"{app.folder.as_uri()}@{last}", "--out", "by-url.toml")

    assert (project.folder / "one.toml").read_bytes() == (project.folder / "two.toml").read_bytes()
    by_url = mined_repository(project, "by-url.toml")
    assert by_url == {**mined_repository(project, "one.toml"), "url": app.folder.as_uri()}


def test_what_cannot_be_mined_is_refused_and_nothing_is_written(project, app):
    for word in WORDS[:3]:
        app.change(word)
    git(project.folder, "clone", "-q", "--depth=2", app.folder.as_uri(), "shallow")
    git(project.folder, "init", "-q", "empty")
    refusals = {
        "too short": [app.folder],
        "--unshallow": ["shallow"],
        "has no commit `HEAD`": ["empty"],
        "has no commit `v9`": [f"{app.folder}@v9"],
        "is no folder": ["absent"],
        "cannot be read": [(project.folder / "absent").as_uri()],
        "more than once": [app.folder, app.folder],
        ".toml or .json": [app.folder, "--queries", 1, "--out", "suites/mined.txt"],
    }
    for words, arguments in refusals.items():
        assert words in project.samerun("suite", "mine", *arguments, code=2).stderr
    assert not (project.folder / "suites").exists()


def test_init_offers_it_and_an_earlier_suite_is_not_replaced(project, app):
    app.change("parse")
    project.folder = app.folder
    assert "samerun suite mine ." in project.samerun("init").stdout
    assert "labels are mined" in project.samerun("suite", "mine", ".", "--queries", 1).stdout
    assert mined_repository(project)["url"] == ".."
    assert "exists already" in project.samerun("suite", "mine", ".", "--queries", 1, code=2).stderr
