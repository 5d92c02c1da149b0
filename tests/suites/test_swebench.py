import gzip
import json

import pytest

from orchestrator.cache import cache_root
from orchestrator.errors import InputError
from orchestrator.suites.load import load_suite
from orchestrator.suites.patches import changed_files
from tests.support import git


def instance(number, **changes):
    return {
        "repo": "acme/app",
        "instance_id": f"acme__app-{number}",
        "base_commit": str(number) * 40,
        "patch": "--- a/app.py\n+++ b/app.py\n@@ -1 +1 @@\n-a\n+b\n",
        "problem_statement": 'It fails.\r\n"repositories": []',
        **changes,
    }


def json_lines(instances):
    return "".join(json.dumps(one) + "\n" for one in instances).encode()


@pytest.mark.parametrize(
    ("name", "encode"),
    [
        ("dev.json", lambda instances: json.dumps(instances).encode("utf-16")),
        ("dev.json", json_lines),
        ("dev[1].jsonl.gz", lambda instances: gzip.compress(json_lines(instances))),
    ],
)
def test_an_instance_file_is_a_suite(tmp_path, name, encode):
    (tmp_path / name).write_bytes(encode([instance(1), instance(2)]))
    _, second = load_suite(str(tmp_path / name)).suite.repositories
    assert (second.id, second.url, second.pin) == ("acme__app-2", "https://github.com/acme/app.git", "2" * 40)
    (query,) = second.queries
    assert (query.text, query.places) == (instance(2)["problem_statement"], ["app.py"])


def test_a_bad_instance_is_named(tmp_path):
    (tmp_path / "dev.jsonl").write_bytes(json_lines([instance(1), instance(2, patch="see the issue")]))
    with pytest.raises(InputError, match=r"dev.jsonl, line 2.*patch.*not a unified diff"):
        load_suite(str(tmp_path / "dev.jsonl"))


def test_the_labels_are_the_files_that_git_says_the_patch_changes(project):
    before = {
        "query.sql": "-- a/decoy.py\nselect 1\n",
        "with space.py": "a\n",
        'na\u00efve "b".py': "a",
        "moved.py": "stays the same\n",
        "gone.py": "deleted\n",
        "image b/x.bin": b"\0a",
        "untouched.py": "u\n",
    }
    project.repository(files=before)
    folder = project.folder / "repositories" / "corpus"
    for name in ("query.sql", "with space.py", 'na\u00efve "b".py', "new.py"):
        project.write(folder / name, "++ b/decoy.py\ndiff --git a/decoy.py b/decoy.py\n")
    project.write(folder / "image b/x.bin", b"\0b")
    project.write(folder / "empty.py", "")
    git(folder, "mv", "moved.py", "elsewhere.py")
    git(folder, "rm", "-q", "gone.py")
    git(folder, "add", "-A")
    assert sorted(changed_files(git(folder, "diff", "--cached"))) == sorted(before.keys() - {"untouched.py"})


def test_the_embedded_tool_takes_an_issue_that_no_command_line_holds(project):
    repository = project.repository()
    text = "Traceback, line 1\n" * 10_000 + "unique_name"
    one = instance(1, repo=repository["url"], base_commit=repository["commit"], problem_statement=text)
    (measured,) = project.run("--suite", project.write("dev.jsonl", json_lines([one])))["repositories"]
    assert measured["queries"][0]["hits"][0]["path"] == "pkg/only.py"


LOOK_AT_GIT = """
import subprocess, sys
def ask(*arguments):
    return subprocess.run(["git", "-C", sys.argv[1], *arguments], capture_output=True, text=True).stdout.split()
seen = {"objects": ask("cat-file", "--batch-all-objects", "--batch-check=%(objectname)"), "remotes": ask("remote")}
"""


def test_instances_share_a_fetch_and_none_can_reach_its_fix(project):
    url, folder = project.repository()["url"], project.folder / "repositories" / "corpus"
    instances, allowed = [], []
    for number in (1, 2):
        base = git(folder, "rev-parse", "HEAD")
        allowed.append(
            {line.split()[0] for line in git(folder, "rev-list", "--objects", "-1", base).splitlines()}
        )
        project.write(folder / "alpha.py", f"def handle(): return {number}\n")
        git(folder, "commit", "-qam", "Fix")
        git(folder, "tag", f"fixed-{number}")
        patch = git(folder, "diff", base)
        instances.append(
            instance(number, repo=url, base_commit=base, patch=patch, problem_statement="handle")
        )
    project.write("dev.jsonl", json_lines(instances))
    mirrors_before = set((cache_root() / "git").glob("*"))

    record = (
        f"open(os.path.join({str(project.folder)!r}, os.path.basename(root)), 'w').write(json.dumps(seen))"
    )
    project.run("--suite", "dev.jsonl", "--tool", project.tool(before=LOOK_AT_GIT, after=record))
    for one, objects in zip(instances, allowed, strict=True):
        seen = project.read_json(one["instance_id"])
        assert (set(seen["objects"]), seen["remotes"]) == (objects, [])
    assert len(set((cache_root() / "git").glob("*")) - mirrors_before) == 1

    project.samerun("suite", "import", "dev.jsonl", "--only", "*-2")
    assert [repository.id for repository in load_suite("dev").suite.repositories] == ["acme__app-2"]


def test_a_wrong_commit_is_blamed_on_its_own_instance(project):
    repository = project.repository()
    patch = "--- a/alpha.py\n+++ b/alpha.py\n"
    good = instance(1, repo=repository["url"], base_commit=repository["commit"], patch=patch)
    project.write("dev.jsonl", json_lines([instance(2, repo=repository["url"]), good]))
    (checked,) = project.json("suite", "check", "dev.jsonl", code=2)["suites"]
    assert [(hit["repo"], hit["status"]) for hit in checked["hits"]] == [("acme__app-1", "ok")]
    (error,) = checked["errors"]
    assert f"`acme__app-2`: The commit {'2' * 40} is not in" in error
