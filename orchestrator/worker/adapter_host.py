"""A program that serves a user's adapter module, in the tool's own environment, as if it were an MCP server."""

from __future__ import annotations

import importlib.util
import inspect
import json
import os
import sys
import time
import traceback
from types import ModuleType
from typing import Any


def _load(path: str) -> ModuleType:
    sys.path[0] = os.path.dirname(path)
    spec = importlib.util.spec_from_file_location("samerun_adapter", path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _call(adapter: ModuleType, name: str, offered: dict[str, Any]) -> dict[str, Any]:
    function = getattr(adapter, name)
    parameters = inspect.signature(function).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    arguments = {key: value for key, value in offered.items() if takes_any or key in parameters}
    started = time.perf_counter()
    answer = function(**arguments)
    if inspect.iscoroutine(answer):
        import asyncio

        answer = asyncio.run(answer)
    elapsed = (time.perf_counter() - started) * 1000
    text = answer if isinstance(answer, str) else json.dumps(answer, separators=(",", ":"), default=str)
    return {"content": [{"type": "text", "text": text}], "samerun_ms": elapsed}


def _describe(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    where = f" ({os.path.basename(frames[-1].filename)}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}".rstrip() + where


def _describe_with_causes(error: BaseException) -> str:
    chain = [error]
    while (cause := chain[-1].__cause__) is not None and cause not in chain:
        chain.append(cause)
    return "\nCaused by: ".join(map(_describe, chain))


def serve(path: str) -> None:
    # Move the protocol to other descriptors, so that the adapter and its children cannot disturb it by using stdio.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    adapter = None
    for line in requests:
        request = json.loads(line)
        if "id" not in request:
            continue
        answer: dict[str, Any] = {"id": request["id"], "result": {}}
        try:
            adapter = adapter or _load(path)
            if request["method"] == "tools/call":
                answer["result"] = _call(adapter, request["params"]["name"], request["params"]["arguments"])
        except Exception as error:
            answer = {"id": request["id"], "error": {"message": _describe_with_causes(error)}}
        answers.write(json.dumps(answer).encode() + b"\n")
        answers.flush()


if __name__ == "__main__":
    serve(sys.argv[1])
