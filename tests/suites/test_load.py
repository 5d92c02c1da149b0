import json

import pytest

from orchestrator.errors import InputError
from orchestrator.suites.load import load_suite

COMMIT = "ab" * 20
TOML = f"""
suite_id = "mine"
suite_version = 1
[[repositories]]
id = "a/b"
url = "https://example.invalid/a/b.git"
commit = "{COMMIT}"
queries = [{{ id = "walk", text = "Wälk", expected_hits = ["a.go:1", "b.go:2"] }}]
"""


def load(project, content, name="suite.toml"):
    return load_suite(str(project.write(name, content))).suite


def test_the_revision_ignores_format_layout_and_encoding(project):
    query = {"expected_hits": ["./b.go:2", "a.go:1"], "mode": " Auto", "text": "Wälk", "id": "walk"}
    repository = {
        "queries": [query],
        "commit": COMMIT.upper(),
        "url": "https://example.invalid/a/b.git",
        "id": "a/b",
    }
    as_json = json.dumps(
        {"repositories": [repository], "description": "New.", "suite_version": 1, "suite_id": "mine"}
    )
    savings = [
        TOML.replace("\n", "\r\n").encode("utf-8-sig"),
        TOML.encode("utf-16"),
        TOML.replace(" = ", "="),
    ]
    revisions = {load(project, content).revision for content in (TOML, *savings)}
    assert revisions == {load(project, as_json, "suite.json").revision}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Wälk", "Walk"),
        ("b.go:2", "b.go:3"),
        (COMMIT, "cd" * 20),
        ("b.git", "c.git"),
        ("version = 1", "version = 1\nlimit = 5"),
    ],
)
def test_the_revision_follows_the_meaning(project, old, new):
    assert load(project, TOML).revision != load(project, TOML.replace(old, new)).revision


@pytest.mark.parametrize(
    ("old", "new", "parts"),
    [
        (
            "expected_hits",
            "expected_hit",
            ["repositories[0].queries[0]", "line 8", "Did you mean `expected_hits`?"],
        ),
        ('suite_id = "mine"', "", ["`suite_id` is missing"]),
        ("suite_version = 1", 'suite_version = "one"', ["at suite_version", "expected `int`"]),
        ("suite_version = 1", "suite_version = ", ["not valid TOML", "line 3"]),
        ("suite_version = 1", "suite_version =\xa01", ["line 3", r"'suite_version =\xa01'"]),
        (TOML, "", ["is empty"]),
        (COMMIT, "main", ["repositories[0].commit", "git rev-parse"]),
        ("url =", "package =", ["two kinds of pin"]),
        ("Wälk", " ", ["queries[0].text", "blank"]),
        ("}]", '}, { id = "walk", text = "x" }]', ["`walk` is used 2 times"]),
    ],
)
def test_a_mistake_is_named_with_its_file_place_and_remedy(project, old, new, parts):
    with pytest.raises(InputError) as caught:
        load(project, TOML.replace(old, new))
    assert all(part in str(caught.value) for part in ["suite.toml", *parts]), caught.value
    assert caught.value.remedy


def test_another_encoding_or_a_repeated_key_is_never_guessed_at(project):
    with pytest.raises(InputError, match="line 8: is not valid UTF-8"):
        load(project, TOML.encode("cp1252"))
    with pytest.raises(InputError, match="`suite_id` stands twice"):
        load(project, '{"suite_id": "a", "suite_id": "b"}', "suite.json")


def test_the_projects_suite_shadows_the_built_in_one(project):
    assert load_suite("demo").suite.suite_id == "samerun-demo"
    project.write("suites/demo.toml", TOML)
    assert load_suite("demo").suite.suite_id == "mine"
