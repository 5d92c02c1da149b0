"""No command writes over its input, loses a whole result, or replaces the user's file without a copy."""

import os

import pytest

import samerun
from orchestrator import limits
from orchestrator.commands.outputs import refuse_overwriting, write_output
from orchestrator.commands.result_files import ResultFiles, file_name
from orchestrator.errors import InputError
from orchestrator.results.model import Shard
from orchestrator.results.store import load_result, load_results, save_result
from tests.render.examples import platform, row


class Folder:
    """Saves made-up results as a run would."""

    def __init__(self, path):
        self.path, self.said = path, []

    def progress(self, _name, text):
        self.said.append(text)

    def run(self, *names, errors=(None, None), matrix=True, resume=False, inputs=(), plan="p", **keys):
        results = [platform(name, row("one"), row("two")) for name in names]
        paths = {name: self.path / file_name(name, keys.get("shard")) for name in names}
        files = ResultFiles(paths, inputs, self.progress)
        if resume:
            files.to_resume()
        for result in results:
            result.plan, result.matrix = plan, list(names) if matrix else []
            result.shard, result.tool.release = keys.get("shard"), keys.get("release")
            for (_, query), error in zip(result.rows(), errors, strict=True):
                query.error = error
            files.save(result)
            files.finish(result)

    def current(self):
        return sorted(result.files[0].stem for result in load_results([self.path]))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SAMERUN_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "out").mkdir()
    return Folder(tmp_path / "out")


def test_the_last_whole_result_outlasts_failed_runs_and_is_not_taken_for_the_current_one(folder):
    folder.run("a")
    good, kept = (folder.path / "a.json").read_bytes(), folder.path / ".samerun-previous/a.json"
    for errors, resume in [(("down", "down"), True), ((None, "cut"), False), (("down", "down"), False)] * 2:
        folder.run("a", errors=errors, resume=resume, plan=str(errors))
        assert kept.read_bytes() == good and str(kept) in folder.said.pop()
        assert [result.is_whole for result in load_results([folder.path])] == [False]
    assert load_result(kept.with_name("incomplete-a.json")).has_measurements
    folder.run("a")
    assert os.listdir(folder.path) == ["a.json"]


@pytest.mark.parametrize(
    ("first", "then", "keys", "current"),
    [
        ({}, ["a"], {}, "a"),
        ({}, ["c"], {"release": "2"}, "c"),
        ({}, ["c"], {}, "a b c"),
        ({}, ["c"], {"release": "2", "matrix": False}, "a b c"),
        ({"matrix": False}, ["a"], {"release": "2"}, "a b"),
        ({}, ["a"], {"shard": Shard(1, 2)}, "a.shard-1-of-2"),
        (
            {"shard": Shard(1, 2)},
            ["a"],
            {"shard": Shard(2, 2)},
            "a.shard-1-of-2 a.shard-2-of-2 b.shard-1-of-2",
        ),
        ({"shard": Shard(3, 3)}, ["a"], {"shard": Shard(1, 2)}, "a.shard-1-of-2"),
    ],
)
def test_what_an_earlier_matrix_left_counts_only_if_the_new_one_adds_to_it(
    folder, first, then, keys, current
):
    folder.run("a", "b", release="1", **first)
    folder.run(*then, **{"release": "1", **keys})
    assert folder.current() == current.split()


def test_copies_and_the_reference_stay_in_a_matrix_folder(folder):
    folder.run("a", "b", "c")
    for name in ("v1.json", "old/b.json"):
        save_result(load_result(folder.path / "b.json"), folder.path / name)
    folder.run("a", inputs=[folder.path / "c.json"])
    assert folder.current() == ["a", "b", "c", "v1"]
    assert not (folder.path / "b.json").exists() and (folder.path / ".samerun-previous/b.json").exists()


def test_a_kept_result_that_serves_as_the_reference_is_not_replaced(folder):
    folder.run("a", "b")
    folder.run("a")
    folder.run("a", errors=("down", "down"))
    reference = folder.path / ".samerun-previous/a.json"
    before = reference.read_bytes()
    for plan in "qr":
        folder.run("a", plan=plan, inputs=[reference])
    assert reference.read_bytes() == before


def test_a_result_over_the_limit_is_announced_and_can_be_read(folder, monkeypatch):
    monkeypatch.setattr(limits, "RESULT_BYTES", 100)
    folder.run("a")
    assert "SAMERUN_RESULT_MIB=1 " in folder.said.pop()
    with pytest.raises(InputError, match="SAMERUN_RESULT_MIB"):
        folder.current()
    monkeypatch.setenv("SAMERUN_RESULT_MIB", "1")
    assert folder.current() == ["a"]


def test_each_text_of_the_users_gets_a_copy_and_sameruns_own_gets_none(folder):
    page = folder.path / "summary.md"
    for number, theirs in enumerate(["mine", None, "ours 1, edited", "mine"]):
        if theirs:
            page.write_text(theirs)
        write_output(page, f"ours {number}", folder.progress)
    (folder.path / "a.json").write_text('{"mine": 1}')
    folder.run("a")
    copies = {path.name: path.read_text() for path in folder.path.glob("*.bak")}
    assert copies == {
        "summary.md.bak": "mine",
        "summary.md.2.bak": "ours 1, edited",
        "a.json.bak": '{"mine": 1}',
    }
    assert all(any(text.endswith(name) for text in folder.said) for name in copies)


def test_an_input_is_known_under_any_name(tmp_path):
    (suite := tmp_path / "suite.toml").write_text("mine")
    os.link(suite, tmp_path / "twin")
    for name in (tmp_path / "twin", tmp_path / ".." / tmp_path.name / "suite.toml"):
        with pytest.raises(InputError, match="is an input"):
            refuse_overwriting([name], [suite])


def test_run_writes_over_none_of_its_inputs(project):
    keys = {"suite": project.suite(), "tool": project.tool(), "platform": project.platform("here")}
    project.write("samerun.toml", "")
    project.write("suites/tiny.lock.json", {"revisions": {}})
    inputs = [
        "samerun.toml",
        *(str(p.relative_to(project.folder)) for p in project.folder.glob("[stp]*/*.*")),
    ]
    assert len(inputs) == 6
    for name in inputs:
        with pytest.raises(InputError, match="is an input"):
            samerun.measure(**keys, out=name)


def test_matrix_and_reference_spare_the_users_files(project):
    common = ["--suite", project.suite(), "--tool", project.tool(), "--profile", "untimed"]
    matrix = ["matrix", *common, "--out", "docs", "--platform", "local"]
    for name in ("docs/summary.md", "benchmarks.md"):
        project.write(name, "mine")

    assert "summary.md.bak" in project.samerun(*matrix, "--platform", project.platform("second")).stderr
    assert "is an input" in project.samerun(*matrix, "--reference", "docs/local.json", code=2).stderr
    assert "second.json is from an earlier matrix" in project.samerun(*matrix).stderr
    project.samerun("report", "docs", "--expect", "second", code=3)
    publish = ["reference", "docs/local.json", "--allow-unpinned", "--out"]
    assert "is an input" in project.samerun(*publish, "docs/local.json", code=2).stderr
    for _ in range(2):
        project.samerun(*publish, "benchmarks.json")

    copies = {path.name: path.read_text() for path in project.folder.rglob("*.bak")}
    assert copies == {"summary.md.bak": "mine", "benchmarks.md.bak": "mine"}


@pytest.mark.parametrize(
    ("content", "is_skipped"),
    [
        (b'{\n  // comment\n  "compilerOptions": {},\n}', True),
        (b"\xff\xd8 not text", True),
        (b'{"a": 1}\n{"a": 2}', True),
        (b"", False),
        (b'{"format":"samerun-res', False),
        ('{\n "format": "samerun-result", "cut'.encode("utf-16"), False),
    ],
)
def test_a_folder_may_hold_other_json_but_no_damaged_result(folder, content, is_skipped):
    folder.run("a")
    (folder.path / "folder.json").mkdir()
    (folder.path / "tsconfig.json").write_bytes(content)
    if is_skipped:
        assert folder.current() == ["a"]
    else:
        with pytest.raises(InputError, match=r"tsconfig\.json"):
            folder.current()
