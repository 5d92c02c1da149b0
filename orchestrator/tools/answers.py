"""Reading hits, and facts about the index, out of what a tool printed."""

from __future__ import annotations

import contextlib
import json
import math
import posixpath
import re
import unicodedata
from collections.abc import Container, Iterator
from typing import Any, NamedTuple

import jmespath
from jmespath.exceptions import JMESPathError

from orchestrator.redact import ROOT
from orchestrator.results.model import Hit, Indexed
from orchestrator.tools.model import INDEX_FACTS, Hits, IndexFacts
from orchestrator.worker.failure import TRY_IT

_HIT_FIELDS = ("path", "line", "end_line", "id", "score")
_PLAIN_KEY = re.compile(r"[A-Za-z_]\w*", re.ASCII)


class UnreadableAnswer(Exception):
    """A tool's answer does not fit its definition. The message gives the cause and the remedy."""


class Found(NamedTuple):
    """One parsed `hit`, with the JSON value or regular expression match (`item`) that it was parsed from."""

    hit: Hit
    item: Any

    def entry(self, rank: int) -> str:
        """The text in the tool's answer that describes this hit, without its position in the list, `rank`.

        The position is removed so that the text stays the same when hits merely change places.
        """
        if isinstance(self.item, re.Match):
            return re.sub(rf"^(\W*){rank}\b[.):]\s", r"\1", self.item[0].strip())
        item = self.item
        if isinstance(item, dict) and item.get("rank") in (rank, rank - 1):
            item = {key: value for key, value in item.items() if key != "rank"}
        return json.dumps(item, ensure_ascii=False, separators=(",", ":"))


class Subfolder(NamedTuple):
    """What is needed to turn the paths in a tool's answer into paths from the repository's top.

    `path` is the folder that the tool searches (by default the top), and `files` are all the repository's files. With
    `has_documents`, the corpus is a set of documents and not of files. `files` then holds their ids, and a hit names
    one exactly.
    """

    path: str = ""
    files: Container[str] = ()
    has_documents: bool = False

    def relative_path(self, printed: str) -> str:
        """Turns a path as the tool printed it into one relative to the repository's top."""
        if self.has_documents:
            return printed
        _, is_absolute, path = printed.replace("\\", "/").rpartition(f"{ROOT}/")
        while path.startswith("./"):
            path = path[2:]
        path = unicodedata.normalize("NFC", path)
        if is_absolute or not self.path:
            return path
        inside = posixpath.normpath(posixpath.join(self.path, path))
        # A tool that asks git may count from the top of the checkout, wherever it was started.
        return path if inside not in self.files and path in self.files else inside


_WHOLE = Subfolder()


def unreadable(problem: str, text: str, table: str = "hits") -> UnreadableAnswer:
    start = f"it began {text.strip()[:120]!r}" if text.strip() else "it was empty"
    return UnreadableAnswer(
        f"The tool's answer {problem}; {start}. Correct [{table}] in its definition.{TRY_IT}"
    )


def pick(expression: str | None, value: Any) -> Any:
    if expression is None:
        return None
    # Deep lists make this the controller's hottest loop, and most expressions are one key.
    if isinstance(value, dict) and _PLAIN_KEY.fullmatch(expression):
        return value.get(expression)
    return jmespath.search(expression, value)


def parse_json(text: str, table: str, *, lines: bool = False) -> Any:
    try:
        body = text.removeprefix("\ufeff")
        value = [json.loads(line) for line in body.split("\n") if line.strip()] if lines else json.loads(body)
        if "\\ud" in text or "\\uD" in text:  # An unpaired surrogate could not be stored.
            value = json.loads(json.dumps(value, ensure_ascii=False).encode("utf-8", "replace"))
    except (ValueError, RecursionError) as error:
        raise unreadable(f"is not JSON ({error})", text, table) from error
    return value


def _line(value: Any, rule: Hits) -> int | None:
    if value is not None and abs(int(value)) >= 1 << 53:
        raise ValueError("a hit has an impossible line number")
    return None if value is None else int(value) + 1 - rule.first_line


def _document_id(path: Any, id: Any, subfolder: Subfolder) -> str | None:
    """The id of the document that a hit names, in a corpus that is a set of documents and not of files.

    A tool may give it as `path` or as `id`, so the one that is a known id wins. The other may hold the corpus's file or
    a chunk's id.
    """
    names = [str(value) for value in (path, id) if type(value) in (str, int)]
    return next((name for name in names if name in subfolder.files), next(iter(names), None))


def _hit(values: Iterator[Any], rule: Hits, subfolder: Subfolder) -> Hit:
    path, line, end_line, id, score = values
    if subfolder.has_documents:
        path, line, id = _document_id(path, id, subfolder), None, None
    if not isinstance(path, str) or not path:
        raise ValueError("a hit has no path")
    hit = Hit(
        subfolder.relative_path(path),
        _line(line, rule),
        score=None if score is None else float(score),
        end_line=None if line is None else _line(end_line, rule),
    )
    if hit.score is not None and not math.isfinite(hit.score):
        raise ValueError(f"a hit has the score {hit.score}")
    if hit.line is not None and hit.end_line is not None and hit.end_line < hit.line:
        raise ValueError(f"a hit starts at line {line} and has the `end_line` {end_line}")
    if id is not None:
        hit.id = unicodedata.normalize("NFC", str(id).replace(path, hit.path))
    return hit


def _where_a_list_is(document: object) -> str:
    """The end of an error message, suggesting a value for the `list` key of the tool's [hits] table.

    It names the first top-level key of the JSON `document` that holds a list, as in `list = "results"`. Empty if there
    is none.
    """
    keys = (
        [key for key, value in document.items() if isinstance(value, list)]
        if isinstance(document, dict)
        else []
    )
    return f" in it; try `list = {json.dumps(keys[0][:80])}`" if keys else ""


def _json_hits(text: str, rule: Hits, subfolder: Subfolder) -> Iterator[Found]:
    document = parse_json(text, "hits", lines=rule.json_lines)
    items = pick(rule.list, document)
    # Go prints an empty list as null.
    if items is None and (document is None or (isinstance(document, dict) and rule.list in document)):
        return
    if not isinstance(items, list):
        raise ValueError(f"`{rule.list}` is not a list{_where_a_list_is(document)}")
    expressions = [getattr(rule, name) for name in _HIT_FIELDS]
    for item in items:
        yield Found(_hit((pick(expression, item) for expression in expressions), rule, subfolder), item)


def _matched_hits(text: str, rule: Hits, subfolder: Subfolder) -> Iterator[Found]:
    for match in re.finditer(rule.pattern or "", text.replace("\r\n", "\n"), re.MULTILINE):
        groups = match.groupdict()
        yield Found(_hit((groups.get(name) or None for name in _HIT_FIELDS), rule, subfolder), match)


def read_hits(text: str, rule: Hits, subfolder: Subfolder = _WHOLE) -> list[Found]:
    """Parses a tool's answer into hits, by `rule`, the [hits] table of its definition.

    The machine's paths in `text` must already be replaced by placeholders such as `<root>`.
    """
    says_empty = rule.empty is not None and re.search(rule.empty, text, re.MULTILINE) is not None
    try:
        found = list((_matched_hits if rule.pattern else _json_hits)(text, rule, subfolder))
    except UnreadableAnswer:
        if says_empty:
            return []
        raise
    except (ValueError, TypeError, OverflowError, JMESPathError) as error:
        if says_empty:
            return []
        raise unreadable(f"does not fit the definition ({str(error)[:200]})", text) from error
    if rule.pattern and not found and text.strip() and not says_empty:
        raise unreadable("matches neither `pattern` nor `empty`", text)
    if rule.sort:
        found.sort(key=lambda item: item.hit.score or 0.0, reverse=rule.sort == "descending")
    return found


def _whole_number(value: Any) -> int | None:
    with contextlib.suppress(ValueError):
        return int(str(value).replace(",", ""))
    return None


def read_index_facts(
    text: str, rule: IndexFacts, subfolder: Subfolder = _WHOLE
) -> tuple[Indexed, str | None]:
    """Parses a tool's output into the facts of its index, such as the file count, and the commit that it indexed."""
    facts: dict[str, Any] = {}
    expressions = {name: getattr(rule, name) for name in INDEX_FACTS}
    if rule.lines:
        facts["files"] = [line for line in text.replace("\r\n", "\n").split("\n") if line]
    elif rule.pattern:
        match = re.search(rule.pattern, text, re.MULTILINE)
        if match is None:
            raise unreadable("about its index does not match `pattern`", text, "indexed")
        facts = match.groupdict()
    elif any(expressions.values()):
        document = parse_json(text, "indexed")
        try:
            facts = {name: pick(expression, document) for name, expression in expressions.items()}
        except JMESPathError as error:
            raise unreadable(f"does not fit the definition ({error})", text, "indexed") from error
    files = facts.get("files")
    listed = (
        sorted({subfolder.relative_path(str(path)) for path in files}) if isinstance(files, list) else None
    )
    indexed = Indexed(
        file_count=_whole_number(files) if listed is None else len(listed),
        symbol_count=_whole_number(facts.get("symbols")),
        complete={"true": True, "false": False}.get(str(facts.get("complete")).lower()),
        capabilities=_table(facts.get("capabilities")),
        skipped=_table(facts.get("skipped")),
        files=listed,
    )
    return indexed, str(facts["head"]) if facts.get("head") else None


def _table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {} if value is None else {"all": value}
