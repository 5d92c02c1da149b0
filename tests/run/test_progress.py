import subprocess
import sys
import tracemalloc

import pytest

from orchestrator.cli.progress import as_log
from orchestrator.run.progress import Activity, Pace
from orchestrator.worker.process_tree import kill_marked


def test_the_time_left_follows_from_the_parts_that_are_done():
    times = iter([100, 101, 160, 400, 500])
    pace = Pace(12, clock=lambda: next(times))
    assert [pace.describe(done, "runs") for done in (2, 2, 4, 11, 13)] == [
        "2 of 12 runs done",
        "2 of 12 runs done",
        "4 of 12 runs done, about 4 min left",
        "11 of 12 runs done, about 35 s left",
        "13 runs done",
    ]


def test_the_time_left_of_work_that_may_grow_is_given_as_the_least():
    times = iter([0, 10])
    pace = Pace(5, clock=lambda: next(times), may_grow=True)
    pace.describe(0, "runs")
    assert pace.describe(1, "runs").endswith("40 s or more left")


def test_a_log_has_a_line_for_each_step_and_not_for_each_round(capsys):
    report = as_log()
    for name in ("linux", "mac"):
        for round in range(3):
            report(name, Activity(f"searching, round {round}", step="searching"))
    report("linux", "A warning.")
    assert capsys.readouterr().err.splitlines() == [
        "[linux] searching, round 0",
        "[mac] searching, round 0",
        "[linux] A warning.",
    ]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_finding_a_tools_processes_does_not_hold_every_environment():
    others = [subprocess.Popen(["/bin/sleep", "600"], env={"FILLER": "x" * 100_000}) for _ in range(60)]
    try:
        tracemalloc.start()
        kill_marked(["no-such-mark"])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
        for process in others:
            process.kill()
            process.wait()
    assert peak < 3_000_000
