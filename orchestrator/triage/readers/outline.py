"""Follows headings and captions, to know which repository and whose run the next table is about."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from orchestrator.triage.names import find_repo, mentioned_repos, words
from orchestrator.triage.readers.headers import OWN, PUBLISHED
from orchestrator.triage.readers.unch_summary import repository_heading
from orchestrator.triage.report import Hints, Owner, Statement

_Aspect = Literal["repo", "platform", "side"]
_CAPTION = 7  # Deeper than any Markdown heading, so that every heading ends it.
_SIDE = re.compile(rf"\b(?:(?P<published>{PUBLISHED}|you)|(?P<own>{OWN}))\b")
_FILLER = re.compile(
    r"\b(the|from|in|for|what|numbers|results?|table|figures|values|behaviou?r|output|run|\d+)\b"
)
_OWNER_AND_NAME = re.compile(
    r"(?!(?:linux|darwin|windows|macos)/)([\w.-]+/[\w.-]+)(?: \W* ?error)?:?", re.IGNORECASE
)
_NO_NAME = re.compile(r"benchmarks?|summary|overall|totals?|tokens|details?|queries|repositories|environment")
_WHOLE_RUN = re.compile(r"(grand |overall )(summary|totals?)|overall")


def side_of_platform(name: str) -> Owner | None:
    """A summary lists the reference as one of its platforms."""
    return "published" if re.search(r"\b(published|reference)\b", words(name)) else None


@dataclass
class Outline:
    hints: Hints
    _platforms: set[str] = field(default_factory=set)
    _open: dict[_Aspect, tuple[str, int]] = field(default_factory=dict)

    def scope(self, place: str, *, quoted: bool) -> Statement:
        """An empty row with what the open headings say."""
        said = {aspect: value for aspect, (value, _) in self._open.items()}
        row = Statement(place, repo=said.get("repo", ""), platform=said.get("platform", ""))
        row.side = "published" if said.get("side") == "published" else "quoted" if quoted else "own"
        row.side = side_of_platform(row.platform) or row.side
        return row

    def note_platforms(self, names: Iterable[str]) -> None:
        """An overview table names the platforms whose headings follow it."""
        self._platforms.update(names)

    def follow(self, text: str, heading_level: int) -> None:
        """Takes in one line outside the tables; `heading_level` is 0 unless it is a heading."""
        level = heading_level or _CAPTION
        if heading_level:
            self._open = {aspect: entry for aspect, entry in self._open.items() if entry[1] < level}
        if _WHOLE_RUN.fullmatch(words(text)):
            self._open.pop("repo", None)
        found: dict[_Aspect, str] = {
            "repo": self._repo(text, is_heading=bool(heading_level)),
            "platform": next(
                (name for name in (text, re.split("[ :]", text)[0]) if name in self._platforms), ""
            ),
            "side": self._side(text, is_heading=bool(heading_level)),
        }
        if found["platform"]:
            self._open.pop("repo", None)
        for aspect, value in found.items():
            if value:
                self._open[aspect] = (value, min(level, self._open.get(aspect, ("", level))[1]))

    def _repo(self, text: str, *, is_heading: bool) -> str:
        bare = re.sub(r"^(?:[-*] |repo(?:sitory)?: )|:$", "", text, flags=re.IGNORECASE)
        if named := find_repo(bare, self.hints.repos) or repository_heading(text):
            return named
        if unknown := _OWNER_AND_NAME.fullmatch(bare):
            return find_repo(unknown[1], self.hints.repos) or unknown[1]
        # Nothing tells the reference's repositories but its own headings.
        if (
            self.hints.is_reference
            and is_heading
            and re.fullmatch(r"[\w.-]+", text)
            and not self._is_generic(text)
        ):
            return text
        under_heading = self._open.get("repo", ("", _CAPTION))[1] < _CAPTION
        if is_heading or (not under_heading and (text.endswith(":") or len(text.split()) <= 5)):
            repos = mentioned_repos(text, self.hints.repos)
            return repos[0] if len(repos) == 1 else ""
        return ""

    def _is_generic(self, word: str) -> bool:
        is_known = word in self._platforms or words(word) == words(self.hints.tool)
        return is_known or not _NO_NAME.sub("", _FILLER.sub("", _SIDE.sub("", words(word)))).strip()

    def _side(self, text: str, *, is_heading: bool) -> str:
        said = words(text)
        # "Cannot reproduce the published numbers" is a title; "Published numbers" is a label.
        is_label = not _FILLER.sub("", _SIDE.sub("", said)).strip()
        if not is_label and (is_heading or not text.endswith(":")):
            return "own" if re.search(r"\b(i|my|mine)\b", said) else ""
        sides = [match.lastgroup or "" for match in _SIDE.finditer(said)]
        return "own" if "own" in sides else sides[0] if sides else ""
