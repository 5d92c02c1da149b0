"""Tracing: an extra, untimed index and search that records the files, programs and branches the tool uses."""

from __future__ import annotations

import hashlib
import itertools
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from . import strace
from .driver import Driver
from .installation import Installation
from .processes import Output, Supervisor
from .sandbox import Sandbox
from .trace_coverage import Coverage
from .trace_facts import HASH_DIGITS, Uses, unremarkable_folders
from .withholding import SEPARATOR, hidden_files, load_watchers

_PROFILE = {"cold_index_runs": 1, "warm_index_runs": 0, "search_runs": 1, "timed": False}
_INDEXING = ("warmup", "index")
_RECORD_END = b"\x1e"

Fact = tuple[str, ...]


def traced_job(job: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of `job`, the worker's instructions, for the extra, untimed run that records what the tool uses.

    That run indexes and searches only once. It skips the search with a larger limit, and the hashing of model files.
    """
    return {**job, "profile": _PROFILE, "depth": None, "tool": {**job["tool"], "models": []}}


def source_hash(content: bytes) -> str:
    """A short hash of source code, which is the same with LF and CRLF line ends."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:HASH_DIGITS]


class TracedDriver(Driver):
    """Runs a tool's steps while recording the files, programs and branches that it uses to index and to search."""

    def __init__(
        self, installation: Installation, sandbox: Sandbox, supervisor: Supervisor, encoding: str
    ) -> None:
        super().__init__(installation, sandbox, supervisor, encoding)
        self._logs = sandbox.folder / "trace"
        self._logs.mkdir()
        self._started_ns = self._logs.stat().st_mtime_ns
        self._own_code = tuple(installation.own_code())
        self._step = "index"
        self._read_up_to: dict[Path, int] = {}
        self._facts: dict[str, dict[Fact, None]] = defaultdict(dict)
        self._coverage: dict[str, Coverage] = defaultdict(lambda: Coverage(self._is_own))
        self._numbers = itertools.count()
        ignored = unremarkable_folders(sandbox)
        load_watchers(sandbox, TRACE=[str(self._logs)], TRACE_IGNORED=ignored, TRACE_OWN_CODE=self._own_code)
        sandbox.env["NODE_V8_COVERAGE"] = str(self._logs)
        # Only one strace can attach to a process, so do without it if a condition already uses it.
        self._lever = supervisor.launcher
        self._strace = None if self._lever else strace.find_strace()
        supervisor.launcher = self._launcher

    def _launcher(self, program: str) -> list[str]:
        self._facts[self._step]["program", program, ""] = None
        if self._strace:
            return strace.watching(self._strace, str(self._logs / f"{next(self._numbers)}.strace"))
        return self._lever(program) if self._lever else []

    def _is_own(self, path: str) -> bool:
        start = next((start for start in self._own_code if path.startswith(start)), None)
        return start is not None and "node_modules" not in path[len(start) :]

    def has(self, step: str) -> bool:
        return step != "describe" and super().has(step)

    def perform(self, step: str, /, **given: Any) -> Output:
        if self._step == "index" and step not in _INDEXING:
            self._read_logs()
            self._step = "search"
        return super().perform(step, **given)

    def _new_records(self, log: Path, ending: bytes) -> str:
        """Returns the text added to the file `log` since the last call, up to the last record separator, `ending`.

        What follows is left for the next call, because a running process may be halfway through writing it.
        """
        with log.open("rb") as file:
            start = file.seek(self._read_up_to.get(log, 0))
            whole, found, _ = file.read().rpartition(ending)
        self._read_up_to[log] = start + len(whole) + len(found)
        return whole.decode("utf-8", "replace")

    def _read_logs(self) -> None:
        facts = self._facts[self._step]
        for log in sorted(self._logs.glob("*.facts"), key=lambda log: int(log.stem)):
            records = self._new_records(log, _RECORD_END).split(_RECORD_END.decode())
            facts.update((tuple(record.split(SEPARATOR)), None) for record in records if SEPARATOR in record)
        # The injected Python and Node code sees a service's host name, whereas strace sees only its IP address.
        has_services = any(fact[0] == "service" for fact in facts)
        for log in sorted(self._logs.glob("*.strace"), key=lambda log: int(log.stem)):
            seen = strace.facts_in(self._new_records(log, b"\n"))
            facts.update((fact, None) for fact in seen if fact[0] != "service" or not has_services)
        for report in self._logs.glob("coverage-*.json"):
            self._coverage[self._step].add(report)
            report.unlink()

    def _code_name(self, path: str) -> str:
        installation = self._installation
        roots = installation.files, installation.packages, installation.values.get("node_modules")
        root = next(str(root) for root in roots if root and path.startswith(str(root)))
        return (
            os.path.relpath(path, root)
            .replace(os.sep, "/")
            .replace(self._tool["node_platform"], "{node_platform}")
        )

    def _code(self, step: str) -> Iterator[dict[str, str]]:
        branches: dict[str, list[str]] = defaultdict(list)
        for _, path, branch in (fact for fact in self._facts[step] if fact[0] == "branch" and len(fact) == 3):
            branches[path].append(branch)
        taken = {path: " ".join(ways) for path, ways in branches.items()}
        for key, by_path in (("branches", taken), ("not_run", self._coverage[step].not_run())):
            for path, text in by_path.items():
                if os.path.isfile(path):
                    digest = source_hash(Path(path).read_bytes())
                    yield {"file": self._code_name(path), "step": step, "sha256": digest, key: text}

    def trace(self) -> dict[str, Any]:
        """What the tool used and which branches it took, as a dict for the result. Call it after `end_session`."""
        self._read_logs()
        sandbox = self._sandbox
        uses, watchers = Uses(sandbox, self._started_ns, hidden_files(sandbox)), set()
        for step, facts in self._facts.items():
            watchers |= {fact[1] for fact in facts if fact[0] == "watcher"}
            uses.add(step, facts)
        # Nothing shows which variables compiled code reads, so it may have read any that it is given.
        starts_programs = any(kind == "program" and name != "node" for kind, name in uses.found)
        for name in (name for name in self._tool["pass_env"] if ("variable", name) not in uses.found):
            state = "set" if name in sandbox.env else "unset"
            uses.variable("", name, state, is_background=bool(watchers) and not starts_programs)
        return {
            "watchers": sorted(watchers) + ["strace"] * bool(self._strace),
            "uses": uses.as_records(),
            "code": [file for step in ("index", "search") for file in self._code(step)],
        }
