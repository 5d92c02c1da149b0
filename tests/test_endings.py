"""Crashes, closed pipes and odd input end in a message and an exit code that say no more than is known."""

import os
import signal
import subprocess

import pytest

from orchestrator.cli import main
from orchestrator.config import Config, config_in
from orchestrator.corpus.fetch import fetch_corpus
from orchestrator.errors import InputError
from orchestrator.suites.load import load_suite
from tests.support import TIED_FILES, git, posix_only


class Panic(BaseException):
    pass


@pytest.mark.parametrize(
    "error", [KeyError("x"), EOFError(), MemoryError(), Panic(), BrokenPipeError(32, "")]
)
def test_an_unexpected_error_exits_with_neither_0_nor_1(error, monkeypatch, capsys):
    def fail():
        raise error

    monkeypatch.setattr("orchestrator.cache.section_sizes", fail)
    monkeypatch.setattr("sys.argv", ["samerun", "cache"])
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    with pytest.raises(SystemExit) as ending:
        main.main()
    assert ending.value.code == (2 if isinstance(error, OSError) else 70)
    assert "Traceback" not in capsys.readouterr().err


def test_a_reader_that_leaves_changes_neither_the_result_nor_the_exit_code(project):
    reader, writer = os.pipe()
    os.close(reader)
    run = ["run", "--suite", project.suite(), "--tool", project.tool(), "--out", "result.json"]
    with project.start(*run, "--profile", "untimed", stdout=writer, stderr=subprocess.STDOUT) as process:
        os.close(writer)
    assert process.returncode == 0
    assert all(query["hits"] for query in project.read_json("result.json")["repositories"][0]["queries"])


@posix_only
def test_a_file_name_that_is_not_unicode_is_measured_and_counted(project):
    files = {**TIED_FILES, os.fsdecode(b"caf\xe9.py"): "handle handle\n"}
    result = project.run("--suite", project.suite(project.repository(files=files)), "--tool", project.tool())
    query = result["repositories"][0]["queries"][0]
    assert query["hits"][0]["path"].startswith("caf") and query["usage"]["grep_tokens"] > 0
    project.samerun("compare", "result.json", "result.json", "--format", "html")


def test_a_failing_try_does_not_advise_itself(project):
    suite = project.suite()
    for name, before in (("exits", "raise SystemExit(5)"), ("babbles", "print('hello')")):
        done = project.samerun("try", "--suite", suite, "--tool", project.tool(before, name=name), code=3)
        assert "exited with code 5" in done.stdout or "is not JSON" in done.stdout
        assert "samerun try" not in done.stdout + done.stderr


def test_a_pin_that_is_no_commit_with_files_says_what_it_is(project):
    entry, folder = project.repository(), project.folder / "repositories/corpus"
    git(folder, "tag", "-a", "v1", "-m", "First")
    git(folder, "rm", "-rq", ".")
    git(folder, "commit", "-qm", "Nothing")
    for name, words in (
        ("v1", f"annotated tag.*Set `commit` to {entry['commit']}"),
        ("HEAD", "holds no files"),
    ):
        suite = load_suite(project.suite({**entry, "commit": git(folder, "rev-parse", name)}))
        with pytest.raises(InputError, match=words):
            fetch_corpus(suite, suite.suite.repositories[0])


@pytest.mark.parametrize("content", [b"", b" \r\n", b"\xef\xbb\xbf", b"\xff\xfe"])
def test_an_empty_configuration_gives_the_defaults(tmp_path, content):
    (tmp_path / "samerun.toml").write_bytes(content)
    assert config_in(tmp_path) == Config()
