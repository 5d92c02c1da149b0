"""Turns a commit's message into the text of a query."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable

MAX_QUERY_LENGTH = 500
# Text past this length would not end up in the query, and a pasted log of megabytes would be slow to clean.
_MAX_MESSAGE_LENGTH = 10 * MAX_QUERY_LENGTH

_TRAILER = re.compile(
    r"""^[ \t*]*(?:
        (?:[a-z]+(?:-[a-z]+)+ | cc | bug | refs? | see | link | issues? | pr | author
           | reviewers? | differential\ revision | fixe[sd] | close[sd] | resolve[sd])[ \t]*:[ \t].*(?:\n[ \t]+\S.*)*
        | \(cherry[ ]picked[ ]from.*
        | -{3,}[ \t]*
    )$""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_PERSON_IN_TRAILER = re.compile(r"^[ \t*]*(?:[\w-]+-by|cc):[ \t]*([^<\n]+)", re.IGNORECASE | re.MULTILINE)
# What a pull request's template leaves in a message: comments, headings and check boxes.
_FORM = re.compile(r"<!--(?s:.*?)-->|^ *(?:#+ .*|\*\*.*\*\*:? *|[-*] \[[ xX]\].*)$", re.MULTILINE)
# The `fix(router):` of Conventional Commits. The scope says where the change is, so it stays.
_TYPES = "(?:feat|feature|fix|bug|bugfix|perf|refactor|chore)"
_TYPE = re.compile(rf"^(?:{_TYPES}(?:\(([^)]*)\))?!?:|\[{_TYPES}\])\s*", re.IGNORECASE)
_URL = r"(?:\b[a-z][a-z+]{1,10}://|\bwww\.)[^\s)>\]]+"
_ISSUE = rf"""(?:
    {_URL}
    | (?:\b[\w.-]+/[\w.-]+|\b(?i:gh|pr|issue|bug))?\#\d+\b
    | (?<!\w)!\d+\b
    | \b(?i:gh|bpo|issues?|pr|pull\ request|ticket|bug)[-\ ]?\d+\b
    | \b(?!(?:UTF|UCS|SHA|ISO|RFC|PEP|AES|RSA|CRC|IEEE|HTTP|TLS|ECMA|BASE)-)[A-Z]{{2,10}}-\d+(?:-\d+)?\b
    | \b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{{7,64}}\b
)"""
_REFERENCE = re.compile(
    rf"""(?:\b(?i:fix(?:e[sd])?|close[sd]?|resolve[sd]?|refs?|see|related\ to)\b:?\ *)?
         (?:\b(?i:issue|pr|pull\ request|bug|commit)\ +)?{_ISSUE}(?:(?:,|,?\ and)\ {_ISSUE})*""",
    re.VERBOSE,
)
# An email address, but not `package@2.0.1`.
_EMAIL = re.compile(r"<?(?<![\w.+-])[\w.+\[\]-]+@(?![\d.]+(?![\w-]))[\w-]+(?:\.[\w-]+)*>?")
# An @mention of a person, but not a decorator in backticks, `@app.route`, `@cached_property` or `@scope/package`.
_MENTION = re.compile(r"(?<![\w`])@[A-Za-z0-9][A-Za-z0-9-]*(?![\w(/-]|\.\w)")
_CREDIT = re.compile(
    r"""\b(?i:thanks(?:\ to)?|thank\ you|thx|kudos\ to|credits?\ to|courtesy\ of|patch\ (?:by|from)
        |(?:reported|suggested|contributed|spotted|noticed|reviewed|submitted)\ by)\b[,:]?
        (?:\s+(?:and\s+)?[A-ZÀ-Þ][\w'-]*,?)*""",
    re.VERBOSE,
)
# Marks where something was taken out, so that its brackets can go too, while `return []` keeps them.
_GAP = "\0"
_LEFTOVERS = re.compile(r"\[(?:skip ci|ci skip)\]|[(\[<][ ,;]*\0[ ,;\0]*[)\]>]|\0")
_LONE_PUNCTUATION = re.compile(r"(?<!\S)[*,.;:-]+(?!\S)")


def _without_names(text: str, people: Iterable[str]) -> str:
    """Removes the names in `people` from a commit message.

    A one-word name is removed only after `by`, `from` or `with`, since `Mark` or `root` may be an ordinary word.
    """
    for name in sorted(
        (name for name in people if name and name in text), key=lambda name: (-len(name), name)
    ):
        before = "" if " " in name else r"(?:by|from|with) "
        text = re.sub(rf"(?<!\w){before}{re.escape(name)}(?:'s)?(?!\w)", _GAP, text)
    return text


def subject_of(message: str) -> str:
    return message.strip().partition("\n")[0].strip()


def _without_repeats(lines: Iterable[str]) -> list[str]:
    """A message's lines without repeats or `fix:` prefixes. A squashed commit usually lists its subject again."""
    first_seen: dict[str, str] = {}
    for line in lines:
        line = _TYPE.sub(lambda found: f"{found[1]}: " if found[1] else "", line.strip().removeprefix("* "))
        first_seen.setdefault(_REFERENCE.sub("", line).strip(" ().").casefold(), line)
    return list(first_seen.values())


def query_text(message: str, people: Iterable[str] = ()) -> str:
    """Turns a commit message into a query: one line, without trailers, names, addresses, or issue and commit ids."""
    named = [name.strip() for name in _PERSON_IN_TRAILER.findall(message)]
    subject, _, body = message.strip()[:_MAX_MESSAGE_LENGTH].replace("\r", "").partition("\n")
    lines = _without_repeats([subject, *_FORM.sub("", _TRAILER.sub("", body)).split("\n")])
    text = "".join(filter(str.isprintable, " ".join(" ".join(lines).split())))
    text = _without_names(_EMAIL.sub(_GAP, _REFERENCE.sub(_GAP, text)), [*people, *named])
    text = _MENTION.sub(_GAP, _CREDIT.sub(_GAP, text))
    text = _LONE_PUNCTUATION.sub("", _LEFTOVERS.sub(" ", text))
    text = textwrap.shorten(text, MAX_QUERY_LENGTH, placeholder="", break_on_hyphens=False)
    # A tool could take a leading dash for a flag.
    return text.lstrip("- ").rstrip(",:;")
