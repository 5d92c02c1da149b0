"""A file of SWE-bench instances as a suite: the issue is the query, and the patch gives the labels."""

from __future__ import annotations

import gzip
import re
import zlib
from pathlib import Path
from typing import Any

from orchestrator import limits
from orchestrator.suites.data_files import format_of
from orchestrator.text import GZIP_START, decode

INSTANCE_FIELDS = frozenset({"instance_id", "repo", "base_commit", "problem_statement", "patch"})
# An instance's lists of tests can come before its id, and are long.
_SNIFF_BYTES = 4 * limits.MIB


def is_instance_file(path: Path) -> bool:
    """Whether a file holds SWE-bench instances. Only its start is read, since it may be very large."""
    if format_of(path) not in ("JSON", "JSON Lines"):
        return False
    try:
        with path.open("rb") as file:
            start = (gzip.GzipFile(fileobj=file) if file.peek().startswith(GZIP_START) else file).read(
                _SNIFF_BYTES
            )
    except (OSError, EOFError, zlib.error):
        return False  # Reading it in full will say why.
    keys = set(
        re.findall(r'"(instance_id|repositories|repositories_from)"\s*:', decode(start, "", "replace"))
    )
    return keys == {"instance_id"}


def swebench_mapping(files: str | list[str]) -> dict[str, Any]:
    """The settings of a suite that reads its repositories and queries from the SWE-bench data `files`.

    Each SWE-bench task becomes a repository with one query, pinned at that task's commit.
    """
    return {
        # Enough hits to cover ten files, even from a tool that returns several chunks of each.
        "limit": 50,
        "score_by": "file",
        "metrics": ["all@1", "all@5", "all@10", "recall@10"],
        "repositories_from": {
            "files": files,
            "id": "instance_id",
            "url": "repo",
            "commit": "base_commit",
            # Otherwise a tool could get the fix from the repository's later history with `git fetch`.
            "hide_origin": "`true`",
        },
        "queries_from": {
            "files": files,
            "repository": "instance_id",
            "id": "instance_id",
            "text": "problem_statement",
            "relevant": "changed_files(patch)",
            "category": "repo",
        },
    }
