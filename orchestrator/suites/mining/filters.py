"""Decides which commits make no fair query for a mined suite, such as merges, reverts and reformatting."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from enum import Enum

from orchestrator.suites.mining.history import Commit, Hunk
from orchestrator.suites.mining.messages import subject_of
from orchestrator.suites.mining.sources import is_source

MAX_FILES = 20
MAX_SOURCE_FILES = 5
MAX_LINES = 400
MIN_WORDS = 3


class Drop(Enum):
    """Why `suite mine` made no query from a commit. The member's name, in lower case, is its key in the JSON output."""

    MERGE = "a merge"
    NOT_AFTER_PIN = "on a branch that began before the pin"
    REVERT = "a revert, or reverted later"
    MECHANICAL = "mechanical: a release, formatting, typos, documentation or a bot's work"
    BULK = f"bulk: over {MAX_FILES} files, {MAX_SOURCE_FILES} source files or {MAX_LINES} lines of source"
    NO_SOURCE = "changes no source file"
    NOT_AT_PIN = "edits no source file that the pin has"
    SHORT_MESSAGE = f"has a message of under {MIN_WORDS} words"
    REPEATED = "repeats an earlier message"
    SURPLUS = "usable, but more than were asked for"


_REVERT = re.compile(r"\W*(?:(?:\w+(?:\(.*?\))?: *)?revert(?:s|ed|ing)?\b|reapply \")", re.IGNORECASE)
_REVERTED = re.compile(r"This reverts commit ([0-9a-f]{40,64})")
_BOT = re.compile(r"\[bot\]|[ -]bot$|^(?:dependabot|renovate|greenkeeper|github-actions)", re.IGNORECASE)
_MECHANICAL = re.compile(
    r"""^\W*(?:
        (?:docs?|style|ci|build|tests?|deps|lint|release|chore\((?:deps|release)[\w-]*\))(?:\(.*?\))?!?:
        | (?:docs?|style|ci|build|tests?)\]
        | (?:chore:\ *)?(?:
            bump(?:s|ed)?\b | merge\ (?:branch|commit|pull|remote|tag)\b | (?:fixup|squash)!
            | update\ \S+\.\w+(?:\ \(\#\d+\))?$ | apply\ suggestions?\ from
            | (?:(?:prepare|start|release|version|for|the|next)\ +)*v?\d+\.\d+\S*(?:\ \(\#\d+\))?$
            | (?:prepare|release|start)\b.*\bv?\d+\.\d+
            | (?:update|upgrade)[sd]?\ (?:\w+\ )?(?:dependenc|deps|changelog|copyright|licen[sc]e|readme|doc|comment)
            | (?:run|apply|use)\ black\b | format\ (?:the\ )?code
        )
    )
    | \b(?:typos?|spelling|misspell\w*|grammar|reformat\w*|go\ ?fmt|gofumpt|rustfmt|clang-format|prettier
        |isort|pyupgrade|lint(?:s|ers?|ing)?|golint|golangci|eslint|flake8|pylint|ruff|clippy|pre.commit
        |code\ style|regenerate[sd]?|(?:trailing|fix)\ whitespace$|unused\ imports?)\b""",
    re.IGNORECASE | re.VERBOSE,
)
_VERSION_LINE = re.compile(r"(?:version\w*\W+v?\d+\.\d|copyright\b)", re.IGNORECASE)
_COMMENT = re.compile(r"\s*(?://|/\*|\*/|[#*](?:\s|$))")
_STRING_OR_LAYOUT = re.compile(r"""(["'])(.*?)\1|[\s,;]""")


def reverted_by(commits: Iterable[Commit]) -> set[str]:
    return {reverted for commit in commits for reverted in _REVERTED.findall(commit.message)}


def reason_to_drop(commit: Commit) -> Drop | None:
    """Why a commit's message would not make a fair benchmark query, or None if nothing speaks against it.

    It looks at the message, the author and the names of the changed files, but not at the diff.
    """
    subject = subject_of(commit.message)
    sources = sum(is_source(change.path) for change in commit.changes)
    if _REVERT.match(subject) or _REVERTED.search(commit.message):
        return Drop.REVERT
    if len(commit.changes) > MAX_FILES or sources > MAX_SOURCE_FILES:
        return Drop.BULK
    if not sources:
        return Drop.NO_SOURCE
    if _BOT.search(commit.author) or _MECHANICAL.search(subject):
        return Drop.MECHANICAL
    return None


def _substance(lines: Iterable[str]) -> str:
    code = (line for line in lines if not _COMMENT.match(line) and not _VERSION_LINE.search(line))
    return _STRING_OR_LAYOUT.sub(r"\2", "\n".join(code))


def is_mechanical(hunks: Sequence[Hunk]) -> bool:
    """Whether the hunks change only spacing, quotes, separators, comments, a version number or a copyright line."""
    return all(_substance(hunk.removed) == _substance(hunk.added) for hunk in hunks)


def has_enough_words(text: str) -> bool:
    # Chinese and Japanese put no spaces between words, which are about two characters long.
    return len(re.findall(r"[\u3040-\u9fff]{1,2}|[^\W\d]\w*", text)) >= MIN_WORDS
