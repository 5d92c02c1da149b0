"""Escapes users' text, so that a terminal, GitHub's Markdown or a spreadsheet shows it and does not obey it."""

from __future__ import annotations

import re

# Control characters, line separators, and the marks that reverse the direction of text.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|#(?= *$)")
_BLOCK_START = re.compile(r"^ *(?:\d+(?=[.)](?: |$))|(?=[#+=-](?!\d)))")
_FIGURE = re.compile(r"\d[\d,]*(?:\.\d+)?[%x]?")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
# GitHub turns these into links after parsing the Markdown, so only an invisible character inside stops it.
# A metric's depth, as in nDCG@10, is neither a mention nor an address.
_GITHUB_AUTOLINK = re.compile(
    r"(?!(?<=(?-i:[A-Za-z]))@[0-9]+(?![\w-]|\.\w))@(?=\w)|#(?=\d)|:(?=//)|\bwww(?=\.)|\bGH(?=-\d)",
    re.IGNORECASE,
)


def visible(text: str) -> str:
    """The text on one line, with line breaks and other control characters written as Python's escapes."""
    if text.isprintable():
        return str(text)
    return _INVISIBLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def markdown_text(text: str) -> str:
    if _FIGURE.fullmatch(text):
        return text
    escaped = _MARKDOWN_SYNTAX.sub(
        r"\\\g<0>", re.sub("[&<>]", lambda found: _ENTITIES[found[0]], visible(text))
    )
    return _GITHUB_AUTOLINK.sub("\\g<0>\u200b", _BLOCK_START.sub(r"\g<0>\\", escaped))


def markdown_code(text: str, *, in_table: bool = False) -> str:
    text = visible(text)
    if not text.strip() or (in_table and "\\|" in text):  # A code span in a table cannot hold `\|`.
        return markdown_text(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if len(fence) > 1 or text != text.strip() else ""
    span = f"{fence}{padding}{text}{padding}{fence}"
    return span.replace("|", "\\|") if in_table else span


def spreadsheet_text(text: str) -> str:
    """Escapes a CSV cell: an apostrophe goes before text that a spreadsheet would run as a formula."""
    text = visible(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
