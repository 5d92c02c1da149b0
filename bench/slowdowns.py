"""How often `diff --fail-on slower` cries wolf, and how often it misses a real slowdown."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

from bench.harness import SAMERUN, Line, Unavailable, tiny_suite, write_json

_DIFFS = 20
_PLANTED = 1.5
# It is busy rather than asleep, so that it feels the machine's noise. Its start-up is part of what is timed.
_SEARCH = """import sys
sum(number * number for number in range({work}))
print("README")
"""
_WORK = 1_500_000


def _diff(folder: Path, suite: Path, other: str) -> tuple[bool, float]:
    command = [
        SAMERUN,
        "diff",
        "base",
        other,
        "--suite",
        str(suite),
        "--tool",
        "tool.json",
        "--fail-on",
        "slower",
    ]
    done = subprocess.run([*command, "--format", "json"], cwd=folder, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        raise Unavailable(done.stderr[-400:])
    return done.returncode == 1, json.loads(done.stdout)["timings"][0]["ratio"]


def slowdowns(folder: Path) -> Iterator[Line]:
    def git(*arguments: str) -> None:
        identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
        subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)

    search = ["{python}", "-I", "-S", "{tool_dir}/search.py", "{query}"]
    write_json(folder / "tool.json", {"search": search, "hits": {"pattern": "(?P<path>.+)"}})
    suite = tiny_suite(folder, 3)
    git("init")
    for name, work in (("base", _WORK), ("planted", round(_WORK * _PLANTED))):
        (folder / "search.py").write_text(_SEARCH.format(work=work), encoding="utf-8")
        git("add", "search.py")
        git("commit", "-m", name)
        git("tag", name)
    for other, work_done, target, allowed in (
        ("base", "a revision with itself", "none fails", range(1)),
        (
            "planted",
            f"a search that does {_PLANTED}x the work",
            f"at least {_DIFFS - 1} fail",
            range(_DIFFS - 1, _DIFFS + 1),
        ),
    ):
        failures, ratios = zip(*(_diff(folder, suite, other) for _ in range(_DIFFS)), strict=True)
        yield Line(
            f"{_DIFFS} `diff --fail-on slower` of {work_done}",
            f"{sum(failures)} failed; ratios from {min(ratios):.2f} to {max(ratios):.2f}",
            "the tolerated ratio, 1.2",
            target,
            sum(failures) in allowed,
        )
