"""How a commit becomes a query and labels, or is dropped, on commits built in memory."""

import difflib

import pytest

from orchestrator.suites.mining.filters import Drop, has_enough_words, is_mechanical, reason_to_drop
from orchestrator.suites.mining.history import Commit, FileChange, Hunk
from orchestrator.suites.mining.lines import spans_at_pin
from orchestrator.suites.mining.messages import MAX_QUERY_LENGTH, query_text
from orchestrator.suites.mining.sources import is_source, names_file

PEOPLE = ["First Author", "Mark", "committer1"]


@pytest.mark.parametrize(
    "message",
    [
        "Retry a closed socket (#123)",
        "Retry a closed socket (#12, #13)",
        "fix: Retry a closed socket\n\nFixes #12\nCloses owner/repo#3\nSee GH-4",
        "Retry a closed socket\n\nFixes #12, #13 and #14.",
        "[PROJ-123] Retry a closed socket",
        "PROJ-123: Retry a closed socket",
        "[bugfix] Retry a closed socket",
        "Retry a closed socket\n\n* Retry a closed socket",
        "Retry a closed socket\r\n\r\nSigned-off-by: Some One <one@example.com>\r\nChange-Id: I12ab\r\n",
        "Retry a closed socket\n\nCo-authored-by: Some One\n <one@example.com>\nReviewer: someone",
        "Retry a closed socket\n\n(cherry picked from commit 0123abc0123abc)",
        "Retry a closed socket\n\nhttps://example.com/issues/7 one@example.com @someone",
        "Retry a closed socket\n\nThanks to Some One and Other Person.",
        "Retry a closed socket\n\nReported by @someone",
        "Retry a closed socket (First Author)",
        "Retry a closed socket (Some One)\n\nTested-by: Some One <one@example.com>",
        "Retry a closed socket by committer1",
        "Retry a closed socket, issue 99",
        "Retry a closed socket\n\n## Description\n<!-- Say\nwhy -->\n- [x] Tests added\n**Checklist**",
        "--Retry a closed\x1b socket [skip ci]",
    ],
)
def test_only_the_description_of_the_change_is_kept(message):
    assert query_text(message, PEOPLE) == "Retry a closed socket"


@pytest.mark.parametrize(
    "message",
    [
        "Mark UTF-8 and SHA-256 values as safe",
        "Return 405 from `@property` and @app.route handlers",
        "Call close() on [] and on fresh@2.0.0",
        "Content-Type: keep the charset",
        "Échapper les caractères spéciaux",
    ],
)
def test_words_that_only_look_like_names_or_references_stay(message):
    assert query_text(message, PEOPLE) == message


def test_the_scope_and_the_body_are_part_of_the_query_up_to_a_limit():
    text = query_text("feat(router)!: match hosts\n\nPorts are\nignored. " + "word " * 100_000)
    assert text.startswith("router: match hosts Ports are ignored. word")
    assert len(text) <= MAX_QUERY_LENGTH


def test_words_are_counted_in_any_script():
    assert has_enough_words("修复连接池的内存泄漏")
    assert not has_enough_words("fix 2 bugs")


@pytest.mark.parametrize(
    "path",
    ["a.go", "src/pkg/latest.py", "lib/contest.rb", "src/main/java/com/example/App.java", "src/config.ts"],
)
def test_source_files(path):
    assert is_source(path)


@pytest.mark.parametrize(
    "path",
    [
        "README.md",
        "go.sum",
        "a_test.go",
        "tests/a.py",
        "pkg/test_a.py",
        "a.spec.ts",
        "vendor/b/a.go",
        "a.min.js",
        "src/test/java/App.java",
        "App.Tests/A.cs",
        "AppTest.java",
        "docs/conf.py",
        "a.pb.go",
        "a\udcff.py",
    ],
)
def test_other_files(path):
    assert not is_source(path)


@pytest.mark.parametrize(
    ("text", "path", "is_named"),
    [
        ("Fix a leak in pool.py", "src/pool.py", True),
        ("Pool: fix a leak", "src/pool.py", True),
        ("Fix a leak in the router", "lib/router/index.js", True),
        ("Fix an index that is off by one", "lib/router/index.js", False),
        ("Fix a leak when spooling", "src/pool.py", False),
    ],
)
def test_a_query_that_names_its_file(text, path, is_named):
    assert names_file(text, path) == is_named


@pytest.mark.parametrize(
    ("message", "author", "paths", "reason"),
    [
        ("Release the lock when a read fails", "A", ["a.py", "tests/test_a.py"], None),
        ("Format dates in the user's time zone", "A", ["a.py"], None),
        ('Revert "Release the lock"', "A", ["a.py"], Drop.REVERT),
        ("Release 1.2.0", "A", ["a.py"], Drop.MECHANICAL),
        ("Bump the version", "A", ["a.py"], Drop.MECHANICAL),
        ("Fix a typo in the parser", "A", ["a.py"], Drop.MECHANICAL),
        ("docs(api): describe the limits", "A", ["a.py"], Drop.MECHANICAL),
        ("Update src/a.py", "A", ["a.py"], Drop.MECHANICAL),
        ("Release the lock", "helper[bot]", ["a.py"], Drop.MECHANICAL),
        ("Release the lock", "A", [f"{n}.py" for n in range(6)], Drop.BULK),
        ("Release the lock", "A", ["README.md", "tests/test_a.py"], Drop.NO_SOURCE),
    ],
)
def test_why_a_commit_is_dropped(message, author, paths, reason):
    changes = tuple(FileChange("M", path, path, "old", "new") for path in paths)
    assert reason_to_drop(Commit("id", ("parent",), author, message, changes)) == reason


def hunks(before, after):
    old, new = before.split("\n"), after.split("\n")
    steps = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [Hunk(a + 1, c + 1, old[a:b], new[c:d]) for kind, a, b, c, d in steps if kind != "equal"]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("f('a', b)", 'f(\n    "a",\n    b,\n)', True),
        ('__version__ = "1.2.0"', '__version__ = "1.3.0"', True),
        ("// Old words.\nx = 1", "// New words.\nx = 1", True),
        ("ratio = 0.5", "ratio = 0.7", False),
        ("#define SIZE 1", "#define SIZE 2", False),
        ("*p = 1;", "*p = 2;", False),
        ('text.split(",")', 'text.split(";")', False),
        ('" ".join(words)', '"".join(words)', False),
    ],
)
def test_a_mechanical_diff(before, after, expected):
    assert is_mechanical(hunks(before, after)) == expected


PYTHON = """\
import os

class Pool:
    size = 1

    def take(
        self,
    ):
        if self.free:
            return self.free.pop()
        return None

def close(pool):
    pool.free.clear()
"""
CSHARP = """\
namespace App
{
    public sealed class Pool
    {
        public int Take()
        {
            return 1;
        }
    }
}
"""


@pytest.mark.parametrize(
    ("source", "old", "new", "spans"),
    [
        (PYTHON, "pop()", "pop(0)", [(6, 10)]),
        (PYTHON, "        return None", "        log()\n        return None", [(6, 10)]),
        (PYTHON, "    ):", "    ) -> int:", [(6, 8)]),
        (PYTHON, "close(pool)", "close(pool, force)", [(13, 13)]),
        (PYTHON, "size = 1", "size = 2", [(4, 4)]),
        (PYTHON, "free.", "idle.", [(6, 10), (13, 14)]),
        (PYTHON, "import os", "import sys", []),
        (PYTHON, "def close", "def fresh():\n    pass\n\ndef close", []),
        (CSHARP, "return 1", "return 2", [(5, 7)]),
        ("func find() {\nwalk: // The outer loop.\n\tstep(1)\n}", "(1)", "(2)", [(1, 3)]),
    ],
)
def test_a_label_runs_from_the_declaration_to_the_change(source, old, new, spans):
    assert spans_at_pin(source.split("\n"), hunks(source, source.replace(old, new)), []) == spans


def test_lines_are_followed_back_through_the_commits_between():
    parent = "def fresh():\n    return 1\n\n" + PYTHON.replace("pop()", "pop(0)")

    def spans(old, new):
        return spans_at_pin(
            parent.split("\n"), hunks(parent, parent.replace(old, new)), hunks(PYTHON, parent)
        )

    assert spans("clear()", "reset()") == [(13, 14)]
    assert spans("pop(0)", "pop(1)") == [(6, 9)]
    assert spans("return 1", "return 2") == []
