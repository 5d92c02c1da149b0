"""SIGKILL at seeded random moments: nothing is ever half written, and --resume ends with the same rows."""

import hashlib
import json
import os
import random
import time

import pytest

from orchestrator.results.store import load_result
from orchestrator.worker.seals import read_sealed
from tests.explain.experiments import SORT_BY_PATH
from tests.support import git, posix_only

# .ci/run asks for 100.
KILLS = int(os.environ.get("SAMERUN_KILLS", "5"))
KILLS_PER_TEST = min(KILLS, 10)


def rows(path):
    return [
        (r.id, q.id, q.error, q.hits, q.usage.stable_tokens, q.usage.grep_tokens)
        for r, q in load_result(path).rows()
    ]


def assert_whole(out, cache):
    for path in out.glob("*.json"):
        load_result(path)
    for path in out.glob("*.md"):
        assert path.read_text("utf-8").endswith("\n")
    for path in cache.glob("store/*.parcel"):
        assert hashlib.sha256(path.read_bytes()).hexdigest() == path.stem
    for path in cache.glob("parcels/[!.]*"):
        assert (cache / "store" / f"{read_sealed(path).decode()}.parcel").exists()
    for path in (*cache.glob("tokens/[!.]*"), *cache.glob("grep/[!.]*")):
        json.loads(read_sealed(path))
    for mirror in cache.glob("git/*"):
        git(
            cache,
            "--git-dir",
            mirror,
            "archive",
            "--output",
            os.devnull,
            git(mirror, "rev-parse", "--branches"),
        )


@posix_only
@pytest.mark.parametrize("seed", range(KILLS // KILLS_PER_TEST))
def test_killing_the_controller(project, tmp_path, seed):
    suite = project.suite(*(project.repository(name) for name in ("one", "two")))
    tool = project.tool(after=SORT_BY_PATH, indexed={"completeness_unknown": "It has no index."})
    common = ["--suite", suite, "--tool", tool, "--profile", "untimed"]
    platforms = ["--platform", "local", "--platform", project.platform("second")]

    def commands(out):
        return [
            ["matrix", *common, *platforms, "--out", out, "--resume"],
            ["reference", *common, "--out", out / "reference.json"],
        ]

    durations = []
    for number, command in enumerate(commands(tmp_path / "undisturbed")):
        started = time.monotonic()
        project.samerun(*command, env={"SAMERUN_CACHE_DIR": str(tmp_path / f"cache{number}")})
        durations.append(time.monotonic() - started)
    expected = rows(tmp_path / "undisturbed/local.json")

    chance = random.Random(seed)
    for kill in range(KILLS_PER_TEST):
        out, cache = tmp_path / f"out-{kill}", tmp_path / f"cache-{kill}"
        env, which = {"SAMERUN_CACHE_DIR": str(cache)}, int(kill % 5 == 4)
        project.kill(*commands(out)[which], after=chance.uniform(0.1, 1) * durations[which], env=env)
        assert_whole(out, cache)
        project.samerun(*commands(out)[which], env=env)
        assert [rows(path) for path in out.glob("*.json")] == [expected] * (1 if which else 2)
