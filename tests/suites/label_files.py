"""One small benchmark, in the shapes in which projects keep theirs."""

import gzip
import json

import tomli_w
import yaml

from orchestrator.suites.load import load_suite
from tests.support import Project

REPOS = [
    {"repo": "web-app", "url": "https://github.com/acme/web-app.git", "commit": "a" * 40},
    {"repo": "2048", "url": "https://github.com/acme/2048.git", "commit": "1" * 40},
]
TASKS = [
    {"repo": "web-app", "id": "q1", "query": "route, or 404", "expected_files": ["src/a.js", "src/b.js:3"]},
    {"repo": "web-app", "id": "q2", "query": "no", "expected_files": ["src/c.js"]},
    {"repo": "2048", "id": "q1", "query": "Züge", "expected_files": ["game.py"]},
]
REPOS_CSV = "repo,url,commit\n" + "".join(",".join(repo.values()) + "\n" for repo in REPOS)
REPOSITORIES_FROM = {"files": "repos.csv", "id": "repo", "url": "url", "commit": "commit"}
QUERY_FIELDS = {"id": "id", "text": "query", "expected_hits": "expected_files"}


def tasks_of(repo):
    return [
        {key: value for key, value in task.items() if key != "repo"}
        for task in TASKS
        if task["repo"] == repo["repo"]
    ]


def written_out():
    def query(task):
        return {"id": task["id"], "text": task["query"], "expected_hits": task["expected_files"]}

    return [
        {
            "id": repo["repo"],
            "url": repo["url"],
            "commit": repo["commit"],
            "queries": [*map(query, tasks_of(repo))],
        }
        for repo in REPOS
    ]


def as_csv(cell):
    rows = (f'{t["repo"]},{t["id"]},"{t["query"]}","{cell(t["expected_files"])}"\n' for t in TASKS)
    return "repo,id,query,expected_files\n" + "".join(rows)


JSON_LINES = "".join(json.dumps(task) + "\n" for task in TASKS)
BY_FIELD = {"repository": "repo"}
# The files with the queries, and the keys of `queries_from` that find them.
SHAPES = {
    "json": ({"q.json": TASKS}, {"files": "q.json", **BY_FIELD}),
    "json lines": ({"q.jsonl": JSON_LINES}, {"files": "q.jsonl", **BY_FIELD}),
    "gzip": ({"q.jsonl.gz": gzip.compress(JSON_LINES.encode())}, {"files": "q.jsonl.gz", **BY_FIELD}),
    "toml": ({"q.toml": tomli_w.dumps({"task": TASKS})}, {"files": "q.toml", **BY_FIELD}),
    "yaml under a key": (
        {"q.yaml": yaml.safe_dump({"version": 2, "tasks": TASKS}).replace("'", "")},
        {"files": "q.yaml", "list": "tasks", **BY_FIELD},
    ),
    "a file a task": (
        {f"tasks/{number}.yml": yaml.safe_dump(task) for number, task in enumerate(TASKS)},
        {"files": "tasks/*.yml", **BY_FIELD},
    ),
    "a key a repository": (
        {"q.json": {repo["repo"]: tasks_of(repo) for repo in REPOS}},
        {"files": "q.json", "list": "{repo}"},
    ),
    "a file a repository": (
        {f"labels/{repo['repo']}.json": tasks_of(repo) for repo in REPOS},
        {"files": "labels/{repo}.json"},
    ),
    "a filter": ({"q.json": TASKS}, {"files": "q.json", "list": "[?repo == '{repo}']"}),
    "csv with a separator": (
        {"q.csv": as_csv("; ".join)},
        {"files": "q.csv", "expected_hits": "split(expected_files, ';')", **BY_FIELD},
    ),
    "a row a label": (
        {
            "q.jsonl": "\n".join(
                json.dumps({**t, "expected_files": f}) for t in TASKS for f in t["expected_files"]
            )
        },
        {"files": "q.jsonl", **BY_FIELD},
    ),
    "csv from pandas": ({"q.csv": as_csv(repr)}, {"files": "q.csv", **BY_FIELD}),
}


def saved_suite(folder, files=None, **keys):
    """Writes the files and suites/mine.json in `folder`, and loads it."""
    project = Project(folder)
    for name, content in (files or {}).items():
        project.write(name, content)
    return load_suite(
        str(project.write("suites/mine.json", {"suite_id": "mine", "suite_version": 1, **keys}))
    )
