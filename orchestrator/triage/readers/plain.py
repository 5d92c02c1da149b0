"""Strips what carries no data from a pasted text: colour codes, quote marks, Markdown and HTML."""

import html
import re
import unicodedata
from typing import NamedTuple

from markdown_it import MarkdownIt

from orchestrator.limits import MAX_NAME_CHARACTERS

_COLOUR = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]")
_INVISIBLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff\ud800-\udfff]"
)
_QUOTE_MARKS = re.compile(r"^(?: {0,3}> ?){1,20}", re.MULTILINE)
_MARKDOWN = MarkdownIt("commonmark")
_MARKUP = re.compile(r"[*_`<&\[\\~]")
_UNSPACED_SCRIPT = re.compile("[\u3040-\u9fff\uac00-\ud7af]+")
_WIDE_PUNCTUATION = str.maketrans(
    {"。": ". ", "，": ", ", "、": ", ", "：": ": ", "？": "? ", "（": " (", "）": ") "}
)
_HIDDEN = re.compile(r"<!--|<(script|style|svg)\b", re.IGNORECASE)
_TAG = re.compile(r"</?([a-z][a-z0-9]*)\b[^<>]*>", re.IGNORECASE)


class TextLine(NamedTuple):
    number: int
    text: str
    quoted: bool = False


def unquoted(text: str) -> tuple[str, set[int]]:
    """Returns `text` without the `>` marks of a quoted reply, and the numbers of the lines that had them."""
    if not _QUOTE_MARKS.search(text):
        return text, set()
    quoted = {number for number, line in enumerate(text.split("\n"), start=1) if _QUOTE_MARKS.match(line)}
    # A text that is all quotation was forwarded.
    is_forwarded = not re.search(r"(?m)^ *[^>\s]", text)
    return _QUOTE_MARKS.sub("", text), set() if is_forwarded else quoted


def visible(text: str) -> str:
    """`text` with LF line ends, and without colour codes, control characters or invisible marks."""
    return _INVISIBLE.sub("", _COLOUR.sub("", text.replace("\r\n", "\n").replace("\r", "\n")))


def one_line(text: str) -> str:
    """Cleans a name or a cell for showing: on one line, without control characters, and cut if too long."""
    spaced = visible(text[: 4 * MAX_NAME_CHARACTERS])
    return unicodedata.normalize("NFC", " ".join(spaced.split()))[:MAX_NAME_CHARACTERS]


def without_markup(text: str) -> str:
    """The text as it would appear once its inline Markdown is rendered."""
    text = one_line(text)
    if not _MARKUP.search(text):
        return text
    tokens = _MARKDOWN.parseInline(text)[0].children or []
    shown = {"text", "text_special", "code_inline"}
    parts = (
        token.content if token.type in shown else " " * token.content.startswith("<br") for token in tokens
    )
    return one_line("".join(parts))


def prose_of(line: str) -> str:
    """A line without its Markdown. A long one is stripped by a simple pattern, since parsing it could be very slow."""
    # Chinese, Japanese and Korean put no space around a Latin name or a number.
    line = _UNSPACED_SCRIPT.sub(r" \g<0> ", line.translate(_WIDE_PUNCTUATION))
    if len(line) <= MAX_NAME_CHARACTERS:
        return without_markup(line)
    return " ".join(re.sub(r"[*`\\]", "", line).split())


def without_hidden(text: str) -> str:
    """Removes HTML scripts, styles, SVG and comments, where issue templates keep examples. Line numbers are kept."""
    kept, position = [], 0
    while opening := _HIDDEN.search(text, position):
        end = re.compile(f"</{opening[1]}>" if opening[1] else "-->", re.IGNORECASE)
        if not (closing := end.search(text, opening.end())):
            break
        kept += [text[position : opening.start()], "\n" * text.count("\n", opening.start(), closing.end())]
        position = closing.end()
    return "".join(kept) + text[position:]


def tables_as_markdown(text: str) -> str:
    """Rewrites the HTML tables in `text` as Markdown rows, without changing any line's number.

    Lines are numbered by line feeds. So the rows that it makes are separated by carriage returns, and a line feed
    inside an HTML row is moved to the row's end.
    """
    if "<table" not in text.lower():
        return text
    pieces, position, row_start, in_row = [], 0, 0, False
    for tag in _TAG.finditer(text):
        between, position = text[position : tag.start()], tag.end()
        pieces.append(re.sub(r"\s+", " ", between).replace("|", "\\|") if in_row else between)
        name, closes = tag[1].lower(), tag[0].startswith("</")
        if name in ("tr", "table"):
            pieces.append("|\r" + "\n" * text.count("\n", row_start, position) if in_row else "\r")
            in_row, row_start = name == "tr" and not closes, position
        elif name in ("td", "th") and not closes:
            pieces.append("| ")
        elif re.fullmatch(r"h[1-6]", name) and not closes:
            pieces.append(f"\r{'#' * int(name[1])} ")
        elif not in_row and re.fullmatch(r"p|li|div|br|caption|summary|h[1-6]", name):
            pieces.append("\r")
    return html.unescape(re.sub(r"&#\d{8,}", "", "".join(pieces) + text[position:]))
