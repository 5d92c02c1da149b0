"""Giving some of a Python tool's listing calls another walk order than the rest, for `explain --locate`."""

from __future__ import annotations

import marshal
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .installation import Installation
from .sandbox import Sandbox


def _own_code(installation: Installation) -> list[str]:
    """Where the tool's own files start, as against those of the libraries that it uses."""
    starts = [str(installation.files)]
    for record in installation.packages.glob("*.dist-info/RECORD") if installation.packages else ():
        if (
            re.sub(r"[-_.]+", "-", record.parent.name.partition("-")[0]).lower()
            == installation.tool["own_package"]
        ):
            names = {re.split("[/,]", line)[0] for line in record.read_text(encoding="utf-8").splitlines()}
            starts += [str(record.parent.with_name(name)) for name in names if name.strip(".")]
    return starts


def relist(sandbox: Sandbox, installation: Installation, relisting: Mapping[str, Any]) -> Path:
    """Returns the file to which the start-up hook adds each call that lists a folder of the corpus."""
    plan = sandbox.folder / "relist"
    roots = [str(folder) for folder in (installation.files, installation.packages) if folder]
    rules = relisting["calls"], _own_code(installation), roots
    plan.with_suffix(".rules").write_bytes(marshal.dumps(rules, 2))
    sandbox.impose_walk_order(relisting["other"], plan, "SAMERUN_RELIST")
    return plan.with_suffix(".calls")


def calls_in(log: Path) -> list[str]:
    return sorted(set(log.read_text(encoding="utf-8").splitlines())) if log.exists() else []
