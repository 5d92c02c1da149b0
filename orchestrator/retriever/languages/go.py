"""Go's top-level functions, methods, types, constants and variables, as gofmt lays them out."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .source import NAME, QUOTED, SLASH_COMMENT, Line, Source, Symbol

INERT = re.compile(rf"{SLASH_COMMENT}|{QUOTED}|`[^`]*`")
FUNCTION = re.compile(rf"func +(?P<receiver>\([^)]*\) *)?(?P<name>{NAME}) *[(\[]")
DECLARATION = re.compile(rf"(?P<keyword>type|const|var) +(?:(?P<name>{NAME})|\( *$)")
GROUP_MEMBER = re.compile(rf"\t(?P<name>{NAME})")
KINDS = {"type": "type", "const": "constant", "var": "variable"}


def scan(text: str) -> Iterator[Symbol]:
    source = Source(text, INERT)
    group = None
    for line in source.lines():
        if match := FUNCTION.match(line.code):
            yield symbol(source, line, match["name"], "method" if match["receiver"] else "function")
        elif match := DECLARATION.match(line.code):
            if match["name"]:
                yield symbol(source, line, match["name"], KINDS[match["keyword"]])
            else:
                group = KINDS[match["keyword"]]
        elif line.code.startswith(")"):
            group = None
        elif group and (match := GROUP_MEMBER.match(line.code)):
            yield symbol(source, line, match["name"], group)


def symbol(source: Source, line: Line, name: str, kind: str) -> Symbol:
    header = source.code[line.start : source.header_end(line.start, "{=\n")]
    signature = source.signature(line.start, line.start + len(header.rstrip()))  # less a trailing comment
    return Symbol(line.number, name, kind, signature, source.comment_above(line))
