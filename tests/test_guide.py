"""The guide's commands, run in order in one repository, as a reader would type them."""

import re
import shlex
import shutil
from pathlib import Path

from tests.support import git, needs_tmpfs, posix_only

ROOT = Path(__file__).parents[1]
BLOCKS = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / "docs/guide.md").read_text("utf-8"), re.M | re.S)
TOPICS = ["routing", "cookies", "sessions", "uploads", "headers", "logging", "retries", "caching"]


def commit(project, message):
    git(project.folder, "add", "-A")
    git(project.folder, "commit", "--allow-empty", "-qm", message)


def with_a_history(project):
    git(project.folder, "init", "-qb", "main")
    for topic in TOPICS:
        project.write(f"src/{topic}.py", f"def handle_{topic}(request):\n    return request\n")
    project.write(".gitignore", "samerun-results/\nrepositories/\n")
    commit(project, "Start")
    for topic in TOPICS:
        project.write(f"src/{topic}.py", f"def handle_{topic}(request):\n    return request or None\n")
        commit(project, f"Fix the handling of {topic} when the request is empty")


def as_the_reader_would(project):
    """What the guide asks for in words after `init`: put in your own tool, and commit."""
    (definition,) = (project.folder / "tools").glob("*.toml")
    definition.unlink()
    project.tool(name=definition.stem, indexed={"completeness_unknown": "It has no index."})
    project.write("samerun.toml", (project.folder / "samerun.toml").read_text().replace(".toml", ""))
    commit(project, "Add samerun")
    git(project.folder, "tag", "v1.2")
    commit(project, "Carry on")


def standing_in_for_gin(project):
    url = project.repository("gin", files={"tree.go": "package gin\n", "gin.go": "package gin\n"})["url"]
    git(project.folder / "repositories/gin", "tag", "v1.10.0")
    rule = f"url.{url}.insteadOf"
    return {
        "GIT_CONFIG_COUNT": "2",
        **{f"GIT_CONFIG_KEY_{number}": rule for number in (0, 1)},
        "GIT_CONFIG_VALUE_0": "https://github.com/gin-gonic/gin",
        "GIT_CONFIG_VALUE_1": "https://github.com/gin-gonic/gin.git",
    }


@needs_tmpfs
@posix_only
def test_every_command_of_the_guide_works_and_its_path_ends_gated(project):
    with_a_history(project)
    env, ran = standing_in_for_gin(project), set()
    for language, block in BLOCKS:
        if named := re.match(r"# (\S+\.\w+)\n", block):
            project.write(named[1], block)
            if named[1].startswith("benchmarks/"):
                project.write("benchmarks/tasks/other.yaml", block.replace("id: routing", "id: other"))
                project.samerun("suite", "import", "benchmarks/tasks", env=env)
        for line in block.splitlines() if language == "sh" else ():
            program, *arguments = shlex.split(line, comments=True)
            if program != "samerun":
                continue
            if arguments[0] == "triage":
                shutil.copy("samerun-results/local.json", "issue.md")
            project.samerun(*arguments, env=env)
            ran.add(arguments[0])
            if arguments[0] == "init":
                as_the_reader_would(project)
            commit(project, "Follow the guide")
    assert ran >= {
        "init",
        "try",
        "suite",
        "reference",
        "matrix",
        "diff",
        "bisect",
        "explain",
        "verify",
        "triage",
    }

    project.tool(
        name="project", after='answer["results"] = []', indexed={"completeness_unknown": "No index."}
    )
    gated = project.json("matrix", "--platform", "local", code=1)
    assert gated["reasons"][0]["name"] == "real-change"


def test_a_readme_table_of_the_first_release_is_still_up_to_date(project):
    formats = ROOT / "tests/formats"
    shutil.copy(formats / "readme-table-v1.md", "README.md")
    project.samerun("report", formats / "v1/result.json", "--update", "README.md", "--check")
