"""Starting a process in bounded time.

Under qemu's user-mode emulation, the fork of a threaded program sometimes deadlocks before it can exec. `Popen` then
never returns, and no step's timeout has begun.
"""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import threading
import time
from collections.abc import Sequence
from typing import Any

CAPTURED = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
STUCK_SECONDS = 20.0
_ATTEMPTS = 3


def _attempt(argv: Sequence[str], options: dict[str, Any]) -> tuple[subprocess.Popen[bytes], float] | None:
    # Made in two steps, because the watchdog needs the pid while the constructor is still waiting.
    process: subprocess.Popen[bytes] = subprocess.Popen.__new__(subprocess.Popen)
    is_stuck = threading.Event()

    def give_up() -> None:
        if pid := getattr(process, "pid", None):
            is_stuck.set()
            with contextlib.suppress(OSError):
                os.kill(pid, getattr(signal, "SIGKILL", signal.SIGTERM))

    watchdog = threading.Timer(STUCK_SECONDS, give_up)
    watchdog.daemon = True
    watchdog.start()
    try:
        started = time.perf_counter()
        subprocess.Popen.__init__(process, argv, **options)
    finally:
        watchdog.cancel()
    if not is_stuck.is_set():
        return process, started
    process.communicate()
    return None


def start_process(argv: Sequence[str], **options: Any) -> tuple[subprocess.Popen[bytes], float]:
    """Starts a process, trying again if the start hangs. Returns it and the `perf_counter` of its start."""
    for _ in range(_ATTEMPTS):
        if (started := _attempt(argv, options)) is not None:
            return started
    raise OSError(f"it hung {_ATTEMPTS} times before it began to run")
