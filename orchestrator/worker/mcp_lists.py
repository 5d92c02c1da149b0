"""The answer of an MCP tool that returns a list.

The official SDK sends one text block for each item, so none for an empty list and a lone object for one hit. If the
function declares its return type, it also sends `{"result": [...]}` as structured content.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

_WRAPPER = "result"
# The values of `list` under [hits] that expect the list itself, and those that expect it in its wrapper.
_READS_BARE_LIST = re.compile(r"(\w+\()*(\[|@(?!\.))")
_READS_WRAPPER = re.compile(rf"{_WRAPPER}\b")


def as_list_of_hits(blocks: Sequence[str], structured: Any, hits: Mapping[str, Any]) -> str | None:
    """Joins the hits in an MCP tool's answer into one JSON list, as text. None if the answer should be parsed as it is.

    `blocks` are the answer's text blocks, often one for each hit, and `structured` is its `structuredContent`. `hits`
    is the [hits] table of the tool's definition, which says whether `[...]` or `{"result": [...]}` is expected.
    """
    items = _wrapped_list(structured)
    if hits["pattern"] or hits["json_lines"]:
        return "" if items == [] and not blocks and hits["empty"] is None else None
    wants_wrapper = _READS_WRAPPER.match(hits["list"]) is not None
    if not wants_wrapper and not _READS_BARE_LIST.match(hits["list"]):
        return None
    values = [_parsed(block) for block in blocks]
    if len(values) == 1 and _holds_a_list(values[0], wants_wrapper):
        return None
    if items is not None and (len(items) != len(values) or not _are_objects(values)):
        listed = json.dumps(items, ensure_ascii=False, separators=(",", ":"))
    elif _are_objects(values) and (blocks or items is not None or structured is None):
        # The blocks as they were served, so that their tokens count as a client would pay them.
        listed = "[" + ",".join(blocks) + "]"
    else:
        return None
    return f'{{"{_WRAPPER}":{listed}}}' if wants_wrapper else listed


def _wrapped_list(structured: Any) -> list[Any] | None:
    is_wrapper = isinstance(structured, dict) and list(structured) == [_WRAPPER]
    return structured[_WRAPPER] if is_wrapper and isinstance(structured[_WRAPPER], list) else None


def _parsed(block: str) -> Any:
    """One text block of an MCP answer, parsed as JSON, or the text itself if it is not JSON."""
    try:
        return json.loads(block)
    except (ValueError, RecursionError):
        return block


def _holds_a_list(value: Any, wants_wrapper: bool) -> bool:
    return isinstance(value, dict) and _WRAPPER in value if wants_wrapper else isinstance(value, list)


def _are_objects(values: Sequence[Any]) -> bool:
    return all(isinstance(value, dict) for value in values)
