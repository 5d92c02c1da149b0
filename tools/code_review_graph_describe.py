"""Prints what code-review-graph indexed. Its `status` counts the files, and only its library lists them."""

import json
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from code_review_graph.graph import GraphStore
from code_review_graph.incremental import collect_all_files, get_db_path

root = Path(sys.argv[1])
status_command = [sys.executable, "-m", "code_review_graph", "status", "--json", "--repo", str(root)]
status = json.loads(subprocess.check_output(status_command))
files = GraphStore(get_db_path(root)).get_all_files()
description = {
    "status": status,
    "files": files,
    "complete": not status["build_incomplete"] if "build_incomplete" in status else None,
    "capabilities": {"grammars": metadata.version("tree-sitter-language-pack")},
    "skipped": {"no_nodes": len(collect_all_files(root)) - len(files)},
}
sys.stdout.write(json.dumps(description))
