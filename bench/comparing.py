"""Times `compare` and the Markdown summary on very large made-up results."""

from __future__ import annotations

import json
import os
import random
import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.harness import SAMERUN, Finished, Line, costs_side_by_side, timed
from orchestrator.results import model
from orchestrator.results.metrics import derive_figures
from orchestrator.results.payloads import find_volatile
from orchestrator.results.store import save_result

_PLATFORMS = 10
_QUERIES = 10_000
_QUERIES_PER_REPOSITORY = 100


def _query(number: int, chance: random.Random) -> model.QueryResult:
    """Ten hits with a payload of about 1.5 kB. About 30% of rows differ by a tie, and 1% for real."""
    scores = [9.0, 8.0, 7.0, 7.0, 7.0, 5.0, 4.0, 3.0, 2.0, 1.0, 1.0, 0.5]
    hits = [
        model.Hit(f"src/module_{n}.py", number + n, f"src/module_{n}.py::name_{number}", s)
        for n, s in enumerate(scores)
    ]
    if (draw := chance.random()) < 0.3:
        hits[2:5] = hits[4:1:-1]
    elif draw < 0.31:
        hits[0].id, hits[0].path = "other", "src/other.py"
    items = [
        {
            "id": h.id,
            "path": h.path,
            "line": h.line,
            "signature": "def name(self, key, value)",
            "score": h.score,
        }
        for h in hits[:10]
    ]
    text = json.dumps({"results": items, "timing_ms": round(chance.uniform(1, 9), 2)})
    return model.QueryResult(
        id=f"q{number}",
        text=f"query {number}",
        expected_hits=[f"src/module_2.py:{number + 2}"],
        hits=hits[:10],
        search_ms=[chance.uniform(20, 30)],
        usage=model.Usage(len(text), 500, 498, 500, 0, 498, 0, 9000, 90_000),
        ranking=model.Ranking(hits, 250, exhausted=False),
        payloads=[model.Payload("search", text, None, find_volatile(text, {"timing_ms": "clock"}, {}), 498)],
        entries=[model.Payload("entry", json.dumps(item), n, [], 49) for n, item in enumerate(items)],
    )


def _write_results(folder: Path, queries: int) -> None:
    for position in range(_PLATFORMS):
        chance = random.Random(position)
        result = model.Result(
            platform=model.PlatformInfo(f"platform-{position}", position=position),
            suite=model.SuiteInfo("large", 1, "r"),
            tool=model.ToolInfo("tool"),
            profile=model.Profile("ci", timed=True),
            tokenizer="cl100k_base",
            repositories=[
                model.RepositoryResult(
                    id=f"repo-{start}",
                    queries=[_query(start + n, chance) for n in range(_QUERIES_PER_REPOSITORY)],
                )
                for start in range(0, queries, _QUERIES_PER_REPOSITORY)
            ],
        )
        derive_figures(result)
        save_result(result, folder / f"{position}.json")


def _compare_to_markdown(program: str, results: Path) -> Finished:
    # Not from the checkout, whose templates/ an earlier release would take for the project's own.
    return timed([program, "compare", results, "--format=markdown"], cwd=results.parent, ok=(1,))


def compare(folder: Path) -> Iterator[Line]:
    large_results, small_results = folder / "large", folder / "small"
    for results, queries in ((large_results, _QUERIES), (small_results, _QUERIES // 10)):
        # In a process of its own, because a child's peak memory starts from its parent's.
        timed([sys.executable, "-m", __name__, results, str(queries)], cwd=Path(__file__).parents[1])
    runs = [(SAMERUN, large_results), (SAMERUN, small_results)]
    if earlier := os.environ.get("SAMERUN_BENCH_EARLIER"):  # The `samerun` program of another release.
        runs.append((os.path.abspath(shutil.which(earlier) or earlier), large_results))
    large, small, *then = costs_side_by_side(3, *(partial(_compare_to_markdown, *run) for run in runs))
    growth, peak_mb = large.seconds / small.seconds, large.peak_mib * 1.048576
    yield Line(
        f"`compare` and the Markdown summary, {_PLATFORMS} platforms by {_QUERIES:,} queries",
        f"{large.seconds:.1f} s ({growth:.1f}x), {peak_mb:,.0f} MB",
        f"{small.seconds:.2f} s, a tenth of the queries",
        "at most 11x; under 15 s and 1 GB",
        growth <= 11 and large.seconds < 15 and peak_mb < 1000,
    )
    yield _against_earlier_release(large, then[0] if then else None)


def _against_earlier_release(now: Finished, then: Finished | None) -> Line:
    work, measured = "the same, against an earlier release", f"{now.cpu_seconds:.1f} s of CPU time"
    if then is None:
        return Line(work, measured, "not run: set SAMERUN_BENCH_EARLIER", "no slower", None)
    ratio = now.cpu_seconds / then.cpu_seconds
    return Line(work, f"{measured} ({ratio:.2f}x)", f"{then.cpu_seconds:.1f} s", "no slower", ratio <= 1)


if __name__ == "__main__":
    _write_results(Path(sys.argv[1]), int(sys.argv[2]))
