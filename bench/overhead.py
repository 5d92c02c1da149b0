"""What samerun adds to a run on one machine."""

from __future__ import annotations

import json
import shlex
import shutil
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

from bench.harness import SAMERUN, Line, Unavailable, side_by_side, sleeping_tool, timed, tiny_suite
from orchestrator.results.model import Result
from orchestrator.results.store import load_result

_SAMPLES = 20


def _reported_time(folder: Path, milliseconds: int) -> Line:
    tool, suite = sleeping_tool(folder, milliseconds / 1000), tiny_suite(folder, _SAMPLES)
    command = shlex.join(json.loads(tool.read_bytes())["search"])

    def reported() -> float:
        timed(
            [
                SAMERUN,
                "run",
                "--suite",
                suite,
                "--tool",
                tool,
                "--profile",
                "quick",
                "--out",
                folder / "r.json",
            ]
        )
        return statistics.fmean(
            ms for _, query in load_result(folder / "r.json").rows() for ms in query.search_ms
        )

    def by_hyperfine() -> float:
        timed(["hyperfine", "-N", f"--runs={_SAMPLES}", "--export-json", folder / "h.json", command])
        return float(json.loads((folder / "h.json").read_bytes())["results"][0]["mean"]) * 1000

    ours, theirs = side_by_side(3, reported, by_hyperfine)
    return Line(
        f"time reported for a {milliseconds} ms command",
        f"{ours:.2f} ms ({ours - theirs:+.2f} ms)",
        f"{theirs:.2f} ms, `hyperfine -N`",
        "within 1 ms or 3%",
        abs(ours - theirs) <= max(1, 0.03 * theirs),
    )


def clock(folder: Path) -> Iterator[Line]:
    if shutil.which("hyperfine") is None:
        raise Unavailable("needs hyperfine")
    yield from (_reported_time(folder, milliseconds) for milliseconds in (20, 200))


def _timed_steps(result: Result) -> float:
    indexing = sum(
        sum(repository.cold_index_ms + repository.warm_index_ms) for repository in result.repositories
    )
    return (indexing + sum(sum(query.search_ms) for _, query in result.rows())) / 1000


def _against_timed_steps(folder: Path, profile: str, most: float) -> Line:
    out = folder / "ci.json"
    wall, steps = side_by_side(
        5,
        lambda: timed([SAMERUN, "run", "--suite", "ci", "--profile", profile, "--out", out]).seconds,
        lambda: _timed_steps(load_result(out)),
    )
    return Line(
        f"a warm-cache run of `ci` with the embedded retriever, `{profile}` profile",
        f"{wall:.2f} s ({wall / steps:.2f}x)",
        f"{steps:.2f} s, its timed steps",
        f"at most {most}x",
        wall <= most * steps,
    )


def ci(folder: Path) -> Iterator[Line]:
    yield from (_against_timed_steps(folder, *target) for target in (("ci", 1.6), ("default", 1.2)))


def proofs(folder: Path) -> Iterator[Line]:
    platforms = [f"--platform={name}" for name in ("local", "simulated-ntfs", "simulated-apfs")]
    matrix: list[str | Path] = [
        SAMERUN,
        "matrix",
        "--suite=demo",
        "--profile=ci",
        *platforms,
        "--out",
        folder,
    ]
    proved, plain = side_by_side(
        3, lambda: timed([*matrix, "--no-cache"]).seconds, lambda: timed([*matrix, "--no-experiment"]).seconds
    )
    yield Line(
        "the demo matrix with its proofs, nothing remembered",
        f"{proved:.1f} s ({proved / plain:.2f}x)",
        f"{plain:.1f} s, with `--no-experiment`",
        "at most 2.5x",
        proved <= 2.5 * plain,
    )


def start_up(folder: Path) -> Iterator[Line]:
    ours, bare = side_by_side(
        30, lambda: timed([SAMERUN, "--help"]).seconds, lambda: timed([sys.executable, "-c", "pass"]).seconds
    )
    more = (ours - bare) * 1000
    measured = f"{ours * 1000:.0f} ms ({more:+.0f} ms)"
    yield Line(
        "`samerun --help`",
        measured,
        f"{bare * 1000:.0f} ms, `python -c pass`",
        "at most 150 ms more",
        more <= 150,
    )


def result_size(folder: Path) -> Iterator[Line]:
    timed([SAMERUN, "run", "--suite", "default", "--profile", "quick", "--out", folder / "default.json"])
    megabytes = (folder / "default.json").stat().st_size / 1e6
    yield Line(
        "a result file for `default`",
        f"{megabytes:.1f} MB",
        "25 MB, GitHub's limit for attachments",
        "fits",
        megabytes < 25,
    )
