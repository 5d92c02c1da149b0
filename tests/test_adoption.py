"""What a maintainer meets in the first five minutes."""

import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import tomli
import yaml

import samerun
from orchestrator.schemas import MODELS, schema_of
from tests.support import TIED_FILES, Project, git

ROOT = Path(__file__).parents[1]


@pytest.fixture
def theirs(project):
    project.repository("My Tool", files=TIED_FILES)
    return Project(project.folder / "repositories" / "My Tool")


def test_init_gives_a_project_that_runs_as_it_stands(theirs):
    source = "git+https://example.invalid/samerun.git@v1"
    assert theirs.samerun("init", "--source", source).stdout.count("wrote") == 6
    assert git(theirs.folder, "rev-parse", "HEAD") in (theirs.folder / "suites/my-tool.toml").read_text()
    settings = yaml.safe_load((theirs.folder / ".github/workflows/samerun.yml").read_text())["env"]
    assert (settings["SAMERUN"], settings["DEFAULT_SUITE"]) == (source, "my-tool")
    theirs.samerun("suite", "check")
    assert theirs.json("run")["platforms"][0]["top1"] == 1


def test_the_noxfile_from_init_runs_the_jobs(theirs):
    theirs.samerun("init")
    nox = [sys.executable, "-m", "nox", "-s"]
    subprocess.run(
        [*nox, "matrix", "--", "--platform", "local"], cwd=theirs.folder, check=True, capture_output=True
    )
    overview = subprocess.run(
        [*nox, "overview"], cwd=theirs.folder, check=True, capture_output=True, encoding="utf-8"
    )
    assert "| local |" in overview.stdout


def test_init_overwrites_nothing(theirs):
    mine = {
        "noxfile.py": "import nox\n",
        "tools/my-tool.toml": "# mine\n",
        "pyproject.toml": '[tool.samerun]\nout = "x"\n',
    }
    for name, content in mine.items():
        theirs.write(name, content)
    said = theirs.samerun("init").stdout
    assert {name: (theirs.folder / name).read_text() for name in mine} == mine
    assert not (theirs.folder / "samerun.toml").exists()
    assert "add_sessions" in said and "Set SAMERUN" in said
    assert "wrote" not in theirs.samerun("init").stdout


def test_init_needs_a_commit_to_pin(project):
    assert "git init" in project.samerun("init", code=2).stderr


def test_try_shows_the_raw_output_beside_the_hits_or_the_reason(project):
    suite = project.suite()
    shown = project.samerun("try", "unique", "--suite", suite, "--tool", project.tool()).stdout
    assert '{"results": [{"file":' in shown
    assert ["1", "pkg/only.py", "1", "1", "yes"] in [line.split() for line in shown.splitlines()]
    shown = project.samerun(
        "try", "return", "--suite", suite, "--tool", project.tool(hits={"list": "hits"}), code=3
    ).stdout
    assert "raw search output" in shown and "`hits` is not a list" in " ".join(shown.split())


def test_try_warns_that_hits_without_lines_cannot_score(project):
    tool = project.tool(hits={"list": "results", "path": "file"})
    shown = project.samerun("try", "--suite", project.suite(), "--tool", tool).stdout
    assert "they have no line. Set `line`" in " ".join(shown.split())


def test_list_tells_the_projects_files_from_the_built_in_ones(project):
    project.tool(name="ripgrep", description="Mine.")
    listed = {
        section: {entry["name"]: entry["origin"] for entry in entries}
        for section, entries in project.json("list").items()
    }
    assert (listed["tools"]["ripgrep"], listed["tools"]["embedded"]) == ("project", "built in")
    assert set(listed["suites"]) == {"demo", "smoke", "ci", "default", "token-efficiency"}


def test_the_cache_can_be_seen_and_cleared_and_other_files_stay(project):
    env = {"SAMERUN_CACHE_DIR": str(project.write("cache/notes.txt", "mine").parent)}
    project.run("--suite", project.suite(), env=env)
    assert project.json("cache", env=env)["bytes"]["store"] > 0
    project.samerun("cache", "clear", env=env)
    assert {path.name for path in (project.folder / "cache").iterdir()} == {"notes.txt", "locks"}


def test_version_and_completion(project):
    assert project.samerun("--version").stdout == f"samerun {samerun.__version__}\n"
    env = {"_SAMERUN_COMPLETE": "complete_bash", "COMP_WORDS": "samerun run --suite de", "COMP_CWORD": "3"}
    assert project.samerun(env=env).stdout.split() == ["default", "demo"]


@pytest.mark.parametrize("kind", MODELS)
def test_the_published_schema_is_current(kind):
    published = json.loads((ROOT / "schemas" / f"{kind}.schema.json").read_bytes())
    assert published == schema_of(kind), f"Run: samerun schema {kind} > schemas/{kind}.schema.json"


@pytest.mark.parametrize("kind", ["suite", "tool", "platform"])
def test_shipped_files_fit_their_schema_and_a_typo_does_not(kind):
    validator = jsonschema.Draft202012Validator(schema_of(kind))
    for path in (ROOT / f"{kind}s").rglob("*.toml"):
        data = tomli.loads(path.read_text("utf-8"))
        validator.validate(data)
        assert not validator.is_valid({**data, "nmae": "x"})


def test_the_python_api(project):
    suite = project.suite()
    for order in ("sorted", "reversed"):
        project.run("--suite", suite, "--vary", f"walk-order={order}", "--label", order, out=f"{order}.json")
    base, other = samerun.load("sorted.json"), samerun.load(Path("reversed.json"))
    comparison = samerun.compare(base, other)
    assert [(row.platform, row.query, row.verdict) for row in comparison.rows] == [
        ("reversed", "handle", "tie-break"),
        ("reversed", "unique", "same"),
    ]
    assert (samerun.exit_code(comparison), samerun.exit_code(comparison, ["tie-break"])) == (0, 1)
    assert (
        samerun.render(comparison)
        == project.samerun("compare", "sorted.json", "reversed.json", "--format=markdown").stdout
    )
    assert json.loads(samerun.render([base, other], "json"))["platforms"][1]["name"] == "reversed"
    with pytest.raises(samerun.SamerunError, match=r"absent\.json"):
        samerun.load("absent.json")
