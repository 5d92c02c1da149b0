"""Performing a tool's steps, each of which is a command to run or a call to make."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Mapping
from typing import Any

from .failure import Failure
from .installation import Installation
from .placeholders import fill_arguments
from .processes import Output, Supervisor
from .rpc import RpcSession
from .sandbox import Sandbox

_HIT_FIELDS = ("id", "path", "line")


class Driver:
    def __init__(
        self, installation: Installation, sandbox: Sandbox, supervisor: Supervisor, encoding: str
    ) -> None:
        self._installation = installation
        self._tool = installation.tool
        self._sandbox = sandbox
        self._supervisor = supervisor
        self._encoding = encoding
        self._session: RpcSession | None = None
        self._asked: set[str] = set()

    def has(self, step: str) -> bool:
        return step in self._tool["steps"]

    def perform(self, step: str, **given: Any) -> Output:
        definition = self._tool["steps"][step]
        values = {**given, **self._sandbox.values}
        timeout = self._tool["timeouts"][step]
        if isinstance(definition, list):
            return self._supervisor.run(
                step,
                self._installation.command(definition, values),
                self._sandbox.env,
                self._sandbox.cwd,
                timeout,
                ok_exit_codes=self._tool["ok_exit_codes"] if "query" in given else (0,),
                encoding=self._encoding,
            )
        options = self._tool["typed_options"]
        values.update(options)
        arguments = fill_arguments(definition["arguments"], values)
        if self._tool["adapter"]:
            arguments = {**values, "options": options, **arguments}
        return self._open_session().call(step, definition["call"], arguments, timeout)

    def _open_session(self) -> RpcSession:
        if self._session is None or not self._session.is_open:
            installation, sandbox = self._installation, self._sandbox
            if self._tool["adapter"]:
                host, adapter = (
                    installation.hook / "samerun_host.py",
                    installation.files / self._tool["adapter"],
                )
                argv = [sys.executable, str(host), str(adapter)]
            else:
                argv = installation.command(self._tool["server"], sandbox.values)
            self._session = RpcSession(self._supervisor, argv, sandbox.env, sandbox.cwd)
            try:
                self._session.initialize(self._tool["timeouts"]["start"])
            except Failure:
                self.end_session()
                raise
        return self._session

    def end_session(self) -> None:
        """The next call starts a new process, with nothing cached in memory."""
        if self._session is not None:
            self._session.close()
        self._asked.clear()

    def make_cold_for(self, query: str) -> None:
        """Ends a session that could answer `query` from its cache, or let earlier queries colour the answer."""
        if query in self._asked or self._tool["session"] == "query":
            self.end_session()
        self._asked.add(query)

    def description_in(self, output: Output) -> str:
        return output.stderr if self._tool["describes_on_stderr"] else output.text

    def hits_in(self, answer: str) -> list[dict[str, Any]]:
        """The id, path and line of each hit. The controller reports an answer that cannot be read."""
        rule = self._tool["hits"]
        if rule["pattern"]:
            text = answer.replace("\r\n", "\n")
            found = [_typed(match.groupdict()) for match in re.finditer(rule["pattern"], text, re.MULTILINE)]
        else:
            try:
                items = _follow(json.loads(answer.removeprefix("\ufeff")), rule["list"])
            except (ValueError, RecursionError):
                return []
            fields = [name for name in _HIT_FIELDS if rule[name]]
            items = items if isinstance(items, list) else []
            found = [{name: _follow(item, rule[name]) for name in fields} for item in items]
        return found


def _typed(groups: dict[str, Any]) -> dict[str, Any]:
    hit = {name: groups[name] for name in _HIT_FIELDS if name in groups}
    return {**hit, "line": int(hit["line"])} if str(hit.get("line")).isdecimal() else hit


def _follow(value: Any, dotted_path: str) -> Any:
    for key in dotted_path.split(".") if dotted_path != "@" else ():
        value = value.get(key) if isinstance(value, Mapping) else None
    return value
