"""Every relative link in the manual leads to a file, and to a heading in it if it names one."""

import re
from collections import Counter
from functools import cache
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]


@cache
def tokens_of(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))


def inline_tokens_of(page):
    return [child for token in tokens_of(page) for child in token.children or []]


def anchors_of(page):
    """The anchors that GitHub gives the page's headings, and those that are written as HTML."""
    tokens, seen, anchors = tokens_of(page), Counter(), set()
    for opening, heading in pairwise(tokens):
        if opening.type == "heading_open":
            text = "".join(part.content for part in heading.children if part.type in ("text", "code_inline"))
            name = re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")
            anchors.add(f"{name}-{seen[name]}" if seen[name] else name)
            seen[name] += 1
    html = "".join(token.content for token in inline_tokens_of(page) if token.type == "html_inline")
    return anchors | set(re.findall(r'<a id="([^"]+)"', html))


def resolves(page, link):
    address = urlsplit(link)
    if address.scheme:
        return True
    target = page.parent / unquote(address.path) if address.path else page
    if not address.fragment or target.suffix != ".md":
        return target.exists()
    return target.is_file() and unquote(address.fragment) in anchors_of(target.resolve())


def broken_links(page):
    links = (token.attrs.get("href") or token.attrs.get("src") for token in inline_tokens_of(page))
    return [link for link in links if link and not resolves(page, link)]


def test_every_relative_link_and_anchor_resolves():
    assert {page.name: links for page in PAGES if (links := broken_links(page))} == {}


def test_a_missing_file_or_heading_is_found(tmp_path):
    (tmp_path / "other.md").write_text('# The `mcp` kind\n\nText <a id="old"></a>\n\n```sh\n# comment\n```\n')
    (page := tmp_path / "page.md").write_text(
        "# Top\n\n[a](#top) [b](other.md#the-mcp-kind) [c](other.md#old) [d](https://example.org/none.md)\n\n"
        "| [e](gone.md) | [f](other.md#comment) | ![g](gone.png) | [h](#bottom) |\n|-|-|-|-|\n"
    )

    assert broken_links(page) == ["gone.md", "other.md#comment", "gone.png", "#bottom"]
