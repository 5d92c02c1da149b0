"""The guide's commands, run in order in one repository, as a reader would type them."""

import re
import shlex
import shutil
from pathlib import Path

from tests.support import Project, git, needs_tmpfs, posix_only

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


def replace_in(project, name, old, new):
    text = (project.folder / name).read_text("utf-8")
    assert old in text
    project.write(name, text.replace(old, new))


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


class Reader:
    """Follows the guide block by block: saves each file that it names, and runs each samerun and git command."""

    def __init__(self, project):
        self.project, self.env = project, standing_in_for_gin(project)
        self.commands, self.findings = [], []

    def save(self, name, block):
        self.project.write(name, block)
        if name.startswith("benchmarks/"):
            self.project.write("benchmarks/tasks/other.yaml", block.replace("id: routing", "id: other"))
            self.samerun("suite", "import", "benchmarks/tasks")

    def samerun(self, *arguments, code=0):
        if arguments[0] == "triage":
            shutil.copy("samerun-results/local.json", "issue.md")
        printed = self.project.samerun(*arguments, env=self.env, code=code).stdout
        self.commands.append(arguments[0])
        if arguments[0] == "matrix":
            self.findings.append(printed.splitlines()[0])

    def break_the_gate(self):
        """What step 6 asks for in words."""
        commit(self.project, "Carry on")
        replace_in(self.project, "tools/search.py", "word in line", 'word in line.split("_")')
        self.samerun("matrix", code=1)

    def follow(self, language, block):
        if named := re.match(r"# (\S+\.\w+)\n", block):
            self.save(named[1], block)
        if block.startswith("Do not publish yet"):
            self.break_the_gate()
        for line in block.splitlines() if language == "sh" else ():
            program, *arguments = shlex.split(line, comments=True)
            if program == "samerun":
                self.samerun(*arguments)
            elif program == "git" and arguments[0] != "init":
                git(self.project.folder, *arguments)


def opening(finding):
    return finding.partition(":")[0]


@needs_tmpfs
@posix_only
def test_every_command_of_the_guide_works_and_ends_as_it_says(project, monkeypatch):
    project = Project(project.folder / "mytool")
    project.folder.mkdir()
    monkeypatch.chdir(project.folder)
    with_a_history(project)
    reader = Reader(project)
    for language, block in BLOCKS:
        reader.follow(language, block)
    assert set(reader.commands) >= {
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
    shown = [block for _, block in BLOCKS if block.startswith(("No real change", "Do not publish yet"))]
    assert list(map(opening, reader.findings)) == list(map(opening, shown))


def test_a_readme_table_of_the_first_release_is_still_up_to_date(project):
    formats = ROOT / "tests/formats"
    shutil.copy(formats / "readme-table-v1.md", "README.md")
    project.samerun("report", formats / "v1/result.json", "--update", "README.md", "--check")
