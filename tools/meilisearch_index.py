"""Sends a repository's text files to Meilisearch, and waits until they can be searched.

Files go in the order in which the disk lists them, as with most indexers. Meilisearch breaks ties by that order.
"""

import hashlib
import json
import os
import sys
import time
import urllib.request
from pathlib import Path

WINDOW_LINES = 40


def request(port, path, body=None):
    data = None if body is None else json.dumps(body).encode()
    headers = {"Content-Type": "application/json"}
    with urllib.request.urlopen(
        urllib.request.Request(f"http://127.0.0.1:{port}{path}", data, headers)
    ) as answer:
        return json.load(answer)


def text_files(root):
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for file in (Path(folder, name) for name in names if not name.startswith(".")):
            if not file.is_symlink() and b"\0" not in (content := file.read_bytes()):
                yield file.relative_to(root).as_posix(), content.decode("utf-8", "replace")


def windows_of(path, text):
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
    for start in range(0, len(lines), WINDOW_LINES):
        window = lines[start : start + WINDOW_LINES]
        key = hashlib.sha256(os.fsencode(f"{path}:{start}")).hexdigest()[:16]
        place = {"path": path, "line": start + 1, "end_line": start + len(window)}
        yield {"key": key, **place, "text": "\n".join(window)}


def main(port, root):
    files = dict(text_files(root))
    documents = [window for path, text in files.items() for window in windows_of(path, text)]
    task = request(port, "/indexes/code/documents?primaryKey=key", documents)
    address = f"/tasks/{task['taskUid']}"
    while task["status"] in ("enqueued", "processing"):
        time.sleep(0.01)
        task = request(port, address)
    if task["status"] != "succeeded":
        sys.exit(f"error: {task['error']}")
    complete = task["details"]["indexedDocuments"] == len(documents)
    print(json.dumps({"files": list(files), "complete": complete}))


if __name__ == "__main__":
    main(*sys.argv[1:])
