"""The worker's command line: `probe`, or `run`."""

from __future__ import annotations

import json
import os
import signal
import sys
import threading
from typing import Any

from . import machine
from .channel import read_job_line
from .failure import Cancelled, Failure
from .staging import find_tmpfs


def probe_line() -> bytes:
    """Describes this machine and this Python, as one line of JSON."""
    facts = {
        "environment": machine.environment(),
        "machine": machine.machine_id(),
        "tmpfs": bool(find_tmpfs()),
    }
    return b"\n" + json.dumps(facts).encode() + b"\n"


def probe() -> None:
    os.write(1, probe_line())


def _run(job: dict[str, Any]) -> None:
    from .run import JobRunner

    run = JobRunner(job)
    for name in ("SIGTERM", "SIGINT", "SIGHUP"):
        if hasattr(signal, name):
            # In a thread: the interrupted code may hold a lock that cancelling needs.
            signal.signal(getattr(signal, name), lambda *_: threading.Thread(target=run.cancel).start())
    run.channel.watch_controller(job["target"].get("lease_seconds"), run.remove_folders)
    error = None
    try:
        run.execute()
    except Cancelled:
        error = "The run was cancelled. Repeat it with --resume."
    except Failure as failure:
        error = str(failure)
    except OSError as failure:
        error = f"The target failed ({failure}). Check its free space, or set `workdir` in the platform file."
    finally:
        run.close()
    run.channel.send("done", error=error, places=run.places())


def main(arguments: list[str]) -> int:
    if sys.platform == "win32":
        import msvcrt

        for descriptor in (0, 1):
            msvcrt.setmode(descriptor, os.O_BINARY)
    if arguments == ["probe"]:
        probe()
    elif arguments == ["run"]:
        if line := read_job_line():
            _run(json.loads(line))
    else:
        sys.stderr.write("usage: worker probe | worker run\n")
        return 2
    # On Windows an orderly exit would wait for the thread that is still reading stdin.
    os._exit(0)
