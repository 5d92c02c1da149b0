"""How often `diff --fail-on slower` raises a false alarm, and how often it misses a real slowdown."""

from __future__ import annotations

import subprocess
from collections.abc import Iterator
from pathlib import Path

from bench.harness import Line, tiny_suite, write_json

_DIFFS = 20
_PLANTED = 1.5
# A shell script, and the amount of its work. One that computes feels far more of the machine's noise.
_SEARCHES = {
    "waits": ("sleep {}e-3", 200),
    "computes": ("i=0; while [ $i -lt {} ]; do i=$((i + 1)); done", 40_000),
}


def _lines(folder: Path, kind: str) -> Iterator[Line]:
    import samerun

    def git(*arguments: str) -> None:
        identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
        subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)

    def diff(other: str) -> tuple[bool, float]:
        comparison = samerun.diff("base", other, suite=str(suite), tool=str(tool), fail_on=["slower"])
        return samerun.exit_code(comparison) == 1, comparison.timings[0].ratio

    folder.mkdir()
    definition = {"search": ["sh", "{tool_dir}/search.sh", "{query}"], "hits": {"pattern": "(?P<path>.+)"}}
    suite, tool, (script, work) = (
        tiny_suite(folder, 3),
        write_json(folder / "tool.json", definition),
        _SEARCHES[kind],
    )
    git("init")
    for name, factor in (("base", 1), ("planted", _PLANTED)):
        (folder / "search.sh").write_text(
            f"{script.format(round(work * factor))}\necho README\n", encoding="utf-8"
        )
        git("add", "search.sh")
        git("commit", "-m", name)
        git("tag", name)
    alike, slowed = zip(*((diff("base"), diff("planted")) for _ in range(_DIFFS)), strict=True)
    for diffs, against, least, most in (
        (alike, "itself", 0, 0),
        (slowed, f"{_PLANTED}x the work", _DIFFS - 1, _DIFFS),
    ):
        failures, ratios = zip(*diffs, strict=True)
        yield Line(
            f"{_DIFFS} `diff --fail-on slower` of a search that {kind}, against {against}",
            f"{sum(failures)} failed; ratios from {min(ratios):.2f} to {max(ratios):.2f}",
            "the tolerated ratio, 1.2",
            f"at least {least} fail" if least else "none fails",
            least <= sum(failures) <= most,
        )


def slowdowns(folder: Path) -> Iterator[Line]:
    for kind in _SEARCHES:
        yield from _lines(folder / kind, kind)
