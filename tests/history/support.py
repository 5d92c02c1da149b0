"""A made-up tool with a git history."""

from orchestrator.tools.load import load_tool
from orchestrator.tools.shipment import resolve_tool, tool_info
from tests.support import corpus, git

SEARCH = """import json, sys
ranking = {rankings!r}[sys.argv[1]]
{extra}
print(json.dumps([{{"path": name, "score": score}} for name, score in ranking]))
"""
START = {"one": [("a", 2), ("b", 1)], "two": [("a", 2), ("b", 1)], "tie": [("a", 1), ("b", 1)]}
SWAPPED = [("b", 2), ("a", 1)]


class History:
    """A project that is its tool's repository. `b` is the wanted hit of every query."""

    def __init__(self, project):
        self.project, self.rankings, self.commits = project, dict(START), []
        queries = [{"id": name, "text": name, "expected_hits": ["b"]} for name in START]
        project.suite(corpus(files={"a": "a", "b": "b"}, queries=queries))
        project.write("samerun.toml", 'suite = "tiny"\ntool = "mine"\n')
        project.write(".gitignore", "repositories/\n")
        search = ["{python}", "-IS", "{tool_dir}/search.py", "{query}"]
        project.write("tools/mine.json", {"search": search, "hits": {"score": "score"}})
        git(project.folder, "init", "-qb", "main")
        self.commit()

    def edit(self, extra="", **rankings):
        self.rankings |= rankings
        self.project.write("tools/search.py", SEARCH.format(rankings=self.rankings, extra=extra))

    def commit(self, extra="", **rankings):
        self.edit(extra, **rankings)
        git(self.project.folder, "add", "-A")
        git(self.project.folder, "commit", "--allow-empty", "-qm", f"Step {len(self.commits)}")
        self.commits.append(git(self.project.folder, "rev-parse", "HEAD"))
        return self.commits[-1]


def recorded(spec):
    file = load_tool(spec)
    info = tool_info(file, resolve_tool(file))
    return info.commit, info.dirty, info.files_sha256
