"""Small tools of each kind, and ways to read what they gave."""

import textwrap

# Each function is called with the values that it names.
ADAPTER = """
import json, os, pathlib

def index(root, index):
    files = sorted(p.relative_to(root).as_posix() for p in pathlib.Path(root).rglob("*.py"))
    pathlib.Path(index, "files").write_text(json.dumps(files))
    return {"files": files, "complete": True}

def search(root, index, query, limit):
    files = json.loads(pathlib.Path(index, "files").read_text())
    scores = {name: pathlib.Path(root, name).read_text().count(query) for name in files}
    return [{"path": name, "line": 1, "score": score} for name, score in scores.items() if score][:limit]
"""


def adapter_tool(project, more="", name="adapted", **keys):
    """A python tool made of ADAPTER. `more` may add functions or define them again."""
    project.write(f"tools/{name}.py", ADAPTER + textwrap.dedent(more))
    definition = {
        "kind": "python",
        "adapter": f"{name}.py",
        "hits": {"line": "line", "score": "score"},
        "indexed": {"files": "files", "complete": "complete"},
    }
    project.write(f"tools/{name}.json", {**definition, **keys})
    return name


def rows(result):
    return [query for repository in result["repositories"] for query in repository["queries"]]


def paths(row):
    return [hit["path"] for hit in row["hits"]]


def texts(row, step):
    return [payload["text"] for payload in row["payloads"] if payload["step"] == step]
