import pytest

from tests.adapters.support import adapter_tool
from tests.support import corpus, git

FORMATS = ("text", "markdown", "html", "json")
UNTIMED = ("--profile", "untimed")


def describing(project, **facts):
    description = {"complete": True, **facts}
    indexed = {name: name for name in description}
    return adapter_tool(project, f"def describe(): return {description!r}", indexed=indexed)


def test_a_reference_has_its_table_and_provenance(project):
    suite = project.suite()
    git(project.folder, "init", "-q")
    git(project.folder, "add", "suites")
    git(project.folder, "commit", "-q", "-m", "Suite")
    env = {"GITHUB_RUN_ID": "42", "GITHUB_REPOSITORY": "o/r", "GITHUB_SERVER_URL": "https://ci.invalid"}
    project.samerun("reference", "--suite", suite, *UNTIMED, "--out", "published/v1.json", env=env)
    reference = project.read_json("published/v1.json")
    provenance, (repository,) = reference["provenance"], reference["repositories"]
    assert (reference["provisional"], reference["objections"]) == (False, [])
    assert provenance["commit"] == git(project.folder, "rev-parse", "HEAD")
    assert provenance["ci_run"] == "https://ci.invalid/o/r/actions/runs/42"
    assert (provenance["uncommitted_changes"], provenance["from_stored_result"]) == (False, False)
    assert provenance["files_sha256"] == reference["tool"]["files_sha256"] is not None
    assert repository["indexed"]["capabilities"]
    table = (project.folder / "published/v1.md").read_text("utf-8")
    for part in (repository["pin"][:12], provenance["commit"], provenance["ci_run"], "| top1 |"):
        assert part in table
    assert "rovisional" not in table


@pytest.mark.parametrize(
    ("pinned", "facts", "objection"),
    [
        (False, {}, "has no pin"),
        (True, {"head": None}, "has no recorded head"),
        (True, {"head": "f" * 40}, "has the head ffffffffffff, but its pin is"),
        (True, {"complete": False, "skipped": {"too_large": 2}}, "is incomplete (skipped as too_large: 2)"),
        (True, {"complete": None}, "is not known to be complete"),
    ],
)
def test_an_objection_leaves_the_files_untouched_unless_it_is_allowed(project, pinned, facts, objection):
    repository = corpus()
    suite = project.suite(repository if pinned else {**repository, "commit": None})
    files = [project.write(name, "as before") for name in ("reference.json", "reference.md")]
    refusal = project.samerun("reference", "--suite", suite, "--tool", describing(project, **facts), code=3)
    assert f"corpus {objection}" in refusal.stderr
    assert [file.read_text() for file in files] == ["as before"] * 2
    project.samerun("reference", "samerun-results/local.json", "--allow-unpinned")
    reference = project.read_json("reference.json")
    assert reference["provisional"] is True
    assert [objection in each for each in reference["objections"]] == [True]
    assert files[1].read_text("utf-8").startswith("**Provisional")


def test_every_view_of_a_provisional_reference_says_so(project):
    run = ["--suite", project.suite(), "--tool", describing(project, complete=None), *UNTIMED]
    project.samerun("reference", *run, "--allow-unpinned")
    views = [("reference", "reference.json", "--allow-unpinned", "--format", each) for each in FORMATS]
    for format in (*FORMATS, "csv", "junit", "badge"):
        views.append(("report", "reference.json", "--format", format))
        views.append(("compare", "samerun-results", "--reference", "reference.json", "--format", format))
    for view in [*views, ("matrix", *run, "--reference", "reference.json")]:
        shown = project.samerun(*view).stdout.lower()
        if view[-1] == "csv":
            header, first = (line.split(",") for line in shown.splitlines()[:2])
            assert first[header.index("provisional")] == "true", view
        else:
            assert ('"provisional": true' if view[-1] == "json" else "provisional") in shown, view
    assert "provisional" in (project.folder / "samerun-results/summary.md").read_text("utf-8")


def test_the_stamp_cannot_be_washed_off_and_is_not_given_without_cause(project):
    run = ["--suite", project.suite(), *UNTIMED, "--allow-unpinned"]
    project.samerun("reference", *run, "--tool", describing(project, complete=None), "--out", "draft.json")
    project.samerun("reference", "draft.json", code=3)
    project.samerun("reference", *run)
    assert project.read_json("reference.json")["provisional"] is False


def test_failed_queries_and_lone_shards_are_never_a_reference(project):
    suite = project.suite(corpus("one"), corpus("two"))
    failing = project.tool(after="assert query != 'handle', 'broken'")
    refusal = project.samerun("reference", "--suite", suite, "--tool", failing, "--allow-unpinned", code=3)
    assert "2 queries failed" in refusal.stderr
    project.run("--suite", suite, "--shard", "1/2", out="shards/1.json")
    assert "shard 2 of 2" in project.samerun("reference", "shards", "--allow-unpinned", code=3).stderr
    assert not list(project.folder.glob("reference.*"))
    project.run("--suite", suite, "--shard", "2/2", out="shards/2.json")
    project.samerun("reference", "shards")
    assert project.read_json("reference.json")["provenance"]["from_stored_result"] is True


def test_matrix_gates_a_release_against_it(project):
    more = """
    plain = search
    def search(root, index, query, limit, extra, drop):
        return [{**hit, "extra": extra} for hit in plain(root, index, query, limit)][drop:]
    """
    tool = adapter_tool(project, more, options={"extra": "", "drop": 0})
    run = ["--suite", project.suite(), "--tool", tool, *UNTIMED]
    project.samerun("reference", *run)
    for option, code, verdict in (
        ("drop=0", 0, "same"),
        ("extra=a b c", 1, "same-hits"),
        ("drop=1", 1, "real-change"),
    ):
        gate = ["--reference", "reference.json", "--tool-option", option, "--no-experiment"]
        assert {row["verdict"] for row in project.json("matrix", *run, *gate, code=code)["rows"]} == {verdict}


def test_capabilities_explain_a_file_count_and_another_commit_is_not_comparable(project):
    repository = corpus()
    run = ["--suite", project.suite(repository), "--tool"]
    project.samerun("reference", *run, describing(project, files=6, capabilities={"grammars": "0.13"}))
    project.run(*run, describing(project, files=5, capabilities={"grammars": "1.2"}))
    (caveat,) = project.json("compare", "result.json", "--reference", "reference.json")["caveats"]
    assert "capability grammars: 1.2 against 0.13" in caveat["text"]
    project.run(*run, describing(project, head="f" * 40))
    found = project.json("compare", "result.json", "--reference", "reference.json", code=3)
    assert {row["verdict"] for row in found["rows"]} == {"not-comparable"}


def test_a_package_is_published_at_its_verified_hash(project):
    project.samerun("reference", *UNTIMED)
    repositories = project.read_json("reference.json")["repositories"]
    assert [len(each["head"]) for each in repositories if each["head"] == each["pin"]] == [64] * len(
        repositories
    )


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--out", "table.md"], "its table goes beside it"),
        (["--out", "suites"], "is not a plain file"),
        (["--suite", "tiny", "--out", "samerun-results/local.json"], "where the measurement itself is kept"),
        (["result.json", "--suite", "tiny"], "is already measured"),
        (["suites/tiny.json"], "is not a samerun result"),
    ],
)
def test_a_mistake_is_named(project, arguments, said):
    project.suite()
    assert said in project.samerun("reference", *arguments, code=2).stderr
