"""The functions, methods, classes, types and top-level variables of JavaScript and TypeScript."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .source import NAME, QUOTED, SLASH_COMMENT, Line, Source, Symbol

TEMPLATE = r"`(?:\\[\s\S]|[^`\\])*`"
# A slash opens a regular expression, which may hold quotes, only where a value is expected.
REGEX_LITERAL = r"(?:(?<=[(,=:!])|(?<=[,=:&|?] )|(?<=return ))/(?:\\.|\[(?:\\.|[^\]\\\n])*\]|[^/\\\[\n])+/"
INERT = re.compile("|".join([SLASH_COMMENT, QUOTED, TEMPLATE, REGEX_LITERAL]))

EXPORT = r"(?:(?:export|default|declare|abstract) +)*"
MODIFIERS = r"(?:(?:public|private|protected|static|readonly|override|abstract|async|get|set) +)*"
FUNCTION_VALUE = rf"(?:async +)?(?:function\b|(?:<[^<>]*> *)?\([^()]*\) *(?::[^=]+)?=>|{NAME} *=>)"
NAMED = rf"(?P<name>#?{NAME})"
STATEMENTS = "if|for|while|switch|catch|with|return|function|await|async|super|import|typeof|yield|new"

# Tried in order on each line, less its indentation; the first that matches gives the kind.
DECLARATIONS = [
    (kind, re.compile(pattern))
    for kind, pattern in [
        ("function", rf"{EXPORT}(?:return +)?(?:async +)?function\b[ *]*{NAMED}"),
        ("class", rf"{EXPORT}class +(?!extends\b){NAMED}"),
        ("interface", rf"{EXPORT}interface +{NAMED}"),
        ("enum", rf"{EXPORT}(?:const +)?enum +{NAMED}"),
        ("type", rf"{EXPORT}type +{NAMED} *[<=]"),
        ("function", rf"{EXPORT}(?:const|let|var) +{NAMED} *(?::[^=]+)?= *{FUNCTION_VALUE}"),
        ("function", rf"{MODIFIERS}(?:{NAME}\.)*{NAMED} *[:=] *{FUNCTION_VALUE}"),
        ("function", rf".*?[(,] *(?:async +)?function\b[ *]*{NAMED}"),
    ]
]
VARIABLE = re.compile(rf"{EXPORT}(?:const|let|var) +{NAMED}(?!.*\brequire\()")
METHOD = re.compile(rf"{MODIFIERS}(?:\* *)?(?!(?:{STATEMENTS})\b){NAMED} *(?:<[^()]*>)?\(")
BODY_FOLLOWS = re.compile(r" *(?::[^;\n]*)?\{")


def scan(text: str) -> Iterator[Symbol]:
    source = Source(text, INERT)
    for line in source.lines():
        if found := declaration(source, line):
            name, kind = found
            end = source.header_end(line.start, "=;\n" if kind == "variable" else "{;\n")
            yield Symbol(
                line.number, name, kind, source.signature(line.start, end), source.comment_above(line)
            )


def declaration(source: Source, line: Line) -> tuple[str, str] | None:
    """The name and kind of what the line declares."""
    indent = len(line.code) - len(line.code.lstrip())
    for kind, pattern in DECLARATIONS:
        if match := pattern.match(line.code, indent):
            return match["name"], kind
    if match := VARIABLE.match(line.code):
        return match["name"], "variable"
    if match := METHOD.match(line.code, indent):
        # A method and a call start alike; only a method has a body after its closing bracket.
        closing = source.header_end(line.start + match.end(), ")")
        if source.code.startswith(")", closing) and BODY_FOLLOWS.match(source.code, closing + 1):
            return match["name"], "method"
    return None
