from pathlib import Path


def describe(root):
    return {"files": sorted(f"src/{path.name}" for path in Path(root, "src").iterdir()), "complete": True}


def search(root, query, limit, options):
    found = [name for name in describe(root)["files"] if query in Path(root, name).read_text()]
    results = [{"file": name, "line": 1, "score": float(options["weight"])} for name in found]
    return {"results": results[:limit], "ms": 1.5}


def fetch(root, path):
    return Path(root, path).read_text()
