"""The blocks that templates are made of, in each format. Every block escapes the text that it is given.

In `paragraph` and `bullets`, text between backticks is shown as code.
"""

from __future__ import annotations

import html
import re
from collections.abc import Iterable, Sequence
from typing import Protocol

from rich.cells import cell_len

from orchestrator.render.escape import markdown_code, markdown_text, visible
from orchestrator.render.table import NOTHING, Code, Table


class Markup(Protocol):
    def heading(self, text: str, level: int = 2) -> str: ...

    def paragraph(self, text: str, strong: bool = False) -> str: ...

    def bullets(self, items: Iterable[str]) -> str: ...

    def table(self, table: Table) -> str: ...


def _spans(text: str) -> list[str]:
    parts = re.split("`([^`]+)`", visible(text))
    return [Code(part) if index % 2 else part for index, part in enumerate(parts) if part]


class Text:
    def heading(self, text: str, level: int = 2) -> str:
        line = visible(text)
        return f"{line}\n{('=' if level < 3 else '-') * cell_len(line)}\n"

    def paragraph(self, text: str, strong: bool = False) -> str:
        return f"{visible(text)}\n"

    def bullets(self, items: Iterable[str]) -> str:
        return "".join(f"- {visible(item)}\n" for item in items)

    def table(self, table: Table) -> str:
        narrow = [index for index, header in enumerate(table.headers) if header not in table.wide]
        rows = [[visible(cell) for cell in row] for row in (table.headers, *table.rows)]
        widths = {index: max(cell_len(row[index]) for row in rows) for index in narrow}

        def aligned(row: Sequence[str], index: int) -> str:
            padding = " " * (widths[index] - cell_len(row[index]))
            return padding + row[index] if table.headers[index] in table.numeric else row[index] + padding

        lines = []
        for row in rows:
            lines.append("  ".join(aligned(row, index) for index in narrow).rstrip())
            if row is not rows[0]:
                cells = zip(table.headers, row, strict=True)
                lines += [
                    f"    {name}: {cell}"
                    for name, cell in cells
                    if name in table.wide and cell not in ("", NOTHING)
                ]
        return "\n".join(lines) + "\n"


class Markdown:
    def _inline(self, text: str) -> str:
        return "".join(
            markdown_code(s) if isinstance(s, Code) else markdown_text(s) for s in _spans(text.strip())
        )

    def heading(self, text: str, level: int = 2) -> str:
        return f"{'#' * level} {markdown_text(text)}\n"

    def paragraph(self, text: str, strong: bool = False) -> str:
        return f"**{self._inline(text)}**\n" if strong else f"{self._inline(text)}\n"

    def bullets(self, items: Iterable[str]) -> str:
        return "".join(f"- {self._inline(item)}\n" for item in items)

    def table(self, table: Table) -> str:
        def cell(text: str) -> str:
            if text == NOTHING:
                return text
            return markdown_code(text, in_table=True) if isinstance(text, Code) else markdown_text(text)

        rule = ["--:" if header in table.numeric else "---" for header in table.headers]
        rows = [map(cell, table.headers), rule, *(map(cell, row) for row in table.rows)]
        return "".join(f"| {' | '.join(row)} |\n" for row in rows)


class Html:
    def _span(self, text: str) -> str:
        escaped = html.escape(visible(text))
        return f"<code>{escaped}</code>" if isinstance(text, Code) else escaped

    def _inline(self, text: str) -> str:
        return "".join(map(self._span, _spans(text)))

    def heading(self, text: str, level: int = 2) -> str:
        return f"<h{level}>{self._span(text)}</h{level}>\n"

    def paragraph(self, text: str, strong: bool = False) -> str:
        return (
            f"<p><strong>{self._inline(text)}</strong></p>\n" if strong else f"<p>{self._inline(text)}</p>\n"
        )

    def bullets(self, items: Iterable[str]) -> str:
        listed = "".join(f"<li>{self._inline(item)}</li>" for item in items)
        return f"<ul>{listed}</ul>\n" if listed else ""

    def table(self, table: Table) -> str:
        classes = [' class="number"' if header in table.numeric else "" for header in table.headers]

        def row(tag: str, cells: Sequence[str]) -> str:
            inner = (
                f"<{tag}{kind}>{self._span(cell)}</{tag}>" for kind, cell in zip(classes, cells, strict=True)
            )
            return f"<tr>{''.join(inner)}</tr>\n"

        body = "".join(row("td", cells) for cells in table.rows)
        head = row("th", table.headers)
        return f'<div class="table"><table><thead>{head}</thead><tbody>{body}</tbody></table></div>\n'


MARKUPS: dict[str, Markup] = {"text": Text(), "markdown": Markdown(), "html": Html()}
