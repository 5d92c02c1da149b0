"""Performing a tool's steps, each of which is a command to run, a call to make or a request to send."""

from __future__ import annotations

import hashlib
import itertools
import json
import re
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from .failure import Failure, RepositoryFailure, ToolAbsent
from .installation import Installation
from .messages import MessageLog
from .placeholders import HTTP_METHODS, fill_arguments, names_in
from .processes import Output, Supervisor
from .rpc import RpcSession
from .sandbox import Sandbox

if TYPE_CHECKING:
    from .http_server import HttpServer

_HIT_FIELDS = ("id", "path", "line")
_BEFORE_SEARCHES = ("version", "warmup", "index", "reindex")


class Driver:
    """Runs the steps of a tool's definition, such as `index` and `search`, for one repository.

    A session is the tool's long-running process: a server, or a Python adapter. It is started when a step needs it.
    """

    def __init__(
        self, installation: Installation, sandbox: Sandbox, supervisor: Supervisor, encoding: str
    ) -> None:
        self._installation = installation
        self._tool = installation.tool
        self._sandbox = sandbox
        self._supervisor = supervisor
        self.encoding = encoding
        self.redactor = supervisor.redactor
        # The stderr lines that belong to no single query, including all that a server or adapter prints.
        self.shared_log = MessageLog(self.redactor)
        self._rpc: RpcSession | None = None
        self._server: HttpServer | None = None
        self._lasting_failure: RepositoryFailure | None = None
        self._asked: set[str] = set()

    def has(self, step: str) -> bool:
        return step in self._tool["steps"]

    def perform(self, step: str, /, *, options: Mapping[str, Any] | None = None, **given: Any) -> Output:
        """Runs one step of the tool's definition, such as `search`, and returns its output.

        The step's `{name}` placeholders are filled from `given`, such as `query="parse"`, and from `options`, which
        the suite sets for the query.
        """
        definition, options = self._tool["steps"][step], options or {}
        used = names_in(definition)
        if "query" in given and "query_file" in used:
            given["query_file"] = self._file_with(given["query"])
        is_command = isinstance(definition, list)
        if not is_command or (self._tool["kind"] == "http" and "port" in used):
            self._open_session(step)
        values = {**given, **self._sandbox.values}
        if is_command:
            return self._run(step, definition, {**values, **options}, is_search="limit" in given)
        options = {**self._tool["typed_options"], **options}
        values.update(options)
        if self._server is not None:
            return self._request(self._server, step, definition, values)
        return self._call(step, definition, values, options)

    def _file_with(self, query: str) -> str:
        # The file is named by the query's hash, because several searches may run at once.
        file = self._sandbox.folder / f"query-{hashlib.sha256(query.encode()).hexdigest()[:16]}.txt"
        if not file.exists():
            file.write_bytes(query.encode())
        return str(file)

    def _run(self, step: str, template: list[str], values: Mapping[str, Any], *, is_search: bool) -> Output:
        server = self._server if "port" in names_in(template) else None
        if server is not None:
            server.check_alive(f"before the {step} command")
        try:
            output = self._supervisor.run(
                step,
                self._installation.command(template, values),
                self._sandbox.env if server is None else _without_proxy(self._sandbox.env),
                self._sandbox.cwd,
                self._tool["timeouts"][step],
                ok_exit_codes=self._tool["ok_exit_codes"] if is_search else None,
                encoding=self.encoding,
            )
        except Failure:
            if server is not None:
                server.check_alive(f"during the {step} command", after_failure=True)
            raise
        if server is None:
            return output
        # A client may have taken a dropped connection for an answer without hits.
        server.check_alive(f"during the {step} command")
        return output._replace(text=server.without_port(output.text))

    def _request(
        self, server: HttpServer, step: str, definition: Mapping[str, Any], values: Mapping[str, Any]
    ) -> Output:
        from .http_request import build_request

        method = next(method for method in HTTP_METHODS if definition[method] is not None)
        request = build_request(definition, method, values)
        return server.request(step, request, self._tool["timeouts"][step], definition["ok_statuses"])

    def _call(
        self, step: str, definition: Mapping[str, Any], values: Mapping[str, Any], options: Mapping[str, Any]
    ) -> Output:
        assert self._rpc is not None
        arguments, hits = fill_arguments(definition["arguments"], values), None
        if self._tool["adapter"]:
            arguments = {**values, "options": options, **arguments}
        elif step in ("search", "evidence") and self.has("search"):
            hits = self._tool["evidence_hits"] if step == "evidence" else None
            hits = hits or self._tool["hits"]
        return self._rpc.call(step, definition["call"], arguments, self._tool["timeouts"][step], hits)

    def _open_session(self, step: str) -> None:
        if self._lasting_failure is not None:
            raise self._lasting_failure
        session = self._server or self._rpc
        if session is not None and session.is_open:
            return
        self.shared_log.add(session.stderr if session else None)
        self._server = self._rpc = None
        try:
            if session is not None and self._may_hold_the_index and step not in _BEFORE_SEARCHES:
                self._index_again()
            if self._server is None and self._rpc is None:
                start = self._start_server if self._tool["kind"] == "http" else self._start_rpc
                start()
        except RepositoryFailure as failure:
            self._lasting_failure = failure
            raise

    @property
    def _may_hold_the_index(self) -> bool:
        return self._tool["session"] == "repository" and self.has("index")

    def _index_again(self) -> None:
        """Rebuilds the index after the tool's process died, because that process may have held it in memory."""
        self._sandbox.remove_index()
        try:
            self.perform("index")
        except (ToolAbsent, RepositoryFailure):
            raise
        except Failure as failure:
            raise RepositoryFailure(f"The tool had ended, and could not index again. {failure}") from failure

    def _start_server(self) -> None:
        # Imported here, because `http.client` would slow the start of every other worker.
        from .http_request import fill_path
        from .http_server import HttpServer

        sandbox = self._sandbox

        def launch(port: int) -> tuple[list[str], Mapping[str, str]]:
            sandbox.define(port=port)
            return self._installation.command(self._tool["server"], sandbox.values), sandbox.env

        ready = self._tool["ready"] and fill_path(self._tool["ready"], sandbox.values)
        timeout = self._tool["timeouts"]["start"]
        self._server = HttpServer.start(self._supervisor, launch, sandbox.cwd, ready, timeout)

    def _start_rpc(self) -> None:
        installation, sandbox = self._installation, self._sandbox
        if self._tool["adapter"]:
            host, adapter = installation.hook / "samerun_host.py", installation.files / self._tool["adapter"]
            argv = [sys.executable, str(host), str(adapter)]
        else:
            argv = installation.command(self._tool["server"], sandbox.values)
        self._rpc = RpcSession(self._supervisor, argv, sandbox.env, sandbox.cwd)
        try:
            self._rpc.initialize(self._tool["timeouts"]["start"])
        except Failure:
            self._rpc.close()
            raise

    def end_session(self) -> None:
        """Ends the tool's process. The next call or request starts a new one, with nothing cached in memory."""
        if session := self._server or self._rpc:
            session.close()
            self.shared_log.add(session.stderr)
        self._server = self._rpc = None
        self._asked.clear()

    def renew_session(self) -> None:
        """Ends the tool's server or adapter process, so that the next step starts a new one.

        It does nothing if the tool's definition says `session = "repository"`, which asks for one process throughout.
        """
        if self._tool["session"] != "repository":
            self.end_session()

    def make_cold_for(self, query: str) -> None:
        """Ends the tool's process if it was already asked `query`, so that the answer cannot come from its cache.

        With `session = "query"` in the tool's definition it is always ended, and with `"repository"` never.
        """
        if query in self._asked or self._tool["session"] == "query":
            self.renew_session()
        self._asked.add(query)

    def description_in(self, output: Output) -> str:
        return output.stderr if self._tool["describes_on_stderr"] else output.text

    def hits_in(self, answer: str, most: int | None = None) -> list[dict[str, Any]]:
        """Parses a search's answer into the id, path and line of each hit, or of the first `most` hits.

        Invalid JSON gives an empty list and no error. The `samerun` command that started this worker parses the answer
        too, and reports it as unreadable.
        """
        rule = self._tool["hits"]
        if rule["pattern"]:
            text = answer.replace("\r\n", "\n")
            matches = re.finditer(rule["pattern"], text, re.MULTILINE)
            found = [_typed(match.groupdict()) for match in itertools.islice(matches, most)]
        else:
            try:
                items = _follow(json.loads(answer.removeprefix("\ufeff")), rule["list"])
            except (ValueError, RecursionError):
                return []
            fields = [name for name in _HIT_FIELDS if rule[name]]
            items = items[:most] if isinstance(items, list) else []
            found = [{name: _follow(item, rule[name]) for name in fields} for item in items]
        return found


def _without_proxy(env: Mapping[str, str]) -> dict[str, str]:
    """A copy of the environment `env` with localhost added to NO_PROXY, for a command that calls the tool's server.

    Otherwise it might use a proxy from the definition's `pass_env`, or from the system's settings.
    """
    names = ("NO_PROXY",) if sys.platform == "win32" else ("NO_PROXY", "no_proxy")
    hosts = ",".join(filter(None, ["127.0.0.1", "localhost", *map(env.get, names)]))
    return {**env, **dict.fromkeys(names, hosts)}


def _typed(groups: dict[str, Any]) -> dict[str, Any]:
    hit = {name: groups[name] for name in _HIT_FIELDS if name in groups}
    return {**hit, "line": int(hit["line"])} if str(hit.get("line")).isdecimal() else hit


def _follow(value: Any, dotted_path: str) -> Any:
    for key in dotted_path.split(".") if dotted_path != "@" else ():
        value = value.get(key) if isinstance(value, Mapping) else None
    return value
