"""Times `compare` and the Markdown summary on very large made-up results."""

from __future__ import annotations

import json
import os
import random
import sys
from collections.abc import Iterator
from pathlib import Path

from bench.harness import SAMERUN, Finished, Line, costs_side_by_side, side_by_side, timed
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


def compare(folder: Path) -> Iterator[Line]:
    runs: list[Finished] = []

    def run(queries: int) -> float:
        runs.append(timed([SAMERUN, "compare", folder / str(queries), "--format=markdown"], ok=(1,)))
        return runs[-1].seconds

    for queries in (_QUERIES, _QUERIES // 10):
        # In a process of its own, because a child's peak memory starts from its parent's.
        timed(
            [sys.executable, "-m", __name__, folder / str(queries), str(queries)],
            cwd=Path(__file__).parents[1],
        )
    large, small = side_by_side(3, lambda: run(_QUERIES), lambda: run(_QUERIES // 10))
    peak_mb = max(finished.peak_mib for finished in runs) * 1.048576
    yield Line(
        f"`compare` and the Markdown summary, {_PLATFORMS} platforms by {_QUERIES:,} queries",
        f"{large:.1f} s ({large / small:.1f}x), {peak_mb:,.0f} MB",
        f"{small:.2f} s, a tenth of the queries",
        "at most 11x; under 15 s and 1 GB",
        large <= 11 * small and large < 15 and peak_mb < 1000,
    )
    if earlier := os.environ.get("SAMERUN_BENCH_EARLIER"):
        yield _against_earlier_release(earlier, folder / str(_QUERIES))


def _against_earlier_release(earlier: str, results: Path) -> Line:
    """`earlier` is the `samerun` program of another release."""
    arguments = ["compare", str(results), "--format=markdown"]
    now, then = costs_side_by_side(
        3, lambda: timed([SAMERUN, *arguments], ok=(1,)), lambda: timed([earlier, *arguments], ok=(1,))
    )
    return Line(
        "the same, against an earlier release",
        f"{now.cpu_seconds:.1f} s ({now.cpu_seconds / then.cpu_seconds:.2f}x)",
        f"{then.cpu_seconds:.1f} s of CPU time",
        "no slower",
        now.cpu_seconds <= then.cpu_seconds,
    )


if __name__ == "__main__":
    _write_results(Path(sys.argv[1]), int(sys.argv[2]))
