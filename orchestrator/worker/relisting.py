"""Changes the walk order for chosen source lines of a Python tool only, for `explain --locate`."""

from __future__ import annotations

import marshal
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .installation import Installation
from .sandbox import Sandbox


def relist(sandbox: Sandbox, installation: Installation, relisting: Mapping[str, Any]) -> Path:
    """Changes the order of a Python tool's folder listings, but only for calls made from chosen lines of its source.

    This finds the line that makes the tool depend on walk order. `relisting["calls"]` names the lines as FILE:LINE, and
    `relisting["other"]` is the order that they get. Returns the file to which the tool will log each line that lists a
    folder of the corpus.
    """
    plan = sandbox.folder / "relist"
    roots = [str(folder) for folder in (installation.files, installation.packages) if folder]
    rules = relisting["calls"], installation.own_code(), roots
    plan.with_suffix(".rules").write_bytes(marshal.dumps(rules, 2))
    sandbox.impose_walk_order(relisting["other"], plan, "SAMERUN_RELIST")
    return plan.with_suffix(".calls")


def calls_in(log: Path) -> list[str]:
    return sorted(set(log.read_text(encoding="utf-8").splitlines())) if log.exists() else []
