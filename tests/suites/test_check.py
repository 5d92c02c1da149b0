import hashlib
import zipfile

import pytest

from tests.support import git

FILES = {
    "pkg/a.py": "\x0c\ndef first():\n\n    pass\n",
    "crlf.js": "// One\r\nfunction second() {}",
    "markup.py": "x = '<script>|\x1b[2J'\n",
}


def expecting(*hits):
    return [{"id": "q", "text": "anything", "expected_hits": list(hits)}]


def checked_hits(project, suite, code):
    (check,) = project.json("suite", "check", suite, code=code)["suites"]
    return {hit["hit"]: (hit["status"], hit["text"]) for hit in check["hits"]}


def test_each_hit_is_looked_up_and_its_line_shown(project):
    wanted = {
        "pkg/a.py:2": ("ok", "def first():"),
        "pkg/a.py:4": ("ok", "pass"),
        "crlf.js:2": ("ok", "function second() {}"),
        "pkg/a.py": ("ok", None),
        "pkg/a.py:3": ("blank-line", ""),
        "pkg/a.py:5": ("no-line", None),
        # No search hit is ever spelled like these, so none of them could score.
        "pkg/a.py:0": ("no-file", None),
        "pkg/a.py:02": ("no-file", None),
        "PKG/a.py:2": ("no-file", None),
        "pkg": ("no-file", None),
        ".git/HEAD:1": ("no-file", None),
    }
    suite = project.suite(project.repository(files=FILES, queries=expecting(*wanted)))
    assert checked_hits(project, suite, code=1) == wanted
    assert "Next: " in project.samerun("suite", "check", suite, code=1).stdout


def test_hits_are_read_at_the_pin_and_not_at_the_tip(project):
    repository = project.repository(files=FILES, queries=expecting("pkg/a.py:2"))
    git(project.folder / "repositories/corpus", "rm", "-q", "pkg/a.py")
    git(project.folder / "repositories/corpus", "commit", "-q", "-m", "Later")
    shown = project.samerun("suite", "check", "--suite", project.suite(repository)).stdout
    assert "passes: 1 of 1 expected hit found" in shown
    assert "def first():" in shown


def test_an_archive_is_checked_like_a_commit(project):
    archive = project.folder / "release.zip"
    with zipfile.ZipFile(archive, "w") as zipped:
        zipped.writestr("pkg/a.py", FILES["pkg/a.py"])
    pin = {"url": str(archive), "sha256": hashlib.sha256(archive.read_bytes()).hexdigest()}
    suite = project.suite({"id": "release", **pin, "queries": expecting("pkg/a.py:2")})
    assert checked_hits(project, suite, code=0) == {"pkg/a.py:2": ("ok", "def first():")}


def test_a_missing_commit_does_not_hide_the_other_repositories(project):
    good = project.repository()
    suite = project.suite({**good, "id": "lost", "commit": "1" * 40}, good)
    (check,) = project.json("suite", "check", suite, code=2)["suites"]
    (error,) = check["errors"]
    assert "`lost`" in error and "1" * 40 in error
    assert [(hit["repo"], hit["status"]) for hit in check["hits"]] == [("corpus", "ok")] * 2


def test_a_repository_without_a_pin_fails(project):
    suite = project.suite({**project.repository(), "commit": None})
    assert "`corpus` has no pin" in project.samerun("suite", "check", suite, code=1).stdout


@pytest.mark.parametrize(
    ("format", "line"),
    [
        ("text", r"x = '<script>|\x1b[2J'"),
        ("markdown", r"`x = '<script>\|\x1b[2J'`"),
        ("html", r"<code>x = &#x27;&lt;script&gt;|\x1b[2J&#x27;</code>"),
    ],
)
def test_a_source_line_stays_text(project, format, line):
    suite = project.suite(project.repository(files=FILES, queries=expecting("markup.py:1")))
    assert line in project.samerun("suite", "check", suite, "--format", format).stdout


def test_without_arguments_the_projects_own_suites_are_checked(project):
    repository = project.repository()
    for name in ("one", "two", "elsewhere"):
        project.suite(repository, name=name)
    (project.folder / "suites/elsewhere.json").rename(project.folder / "elsewhere.json")
    project.write("samerun.toml", 'suite = "elsewhere.json"\n')
    project.samerun("suite", "lock")
    checks = project.json("suite", "check", "--require-lock")["suites"]
    assert [check["lock"]["suite_id"] for check in checks] == ["one", "two", "elsewhere"]


def test_an_unknown_suite_is_bad_input(project):
    assert "Did you mean `smoke`?" in project.samerun("suite", "check", "smok", code=2).stderr
