"""Lists the steps of a forked command (its reads, writes, git calls and runs), or makes one of them fail."""

import errno
import os
import subprocess
import sys
from collections import Counter

LOG, FAIL = "SAMERUN_TEST_STEP_LOG", "SAMERUN_TEST_FAILING_STEP"


def _callers():
    """The three innermost functions of samerun that are running. They tell one kind of step from another."""
    frame, names = sys._getframe(), []
    while frame and len(names) < 3:
        if frame.f_globals.get("__name__", "").startswith("orchestrator."):
            names.append(frame.f_code.co_name)
        frame = frame.f_back
    return "<".join(names)


def watch_steps():
    if LOG not in os.environ:
        return
    log, failing = os.open(os.environ[LOG], os.O_WRONLY | os.O_CREAT | os.O_APPEND), os.environ.get(FAIL)
    folders, runs = (os.getcwd(), os.environ["SAMERUN_CACHE_DIR"]), Counter()

    def must_fail(step):
        os.write(log, f"{step}\n".encode())
        return step == failing

    def on_event(event, arguments):
        if event in ("open", "os.rename") and isinstance(arguments[0], (str, os.PathLike)):
            path = os.path.abspath(arguments[0])
            if path.startswith(folders) and must_fail(f"{event} in {_callers()}"):
                raise OSError(errno.EIO, "Input/output error", path)

    start = subprocess.Popen.__init__

    def start_or_fail(process, command, *arguments, **options):
        program = os.path.basename(command[0])
        runs[program] += 1
        step = f"git in {_callers()}" if program == "git" else f"run {runs[program]} of {program}"
        start(process, ["/bin/sh", "-c", "exit 128"] if must_fail(step) else command, *arguments, **options)

    sys.addaudithook(on_event)
    subprocess.Popen.__init__ = start_or_fail
