"""Calls to a tool that keeps running: an MCP server, or a Python adapter in its host. Both speak JSON-RPC."""

from __future__ import annotations

import contextlib
import itertools
import json
import queue
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .failure import TRY_IT, Failure
from .last_words import read_last_words
from .mcp_lists import as_list_of_hits
from .processes import Child, Output, Supervisor, too_large

_HANDSHAKE_REVISION = "2025-06-18"
_CLIENT = {"name": "samerun", "version": "1"}
# This revision has no handshake: every request says who asks.
_STATELESS_REVISION = "2026-07-28"
_STATELESS_META = {
    "io.modelcontextprotocol/protocolVersion": _STATELESS_REVISION,
    "io.modelcontextprotocol/clientInfo": _CLIENT,
    "io.modelcontextprotocol/clientCapabilities": {},
}
_METHOD_NOT_FOUND = -32601
_EXIT_GRACE_SECONDS = 3.0


class _ErrorAnswer(Failure):
    """The server is running, and answered a request with an error."""


class RpcSession:
    def __init__(
        self, supervisor: Supervisor, argv: Sequence[str], env: Mapping[str, str], cwd: Path
    ) -> None:
        self._supervisor = supervisor
        self._lines: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._partial = bytearray()
        self._received = 0
        self._ids = itertools.count(1)
        self._envelope: dict[str, Any] = {}
        self.is_open = True
        self._child = supervisor.start(argv, env, cwd, self._split_lines)
        self.stderr = self._child.stderr

    def _split_lines(self, child: Child, chunk: bytes) -> None:
        self._received += len(chunk)
        if not chunk:
            self._lines.put(None)
        elif self._received > self._supervisor.output_limit:
            child.stop(too_large(self._supervisor.output_limit))
        else:
            self._partial += chunk
            if b"\n" in chunk:
                *lines, self._partial = self._partial.split(b"\n")
                for line in lines:
                    self._lines.put(bytes(line))

    def _send(self, message: Mapping[str, Any]) -> None:
        stdin = self._child.process.stdin
        assert stdin is not None
        # A server that has gone is noticed when its answer is read.
        with contextlib.suppress(OSError):
            stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            stdin.flush()

    def _answer_to(self, step: str, request_id: int) -> dict[str, Any]:
        while (line := self._lines.get()) is not None:
            try:
                message = json.loads(line)
            except ValueError:
                continue  # Servers are known to log to stdout.
            if not isinstance(message, dict):
                continue
            if message.get("id") is None:
                # A server that could not read a request cannot give its id. A log line has no `jsonrpc`.
                if "jsonrpc" in message and "error" in message:
                    return message
                continue
            if message.get("method") == "ping":
                self._send({"id": message["id"], "result": {}})
            elif "method" in message:
                self._send(
                    {"id": message["id"], "error": {"code": _METHOD_NOT_FOUND, "message": "not supported"}}
                )
            elif message["id"] == request_id:
                return message
        reason = self._child.stopped_because
        self.close()
        self._supervisor.check()
        if reason:
            raise Failure(f"The {step} call {reason}")
        words = self._supervisor.last_words(self._child)
        event = f"The {step} call ended the tool, which {self._child.ending}"
        raise Failure(words.after(event, self._child.ending_advice + TRY_IT))

    def _request(
        self, step: str, method: str, params: Mapping[str, Any], timeout: float
    ) -> tuple[Any, float]:
        request_id, self._received = next(self._ids), 0
        with self._child.deadline(step, timeout):
            started = time.perf_counter()
            self._send({"id": request_id, "method": method, "params": {**params, **self._envelope}})
            answer = self._answer_to(step, request_id)
            elapsed = (time.perf_counter() - started) * 1000
        if not isinstance(answer.get("result"), dict):
            error = answer.get("error")
            said = error.get("message") if isinstance(error, dict) else answer
            raise _call_failed(step, self._supervisor.redactor.text(str(said)))
        return answer["result"], elapsed

    def initialize(self, timeout: float) -> None:
        """Sends MCP's `initialize` handshake. If it is refused, switches to the MCP version that has none.

        The handshake is tried first, because a server that expects one may crash on anything else.
        """
        hello = {"protocolVersion": _HANDSHAKE_REVISION, "capabilities": {}, "clientInfo": _CLIENT}
        try:
            self._request("start", "initialize", hello, timeout)
        except _ErrorAnswer as refusal:
            self._envelope = {"_meta": _STATELESS_META}
            try:
                offered = self._request("start", "server/discover", {}, timeout)[0].get("supportedVersions")
            except Failure:
                offered = None
            if not isinstance(offered, list) or _STATELESS_REVISION not in offered:
                raise refusal from None
        else:
            self._send({"method": "notifications/initialized"})

    def call(
        self,
        step: str,
        name: str,
        arguments: Mapping[str, Any],
        timeout: float,
        hits: Mapping[str, Any] | None = None,
    ) -> Output:
        """Calls the MCP tool `name`, and returns its answer and the time that it took.

        For a search, `hits` is the [hits] table of the tool's definition, which says what shape of answer is
        expected.
        """
        result, elapsed = self._request(step, "tools/call", {"name": name, "arguments": arguments}, timeout)
        text = _text_of(step, result, None if result.get("isError") else hits)
        if result.get("isError"):
            raise _call_failed(step, self._supervisor.redactor.text(text))
        # The adapter host times the function itself, which leaves out the pipe.
        return Output(text, float(result.get("samerun_ms", elapsed)))

    def close(self) -> None:
        if not self.is_open:
            return
        self.is_open = False
        self._child.close_stdin()
        kill_timer = threading.Timer(_EXIT_GRACE_SECONDS, self._child.tree.kill)
        kill_timer.start()
        self._supervisor.wait(self._child)
        kill_timer.cancel()


def _text_of(step: str, result: Mapping[str, Any], hits: Mapping[str, Any] | None) -> str:
    """The text in the result of an MCP call.

    Raises Failure if it holds something else, such as an image, so that it is never taken for an answer without hits.
    """
    if result.get("resultType", "complete") != "complete":
        raise _call_failed(
            step, f"the server answered `{result['resultType']}`, and samerun has no input to give"
        )
    parts = [part for part in result.get("content") or [] if isinstance(part, dict)]
    holders = [part["resource"] if isinstance(part.get("resource"), dict) else part for part in parts]
    texts = [str(holder["text"]) for holder in holders if "text" in holder]
    if hits is not None and isinstance(result.get("content"), list) and len(texts) == len(parts):
        listed = as_list_of_hits(texts, result.get("structuredContent"), hits)
        if listed is not None:
            return listed
    if not texts and result.get("structuredContent") is not None:
        return json.dumps(result["structuredContent"], separators=(",", ":"))
    if (parts and not texts) or not isinstance(result.get("content"), list):
        kinds = ", ".join(sorted({str(part.get("type")) for part in parts})) or "no content"
        raise _call_failed(step, f"its answer holds no text ({kinds})")
    return "\n".join(texts)


def _call_failed(step: str, message: str) -> Failure:
    return _ErrorAnswer(read_last_words(message).after(f"The {step} call failed", TRY_IT))
