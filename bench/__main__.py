"""`python -m bench [NAME]...` prints a Markdown table, and exits 1 if a target is missed."""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

from bench import comparing, overhead, real_tool, remote, slowdowns, staging, trec_runs
from bench.harness import Unavailable
from orchestrator.errors import suggest

BENCHMARKS = {
    "clock": overhead.clock,
    "ci": overhead.ci,
    "proofs": overhead.proofs,
    "jcodemunch": real_tool.jcodemunch,
    "trace": real_tool.trace,
    "many-hosts": remote.many_hosts,
    "ssh-repeat": remote.repeat,
    "compare": comparing.compare,
    "trec": trec_runs.trec_runs,
    "slower": slowdowns.slowdowns,
    "staging": staging.staging,
    "help": overhead.start_up,
    "result-size": overhead.result_size,
}


def main(names: list[str]) -> int:
    for name in set(names) - BENCHMARKS.keys():
        sys.exit(f"There is no benchmark named `{name}`. {suggest(name, BENCHMARKS)}")
    print("| work | measured | baseline | target | met |\n| --- | --- | --- | --- | --- |", flush=True)
    missed = False
    for name in names or BENCHMARKS:
        with tempfile.TemporaryDirectory(prefix="bench-") as folder:
            try:
                for line in BENCHMARKS[name](Path(folder)):
                    met = {True: "yes", False: "**no**", None: "unknown"}[line.met]
                    print(
                        f"| {line.work} | {line.measured} | {line.baseline} | {line.target} | {met} |",
                        flush=True,
                    )
                    missed |= line.met is False
            except Unavailable as reason:
                print(f"| {name} | not measured: {' '.join(str(reason).split())} | | | unknown |", flush=True)
    return int(missed)


sys.exit(main(sys.argv[1:]))
