"""The rules for a definition's steps: which ones go together, their form in each kind, and their placeholders."""

from __future__ import annotations

import difflib
import re

import msgspec

from orchestrator.documents import Document
from orchestrator.errors import suggest
from orchestrator.tools.model import Call, Tool
from orchestrator.worker.placeholders import HTTP_METHODS, names_in

_EVERYWHERE = ("root", "home", "index", "python", "tool_dir", "bin", "cache", "exe", "release")
WITH_NPM = ("node_modules", "node_platform")
_IN_SEARCHES = ("query", "any_term", "mode", "limit")
_IN_FETCH = ("id", "path", "line")
_IN_BATCHES = ("queries", "run", "limit")
# Placeholders that a tool's option of the same name overrides. A similar word is not reported as a typo of these.
_OVERRIDABLE = ("repo", "query_file")
_PASS_THE_QUERY = {"query", "any_term", "query_file"}
BUILT_IN_PLACEHOLDERS = frozenset(
    (*_EVERYWHERE, *WITH_NPM, *_IN_SEARCHES, *_IN_FETCH, *_IN_BATCHES, *_OVERRIDABLE, "port")
)

_REQUEST_KEYS = (*HTTP_METHODS, "params", "json", "headers", "ok_statuses")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def placeholders_in(template: object) -> set[str]:
    return names_in(msgspec.to_builtins(template))


def reserved_names(tool: Tool) -> set[str]:
    """The names that this tool's options may not have, because they are built-in placeholders such as `{query}`."""
    names = {*_EVERYWHERE, *WITH_NPM, *_IN_SEARCHES, *_IN_FETCH}
    return names.union(_IN_BATCHES if tool.batch else (), ["port"] if tool.kind == "http" else ())


def check_steps(document: Document, tool: Tool) -> None:
    _check_combination(document, tool)
    _check_server(document, tool)
    for name, step in tool.steps.items():
        if isinstance(step, Call):
            check = _check_request if tool.kind == "http" else _check_call
            check(document, tool, name, step)
        _check_placeholders(document, tool, name)
    if tool.kind == "python":
        return
    if tool.search and not placeholders_in(tool.search) & _PASS_THE_QUERY:
        raise document.error("search", "never passes the query.", "Add the argument `{query}`.")
    if tool.batch and "queries" not in placeholders_in([tool.batch, tool.env, tool.home_files]):
        remedy = "Add the argument `{queries}`: a JSON Lines file of each query's `id` and `text`."
        raise document.error("batch", "never passes the queries.", remedy)


def _check_combination(document: Document, tool: Tool) -> None:
    if tool.search is None and tool.batch is None:
        remedy = "Define `search` in the adapter." if tool.kind == "python" else "Add it, or `batch`."
        raise document.error("", "the key `search` is missing.", remedy)
    if tool.search is not None and tool.batch is not None:
        raise document.error("batch", "takes the place of `search`.", "Keep one of the two.")
    if tool.batch is not None and tool.fetch is not None:
        raise document.error("fetch", "follows a `search`, and this tool has `batch`.", "Remove it.")
    if tool.reindex is not None and tool.index is None:
        raise document.error("reindex", "needs `index`.", "Add the step that builds the index.")


def _check_server(document: Document, tool: Tool) -> None:
    if tool.kind in ("mcp", "http") and tool.server is None:
        raise document.error("", "the key `server` is missing.", "Give the command that starts the server.")
    if tool.ready is not None and tool.kind != "http":
        raise document.error("ready", "is for an HTTP server.", 'Set `kind` to "http", or remove it.')
    if tool.kind != "http":
        return
    if "port" not in placeholders_in([tool.server, tool.env, tool.home_files]):
        remedy = "Pass it `{port}` as an argument, or under [env]. samerun picks a free one."
        raise document.error("server", "is never told its port.", remedy)
    if tool.ready is not None:
        _check_path(document, "ready", tool.ready)
    asking = "search" if tool.search else "batch"
    if isinstance(step := tool.steps[asking], list) and "port" not in placeholders_in(step):
        raise document.error(asking, "never asks the server.", "Add `{port}` to its arguments.")


def _check_path(document: Document, place: str, path: str) -> None:
    if not path.startswith("/"):
        remedy = "Start it with `/`, like `/search`. The host and the port are samerun's to choose."
        raise document.error(place, f"`{path[:80]}` is not a path.", remedy)


def _stated_keys(step: Call) -> list[str]:
    return [key for key in step.__struct_fields__ if getattr(step, key) != getattr(Call(), key)]


def _check_call(document: Document, tool: Tool, name: str, step: Call) -> None:
    if any(key in _REQUEST_KEYS for key in _stated_keys(step)):
        raise document.error(name, "is an HTTP request.", 'Set `kind` to "http".')
    if step.call is None:
        raise document.error(name, "the key `call` is missing.", "Add it.")
    if tool.kind == "command":
        raise document.error(name, "is a call.", 'Write a list of arguments, or set `kind` to "mcp".')


def _check_request(document: Document, _: Tool, name: str, step: Call) -> None:
    stated = _stated_keys(step)
    methods = [key for key in stated if key in HTTP_METHODS]
    if len(methods) != 1 or any(key not in _REQUEST_KEYS for key in stated):
        remedy = "Give one of `get`, `post`, `put` and `delete` a path, with `params` or `json` if need be."
        raise document.error(name, "is not one HTTP request.", remedy)
    _check_path(document, f"{name}.{methods[0]}", getattr(step, methods[0]))
    for header in step.headers:
        if not _HEADER_NAME.fullmatch(header):
            raise document.error(f"{name}.headers", f"`{header}` is not a header's name.", "Correct it.")


def _check_placeholders(document: Document, tool: Tool, name: str) -> None:
    is_batch = tool.batch is not None and name in ("batch", "evidence")
    known = [*_EVERYWHERE, *WITH_NPM, *tool.options, *(["port"] if tool.kind == "http" else [])]
    if is_batch:
        known += _IN_BATCHES
    elif name in ("search", "evidence", "fetch"):
        known += [*_IN_SEARCHES, *(_IN_FETCH if name == "fetch" else ())]
    for used in sorted(placeholders_in(tool.steps[name]) - set(known)):
        if is_batch and used in (*_IN_SEARCHES, "query_file"):
            problem = f"`{{{used}}}` belongs to one query, and a batch has them all."
            raise document.error(name, problem, "Read it from the file `{queries}`.")
        # Any other word in braces is a suite's option, or the tool's own syntax, as in a glob or a script.
        if used not in _OVERRIDABLE and difflib.get_close_matches(used.lower(), known, cutoff=0.75):
            raise document.error(name, f"unknown placeholder `{{{used}}}`.", suggest(used, known))
