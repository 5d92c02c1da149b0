"""Chooses the commit to pin, and makes a query of each usable commit after it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache

from orchestrator.suites.mining import filters
from orchestrator.suites.mining.filters import Drop
from orchestrator.suites.mining.history import Commit, FileChange, History
from orchestrator.suites.mining.lines import spans_at_pin
from orchestrator.suites.mining.messages import query_text
from orchestrator.suites.mining.sources import is_source, names_file
from orchestrator.suites.model import Query

NAMES_FILE = "names-file"
DESCRIBES_CHANGE = "describes-change"

_ID_LENGTH = 12


@dataclass(frozen=True)
class MinedRepository:
    """The queries made from one repository's commit messages, and the commit `pin` whose files they search.

    Each commit after `pin`, up to `head`, either became a query or is counted in `dropped` under the reason.
    """

    pin: str
    head: str
    queries: list[Query]
    dropped: Counter[Drop]


@dataclass(frozen=True)
class _Usable:
    """A commit that can become a query. `text` is its cleaned message, and `edits` are the source files it changed.

    `edits` is keyed by the path that each file had at the suite's pinned commit.
    """

    commit: str
    text: str
    edits: dict[str, FileChange]


@dataclass
class _Selection:
    """What pinning the suite at the commit `pin` would give: the later commits that make queries, and those dropped.

    `files` maps the path of each source file at `pin` to its git blob id.
    """

    pin: str
    files: dict[str, str]
    usable: list[_Usable] = field(default_factory=list)
    dropped: Counter[Drop] = field(default_factory=Counter)


class _Miner:
    def __init__(self, history: History) -> None:
        self._history = history
        people = history.people()
        self._text_of = cache(lambda message: query_text(message, people))

    def _judge(self, commit: Commit, pinned_paths: Mapping[str, str]) -> _Usable | Drop:
        if reason := filters.reason_to_drop(commit):
            return reason
        changes = [change for change in commit.changes if change.old_path in pinned_paths and change.is_edit]
        if not changes:
            return Drop.NOT_AT_PIN
        text = self._text_of(commit.message)
        if not filters.has_enough_words(text):
            return Drop.SHORT_MESSAGE
        diffs = {change: self._history.diff(change.old_blob, change.blob) for change in changes}
        size = sum(len(hunk.removed) + len(hunk.added) for hunks in diffs.values() for hunk in hunks)
        if size > filters.MAX_LINES:
            return Drop.BULK
        edits = {
            pinned_paths[change.old_path]: change
            for change, hunks in diffs.items()
            if not filters.is_mechanical(hunks)
        }
        return _Usable(commit.id, text, edits) if edits else Drop.MECHANICAL

    def select(self, pin: str) -> _Selection:
        files = {path: blob for path, blob in self._history.files_at(pin).items() if is_source(path)}
        selection = _Selection(pin, files)
        commits = self._history.commits_since(pin)
        reverted = filters.reverted_by(commits)
        pinned_paths = {path: path for path in files}
        descendants, texts = {pin}, set()
        for commit in commits:
            if not descendants.isdisjoint(commit.parents):
                descendants.add(commit.id)
            outcome: _Usable | Drop
            if len(commit.parents) > 1:
                outcome = Drop.MERGE
            elif commit.id not in descendants:
                outcome = Drop.NOT_AFTER_PIN
            elif commit.id in reverted:
                outcome = Drop.REVERT
            else:
                outcome = self._judge(commit, pinned_paths)
            if isinstance(outcome, Drop):
                selection.dropped[outcome] += 1
            elif outcome.text.casefold() in texts:
                selection.dropped[Drop.REPEATED] += 1
            else:
                texts.add(outcome.text.casefold())
                selection.usable.append(outcome)
            _follow_renames(commit, pinned_paths)
        return selection

    def _labels(self, usable: _Usable, files: Mapping[str, str]) -> Iterator[str]:
        for path, change in sorted(usable.edits.items()):
            spans = spans_at_pin(
                self._history.lines_of(change.old_blob),
                self._history.diff(change.old_blob, change.blob),
                self._history.diff(files[path], change.old_blob),
            )
            yield from [f"{path}:{start}" + (f"-{end}" if end > start else "") for start, end in spans] or [
                path
            ]

    def query(self, usable: _Usable, files: Mapping[str, str]) -> Query:
        is_named = any(names_file(usable.text, path) for path in usable.edits)
        return Query(
            id=usable.commit[:_ID_LENGTH],
            text=usable.text,
            relevant=list(self._labels(usable, files)),
            category=NAMES_FILE if is_named else DESCRIBES_CHANGE,
        )


def _follow_renames(commit: Commit, pinned_paths: dict[str, str]) -> None:
    """Updates `pinned_paths` for the files that `commit` renames, so a file can be traced back to its old name.

    `pinned_paths` maps each file's current path to its path at the commit that the suite is pinned to. If a new file
    takes over an old path, that entry is removed.
    """
    for change in commit.changes:
        if change.status == "R" and change.old_path in pinned_paths:
            pinned_paths[change.path] = pinned_paths[change.old_path]
        elif change.status in ("A", "R", "T"):
            pinned_paths.pop(change.path, None)


def _choose_pin(miner: _Miner, main_line: list[str], wanted: int) -> _Selection:
    """Chooses the commit to pin the suite at: a recent one with `wanted` later commits that make queries.

    If none of those tried has enough, it takes the one with the most. That is seldom the oldest: an older commit has
    more commits after it, but lacks more of the files that they change.
    """
    select = cache(lambda depth: miner.select(main_line[depth]))
    oldest = len(main_line) - 1
    tried = [0]
    while len(select(tried[-1]).usable) < wanted:
        if tried[-1] == oldest:
            return max(map(select, tried), key=lambda selection: len(selection.usable))
        tried.append(min(oldest, tried[-1] + 1 + tried[-1] // 4))
    too_recent, enough = tried[-2:]
    while enough - too_recent > 1:
        middle = (too_recent + enough) // 2
        if len(select(middle).usable) < wanted:
            too_recent = middle
        else:
            enough = middle
    return select(enough)


def mine_history(history: History, wanted: int) -> MinedRepository:
    """Chooses a commit to pin the suite at, and makes up to `wanted` queries from later commits, oldest first."""
    miner = _Miner(history)
    selection = _choose_pin(miner, history.main_line(), wanted)
    queries = [miner.query(usable, selection.files) for usable in selection.usable[:wanted]]
    surplus = Counter({Drop.SURPLUS: len(selection.usable) - len(queries)})
    return MinedRepository(selection.pin, history.head, queries, selection.dropped + surplus)
