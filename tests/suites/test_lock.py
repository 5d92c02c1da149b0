import json

import pytest

from orchestrator.errors import InputError
from orchestrator.suites.load import load_suite
from orchestrator.suites.lock import lock_state, lock_suite

QUERY = {"id": "q", "text": "handle", "mode": "auto", "expected_hits": ["a.py:1"]}
REPOSITORY = {"id": "r", "url": "https://example.invalid/r.git", "commit": "a" * 40, "queries": [QUERY]}


def with_query(**changes):
    return [{**REPOSITORY, "queries": [{**QUERY, **changes}]}]


CHANGES = {
    "text": {"repositories": with_query(text="handler")},
    "mode": {"repositories": with_query(mode="lexical")},
    "hit": {"repositories": with_query(expected_hits=["a.py:2"])},
    "added query": {"repositories": [{**REPOSITORY, "queries": [QUERY, {**QUERY, "id": "other"}]}]},
    "pin": {"repositories": [{**REPOSITORY, "commit": "b" * 40}]},
    "url": {"repositories": [{**REPOSITORY, "url": "https://example.invalid/fork.git"}]},
    "added repository": {"repositories": [REPOSITORY, {**REPOSITORY, "id": "other"}]},
    "limit": {"limit": 5},
}


def saved(project, **changes):
    return load_suite(project.suite(REPOSITORY, **changes))


@pytest.mark.parametrize("changes", CHANGES.values(), ids=CHANGES)
def test_a_change_of_meaning_needs_a_new_version(project, changes):
    first = lock_suite(saved(project))
    changed = saved(project, **changes)
    assert lock_state(changed).status == "changed"
    with pytest.raises(InputError, match="set `suite_version` to 2"):
        lock_suite(changed)

    second = lock_suite(saved(project, **changes, suite_version=2))
    recorded = project.read_json("suites/tiny.lock.json")
    assert recorded == {"revisions": {"tiny": {"1": first.revision, "2": second.revision}}}


def test_layout_and_descriptions_are_free_to_change(project):
    file = saved(project)
    lock_suite(file)
    data = {**project.read_json(file.path), "description": "Reworded."}
    project.write(file.path, json.dumps(data, indent=4, sort_keys=True).replace("\n", "\r\n"))
    assert lock_state(load_suite("tiny")).status == "locked"


def test_an_earlier_version_cannot_be_reused(project):
    lock_suite(saved(project))
    lock_suite(saved(project, limit=5, suite_version=2))
    with pytest.raises(InputError, match="set `suite_version` to 3"):
        lock_suite(saved(project, limit=5))


def test_a_renamed_suite_keeps_the_record_of_its_old_id(project):
    lock_suite(saved(project))
    lock_suite(saved(project, suite_id="renamed", limit=5))
    assert lock_state(saved(project, limit=5)).status == "changed"


@pytest.mark.parametrize("content", ["<<<<<<< HEAD\n", "{}", '{"revisions": {"tiny": {"1": "abc"}}}'])
def test_a_damaged_lock_is_named_and_left_alone(project, content):
    lock = project.write("suites/tiny.lock.json", content)
    with pytest.raises(InputError, match=r"tiny\.lock\.json"):
        lock_suite(saved(project))
    assert lock.read_text() == content


def test_the_life_of_a_suite_on_the_command_line(project):
    repository = project.repository()
    suite = project.suite(repository)
    assert "unlocked" in project.samerun("suite", "check", suite).stdout
    assert "is not locked" in project.samerun("suite", "check", suite, "--require-lock", code=1).stdout

    (lock,) = project.json("suite", "lock", suite)["locks"]
    assert lock["revision"][:12] in project.samerun("suite", "lock", suite).stdout
    project.samerun("suite", "check", suite, "--require-lock")

    edited = {**repository, "queries": repository["queries"][:1]}
    project.suite(edited)
    assert "set `suite_version` to 2" in project.samerun("suite", "check", suite, code=1).stdout
    assert "set `suite_version` to 2" in project.samerun("suite", "lock", suite, code=2).stderr

    project.suite(edited, suite_version=2)
    project.samerun("suite", "check", suite)
