"""Starting a process so that it, and everything that it starts, can be ended."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Collection, Iterator

# Marks a process and its descendants, even those that leave its process group.
MARK = "SAMERUN_PROCESS"
# A server may clear its environment or overwrite it with its title, which loses the mark. So on Linux each scope's
# processes also inherit a unique, huge RLIMIT_LOCKS as a second mark. The kernel has not applied that limit since 2.4.
_RLIMIT_LOCKS = 10
_ONE_START = threading.Lock()
_MOST_SWEEPS = 20


def new_scope() -> str:
    """A random id for a group of processes that are to be killed together, which this module calls a scope."""
    return os.urandom(8).hex()


def _limit_of(scope: str) -> int:
    return 1 << 60 | int(scope, 16) >> 4


@contextlib.contextmanager
def starting_in(scope: str) -> Iterator[None]:
    """Marks processes started in this block, and their descendants, so that `kill_scopes([scope])` finds them.

    It does so only on Linux, where the mark survives a process clearing its environment.
    """
    if sys.platform == "linux":
        import resource

        with _ONE_START:
            soft, hard = resource.getrlimit(_RLIMIT_LOCKS)
            with contextlib.suppress(OSError, ValueError):
                resource.setrlimit(_RLIMIT_LOCKS, (_limit_of(scope), hard))
            try:
                yield
            finally:
                with contextlib.suppress(OSError, ValueError):
                    resource.setrlimit(_RLIMIT_LOCKS, (soft, hard))
    else:
        yield


def _kill_limited(scopes: Collection[str]) -> None:
    if sys.platform == "linux" and os.path.isdir("/proc/self"):
        import resource

        limits, seen = set(map(_limit_of, scopes)), {os.getpid()}
        # Repeat until no new process appears, because one may have forked just before it was killed.
        for _ in range(_MOST_SWEEPS):
            before = len(seen)
            for pid in set(map(int, filter(str.isdigit, os.listdir("/proc")))) - seen:
                with contextlib.suppress(OSError):
                    if resource.prlimit(pid, _RLIMIT_LOCKS)[0] in limits:
                        os.kill(pid, signal.SIGKILL)
                        seen.add(pid)
            if len(seen) == before:
                return


def kill_scopes(scopes: Collection[str]) -> None:
    if scopes:
        kill_marked(scopes)
        _kill_limited(scopes)


if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    _CREATE_SUSPENDED = 0x4
    _KILL_ON_JOB_CLOSE = 0x2000
    _EXTENDED_LIMIT_INFORMATION = 9
    _kernel = ctypes.WinDLL("kernel32")
    _kernel.CreateJobObjectW.restype = wintypes.HANDLE

    # Suspended, so that it starts no child before it has joined its job.
    CREATION_FLAGS = _CREATE_SUSPENDED

    class ProcessTree:
        def __init__(self, process: subprocess.Popen[bytes]) -> None:
            self._process = process
            self._job: wintypes.HANDLE | None = wintypes.HANDLE(_kernel.CreateJobObjectW(None, None))
            # JOBOBJECT_EXTENDED_LIMIT_INFORMATION, whose LimitFlags is the fifth 32-bit word.
            limits = (ctypes.c_uint32 * (36 if sys.maxsize > 2**32 else 28))()
            limits[4] = _KILL_ON_JOB_CLOSE
            _kernel.SetInformationJobObject(
                self._job, _EXTENDED_LIMIT_INFORMATION, limits, ctypes.sizeof(limits)
            )
            handle = wintypes.HANDLE(int(vars(process)["_handle"]))
            _kernel.AssignProcessToJobObject(self._job, handle)
            ctypes.windll.ntdll.NtResumeProcess(handle)

        def kill(self) -> None:
            job, self._job = self._job, None
            if job is not None:
                _kernel.TerminateJobObject(job, 1)
                _kernel.CloseHandle(job)
            with contextlib.suppress(OSError):
                self._process.kill()

        def terminate(self) -> None:
            """Kills the processes, because Windows cannot ask a process without a console to exit."""
            self.kill()

        def has_members(self) -> bool:
            # JOBOBJECT_BASIC_ACCOUNTING_INFORMATION, whose ActiveProcesses is the eleventh word.
            accounting = (ctypes.c_uint32 * 12)()
            known = _kernel.QueryInformationJobObject(
                self._job, 1, accounting, ctypes.sizeof(accounting), None
            )
            return self._job is not None and (not known or accounting[10] > 0)

    def kill_marked(marks: Collection[str]) -> None:
        """Does nothing on Windows. Elsewhere it kills a tool's processes that have left their process group.

        Windows needs no such search, because no process can leave its job object.
        """

else:
    CREATION_FLAGS = 0

    class ProcessTree:
        def __init__(self, process: subprocess.Popen[bytes]) -> None:
            self._group = process.pid

        def kill(self) -> None:
            with contextlib.suppress(OSError):
                os.killpg(self._group, signal.SIGKILL)

        def terminate(self) -> None:
            with contextlib.suppress(OSError):
                os.killpg(self._group, signal.SIGTERM)

        def has_members(self) -> bool:
            try:
                os.killpg(self._group, 0)
            except OSError:
                return False
            return True

    def _environments() -> Iterator[tuple[int, bytes]]:
        """Yields each process's id and environment, one at a time so that memory use stays small."""
        if not os.path.isdir("/proc/self"):
            command = ["/bin/ps", "-xwwE", "-o", "pid=,command="]
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as listing:
                rows = (line.split(None, 1) for line in listing.stdout or ())
                yield from ((int(row[0]), row[-1]) for row in rows if row and row[0].isdigit())
            return
        for name in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError), open(f"/proc/{name}/environ", "rb") as file:
                yield int(name), file.read()

    def kill_marked(marks: Collection[str]) -> None:
        """Kills every process whose `SAMERUN_PROCESS` environment variable starts with one of `marks`."""
        needles = [f"{MARK}={mark}".encode() for mark in marks]
        for pid, environment in _environments():
            if any(needle in environment for needle in needles):
                with contextlib.suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
