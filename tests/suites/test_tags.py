import pytest

from orchestrator.suites.load import load_suite
from tests.support import git


@pytest.fixture
def tagged(project):
    """A repository's folder and its entry, and the suite `tiny` that pins it by the annotated tag v1."""
    repository = project.repository()
    folder = project.folder / "repositories" / "corpus"
    git(folder, "tag", "-a", "-m", "One", "v1")
    git(folder, "commit", "-q", "--allow-empty", "-m", "Later")
    project.suite({**repository, "commit": "v1"})
    return folder, repository


def run(project, **options):
    return project.samerun("run", "--suite", "tiny", "--profile", "untimed", "--out", "r.json", **options)


def test_a_tag_warns_until_it_is_locked_and_is_refused_once_moved(project, tagged):
    folder, repository = tagged
    assert "pinned by the tag `v1`, which can move" in run(project).stderr
    measured = project.read_json("r.json")["repositories"][0]
    assert (measured.get("pin"), measured["head"]) == (None, repository["commit"])

    (lock,) = project.json("suite", "lock", "tiny")["locks"]
    assert lock["revision"] == load_suite(project.suite(repository, name="by-commit")).suite.revision
    assert "warning" not in run(project).stderr
    assert project.read_json("r.json")["suite"]["revision"] == lock["revision"]

    git(folder, "tag", "-f", "v1")
    before = project.read_json("suites/tiny.lock.json")
    for command in (("suite", "lock", "tiny"), ("suite", "check", "tiny"), ("run", "--suite", "tiny")):
        done = project.samerun(*command, code=2)
        assert "has moved" in done.stdout + done.stderr
    assert project.read_json("suites/tiny.lock.json") == before

    project.suite({**repository, "commit": "v1"}, suite_version=2)
    assert "has moved" in run(project, code=2).stderr
    assert "has moved since the earlier version" in project.samerun("suite", "lock", "tiny").stderr
    assert load_suite("tiny").suite.repositories[0].pin == git(folder, "rev-parse", "HEAD")


def test_a_locked_tag_needs_no_network_but_must_not_be_gone(project, tagged):
    folder, _ = tagged
    project.samerun("suite", "lock", "tiny")
    project.samerun("suite", "check", "tiny", "--require-lock")
    git(folder, "tag", "-d", "v1")
    assert "no longer in" in run(project, code=2).stderr
    folder.rename(folder.with_name("away"))
    project.samerun("suite", "check", "tiny", "--require-lock")


def test_a_branch_is_no_pin(project, tagged):
    folder, repository = tagged
    git(folder, "branch", "release")
    project.suite({**repository, "commit": "release"})
    assert "neither a full commit id nor a tag" in project.samerun("suite", "lock", "tiny", code=2).stderr
    assert not (project.folder / "suites/tiny.lock.json").exists()
