"""A tool's HTTP server: started on a free port, waited for, asked, and ended."""

from __future__ import annotations

import contextlib
import http.client
import re
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from .failure import TRY_IT, Failure, RepositoryFailure
from .http_request import LOOPBACK, Request, Response, send
from .last_words import LastWords, Transcript, read_last_words
from .processes import Child, Output, Supervisor, too_large

_POLL_SECONDS = 0.025
# How long a server gets to exit once it has dropped a connection, or has been asked to.
_EXIT_SECONDS = 3.0
# How long the log of an error may trail behind the answer that reports it.
_LOG_SECONDS = 0.1
_PORT_ATTEMPTS = 3
_PORT_TAKEN = re.compile("address (already )?in use|EADDRINUSE|only one usage of each socket", re.IGNORECASE)
_READY_BYTES = 1 << 16
_CONNECTION_ERRORS = (OSError, http.client.HTTPException)
_MARKUP = re.compile(r"<(style|script)\b.*?</\1>|<[^<>]*>", re.DOTALL)

# Gives the arguments and the environment of a server that is to listen on a port.
Launch = Callable[[int], tuple[Sequence[str], Mapping[str, str]]]


def _claim_port() -> socket.socket:
    """Picks a free TCP port for the tool's server, and returns a UDP socket that is bound to the same number.

    The UDP socket reserves the number while leaving the TCP port free for the server. Without it, another run on this
    machine could pick the same port, and take this server's answers for those of its own.
    """
    while True:
        claim = socket.socket(type=socket.SOCK_DGRAM)
        claim.bind((LOOPBACK, 0))
        with socket.socket() as listener, contextlib.suppress(OSError):
            listener.bind(claim.getsockname())
            return claim
        claim.close()


class HttpServer:
    def __init__(self, supervisor: Supervisor, launch: Launch, cwd: Path) -> None:
        self._supervisor = supervisor
        self._claim = _claim_port()
        self.port: int = self._claim.getsockname()[1]
        self.is_open = True
        # Servers log to either stream, so both go into these: all of it, and what came since the last request.
        self._log, self._recent_log = Transcript(), Transcript()
        try:
            argv, env = launch(self.port)
            self._child = supervisor.start(
                argv, env, cwd, self._note_output, subprocess.DEVNULL, consume_stderr=True
            )
        except BaseException:
            self._claim.close()
            raise

    @classmethod
    def start(
        cls, supervisor: Supervisor, launch: Launch, cwd: Path, ready: str | None, timeout: float
    ) -> HttpServer:
        """Starts a server and waits until it is ready.

        That is when the path `ready` answers with success, or without one, when it accepts connections.
        """
        for attempts_left in reversed(range(_PORT_ATTEMPTS)):
            server = cls(supervisor, launch, cwd)
            try:
                server._wait_until_ready(ready, timeout)
                break
            except RepositoryFailure as failure:
                # Another program may have taken the port before the server could.
                if not attempts_left or not _PORT_TAKEN.search(str(failure)):
                    raise
        return server

    def _note_output(self, _: Child, chunk: bytes) -> None:
        self._log.add(chunk)
        self._recent_log.add(chunk)

    def _why_not_ready(self, ready: str | None, timeout: float) -> str | None:
        try:
            if ready is None:
                socket.create_connection((LOOPBACK, self.port), timeout).close()
                return None
            response = send(Request("GET", ready), self.port, timeout, _READY_BYTES)
        except ConnectionRefusedError:
            return f"nothing listened on {LOOPBACK} at `{{port}}`"
        except _CONNECTION_ERRORS:
            return f"GET {ready} got no answer" if ready else "it accepted no connection"
        return None if response.is_success else f"GET {ready} got {response.status} {response.reason}"

    def _wait_until_ready(self, ready: str | None, timeout: float) -> None:
        deadline, obstacle = time.monotonic() + timeout, None
        while (left := deadline - time.monotonic()) > 0:
            # Allow at least a second, or the last try would time out and hide the error that earlier ones saw.
            found = self._why_not_ready(ready, max(left, 1.0))
            if self._has_ended():
                advice = "Keep it in the foreground." if self._child.process.returncode == 0 else ""
                raise RepositoryFailure(self._death("before it was ready", advice))
            if found is None:
                return
            obstacle = found
            time.sleep(_POLL_SECONDS)
        self.close()
        event = f"The server was not ready after {timeout:g} s ({obstacle}), and was ended"
        advice = "Check `server` and `ready`. If it needs longer, raise `start` under [timeouts]."
        raise RepositoryFailure(self._last_words(self._log).after(event, advice))

    def _has_ended(self, within: float = 0) -> bool:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.process.wait(within)
        return self._child.process.returncode is not None

    def _last_words(self, log: Transcript) -> LastWords:
        return read_last_words(log.text(self._supervisor.redactor))

    def _death(self, when: str, advice: str = "") -> str:
        """Cleans up after a server that ended by itself, and returns the error message, with the cause from its log."""
        self.close()
        self._supervisor.check()
        words = self._last_words(self._log if self._recent_log.is_empty else self._recent_log)
        advice = advice or self._child.ending_advice + TRY_IT
        return words.after(f"The server {self._child.ending} {when}", advice)

    def check_alive(self, when: str, *, after_failure: bool = False) -> None:
        """Raises Failure if the server has ended.

        With `after_failure` it waits briefly, because a client can fail just before its server is seen to end.
        """
        if self._has_ended(_LOG_SECONDS * 3 if after_failure else 0):
            raise Failure(self._death(when))

    def request(self, step: str, request: Request, timeout: float, ok_statuses: Sequence[int]) -> Output:
        self.check_alive(f"before the {step} request")
        self._recent_log = Transcript()
        limit = self._supervisor.output_limit
        try:
            # The socket's timeout starts again with each byte, so the deadline is what ends a slow request.
            with self._child.deadline(step, timeout):
                response = send(request, self.port, timeout + _EXIT_SECONDS, limit)
        except _CONNECTION_ERRORS as error:
            raise Failure(self._unanswered(step, error)) from error
        except ValueError as error:
            problem = (
                f"The {step} request cannot be sent ({self._supervisor.redactor.text(str(error))[:200]})."
            )
            raise Failure(f"{problem} Pass that value in `params` or `json`.") from error
        if len(response.body) > limit:
            self._child.stop(too_large(limit))
        # If the server was killed, a response without Content-Length looks complete although it was cut off.
        if self._child.stopped_because:
            self.close()
            raise Failure(f"The {step} request {self._child.stopped_because}")
        self._supervisor.check()
        self._supervisor.total_ms += response.ms
        if not response.is_success and response.status not in ok_statuses:
            raise Failure(self._refusal(step, response))
        return Output(self.without_port(response.text), response.ms)

    def without_port(self, text: str) -> str:
        """Replaces the server's port with `<port>`, so that answers do not differ from run to run."""
        return re.sub(rf"({re.escape(LOOPBACK)}|localhost):{self.port}\b", r"\1:<port>", text)

    def _unanswered(self, step: str, error: Exception) -> str:
        if self._child.stopped_because:
            self.close()
            return f"The {step} request {self._child.stopped_because}"
        if self._has_ended(_EXIT_SECONDS):
            return self._death(f"during the {step} request")
        event = f"The {step} request got no whole answer ({type(error).__name__})"
        return self._last_words(self._recent_log).after(event, TRY_IT)

    def _refusal(self, step: str, response: Response) -> str:
        event = f"The {step} request got {response.status} {response.reason}".strip()
        if response.location is not None:
            location = self.without_port(response.location)[:200]
            return f"{event}, a redirect to {location}. samerun follows none: give the step that path."
        text = self._supervisor.redactor.text(self.without_port(response.text))
        words = read_last_words(_MARKUP.sub("", text) if text.lstrip().startswith("<") else text)
        if response.status >= 500:
            # The page for an unhandled error seldom says what it was, but the log does.
            time.sleep(_LOG_SECONDS)
            logged = self._last_words(self._recent_log)
            words = logged._replace(ends=f"{words.cause} | {logged.ends}") if logged.is_crash else words
        advice = "If that status means no hits, add it to the step's `ok_statuses`." * (
            response.status == 404
        )
        return words.after(event, advice + TRY_IT)

    @property
    def stderr(self) -> Transcript:
        return self._child.stderr

    def close(self) -> None:
        """Asks the server to exit, so that it can save its index, and then kills all of its processes."""
        if not self.is_open:
            return
        self.is_open = False
        if not self._has_ended():
            self._child.tree.terminate()
            self._has_ended(_EXIT_SECONDS)
        self._child.kill()
        self._supervisor.reap(self._child)
        self._claim.close()
