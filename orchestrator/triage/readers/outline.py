"""Follows headings and captions, to know whose figures come next, of which measure and for which row."""

import re
from collections import defaultdict
from dataclasses import replace
from typing import Any

from orchestrator.triage.measures import CONTEXT, measure_in
from orchestrator.triage.names import find_repo, only, words
from orchestrator.triage.readers.sentences import tokens_in
from orchestrator.triage.readers.wording import OWN, PUBLISHED, owner_in
from orchestrator.triage.report import Hints, Statement

_CAPTION = 7  # Deeper than any Markdown heading, so that every heading ends it.
_GENERIC = re.compile(
    rf"\b({PUBLISHED}|{OWN}|the|from|in|for|what|numbers|results?|table|figures|values|behaviou?r|output|run|\d+"
    r"|benchmarks?|summary|overall|totals?|tokens|details?|queries|repos|repositories|environment|grand|metrics"
    r"|quality|evaluation|performance|accuracy|scores?|retrieval|search|corpus|tasks|datasets)\b"
)
# The second is unch's, whose bullet some consoles garble.
_OWNER_AND_NAME = re.compile(
    r"(?!(?:linux|darwin|windows|macos|n|and)/)([\w.-]+/[\w.-]+)(?: \W* ?error)?$|(\S+) \[[^\[\]]*\] \S{1,3} \d+ quer",
    re.IGNORECASE,
)
_WHOLE_RUN = re.compile(r"(grand|overall|final)( \w+)?|summary|totals?|aggregate|done")


class Outline:
    """`base` is what holds for all of the text."""

    def __init__(self, hints: Hints, base: Statement) -> None:
        self.hints, self.base = hints, base
        self._platforms: set[str] = set()
        # By a statement's field: its value, and the level of the heading that gave it.
        self._open: dict[str, tuple[Any, int]] = {}
        self._cited: set[tuple[str, ...]] = set()
        self._measures_by_repo: dict[str, set[str]] = {}

    def scope(self, line: int, *, quoted: bool = False) -> Statement:
        """An empty statement with what the open headings say."""
        scope = replace(self.base.at(line), **{name: value for name, (value, _) in self._open.items()})
        is_cited = quoted and scope.owner != "own"
        return replace(scope, owner="cited" if is_cited else scope.owner).on(scope.platform)

    def admit(self, statements: list[Statement], scope: Statement) -> list[Statement]:
        """A caption holds for one figure of each row and measure. A second is about something else."""
        seen = self._measures_by_repo.setdefault(scope.repo, set()) if scope.repo else set()
        is_last = sum(map(bool, self._measures_by_repo.values())) > 1 and self._level("repo") == _CAPTION
        is_cited, admitted = self._open.get("owner", [""])[0] == "cited", []
        for each in statements:
            if is_cited and each.owner == "cited" and each.is_result and each.row in self._cited:
                each = replace(each, owner="presumed")
            is_again = each.measure in seen and each.repo == scope.repo and not (each.query or each.is_repeat)
            admitted.append(replace(each, repo="") if is_last and is_again and each.is_reporters else each)
        self._platforms |= {each.platform for each in admitted} - {""}
        self._cited |= {each.row for each in admitted if each.owner == "cited" and each.is_result}
        seen |= {each.measure for each in admitted if each.is_result and each.is_reporters}
        if is_cited and any(each.owner == "own" for each in admitted):
            del self._open["owner"]
        return admitted

    def follow(self, text: str, heading_level: int = 0) -> None:
        """Takes in a line without figures, or a key of a JSON object; `heading_level` is 0 for a caption."""
        level, named = heading_level or _CAPTION, defaultdict[str, set[str]](set)
        self._open = {name: each for name, each in self._open.items() if each[1] < level or not heading_level}
        for token in tokens_in(text, self.base, self.hints):
            named[token.kind] |= {token.value} - {*CONTEXT, "rank"}
        platform = next((name for name in (text, re.split("[ :]", text)[0]) if name in self._platforms), "")
        if platform or (_WHOLE_RUN.fullmatch(words(text)) and (level <= self._level("repo") or " " in text)):
            self._open.pop("repo", None)
        if len(named["measure"]) > 1:
            self._open.pop("measure", None)
        owner = "own" if named["repeat"] else owner_in(re.split(r"[.!?] ", text)[-1]) or owner_in(text)
        # "Cannot reproduce the published numbers" is a title; "Published numbers" is a label.
        if owner := owner if owner == "own" or not heading_level or self._is_generic(text) else None:
            self._cited, self._measures_by_repo = set(), {}
        found = {name: only(named[name]) for name in ("method", "measure")} | {"platform": platform}
        repo = self._repo(text, only(named["repo"]), is_heading=bool(heading_level))
        others = {"repo": repo, "owner": owner, "is_repeat": bool(named["repeat"])}
        for name, value in (found | others).items():
            if value:
                self._open[name] = (value, min(level, self._level(name)))

    def _level(self, name: str) -> int:
        return self._open.get(name, ("", _CAPTION))[1]

    def _repo(self, text: str, mentioned: str, *, is_heading: bool) -> str:
        bare = re.sub(r"(?i)^(?:[-*=# ]+|(?:repo(?:sitory)?|dataset): )|[:=* -]+$", "", text)
        if found := _OWNER_AND_NAME.match(bare):
            return find_repo(found[1] or found[2], self.hints.repos) or found[1] or found[2]
        # Nothing tells the reference's repositories but its own headings.
        if self.hints.is_reference and is_heading and re.fullmatch(r"[\w.-]+", text):
            return "" if self._is_generic(text) else text
        is_free = self._level("repo") == _CAPTION
        if is_heading or words(bare) in words(mentioned) or (is_free and text.endswith(":")):
            return mentioned
        if not is_free or not mentioned:
            return ""
        # Names that follow one another without figures are progress, and what comes after is the whole run's.
        is_progress = any(repo != mentioned and not seen for repo, seen in self._measures_by_repo.items())
        self._measures_by_repo.setdefault(mentioned, set())
        self._open.pop("repo", None)
        return "" if is_progress or len(text.split()) > 8 else mentioned

    def _is_generic(self, word: str) -> bool:
        is_known = word in self._platforms or words(word) == words(self.hints.tool) or measure_in(word)
        return bool(is_known) or not _GENERIC.sub("", words(word)).strip()
