"""A tool as it was at a revision of its own repository, on real git histories."""

import dataclasses

import pytest

import samerun
from orchestrator.errors import InputError
from orchestrator.tools.load import load_tool, with_recorded_version, with_version
from orchestrator.tools.revisions import commit_stated
from orchestrator.tools.shipment import resolve_tool
from tests.history.support import SWAPPED, recorded
from tests.support import git


def test_a_revision_is_the_tool_as_it_was_and_leaves_the_work_tree_alone(history, project):
    then = recorded("mine")
    git(project.folder, "tag", "-am", "First", "v1.0")
    head = history.commit(one=SWAPPED)
    project.write("notes.txt", "No part of the tool.")
    assert recorded("mine")[:2] == (head, False)
    history.edit(two=SWAPPED)
    before = git(project.folder, "status", "--porcelain"), (project.folder / ".git/index").read_bytes()

    assert recorded("mine")[:2] == (head, True)
    assert recorded("mine@HEAD~1") == recorded("mine@v1.0") == then == (history.commits[0], False, then[2])
    assert (project.folder / ".git/index").read_bytes() == before[1]
    assert git(project.folder, "status", "--porcelain") == before[0]


def test_a_revision_of_a_shallow_clone_and_of_a_linked_work_tree(history, project, tmp_path):
    then = recorded("mine")
    git(project.folder, "branch", "old")
    history.commit(one=SWAPPED)
    git(tmp_path, "clone", "-q", "--depth=1", "--no-single-branch", project.folder.as_uri(), "shallow")
    git(project.folder, "worktree", "add", "-q", tmp_path / "linked")
    assert recorded(f"{tmp_path}/shallow/tools/mine.json@origin/old") == then
    assert recorded(f"{tmp_path}/linked/tools/mine.json@old") == then


def test_a_revision_has_its_submodules_as_they_were(history, project):
    library = project.repository("library", files={"version": "1"})["url"]
    git(project.folder, "-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "vendor")
    history.commit()
    project.write("vendor/version", "2")
    git(project.folder / "vendor", "commit", "-qam", "Second")
    history.commit()
    assert load_tool("mine@HEAD~1").revision.locate(project.folder / "vendor/version").read_text() == "1"


def test_a_tag_is_a_revision_and_another_number_a_release_of_the_first_package(history, project):
    project.write("tools/mine.json", {**project.read_json("tools/mine.json"), "install": ["library"]})
    git(project.folder, "tag", "1.0")
    assert load_tool("mine@1.0").revision.commit == history.commits[0]
    assert load_tool("mine@2.0").tool.install == ["library==2.0"]


@pytest.mark.parametrize("revision", ["nowhere", "--all", "HEAD:tools", "HEAD~9"])
def test_what_is_no_commit_is_refused(history, revision):
    with pytest.raises(InputError, match="is not a commit"):
        load_tool(f"mine@{revision}")


def test_a_tool_that_is_not_in_the_checkout_has_no_revisions(history, project):
    project.write("tools/mine.json", {"search": ["grep", "{query}"], "describe": ["{tool_dir}/search.py"]})
    assert recorded("mine")[:2] == (None, None)
    with pytest.raises(InputError, match="cannot choose"):
        load_tool("mine@HEAD")


def test_code_that_a_revision_lacks_is_never_taken_from_the_work_tree(history, project):
    git(project.folder, "rm", "-q", "tools/search.py")
    git(project.folder, "commit", "-qm", "Without the tool")
    history.commit()
    with pytest.raises(InputError, match=r"search\.py does not exist at"):
        recorded("mine@HEAD~1")


def test_a_result_can_choose_only_a_commit_of_ones_own_history(history, project):
    fetched = history.commit(one=SWAPPED)
    git(project.folder, "update-ref", "refs/remotes/stranger/main", fetched)
    git(project.folder, "reset", "-q", "--hard", "HEAD~1")
    tool = load_tool("mine")
    assert with_recorded_version(tool, history.commits[0]).revision.commit == history.commits[0]
    for version in (fetched, fetched[:12], "stranger/main", "main", "0" * 40):
        with pytest.raises(InputError):
            with_recorded_version(tool, version)
    assert load_tool("mine@stranger/main").revision.commit == fetched


def test_a_reporters_version_means_ones_own_tag_or_commit(history, project):
    git(project.folder, "tag", "v1.0")
    history.commit()
    stated = [
        commit_stated(load_tool("mine"), each) for each in ("1.0", history.commits[1][:7], "main", "1.1")
    ]
    assert stated == [*history.commits, None, None]


def test_explain_confirms_the_revision_against_a_dirty_work_tree(history, project):
    history.edit(one=SWAPPED)
    base, other = (
        samerun.measure(tool=t, profile="untimed", out=f"{len(t)}.json") for t in ("mine@HEAD", "mine")
    )
    (row,) = (row for row in samerun.explain(base, other).rows if row.verdict != "same")
    (cause,) = (cause for cause in row.causes if cause.proof == "confirmed")
    assert (row.query, cause.name) == ("one", "tool-version")


def test_replay_confirms_the_commit_that_a_reporter_measured(history, project):
    history.commit(one=SWAPPED)
    samerun.measure(tool="mine@HEAD~1", profile="untimed", out="theirs.json")
    samerun.measure(profile="untimed", out="ours.json")
    history.commit(two=SWAPPED)
    found = project.json("triage", "theirs.json", "--reference", "ours.json", "--replay", code=None)
    (row,) = (row for row in found["rows"] if row["verdict"] != "same")
    (cause,) = (cause for cause in row["causes"] if cause["proof"] == "confirmed")
    assert (cause["name"], f"mine@{history.commits[0]}" in cause["command"]) == ("tool-version", True)


def test_a_revision_finds_its_script_under_its_old_name(history, project):
    then = recorded("mine")
    git(project.folder, "mv", "tools/search.py", "tools/renamed.py")
    project.write("tools/mine.json", {"search": ["{python}", "{tool_dir}/renamed.py", "{query}"]})
    git(project.folder, "commit", "-qam", "Rename")
    assert recorded("mine@HEAD@{1}") == then


def test_a_revision_has_its_own_lock_and_says_what_it_takes_from_today(history, project):
    definition = project.read_json("tools/mine.json") | {"install": ["library"]}
    for text, version in (("{", "0"), (definition, "1"), (definition, "2")):
        pins = {"oldest_python": "3.9", "packages": {f"library=={version}": ["sha256:" + "0" * 64]}}
        project.write("tools/mine.json", text)
        project.write("tools/mine.lock.json", {"asked": ["library"], "python": pins} if int(version) else "{")
        history.commit()
    today = load_tool("mine")
    tools = [with_version(today, commit) for commit in history.commits[1:3]]
    tools.append(with_version(dataclasses.replace(today, same_definition=True), history.commits[2]))

    assert [resolve_tool(tool).resolution.versions[:10] for tool in tools] == [f"library=={n}" for n in "212"]
    assert [len(tool.notes) for tool in tools] == [2, 0, 1]
    assert "today's mine.lock.json, because its own does not load" in tools[0].notes[1]


def test_report_orders_revisions_by_history_and_names_one_that_failed(history, project):
    broken, last = history.commit("syntax error"), history.commit(one=SWAPPED)
    names = [commit[:10] for commit in history.commits]
    for commit in (last, history.commits[0], broken):
        samerun.measure(tool=f"mine@{commit}", profile="untimed", out=f"out/{commit}.json")

    def check():
        (trend,) = project.json("report", "out")["trends"]
        assert [(step["release"], step["failed"]) for step in trend["releases"]] == [
            (name, name == broken[:10]) for name in names
        ]
        assert [(row["query"], row["candidates"]) for row in trend["changes"]] == [("one", names[1:])]

    (project.folder / ".git").rename(project.folder / "away")
    check()
    assert f"{names[1]} or {names[2]}" in project.samerun("report", "out").stdout
    for path in (project.folder / "out").glob("*.json"):
        older = project.read_json(path)
        del older["tool"]["commit_depth"], older["tool"]["committed_at"]
        project.write(path, older)
    assert "in the order measured" in project.samerun("report", "out").stdout
    (project.folder / "away").rename(project.folder / ".git")
    check()
