"""A whole benchmark with jcodemunch, beside a command that does the same job with that project's own harness."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.harness import SAMERUN, Line, side_by_side, timed

BASELINE_VARIABLE = "SAMERUN_BENCH_BY_HAND"
_PROFILES = {"untimed": ("`untimed`", 0.8), "quick": ("one cold index and one search each (`quick`)", 1.0)}


def jcodemunch(folder: Path) -> Iterator[Line]:
    def run(profile: str) -> float:
        arguments = ["--suite", "token-efficiency", "--tool", "jcodemunch@1.108.399", "--profile", profile]
        return timed([SAMERUN, "run", *arguments, "--out", folder / "r.json"]).seconds

    by_hand = os.environ.get(BASELINE_VARIABLE)
    *ours, theirs = side_by_side(
        3,
        *(partial(run, profile) for profile in _PROFILES),
        lambda: timed(["sh", "-c", by_hand]).seconds if by_hand else 0,
    )
    for seconds, (description, ratio) in zip(ours, _PROFILES.values(), strict=True):
        yield Line(
            f"`token-efficiency` with jcodemunch 1.108.399, {description}",
            f"{seconds:.1f} s" + (f" ({seconds / theirs:.2f}x)" if theirs else ""),
            f"{theirs:.1f} s, its index commands and harness"
            if theirs
            else f"not run: set {BASELINE_VARIABLE}",
            f"at most {ratio:.2f}x",
            seconds <= ratio * theirs if theirs else None,
        )


def trace(folder: Path) -> Iterator[Line]:
    def run(*flags: str) -> float:
        arguments = ["--suite", "smoke", "--tool", "jcodemunch@1.108.399", "--profile", "untimed", *flags]
        return timed([SAMERUN, "run", *arguments, "--out", folder / "r.json"]).seconds

    traced, plain = side_by_side(3, partial(run, "--trace"), run)
    yield Line(
        "`smoke` with jcodemunch 1.108.399, `untimed`, with `--trace`",
        f"{traced:.1f} s ({traced / plain:.2f}x)",
        f"{plain:.1f} s, without",
        "at most 3x",
        traced <= 3 * plain,
    )
