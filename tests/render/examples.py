"""Results to render, and real parsers to read the pages back with."""

import json
from dataclasses import replace
from html.parser import HTMLParser

from markdown_it import MarkdownIt

from orchestrator.compare.model import Cause, ToolWarning
from orchestrator.compare.rows import compare
from orchestrator.results import model
from orchestrator.results.metrics import derive_figures
from orchestrator.results.store import save_result
from tests.results_support import query, result

FORMATS = ("text", "markdown", "html", "json", "csv", "junit", "badge")
RANKED = [("a.py", 3.0), ("b.py", 2.0), ("c.py", 2.0), ("d.py", 1.0), ("e.py", 1.0)]
# With a limit of 4, the second tie crosses it.
SWAPPED = [RANKED[index] for index in (0, 2, 1, 4, 3)]
CHANGED = [("z.py", 7.5), *RANKED[1:]]


def row(id, ranked=RANKED, tokens=100, **keys):
    usage = model.Usage(400, tokens, tokens, 40, tokens - 40, 40, tokens - 40, 1000, 10_000)
    return query(ranked, limit=4, id=id, **{"expected_hits": ["b.py:1"], "usage": usage, **keys})


def platform(name, *rows, simulated=False, emulated=False, optional=False, **keys):
    info = model.PlatformInfo(name, simulated=simulated, emulated=emulated, optional=optional)
    return result(*rows, limit=4, **{"platform": info, "tokenizer": "cl100k_base", **keys})


def mixed(extra=0):
    """A comparison with a row of each of three verdicts, and `extra` more tie-breaks."""
    more = [f"extra-{number}" for number in range(extra)]
    base = platform("linux", *map(row, ["steady", "tied", "changed", *more]))
    rows = [row("steady"), row("tied", SWAPPED, 104), row("changed", CHANGED, 110)]
    return compare(base, [platform("windows", *rows, *(row(id, SWAPPED) for id in more))])


def store(project, folder="results", **results):
    for name, each in results.items():
        derive_figures(each)
        save_result(each, project.folder / folder / f"{name}.json")
    return folder


class Page(HTMLParser):
    """The tags, text, headings and tables of HTML, or of Markdown as GitHub reads it."""

    def __init__(self, source, format="markdown"):
        super().__init__()
        self.tags, self.attributes, self.text, self.headings, self._tables = [], set(), "", [], []
        self._into = None
        self.feed(
            MarkdownIt().enable(["table", "strikethrough"]).render(source) if format == "markdown" else source
        )

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}
        if tag == "table":
            self._tables.append([])
        elif tag == "tr":
            self._tables[-1].append([])
        elif tag in ("td", "th", "h1", "h2"):
            self._into = self.headings if tag in ("h1", "h2") else self._tables[-1][-1]
            self._into.append("")

    def handle_endtag(self, tag):
        if tag in ("td", "th", "h1", "h2"):
            self._into = None

    def handle_data(self, data):
        self.text += data
        if self._into is not None:
            self._into[-1] += data

    def tables(self, *headers):
        """Those that have all of `headers`, as lists of dictionaries."""
        return [
            [dict(zip(head, cells, strict=True)) for cells in body]
            for head, *body in self._tables
            if set(headers) <= set(head)
        ]


AWKWARD = {
    "script": '<script>alert(1)</script><img src=x onerror="alert(2)">',
    "closing-tags": '"></details></svg></style>]]><!-- &amp;',
    "pipes": "a | b \\| c",
    "backticks": "`a` ``b`` ```",
    "markdown": "**a** [b](c) ![d](e) _f_ ~~g~~ @h #1 https://example.invalid",
    "newlines": "a\n\n# b\r\n| c |\u2028d",
    "terminal": "\x1b[2J\x1b]0;title\x07\x9b31m\x00\r\uffff",
    "formula": "=SUM(1,2)",
    "workflow-command": "::error::a",
    "template": "{{ 7 * 7 }}{% raw %}",
}


def holding(text):
    """A comparison of two releases with `text` in every place that a user or a tool can fill."""

    def side(name, version, reorder):
        ranked = [(f"{text}{path}", score) for path, score in RANKED]
        payload = model.Payload("search", json.dumps({text: version + text}))
        keys = {"text": text, "mode": text, "expected_hits": [f"{text}b.py:1"], "search_ms": [1.0, 2.0]}
        measured = platform(
            name + text,
            row(text, [ranked[index] for index in ((0, 2, 1, 4, 3) if reorder else range(5))], **keys),
            row("payload", ranked, payloads=[payload], **keys),
            row("real", ranked[reorder:], **keys),
            model.QueryResult(id="broken", error=f"failed: {text}"),
            suite=model.SuiteInfo(text, 1, "r", limit=4),
            tool=model.ToolInfo(text, version=version),
            provisional=True,
            objections=[text],
            conditions={text: text},
        )
        measured.repositories[0].id, measured.repositories[0].notes = text, [text]
        return measured

    comparison = compare(side("one", "1", False), [side("one", "2", True)])
    (pair,) = comparison.pairs
    causes = [Cause("program", detail=text), Cause("walk-order", "confirmed", text, text)]
    warnings = [ToolWarning("other", "stderr", f"warning: {text}")]
    pair.rows = [replace(r, causes=causes, note=text, warnings=warnings) for r in pair.rows]
    return comparison
