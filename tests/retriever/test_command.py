"""The retriever as a target runs it: its folder alone, without site-packages."""

import json
import math
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from orchestrator import retriever
from orchestrator.retriever.indexing import MAX_FILE_BYTES

BACKEND = 'def flush_cache(force):\n    """Write pending entries to disk."""\n'


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shipped")
    shutil.copytree(Path(retriever.__file__).parent, folder / "retriever")
    return folder


class Project:
    def __init__(self, shipped, folder):
        self.shipped = shipped
        self.root = folder / "root"
        self.index_file = folder / "state" / "index.json"

    def write(self, files):
        for path, content in files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_bytes(content if isinstance(content, bytes) else content.encode())

    def run(self, *arguments, **environment):
        return subprocess.run(
            [sys.executable, "-S", "-m", "retriever", *map(str, arguments)],
            env={**os.environ, "PYTHONPATH": str(self.shipped), **environment},
            cwd=self.shipped,
            capture_output=True,
            timeout=60,
        )

    def index(self, *options):
        done = self.run("index", "--index", self.index_file, *options, self.root)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def search(self, query, *options, **environment):
        done = self.run("search", "--index", self.index_file, *options, "--", query, **environment)
        assert done.returncode == 0, done.stderr
        assert done.stdout.endswith(b"}\n")
        return json.loads(done.stdout.decode("utf-8"))["results"]


@pytest.fixture
def project(shipped, tmp_path):
    return Project(shipped, tmp_path)


def test_version(project):
    assert project.run("--version").stdout.decode().strip() == retriever.VERSION


def test_index_reports_what_it_covers(project):
    project.write(
        {
            "a.py": BACKEND,
            "sub/b.go": "func B() {}\n",
            "notes.txt": "",
            "big.js": "/" * (MAX_FILE_BYTES + 1),
            ".git/hook.py": BACKEND,
        }
    )
    report = project.index()
    assert sorted(report["files"]) == ["a.py", "sub/b.go"]
    assert (report["symbols"], report["complete"]) == (2, True)
    assert report["skipped"] == {"max_file_bytes": 1, "unsupported": 1}
    assert report["capabilities"]["max_file_bytes"] == MAX_FILE_BYTES


def test_symlinks_are_not_followed(project):
    project.write({"sub/a.py": BACKEND})
    try:
        (project.root / "link.py").symlink_to(project.root / "sub/a.py")
        (project.root / "loop").symlink_to(project.root, target_is_directory=True)
    except OSError:
        pytest.skip("this user cannot create symbolic links")
    report = project.index()
    assert (report["files"], report["skipped"]) == (["sub/a.py"], {"symlink": 2})


@pytest.mark.parametrize(("cap", "files", "complete"), [(2, 2, False), (3, 3, True), (0, 3, True)])
def test_a_cap_that_cuts_files_is_reported(project, cap, files, complete):
    project.write({f"{name}.py": BACKEND for name in "abc"})
    report = project.index("--max-files", cap)
    assert (len(report["files"]), report["complete"]) == (files, complete)


def test_a_warm_index_reuses_unchanged_files_only(project):
    project.write({"kept.py": BACKEND, "edited.py": BACKEND, "removed.py": BACKEND})
    project.index()
    # A mark that survives only if the stored entry is reused.
    project.index_file.write_text(project.index_file.read_text().replace('"function"', '"reused"'))
    project.write({"edited.py": "\n" + BACKEND})
    (project.root / "removed.py").unlink()
    project.index()
    found = {(hit["path"], hit["line"], hit["kind"]) for hit in project.search("flush")}
    assert found == {("kept.py", 1, "reused"), ("edited.py", 2, "function")}


def test_the_score_is_bm25(project):
    project.write({"a.go": "func Alpha() {}\nfunc Beta(x int) {}\n"})
    project.index()
    # Terms: "alpha" in the name, "func alpha" in the signature; the other symbol has 1 + 4.
    frequency, length, mean_length, k1, b = 2, 3, 4, 2.0, 0.5
    expected = math.log(2) * frequency * (k1 + 1) / (frequency + k1 * (1 - b + b * length / mean_length))
    (hit,) = project.search("alpha", "--mode", "semantic", "--k1", k1, "--b", b)
    assert hit["score"] == pytest.approx(expected, abs=1e-6)


def test_modes(project):
    project.write({"a.py": BACKEND})
    project.index()
    assert project.search("pending", "--mode", "lexical") == []
    assert project.search("pending", "--mode", "semantic")[0]["name"] == "flush_cache"
    assert project.search("flush", "--mode", "hybrid") == project.search("flush", "--mode", "auto")


def test_ties_follow_the_walk_or_the_id(project):
    project.write({f"{name}.py": BACKEND for name in ["m", "_z", "B", "a", "k", "C"]})
    listed = os.listdir(project.root)
    assert project.index()["files"] == listed
    assert [hit["path"] for hit in project.search("flush", "--limit", 4)] == listed[:4]
    assert [hit["path"] for hit in project.search("flush", "--ties", "id")] == sorted(listed)


def test_scores_ignore_walk_order_hash_seed_and_line_endings(project):
    files = {
        "a.py": BACKEND + "def cache_size(\n    cache,\n):\n    pass\n",
        "b.go": "// Flush empties the cache of entries.\nfunc Flush(\n\tdisk Disk,\n) {}\n",
        "c.ts": "/**\n * Pending cache entries.\n */\n\nexport type Pending = string;\n",
    }
    query = ("flush pending cache entries to disk", "--ties", "id")
    project.write(files)
    project.index()
    first = project.search(*query, PYTHONHASHSEED="1")
    assert len({hit["id"] for hit in first}) == 4

    project.write({path: text.replace("\n", "\r\n") for path, text in files.items()})
    project.index()
    stored = json.loads(project.index_file.read_text())
    stored["files"].reverse()
    project.index_file.write_text(json.dumps(stored))
    assert project.search(*query, PYTHONHASHSEED="2") == first


def test_output_is_utf8_whatever_the_source_and_the_console(project):
    project.write({"a.py": "\ufeffdef größe(): pass\n".encode() + b"def other(x='\xff'): pass\n"})
    project.index()
    assert project.search("größe", PYTHONIOENCODING="cp1252")[0]["name"] == "größe"
    assert project.search("other")[0]["signature"] == "def other(x='\ufffd')"


@pytest.mark.parametrize("query", ["", "--", "--limit", "nowhere"])
def test_a_query_without_matches_gives_an_empty_list(project, query):
    project.write({"a.py": BACKEND})
    project.index()
    assert project.search(query) == []


def test_a_damaged_index_is_refused_by_search_and_rebuilt_by_index(project):
    project.write({"a.py": BACKEND})
    project.index()
    project.index_file.write_text('{"version": ')
    done = project.run("search", "--index", project.index_file, "--", "flush")
    assert done.returncode == 1
    assert b"run `index` first" in done.stderr
    assert project.index()["symbols"] == 1


@pytest.mark.parametrize("option", ["--b=2", "--k1=nan", "--limit=-1", "--ties=luck"])
def test_bad_options_are_refused(project, option):
    done = project.run("search", "--index", project.index_file, option, "--", "flush")
    assert done.returncode == 2
    assert f"argument {option.split('=')[0]}:".encode() in done.stderr
