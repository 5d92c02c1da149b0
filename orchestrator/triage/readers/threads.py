"""Splits an issue thread, as `gh issue view` prints it with `--comments` or `--json`, into messages and authors."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from orchestrator.errors import InputError, suggest
from orchestrator.triage.names import only
from orchestrator.triage.readers.wording import EDIT, says

# The header of a post or comment, in the forms that `gh` pipes, that it shows in a terminal, and that a browser shows.
_HEAD = re.compile(
    r"(?m)^(?P<fields>(?:[a-z-]+:(?:\t.*)?\n){2,20})--$|^(?:\w+ • )?@?(?P<author>[\w-]+)"
    r"(?: \((?P<association>\w+)\))? (?:opened|commented|•(?= \d+\w\w? ?(?:•|$))) .{0,80}$"
)
_CLOSED = re.compile(r'(?im)^state:\tclosed$|[{,]\s*"state": ?"closed"')
_THAT_WAS_IT, _SOLVED = "that (?:was|fixed|did|solved) it", "fixed|solved|resolved"
_OF_ONESELF = (
    r"ignore|disregard|scratch that|never ?mind|correct(?:ion|ed)|typo|oops|sorry|as (?:text|requested|asked)"
    rf"|my (?:bad|mistake|fault|error|first|earlier|previous|original)|i was wrong|{_THAT_WAS_IT}"
)
_ANEW = rf"re-?r[au]n|re-?running|{_SOLVED}|update|edit|now|turns out|after|clean"
_BESIDES = (
    r"still|also|too|as well|another|other|second|colleague|same here|for me|fwiw|but|docker|vm|laptop|server"
)


class Message(NamedTuple):
    """One post or comment of a thread. `is_reporters` is None if its author may or may not be the reporter.

    `text` starts with a blank line for each line above it, so that line numbers match the file.
    """

    text: str
    author: str = ""
    association: str = ""
    label: str = ""
    is_reporters: bool | None = True
    corrects: bool = False
    is_closed: bool = False  # Whether the message's issue is closed.

    @property
    def is_maintainers(self) -> bool:
        return self.association.lower() in ("owner", "member", "collaborator")

    @property
    def is_open(self) -> bool:
        return "?" in self.text or self.says(rf"{_BESIDES}|not|\w+n['’]t")

    @property
    def says_solved(self) -> bool:
        """Whether the reporter's message says that the problem is solved. In the opening post, only an edit counts."""
        _, *edits = re.split(EDIT, self.text)
        last = self._replace(text=edits[-1] if edits else self.text * self.corrects)
        is_said = last.says(f"{_THAT_WAS_IT}|{_SOLVED}") or (self.is_closed and self.corrects)
        return is_said and not last.is_open

    def says(self, pattern: str) -> bool:
        return says(pattern, re.sub(r"(?m)^ *>.*", "", self.text.lstrip()[:10_000]))


def read_thread(text: str, reporter: str) -> Iterator[Message]:
    """Splits an issue thread into its opening post and comments, and marks those by the user who reported it.

    Text that is no thread gives a single message. `reporter` is that user's login, if --reporter gave it.
    """
    messages = list(_from_json(text)) or list(_from_text(text))
    is_closed = bool(_CLOSED.search(text[:1_000_000]))
    authors = {message.author for message in messages} - {""}
    if reporter and authors and reporter not in authors:
        raise InputError(f"--reporter {reporter}: wrote nothing in this thread.", suggest(reporter, authors))
    # Asked for the body and comments alone, `gh` does not say who opened the issue. That is the one
    # outsider who corrects themselves or answers a maintainer's question.
    answering = {
        this.author
        for last, this in pairwise(messages)
        if not this.is_maintainers and not this.says(_BESIDES)
        if this.says(_OF_ONESELF) or (last.is_maintainers and last.says(r"you\b[^.?]*(?=\?)"))
    }
    reporter = reporter or messages[0].author or only(answering)
    yield messages[0]._replace(is_reporters=messages[0].author in ("", reporter))
    for last, this in pairwise(messages):
        is_answer = (last.is_maintainers or this.says(_ANEW)) and not this.says(_BESIDES)
        corrects = is_answer or this.says(_OF_ONESELF)
        is_reporters = this.author == reporter if reporter else False if this.is_maintainers else None
        yield this._replace(is_reporters=is_reporters, corrects=corrects, is_closed=is_closed)


def _from_json(text: str) -> Iterator[Message]:
    with suppress(ValueError, RecursionError, AttributeError, TypeError):
        thread = json.loads(text) if '"body"' in text else {}
        comments = thread["comments"] if isinstance(thread.get("comments"), list) else []
        for number, post in enumerate([thread, *comments] if comments or "body" in thread else ()):
            author = (post.get("author") or post.get("user") or {}).get("login") or ""
            association = post.get("authorAssociation") or post.get("author_association") or ""
            label = f", comment {number}" * bool(number)
            yield Message(str(post.get("body") or ""), str(author), str(association), label)


def _from_text(text: str) -> Iterator[Message]:
    heads = [head for head in _HEAD.finditer(text) if head["author"] or "author:" in head["fields"]][:1000]
    opening = text[: heads[0].start()] if heads else text
    if not heads or opening.strip().count("\n") > 1 or not re.search("title:|opened|commented", heads[0][0]):
        yield Message(opening)
    for head, end in zip(heads, [*(head.start() for head in heads[1:]), len(text)], strict=False):
        fields = dict(re.findall(r"(?m)^(\w+):\t(.*)", head["fields"] or "")) or head.groupdict("")
        body = "\n" * text.count("\n", 0, head.end()) + text[head.end() : end]
        yield Message(body, fields.get("author", ""), fields.get("association", ""))
