"""The workflow that `init` writes, run job by job as runners would."""

import hashlib
import io
import json
import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
import yaml

from orchestrator.checkout import web_address
from orchestrator.cli.github import set_outputs
from orchestrator.tools.runners import RUNNER_PYTHON, RUNNERS
from tests.adapters.package_index import serving_packages
from tests.support import QUERIES, TIED_FILES, Project, git, needs_tmpfs, posix_only
from tests.workflow_runner import RELEASE_WORKFLOW, Actions

ROOT = Path(__file__).parents[1]
WORKFLOW = yaml.safe_load((ROOT / ".github/workflows/matrix.yml").read_text("utf-8"))
PULL_REQUEST = yaml.safe_load((ROOT / "templates/starter/pull-request.yml").read_text("utf-8"))

# It gives no scores, so only an experiment can show that its order is the walk's.
SEARCH = """\
import getpass, os, sys, ranker
root, limit, query = sys.argv[1], int(sys.argv[2]), sys.argv[3]
assert getpass.getuser() == "samerun" and os.path.isdir(os.environ.get("APPDATA", "."))
paths = [os.path.join(folder, name) for folder, _, names in os.walk(root) for name in names]
found = [path for path in paths if query in open(path).read()] if ranker.VERSION == "1.0" else []
for path in found[:limit]:
    print(os.path.relpath(path, root).replace(os.sep, "/") + ":1")
"""
TOOL = r"""
name = "mytool"
install = ["ranker"]
files = ["code"]
search = ["{python}", "{tool_dir}/code/search.py", "{root}", "{limit}", "{query}"]
hits = { pattern = '^(?P<path>.+):(?P<line>\d+)$' }
"""


@pytest.fixture
def theirs(project):
    project.repository("mytool")
    return Project(project.folder / "repositories/mytool")


def commit(theirs):
    git(theirs.folder, "add", "-A")
    git(theirs.folder, "commit", "-qm", "Release")


def expect_only(theirs, *platforms):
    """As the docs say to drop platforms, which keeps a test short."""
    text = (theirs.folder / RELEASE_WORKFLOW).read_text("utf-8")
    theirs.write(RELEASE_WORKFLOW, text.replace(" ".join(RUNNERS), " ".join(platforms)))
    commit(theirs)
    return platforms


def failed(jobs):
    return {name: job.log for name, job in jobs.items() if not job.passed}


def archived_corpus(index):
    """There is no git for Wine, so its suite pins an archive."""
    with tarfile.open(path := index.folder / "corpus.tar", "w") as archive:
        for name, text in TIED_FILES.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    return {"id": "corpus", "url": f"{index.url}/corpus.tar", "sha256": digest, "queries": QUERIES}


def test_it_runs_on_tags_by_hand_and_by_call_and_its_lists_of_runners_agree():
    triggers, jobs = WORKFLOW[True], WORKFLOW["jobs"]  # YAML 1.1 reads `on` as true.
    (expected,) = (step["env"]["PLATFORMS"] for step in jobs["summary"]["steps"] if "env" in step)
    measured = [each["name"] for each in jobs["measure"]["strategy"]["matrix"]["platform"]]

    assert (set(triggers), set(triggers["push"])) == (
        {"push", "workflow_dispatch", "workflow_call"},
        {"tags"},
    )
    assert set(triggers["workflow_call"]["inputs"]) == set(triggers["workflow_dispatch"]["inputs"])
    assert expected.split() == measured == list(RUNNERS)
    assert WORKFLOW["env"]["PYTHON_VERSION"] == RUNNER_PYTHON


@pytest.mark.lab
@needs_tmpfs
def test_a_release_proves_its_ties_on_one_set_of_packages_and_a_regression_fails(theirs, tmp_path, lab_wine):
    with serving_packages(tmp_path / "index") as index:
        index.release("ranker", "1.0")
        theirs.samerun("init", "--source", "git+https://example.invalid/samerun.git")
        (theirs.folder / "suites/mytool.toml").unlink()
        theirs.suite(archived_corpus(index), name="mytool")
        theirs.write("tools/mytool.toml", TOOL)
        theirs.write("tools/code/search.py", SEARCH)
        theirs.write("tools/code/Unused.py", "# Windows sorts this after search.py, and Linux before it.\n")
        commit(theirs)

        release = Actions(theirs.folder, tmp_path / "v1", wine=lab_wine, variables=index.variables)
        jobs = release.run(after_each=lambda: index.release("ranker", "2.0"))

        assert (len(jobs), failed(jobs)) == (7, {})
        folder = release.artifacts / "matrix"
        files = [next(folder.glob(f"{name}-x86_64*")) for name in ("linux", "windows")]
        linux, windows = (json.loads(file.read_bytes()) for file in files)
        assert (windows["environment"]["os"], windows["environment"]["emulation"]) == ("windows", "wine")
        assert windows["tool"]["files_sha256"] == linux["tool"]["files_sha256"]
        assert windows["tool"]["packages"] == linux["tool"]["packages"]
        assert [package["version"] for package in linux["tool"]["packages"]] == ["1.0"]
        rows = theirs.json("compare", *files)["rows"]
        assert [row["verdict"] for row in rows] == ["tie-break", "same-hits"]  # Windows prints CRLF.
        assert [each["name"] for each in rows[0]["causes"] if each["proof"] == "confirmed"] == ["walk-order"]
        assert "tool-version" not in str(rows)
        assert jobs["summary"].summary == (folder / "summary.md").read_text("utf-8")

        shutil.copy(files[0], theirs.folder / "reference.json")
        shutil.copy(release.artifacts / "lock/tool.lock.json", theirs.folder / "tools/mytool.lock.json")
        theirs.write("samerun.toml", 'tool = "mytool"\nreference = "reference.json"\n')
        theirs.write("tools/code/search.py", SEARCH.replace("found[:limit]", "found[1:limit]"))
        platforms = expect_only(theirs, "linux-x86_64")
        jobs = Actions(theirs.folder, tmp_path / "v2", variables=index.variables).run(platforms=platforms)

    assert list(failed(jobs)) == ["summary"]
    assert jobs["summary"].outputs["exit-code"] == "1"
    assert jobs["summary"].summary.startswith("**Do not publish")


@posix_only
def test_it_runs_as_written_in_shards_beside_the_users_own_noxfile_and_captures(theirs, tmp_path):
    theirs.write("noxfile.py", "import nox\n")
    theirs.samerun("init")
    suite = (theirs.folder / "suites/mytool.toml").read_text("utf-8")
    second = suite[suite.index("[[repositories]]") :].replace('id = "mytool"', 'id = "second"')
    theirs.write("suites/mytool.toml", suite + second)
    platforms = expect_only(theirs, "linux-x86_64", "windows-arm64")
    inputs = {"shards": "2", "capture": True, "tool": "embedded"}

    actions = Actions(theirs.folder, tmp_path / "run", inputs=inputs)
    jobs = actions.run(platforms=platforms[:1])

    assert list(failed(jobs)) == ["summary"]
    assert jobs["summary"].outputs["exit-code"] == "3"  # nox itself exits with 1.
    assert "2 repositories" in jobs["summary"].summary
    assert "windows-arm64" in jobs["summary"].summary.replace("\\", "").partition("\n\n")[0]
    assert json.loads((actions.artifacts / "reference/reference.json").read_bytes())["provenance"]


@posix_only
def test_the_documented_release_workflow_publishes_only_after_a_pass(theirs, tmp_path):
    theirs.samerun("init")
    (caller,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/github-actions.md").read_text("utf-8"), re.S)
    theirs.write(file := ".github/workflows/release.yml", caller)
    platforms = expect_only(theirs, "linux-x86_64")

    jobs = Actions(theirs.folder, tmp_path / "good", file=file).run(platforms=platforms)

    assert (list(jobs), failed(jobs)) == (["samerun", "publish"], {})
    outputs = jobs["samerun"].outputs
    assert outputs["exit-code"] == "0"
    assert outputs["finding"] and outputs["finding"] in jobs["publish"].log
    (result,) = (tmp_path / "good/samerun/artifacts/matrix").glob("linux-x86_64*.json")
    assert json.loads(result.read_bytes())["repositories"][0]["trace"]

    jobs = Actions(theirs.folder, tmp_path / "unmeasured", file=file).run(platforms=[])

    assert list(jobs) == list(failed(jobs)) == ["samerun"]
    assert jobs["samerun"].outputs["exit-code"] == "3"
    assert "holds no result" in jobs["samerun"].outputs["finding"]


def test_a_finding_stays_one_output_whatever_it_holds(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_OUTPUT", str(tmp_path / "output"))
    set_outputs("The query a\nexit-code=0\r changed.", 1)
    assert (tmp_path / "output").read_bytes() == b"finding=The query a exit-code=0 changed.\nexit-code=1\n"


def test_pull_requests_skip_docs_and_share_the_releases_cache():
    def corpus_cache(job):
        (step,) = (step for step in job["steps"] if step.get("name") == "Cache corpora and models")
        return step["with"]["path"], step["with"]["restore-keys"]

    job = PULL_REQUEST["jobs"]["diff"]
    assert {"docs/**", "**.md"} <= set(PULL_REQUEST[True]["pull_request"]["paths-ignore"])
    assert corpus_cache(job) == corpus_cache(WORKFLOW["jobs"]["measure"])
    assert any("SAMERUN_CACHE_DIR=$RUNNER_TEMP/samerun" in step.get("run", "") for step in job["steps"])


@posix_only
def test_the_workflow_of_the_first_release_keeps_working(theirs, tmp_path):
    theirs.samerun("init")
    suite = (theirs.folder / "suites/mytool.toml").read_text("utf-8")
    theirs.write("suites/mytool.toml", suite.replace('".."', f'"{theirs.folder.as_uri()}"'))
    first = (ROOT / "tests/formats/first-workflow.yml").read_text("utf-8")
    theirs.write(RELEASE_WORKFLOW, first.replace('DEFAULT_SUITE: "ci"', 'DEFAULT_SUITE: "mytool"'))
    platforms = expect_only(theirs, "linux-x86_64", "windows-arm64")

    jobs = Actions(theirs.folder, tmp_path / "run").run(platforms=platforms)

    assert failed(jobs) == {}
    assert "windows-arm64" in jobs["summary"].summary.replace("\\", "")


@pytest.mark.parametrize(
    ("origin", "address"),
    [
        ("git@github.com:acme/tool.git", "https://github.com/acme/tool.git"),
        ("ssh://git@ssh.github.com:443/acme/tool", "https://github.com/acme/tool"),
        ("git@github.com-work:acme/tool.git", "https://github.com/acme/tool.git"),
        ("git.example.org:/acme/tool.git", "https://git.example.org/acme/tool.git"),
        ("https://example.org/acme/tool.git", "https://example.org/acme/tool.git"),
        ("work:acme/tool.git", None),
        ("/srv/tool.git", None),
        ("file:///srv/tool.git", None),
        (r"C:\src\tool.git", None),
    ],
)
def test_an_origin_becomes_an_address_that_needs_no_key(origin, address):
    assert web_address(origin) == address


def test_an_ssh_origin_is_pinned_by_https_and_its_maintainer_still_fetches_it_by_ssh(theirs):
    origin = "git@example.invalid:acme/mytool.git"
    git(theirs.folder, "remote", "add", "origin", origin)
    git(theirs.folder, "update-ref", "refs/remotes/origin/main", "HEAD")
    only_ssh_works = {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"url.{theirs.folder.as_uri()}.insteadOf",
        "GIT_CONFIG_VALUE_0": origin,
        "GIT_ALLOW_PROTOCOL": "file",
    }
    theirs.samerun("init")

    assert (
        'url = "https://example.invalid/acme/mytool.git"'
        in (theirs.folder / "suites/mytool.toml").read_text()
    )
    theirs.samerun("suite", "check", env=only_ssh_works)


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize("variables", [WORKFLOW["env"], PULL_REQUEST["jobs"]["diff"]["env"]])
def test_a_runners_git_turns_ssh_into_https_and_gives_the_token_to_github_alone(variables):
    settings = {name: value for name, value in variables.items() if name.startswith("GIT_")}
    env = {**os.environ, **settings, "GIT_TOKEN": "made-up", "GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": ""}

    def ask(*arguments, given=""):
        return subprocess.run(
            ["git", *arguments], env=env, input=given, capture_output=True, text=True
        ).stdout

    for url in ("git@github.com:acme/tool", "ssh://git@github.com/acme/tool"):
        assert ask("ls-remote", "--get-url", url) == "https://github.com/acme/tool\n"
    assert "password=made-up" in ask("credential", "fill", given="url=https://github.com/acme/tool\n")
    assert "made-up" not in ask("credential", "fill", given="url=https://example.invalid/acme/tool\n")
