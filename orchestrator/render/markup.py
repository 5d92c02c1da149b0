"""Writes a page's blocks (headings, paragraphs, tables) as Markdown or HTML, escaping all their text.

In `paragraph` and `bullets`, text between backticks is shown as code.
"""

from __future__ import annotations

import html
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from orchestrator.compare.assessment import Tone
from orchestrator.render.escape import markdown_code, markdown_text, visible
from orchestrator.render.table import NOTHING, Code, Lines, Phrase, Table, with_code
from orchestrator.text import count_of


class BlockWriter(Protocol):
    def heading(self, text: str, level: int = 2, tone: Tone = "plain") -> str: ...

    def paragraph(self, text: str, strong: bool = False, tone: Tone = "plain") -> str: ...

    def bullets(self, items: Iterable[str]) -> str: ...

    def table(self, table: Table) -> str: ...

    def fold(self, title: str, body: str) -> str:
        """Writes a section that the reader can collapse, if the format allows. `body` is already in that format."""

    def aside(self, title: str, body: str) -> str:
        """A collapsible section for minor details. A format that cannot collapse shows `body` without the title."""


def left_out(count: int, noun: str = "row") -> str:
    more = count_of(count, f"more {noun} is", f"more {noun}s are")
    return f"{more} left out here; `--format json` has them all."


def _spans(text: str) -> Sequence[str]:
    if isinstance(text, (Phrase, Code)):
        return text.parts if isinstance(text, Phrase) else [text]
    return with_code(visible(text)).parts


@dataclass(frozen=True)
class Markdown:
    """Writes headings, paragraphs and tables as Markdown.

    `max_rows` and `max_characters` shorten a page that is too large for GitHub's step summary.
    """

    max_rows: int | None = None
    max_characters: int | None = None

    def _span(self, text: str, in_table: bool = False) -> str:
        if isinstance(text, Lines):
            return "<br>".join(self._span(line, in_table) for line in text.lines)
        if isinstance(text, Phrase):
            return "".join(self._span(part, in_table) for part in text.parts)
        shown = text[: self.max_characters]
        escaped = markdown_code(shown, in_table=in_table) if isinstance(text, Code) else markdown_text(shown)
        cut = len(text) - len(shown)
        return f"{escaped}… ({count_of(cut, 'character')} left out)" if cut else escaped

    def _inline(self, text: str) -> str:
        return "".join(map(self._span, _spans(text))).strip()

    def heading(self, text: str, level: int = 2, tone: Tone = "plain") -> str:
        return f"{'#' * level} {self._span(text)}\n"

    def paragraph(self, text: str, strong: bool = False, tone: Tone = "plain") -> str:
        return f"**{self._inline(text)}**\n" if strong else f"{self._inline(text)}\n"

    def bullets(self, items: Iterable[str]) -> str:
        every = list(items)
        shown = every[: self.max_rows]
        shown += [left_out(len(every) - len(shown), "item")] if len(shown) < len(every) else []
        return "".join(f"- {self._inline(item)}\n" for item in shown)

    def table(self, table: Table) -> str:
        def cells(row: Sequence[str]) -> list[str]:
            return [cell if cell == NOTHING else self._span(cell, in_table=True) for cell in row]

        table = table if self.max_rows is None else table.first(self.max_rows)
        rule = ["--:" if header in table.numeric else "---" for header in table.headers]
        rows = [cells(table.headers), rule, *map(cells, table.rows)] if table.headers else []
        rest = f"\n{self.paragraph(left_out(table.left_out))}" if table.left_out else ""
        return "".join(f"| {' | '.join(row)} |\n" for row in rows) + rest

    def fold(self, title: str, body: str) -> str:
        summary = html.escape(visible(title[: self.max_characters]))
        return f"<details>\n<summary>{summary}</summary>\n\n{body.strip()}\n\n</details>\n"

    def aside(self, title: str, body: str) -> str:
        return self.fold(title, body) if body.strip() else ""


class Html:
    def _span(self, text: str) -> str:
        if isinstance(text, Lines):
            return "<br>".join(map(self._span, text.lines))
        if isinstance(text, Phrase):
            return "".join(map(self._span, text.parts))
        escaped = html.escape(visible(text))
        return f"<code>{escaped}</code>" if isinstance(text, Code) else escaped

    def _inline(self, text: str) -> str:
        return "".join(map(self._span, _spans(text)))

    def heading(self, text: str, level: int = 2, tone: Tone = "plain") -> str:
        return f"<h{level}>{self._span(text)}</h{level}>\n"

    def paragraph(self, text: str, strong: bool = False, tone: Tone = "plain") -> str:
        inline = self._inline(text)
        return f"<p><strong>{inline}</strong></p>\n" if strong else f"<p>{inline}</p>\n"

    def bullets(self, items: Iterable[str]) -> str:
        listed = "".join(f"<li>{self._inline(item)}</li>" for item in items)
        return f"<ul>{listed}</ul>\n" if listed else ""

    def table(self, table: Table) -> str:
        # On a phone, a last column of text would be off the screen, so such a table's rows are shown as cards.
        has_cards = bool(table.wide) or any(header not in table.numeric for header in table.headers[3:][-1:])
        attributes = [
            (' class="number"' if name in table.numeric else ' class="wide"' if name in table.wide else "")
            + (f' data-label="{html.escape(visible(name))}"' if has_cards else "")
            for name in table.headers
        ]

        def row(tag: str, cells: Sequence[str]) -> str:
            inner = (
                f"<{tag}{kind}{' data-empty' * (has_cards and cell in ('', NOTHING))}>{self._span(cell)}</{tag}>"
                for kind, cell in zip(attributes, cells, strict=True)
            )
            return f"<tr>{''.join(inner)}</tr>\n"

        head, body = row("th", table.headers), "".join(row("td", cells) for cells in table.rows)
        rest = self.paragraph(left_out(table.left_out)) if table.left_out else ""
        kind = "table prose" if table.wide else "table full" if len(table.headers) > 6 else "table"
        kind += " cards" * has_cards
        return f'<div class="{kind}"><table><thead>{head}</thead><tbody>{body}</tbody></table></div>\n{rest}'

    def fold(self, title: str, body: str) -> str:
        return f'<details class="fold"><summary>{self._span(title)}</summary>\n{body}</details>\n'

    aside = fold


@dataclass
class HtmlWithBanner(Html):
    """Writes HTML in which the first strong paragraph, the finding, becomes the page's banner and its title."""

    brand: str
    outcome: str
    tone: Tone | None = None
    finding: str = ""

    def paragraph(self, text: str, strong: bool = False, tone: Tone = "plain") -> str:
        if self.finding or not strong:
            return super().paragraph(text, strong, tone)
        self.finding = "".join(_spans(text))
        outcome = f' <span class="outcome">{self._span(self.outcome)}</span>' if self.outcome else ""
        brand = f'<p class="brand">{self._span(self.brand)}{outcome}</p>'
        return f'<header class="finding {self.tone or tone}">{brand}<h1>{self._inline(text)}</h1></header>\n'
