"""`report` and `compare` of large TREC runs, beside `ir_measures` on the same files."""

from __future__ import annotations

import random
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from bench.harness import SAMERUN, Finished, Line, Unavailable, costs_side_by_side, timed

_QUERIES = 698
_DOCUMENTS = 1000
_COLLECTION = 8_841_823
_METRICS = {"ndcg@10": "nDCG@10", "map": "AP", "recall@1000": "R@1000"}


def _write_runs(folder: Path, queries: int) -> None:
    """Writes two runs and their qrels, like MS MARCO dev: one or two labels a query, and scores that sometimes tie.

    The second run gives every document another score, as another system would.
    """
    chance = random.Random(0)
    folder.mkdir()
    with (
        (folder / "a.trec").open("w") as first,
        (folder / "b.trec").open("w") as second,
        (folder / "qrels.txt").open("w") as qrels,
    ):
        for query in chance.sample(range(1_200_000), queries):
            documents = chance.sample(range(_COLLECTION), _DOCUMENTS)
            scores = sorted((5 + chance.expovariate(1) for _ in documents), reverse=True)
            for file, tag, noise in ((first, "first", 0.0), (second, "second", 0.3)):
                noisy = (score + chance.gauss(0, noise) for score in scores)
                ranked = sorted(zip(noisy, documents, strict=True), reverse=True)
                file.writelines(
                    f"{query} Q0 {document} {rank} {score:.4f} {tag}\n"
                    for rank, (score, document) in enumerate(ranked, 1)
                )
            ranks = {int(1500 ** chance.random()) - 1 for _ in range(1 + (chance.random() < 0.07))}
            labelled = (documents[rank] if rank < _DOCUMENTS else _COLLECTION + rank for rank in ranks)
            qrels.writelines(f"{query} 0 {document} 1\n" for document in labelled)


def _samerun(command: str, folder: Path, runs: Sequence[str]) -> Finished:
    metrics = [f"--metric={name}" for name in _METRICS]
    return timed([SAMERUN, command, *runs, "--qrels=qrels.txt", *metrics], cwd=folder, ok=(0, 1))


def _line(work: str, cost: Finished, baseline: Finished, most_time: float, most_memory: float) -> Line:
    time, memory = cost.cpu_seconds / baseline.cpu_seconds, cost.peak_mib / baseline.peak_mib
    return Line(
        work,
        f"{cost.cpu_seconds:.2f} s ({time:.2f}x), {cost.peak_mib:,.0f} MiB ({memory:.2f}x)",
        f"{baseline.cpu_seconds:.2f} s, {baseline.peak_mib:,.0f} MiB, `ir_measures` on one run",
        f"{most_time}x the CPU time, {most_memory}x the memory",
        time <= most_time and memory <= most_memory,
    )


def trec_runs(folder: Path) -> Iterator[Line]:
    scorer = Path(SAMERUN).with_name("ir_measures")
    if not scorer.exists():
        raise Unavailable("ir_measures is not installed.")
    small, large = folder / "small", folder / "large"
    for place, queries in ((small, _QUERIES), (large, 10 * _QUERIES)):
        # In a process of its own, because a child's peak memory starts from its parent's.
        timed([sys.executable, "-m", __name__, place, str(queries)], cwd=Path(__file__).parents[1])
    baseline, report, compare = costs_side_by_side(
        5,
        lambda: timed([scorer, "qrels.txt", "a.trec", *_METRICS.values()], cwd=small),
        lambda: _samerun("report", small, ["a.trec"]),
        lambda: _samerun("compare", small, ["a.trec", "b.trec"]),
    )
    size = f"{_QUERIES} queries by {_DOCUMENTS:,} documents"
    yield _line(f"`report` of a TREC run, {size}", report, baseline, 0.8, 1.0)
    yield _line("`compare` of two such runs", compare, baseline, 2.0, 1.5)
    for command, runs in (("report", ["a.trec"]), ("compare", ["a.trec", "b.trec"])):
        tenth, cost = costs_side_by_side(
            3, *(partial(_samerun, command, size, runs) for size in (small, large))
        )
        ratio = cost.cpu_seconds / tenth.cpu_seconds
        yield Line(
            f"`{command}` at ten times the size, as MS MARCO dev",
            f"{cost.cpu_seconds:.1f} s ({ratio:.1f}x), {cost.peak_mib:,.0f} MiB",
            f"{tenth.cpu_seconds:.2f} s, a tenth of the queries",
            "11x the CPU time",
            ratio <= 11,
        )


if __name__ == "__main__":
    _write_runs(Path(sys.argv[1]), int(sys.argv[2]))
