"""The rules of a tool definition that its types cannot express."""

from __future__ import annotations

import re
from pathlib import PurePosixPath

import jmespath
import msgspec
from jmespath.exceptions import JMESPathError

from orchestrator.documents import Document
from orchestrator.errors import suggest
from orchestrator.tools.model import INDEX_FACTS, Hits, Tool
from orchestrator.tools.npm import NPM_PACKAGE
from orchestrator.tools.own_package import own_entry
from orchestrator.tools.steps import WITH_NPM, check_steps, placeholders_in, reserved_names

_TARGET_KEY = re.compile(r"default|(linux|macos|windows)(-(x86_64|arm64))?")
_DOTTED_PATH = re.compile(r"@|\w+(\.\w+)*")


def _check_pattern(document: Document, place: str, pattern: str | None) -> set[str]:
    try:
        return set(re.compile(pattern or "").groupindex)
    except (re.error, RecursionError, OverflowError) as error:
        raise document.error(place, f"is not a regular expression ({error}).", "Correct it.") from error


def _check_expressions(document: Document, place: str, table: msgspec.Struct, names: tuple[str, ...]) -> None:
    for name in names:
        try:
            if (expression := getattr(table, name)) is not None:
                jmespath.compile(expression)
        except JMESPathError as error:
            problem = f"is not a JMESPath expression ({str(error).splitlines()[0].rstrip(':')})."
            raise document.error(f"{place}.{name}", problem, "Correct it.") from error


def _check_hits(document: Document, place: str, hits: Hits, tool: Tool) -> None:
    expressions = ("list", "path", "line", "end_line", "id", "score", "answers", "query")
    _check_expressions(document, place, hits, expressions)
    _check_pattern(document, f"{place}.empty", hits.empty)
    groups = _check_pattern(document, f"{place}.pattern", hits.pattern)
    if hits.pattern is not None and "path" not in groups:
        raise document.error(f"{place}.pattern", "has no group named `path`.", "Add (?P<path>...).")
    if tool.batch is None and (hits.answers or hits.query):
        key = "answers" if hits.answers else "query"
        raise document.error(f"{place}.{key}", "is only for `batch`.", "Remove it.")
    if tool.batch is not None and hits.pattern is not None and "query" not in groups:
        remedy = "Add (?P<query>...) for the id of the query that a hit answers."
        raise document.error(f"{place}.pattern", "has no group named `query`.", remedy)
    if (hits.end_line or "end_line" in groups) and not (hits.line or "line" in groups):
        raise document.error(place, "has `end_line` without `line`.", "Say where a hit starts, too.")
    if hits.sort and not (hits.score or "score" in groups or tool.batch):
        raise document.error(f"{place}.sort", "needs scores.", "Say where `score` is.")


def is_readable_on_target(hits: Hits) -> bool:
    """Whether a definition's [hits] table is simple enough for the worker, which has no JMESPath, to apply.

    It must use `pattern` or plain dotted keys, without `sort` or `json_lines`.
    """
    paths = [path for path in (hits.list, hits.id, hits.path, hits.line) if path]
    return not (hits.sort or hits.json_lines) and bool(
        hits.pattern or all(map(_DOTTED_PATH.fullmatch, paths))
    )


def _check_fetch(document: Document, tool: Tool) -> None:
    if not is_readable_on_target(tool.hits):
        raise document.error(
            "hits",
            "is too elaborate for `fetch`, which picks its hits on the target.",
            "Use `pattern` or plain dotted keys, without `sort` or `json_lines`.",
        )


def _check_names(document: Document, tool: Tool) -> None:
    for table in ("binary", "setup"):
        for key in getattr(tool, table):
            if not _TARGET_KEY.fullmatch(key):
                remedy = "Use `default`, `linux`, `macos` or `windows`, or one of those with `-x86_64` or `-arm64`."
                raise document.error(table, f"`{key}` is not a platform.", remedy)
    for name, condition in tool.conditions.items():
        if condition.option is not None and condition.option not in tool.options:
            problem = f"`{condition.option}` is not among [options]."
            raise document.error(
                f"conditions.{name}.option", problem, suggest(condition.option, tool.options)
            )
    for path in (*tool.home_files, *(path for c in tool.conditions.values() for path in c.home_files)):
        if path.startswith(("/", "~")) or ".." in PurePosixPath(path).parts or re.search(r"[:\\]", path):
            raise document.error(
                "home_files", f"`{path}` is not inside the home.", "Write it like `.config/x`."
            )


def _check_options(document: Document, tool: Tool) -> None:
    for name in tool.options.keys() & reserved_names(tool):
        raise document.error("options", f"`{name}` is a built-in placeholder.", "Choose another name.")
    for name in tool.choices.keys() - tool.options.keys():
        raise document.error("choices", f"`{name}` is not among [options].", suggest(name, tool.options))


def _check_packages(document: Document, tool: Tool) -> None:
    for package in tool.npm:
        if not NPM_PACKAGE.fullmatch(package):
            remedy = "Write it as NAME or NAME@VERSION; for a checkout, use `source` and `setup`."
            raise document.error("npm", f"`{package}` is not a package.", remedy)
    if tool.package is not None and own_entry(tool) is None:
        remedy = suggest(tool.package, [*tool.install, *tool.npm])
        raise document.error("package", f"`{tool.package}` is not in `install` or `npm`.", remedy)
    used = placeholders_in([tool.steps, tool.server, tool.setup, tool.env])
    for name in () if tool.npm else used.intersection(WITH_NPM):
        raise document.error("", f"`{{{name}}}` needs `npm`.", "List the tool's npm packages there.")


def validate(document: Document, tool: Tool) -> None:
    check_steps(document, tool)
    _check_names(document, tool)
    _check_options(document, tool)
    _check_packages(document, tool)
    _check_hits(document, "hits", tool.hits, tool)
    if tool.evidence_hits is not None:
        _check_hits(document, "evidence_hits", tool.evidence_hits, tool)
    if tool.fetch is not None:
        _check_fetch(document, tool)
    _check_expressions(document, "indexed", tool.indexed, INDEX_FACTS)
    _check_pattern(document, "indexed.pattern", tool.indexed.pattern)
    for name, pattern in tool.volatile_patterns.items():
        _check_pattern(document, f"volatile_patterns.{name}", pattern)
