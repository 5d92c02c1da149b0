"""A process that removes a transport's containers if the controller dies before it can.

A running container needs no help: its worker stops at the end of its stdin, and the engine removes it.
One that was created but not yet started would stay for ever.
"""

from __future__ import annotations

import contextlib
import json
import secrets
import subprocess
import sys
import time

from orchestrator.transports.docker.engine import open_engine

LABEL = "samerun.run"

# The janitor waits for its stdin to close, which happens however the controller ends. Slow imports come after that.
_PROGRAM = f"""
import json, sys
path, arguments = json.loads(sys.stdin.read())
sys.path[:] = path
from {__name__} import sweep
sweep(*arguments)
"""
_LATE_CREATION_SECONDS = 3


class Janitor:
    def __init__(self, url: str | None, context: str | None) -> None:
        token = secrets.token_hex(8)
        self.labels = {LABEL: token}
        # In a session of its own it outlives a signal to the controller's whole group.
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-c", _PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        assert self._process.stdin is not None
        self._orders = self._process.stdin
        with contextlib.suppress(OSError):
            self._orders.write(json.dumps([list(map(str, sys.path)), [url, context, token]]).encode())

    def release(self, *, work_left: bool) -> None:
        """Ends the helper process that stands by to remove containers if samerun is killed.

        With `work_left`, some containers may still exist, so the helper is told to remove them before it exits.
        """
        if not work_left:
            self._process.kill()
            self._process.wait()
        self._orders.close()


def sweep(url: str | None, context: str | None, token: str) -> None:
    """Removes the containers that are labelled with `token`.

    It runs in a separate clean-up process, so that it works even after the controller was killed.
    """
    api = open_engine(url, context).api
    # Twice: the engine may still be creating the container that the controller last asked for.
    for pause in (0, _LATE_CREATION_SECONDS):
        time.sleep(pause)
        for container in api.containers(all=True, filters={"label": f"{LABEL}={token}"}):
            with contextlib.suppress(OSError):
                api.remove_container(container["Id"], force=True, v=True)
