"""Python's functions, methods, classes and module-level variables.

`ast` is not used, because which files it can parse depends on the Python that runs it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from .source import NAME, QUOTED, Line, Source, Symbol

STRING = r'"""(?:\\[\s\S]|[^\\])*?"""' + r"|'''(?:\\[\s\S]|[^\\])*?'''|" + QUOTED
INERT = re.compile(r"#[^\n]*|" + STRING)
DEFINITION = re.compile(rf"(?P<indent>[ \t]*)(?:async +)?(?P<keyword>def|class) +(?P<name>{NAME})")
VARIABLE = re.compile(rf"(?!(?:else|try|except|finally)\b)(?P<name>{NAME}) *(?::[^=]+)?=(?!=)")
DOCSTRING = re.compile(rf":\s*(?:#[^\n]*\n\s*)*[rRuU]?(?P<doc>{STRING})")


def scan(text: str) -> Iterator[Symbol]:
    source = Source(text, INERT)
    enclosing: list[tuple[int, str]] = []
    for line in source.lines():
        if match := DEFINITION.match(line.code):
            indent = len(match["indent"])
            enclosing = [scope for scope in enclosing if scope[0] < indent]
            in_class = bool(enclosing) and enclosing[-1][1] == "class"
            kind = "class" if match["keyword"] == "class" else "method" if in_class else "function"
            enclosing.append((indent, kind))
            yield definition(source, line, match["name"], kind)
            continue
        if line.code[:1].isidentifier():
            enclosing = []
        if match := VARIABLE.match(line.code):
            signature = source.signature(line.start, line.start + match.end() - 1)
            yield Symbol(line.number, match["name"], "variable", signature, source.comment_above(line))


def definition(source: Source, line: Line, name: str, kind: str) -> Symbol:
    end = source.header_end(line.start, ":")
    docstring = DOCSTRING.match(source.text, end)
    doc = docstring["doc"] if docstring else source.comment_above(line)
    return Symbol(line.number, name, kind, source.signature(line.start, end), doc)
