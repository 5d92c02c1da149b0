"""Real tools: steadying their clock and randomness, and keeping what they print."""

import json
import shutil

import pytest

from tests.explain.experiments import confirmed, one_query_suite, row_of

PYTHON = """
import asyncio, datetime, random, secrets, subprocess, sys, threading, time, uuid
until = time.monotonic() + 0.003
while time.monotonic() < until:
    time.sleep(0.001)
asyncio.run(asyncio.sleep(0.001))
threading.Event().wait(0.001)
answer["clock"] = [time.time(), time.perf_counter_ns(), time.process_time(), str(datetime.datetime.now())]
random.seed()
answer["random"] = [
    random.random(), random.Random().random(), str(uuid.uuid4()), secrets.token_hex(), os.urandom(8).hex()
]
answer["seeded"] = random.Random(5).random()
"""
NODE = """
import crypto, { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
for (const until = Date.now() + 20; Date.now() < until; ) await new Promise((done) => setTimeout(done, 5));
await sleep(1);
const bytes = crypto.randomBytes(8).toString("hex");
const words = crypto.webcrypto.getRandomValues(new Uint32Array(2));
console.log(JSON.stringify({
  results: [],
  clock: [Date.now(), new Date(), performance.now(), process.hrtime(), String(process.hrtime.bigint())],
  random: [Math.random(), randomUUID(), bytes, crypto.randomInt(1e9), words[1]],
  seeded: new Date(5).getTime(),
}));
"""


def tool_in(project, language):
    if language == "python":
        return project.tool(after=PYTHON)
    if not shutil.which("node"):
        pytest.skip("needs node")
    project.write("tools/steady.mjs", NODE)
    return project.tool(search=["node", "{tool_dir}/steady.mjs", "{query}"])


@pytest.mark.parametrize("language", ["python", "node"])
def test_each_lever_steadies_all_of_its_own_sources_and_none_of_the_others(project, language):
    common = [
        "--suite",
        one_query_suite(project),
        "--tool",
        tool_in(project, language),
        "--profile",
        "untimed",
    ]

    def answer(condition):
        project.run(*common, "--vary", condition, out="run.json")
        (repository,) = json.loads((project.folder / "run.json").read_text())["repositories"]
        assert condition.split("=")[1] == repository["observed"][condition.split("=")[0]]
        return json.loads(repository["queries"][0]["payloads"][0]["text"])

    for condition, steady, free in (("clock=steady", "clock", "random"), ("random=1", "random", "clock")):
        first, second = answer(condition), answer(condition)
        assert first[steady] == second[steady]
        assert first[free] != second[free]
        assert first["seeded"] == second["seeded"]


@pytest.mark.parametrize(
    ("score", "cause"), [("time.time_ns() % 10**9", "clock"), ("random.random()", "random")]
)
def test_verify_names_what_makes_a_real_tool_flaky(project, score, cause):
    tool = project.tool(after=f"import random, time\nanswer['results'][0]['score'] = 10 + {score}\n")
    data = project.json("verify", "--suite", one_query_suite(project), "--tool", tool, code=1)
    assert confirmed(row_of(data)) - {"flaky"} == {cause}


WARNS = """
import os, sys, time
print(f"{time.time()} started in {os.getcwd()}", file=sys.stderr)
if key := os.environ.get("SERVICE_KEY"):
    print(f"warning: {key} refused at https://me:hunter22@example.org, password=swordfish", file=sys.stderr)
"""


@pytest.mark.parametrize("kind", ["command", "adapter"])
def test_a_warning_of_one_side_is_kept_without_its_secrets(project, kind):
    if kind == "command":
        tool = project.tool(WARNS, "answer['results'] *= not key", pass_env=["SERVICE_KEY"])
    else:
        search = "def search(query):\n    return [] if key else [{'path': 'f000.py', 'line': 1}]\n"
        project.write("tools/served.py", WARNS + search)
        project.write(
            "tools/served.json", {"kind": "python", "adapter": "served.py", "pass_env": ["SERVICE_KEY"]}
        )
        tool = "served"
    common = ["--suite", one_query_suite(project), "--tool", tool, "--profile", "untimed"]
    project.run(*common, out="base.json")
    project.run(*common, out="other.json", env={"SERVICE_KEY": "opensesame"})
    stored = (project.folder / "other.json").read_text()
    assert not any(secret in stored for secret in ("opensesame", "hunter22", "swordfish"))
    assert "started in <root>" in stored
    text = "warning: <secret> refused at https://example.org, password=<secret>"
    row = row_of(project.json("compare", "base.json", "other.json", code=1))
    assert row["warnings"] == [{"side": "other", "source": "stderr", "text": text}]
