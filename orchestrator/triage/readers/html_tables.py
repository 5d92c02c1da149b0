"""Rewrites HTML, as a spreadsheet or a browser pastes it, to lines that the other readers know."""

import html
import re

_HIDDEN = re.compile(r"<!--|<(script|style|svg)\b", re.IGNORECASE)
_TAG = re.compile(r"</?([a-z][a-z0-9]*)\b[^<>]*>", re.IGNORECASE)


def without_hidden(text: str) -> str:
    """Drops scripts, styles, charts and comments, where issue templates keep examples. Line numbers stay."""
    kept, position = [], 0
    while opening := _HIDDEN.search(text, position):
        end = re.compile(f"</{opening[1]}>" if opening[1] else "-->", re.IGNORECASE)
        if not (closing := end.search(text, opening.end())):
            break
        kept += [text[position : opening.start()], "\n" * text.count("\n", opening.start(), closing.end())]
        position = closing.end()
    return "".join(kept) + text[position:]


def tables_as_markdown(text: str) -> str:
    if "<table" not in text.lower():
        return text
    pieces, position, in_row = [], 0, False
    for tag in _TAG.finditer(text):
        between, position = text[position : tag.start()], tag.end()
        pieces.append(re.sub(r"\s+", " ", between).replace("|", "\\|") if in_row else between)
        name, closes = tag[1].lower(), tag[0].startswith("</")
        if name in ("tr", "table"):
            pieces.append("|\n" if in_row else "\n")
            in_row = name == "tr" and not closes
        elif name in ("td", "th") and not closes:
            pieces.append("| ")
        elif re.fullmatch(r"h[1-6]", name) and not closes:
            pieces.append(f"\n{'#' * int(name[1])} ")
        elif not in_row and re.fullmatch(r"p|li|div|br|caption|summary|h[1-6]", name):
            pieces.append("\n")
    return html.unescape(re.sub(r"&#\d{8,}", "", "".join(pieces) + text[position:]))
