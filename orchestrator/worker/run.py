"""Runs the worker's job: installs the tool, then unpacks and measures each repository, and sends back the data."""

from __future__ import annotations

import contextlib
import os
import platform
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from . import machine
from .channel import Channel
from .cores import Cores
from .driver import Driver
from .failure import Failure, ToolAbsent, WalkOrderImpossible
from .installation import Installation
from .leases import RUN_FOLDER_PREFIX, clear_leftovers
from .levers import apply_levers, observe
from .measure import Measurement, Record
from .processes import Supervisor, find_program
from .redaction import Redactor
from .relisting import calls_in, relist
from .sandbox import Sandbox, path_without
from .seals import file_digest
from .staging import find_tmpfs, stage
from .store import Store
from .tree import remove_tree
from .withholding import withhold

# A corpus takes more room as files than as a parcel, and the tool's index goes beside it.
_ROOM_FACTOR = 3
_POLL_SECONDS = 0.005


class JobRunner:
    def __init__(self, job: Mapping[str, Any]) -> None:
        self._job = job
        self._conditions: Mapping[str, str] = job["conditions"]
        self._store = Store(job["target"])
        self._cancelled = threading.Event()
        self._supervisors: list[Supervisor] = []
        self._folders: list[Path] = []
        self._path = os.environ.get("PATH", os.defpath)
        self._encoding = self._conditions.get("encoding") or job["encoding"]
        self._tmpfs_direction: int | None = None
        self._redactor = Redactor(os.environ.get(name, "") for name in job["tool"]["pass_env"])
        self._cores = Cores(job.get("cores") or max(2, os.cpu_count() or 1))
        self.channel = Channel(self.cancel, self._redactor)

    def cancel(self) -> None:
        self._cancelled.set()
        for supervisor in list(self._supervisors):
            supervisor.close()

    def remove_folders(self) -> None:
        for folder in self._store.lease.folders:
            remove_tree(folder)

    def close(self) -> None:
        self.remove_folders()
        self._store.close()

    @contextlib.contextmanager
    def _supervised(self) -> Iterator[Supervisor]:
        supervisor = Supervisor(self._cancelled, self._job["output_limit"], self._redactor, self._cores)
        self._store.lease.note_scope(supervisor.scope)
        self._supervisors.append(supervisor)
        try:
            yield supervisor
        finally:
            supervisor.close()
            self._supervisors.remove(supervisor)

    def _new_folder(self, parent: Path | None) -> Path:
        if parent is not None:
            parent.mkdir(parents=True, exist_ok=True)
        self._folders.append(Path(tempfile.mkdtemp(prefix=RUN_FOLDER_PREFIX, dir=parent)).resolve())
        self._store.lease.note_folder(self._folders[-1])
        return self._folders[-1]

    def _staging_folder(self, default: Path) -> Path:
        if "walk-order" not in self._conditions:
            return default
        sizes = [self._store.parcel(repo["parcel"]).stat().st_size for repo in self._job["repositories"]]
        tmpfs = find_tmpfs(_ROOM_FACTOR * max(sizes, default=0))
        if tmpfs is None:
            return default
        self._tmpfs_direction = tmpfs[1]
        return self._new_folder(tmpfs[0])

    def places(self) -> dict[str, str]:
        """Maps placeholders such as `<python>` to the paths on this machine that they will replace in the result."""
        places = {f"<run{index or ''}>": str(folder) for index, folder in enumerate(self._folders)}
        return {**places, "<store>": str(self._store.folder), "<python>": sys.executable}

    def execute(self) -> None:
        self.channel.send("started", home=os.path.expanduser("~"), host=platform.node())
        clear_leftovers(self._store.lease.cache)
        workdir = self._job["target"].get("workdir")
        folder = self._new_folder(Path(workdir).expanduser() if workdir else None)
        if self._conditions.get("git") == "absent":
            self._path = path_without(["git"], self._path, folder / "path")
        self.channel.send("progress", text="installing the tool")
        installation = Installation(self._job["tool"], self._store, folder)
        with self._supervised() as supervisor:
            installation.set_up(supervisor)
            if self._job["profile"]["timed"]:
                installation.compile_packages()
            self._identify_tool(installation, folder / "v", supervisor)
        staging = self._staging_folder(folder)
        self._wait_for_the_controller()
        repositories = self._job["repositories"]
        at_once = self._repositories_at_once(staging)
        if at_once > 1:
            # Start the largest repository first, or it would still be running alone at the end.
            repositories = sorted(repositories, key=lambda repo: -repo["bytes"])
        with ThreadPoolExecutor(at_once) as pool:
            tasks = [
                pool.submit(self._repository, repository, installation, staging / f"{number:03}")
                for number, repository in enumerate(repositories)
            ]
            try:
                for task in tasks:
                    task.result()
            finally:
                self.cancel()

    def _wait_for_the_controller(self) -> None:
        """Waits while the samerun process that started this worker is busy on this machine, as that disturbs timings.

        That process is then loading the tokenizer, and removes the path `busy_mark` when it is done.
        """
        mark = self._job.get("busy_mark")
        while mark and os.path.exists(mark) and not self._cancelled.is_set():
            time.sleep(_POLL_SECONDS)

    def _repositories_at_once(self, staging: Path) -> int:
        if self._job["profile"]["timed"]:
            return 1
        sizes = [repository["bytes"] for repository in self._job["repositories"]]
        # A server or an adapter would hold its memory while it waits for a core.
        can_take_turns = self._job["tool"]["kind"] == "command"
        if can_take_turns and shutil.disk_usage(staging).free > _ROOM_FACTOR * sum(sizes):
            return self._cores.evenly_at_once(len(sizes))
        return self._cores.count

    def _identify_tool(self, installation: Installation, folder: Path, supervisor: Supervisor) -> None:
        sandbox = Sandbox(folder, "empty", installation, self._conditions, self._path, apply_levers)
        driver = Driver(installation, sandbox, supervisor, self._encoding)
        digest = None
        if template := installation.tool["program"]:
            program = find_program(
                installation.command(template, sandbox.values)[0], sandbox.env, sandbox.cwd
            )
            if not Path(program).name.lower().startswith("python"):
                digest = file_digest(program)
        version = driver.perform("version").text if driver.has("version") else None
        driver.end_session()
        git = machine.has_git(sandbox.env["PATH"])
        self.channel.send(
            "tool",
            version=version,
            executable_sha256=digest,
            git=git,
            observed=observe(sandbox),
            places=self.places(),
        )

    def _repository(self, repository: Record, installation: Installation, folder: Path) -> None:
        record = self._pass(repository, installation, folder, is_traced=False)
        try:
            if self._job.get("trace"):
                # In the same folder, so that the tool meets the same paths.
                record["traced"] = self._pass(repository, installation, folder, is_traced=True)
        finally:
            self.channel.send("repository", **record)

    def _pass(self, repository: Record, installation: Installation, folder: Path, is_traced: bool) -> Record:
        """Measures a repository once, and returns a dict of the answers and times, or of the error if it failed.

        With `is_traced`, it also records the files, programs and branches that the tool used.
        """
        record: Record = {"id": repository["id"], "notes": [], "places": self.places()}
        try:
            with self._supervised() as supervisor:
                supervisor.check()
                self._measure(repository, installation, folder, supervisor, record, is_traced)
        except ToolAbsent:
            raise
        except Failure as failure:
            record["error"] = str(failure)
            record["not_run"] = "impossible" if isinstance(failure, WalkOrderImpossible) else None
        finally:
            remove_tree(folder)
        return record

    def _measure(
        self,
        repository: Record,
        installation: Installation,
        folder: Path,
        supervisor: Supervisor,
        record: Record,
        is_traced: bool,
    ) -> None:
        def progress(text: str) -> None:
            self.channel.send("progress", text=f"{repository['id']}: {'tracing' if is_traced else text}")

        progress("staging")
        installation = installation.for_repository(repository)
        name, subfolder = repository["folder"], repository.get("root") or ""
        sandbox = Sandbox(folder, name, installation, self._conditions, self._path, apply_levers, subfolder)
        record["places"].update(
            {"<root>": str(sandbox.root), "<home>": str(sandbox.home), "<work>": str(folder)}
        )
        if sandbox.temp.is_symlink():
            record["places"]["<work>/tmp"] = str(sandbox.temp)
        staged, hook_listings = stage(
            self._store.parcel(repository["parcel"]),
            sandbox.root,
            order=repository["walk_order"],
            recorded=repository["listings"],
            tmpfs_direction=self._tmpfs_direction,
            links_as_text=self._conditions.get("symlinks") == "text",
            decomposed=self._conditions.get("unicode-names") == "nfd",
            check=supervisor.check,
        )
        apply_levers(sandbox, is_staged=True)
        record.update(staged, root_length=len(str(sandbox.root)))
        if hook_listings is not None:
            if not installation.tool["is_python"]:
                raise WalkOrderImpossible("the start-up hook serves only Python tools")
            sandbox.impose_walk_order(hook_listings)
        call_log = (
            relist(sandbox, installation, repository["relisting"]) if repository.get("relisting") else None
        )
        withhold(sandbox, supervisor)
        traced, job = None, self._job
        if is_traced:
            # Imported here, because it would slow the start of every other worker.
            from .tracing import TracedDriver, traced_job

            traced, job = TracedDriver(installation, sandbox, supervisor, self._encoding), traced_job(job)
        driver = traced or Driver(installation, sandbox, supervisor, self._encoding)
        try:
            Measurement(job, repository["queries"], driver, record, progress).run(sandbox)
        finally:
            driver.end_session()
            if traced is not None:
                record["trace"] = traced.trace()
            record["tool_ms"] = supervisor.total_ms
            record["observed"] = observe(sandbox, is_staged=True)
        if call_log is not None:
            record["walk"]["calls"] = calls_in(call_log)
        if hook_listings is not None and not sandbox.walk_hook_was_used:
            record["queries"] = []
            raise WalkOrderImpossible("the tool listed no folder through Python's os module")
