"""Reads one message of a report from top to bottom: its JSON, its tables, its settings and its sentences."""

import re
from collections import defaultdict
from dataclasses import replace
from typing import Any

from orchestrator import limits
from orchestrator.triage.measures import CONTEXT, measure_in, title_of
from orchestrator.triage.names import find_repo, mentioned_repos, only, words
from orchestrator.triage.readers import environment
from orchestrator.triage.readers.grids import PastedTable, split_tables
from orchestrator.triage.readers.headers import SETTINGS
from orchestrator.triage.readers.json_blocks import json_tables
from orchestrator.triage.readers.plain import TextLine, prose_of, tables_as_markdown
from orchestrator.triage.readers.sentences import read_sentences, tokens_in
from orchestrator.triage.readers.tables import TableReader
from orchestrator.triage.readers.wording import EDIT, OWN, PUBLISHED, owner_in, says
from orchestrator.triage.report import Figure, Hints, Report, Statement

_CAPTION = 7  # The heading level of a plain caption. Markdown's go up to 6, so any heading ends it.
_GENERIC = re.compile(
    rf"\b({PUBLISHED}|{OWN}|the|from|in|for|what|numbers|results?|table|figures|values|behaviou?r|output|run|\d+"
    r"|benchmarks?|summary|overall|totals?|tokens|details?|queries|repos|repositories|environment|grand|metrics"
    r"|quality|evaluation|performance|accuracy|scores?|retrieval|search|corpus|tasks|datasets)\b"
)
# A line that names a repository: `owner/name`, or unch's `name [...] • 8 queries`. Some consoles garble that bullet.
_OWNER_AND_NAME = re.compile(
    r"(?!(?:linux|darwin|windows|macos|n|and)/)([\w.-]+/[\w.-]+)(?: \W* ?error)?$|(\S+) \[[^\[\]]*\] \S{1,3} \d+ quer",
    re.IGNORECASE,
)
_WHOLE_RUN = re.compile(r"(grand|overall|final)( \w+)?|summary|totals?|aggregate|done")
JSON_MARK = "\ue000"  # Stands where a JSON value was taken out.
_NUMBER = r"-?\d+(?:\.\d+)?(?:e-?\d+)?"
_JSON_NUMBER = re.compile(rf'(?<![^\s:,\["])({_NUMBER})(?![^\s,}}\]"])')
_COMMIT = re.compile(r"(?:\b(?:commit|sha|head|at)\b:? |@ ?)((?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{7,40})\b")
_UNDERLINED = re.compile(r"(?m)^([A-Za-z](?: ?[^\s|,]){0,60})\n={3,61}$")
# unch's console gives a miss's rank, and its Markdown summary the reciprocal.
_MISS = re.compile(
    r"(?i)(?:[-*] )?(\S+) / (\S+?)(?: \([^()]*\))?: expected .*?, got (?:no hits|(\S+:\d+))"
    r"(?:.*rank (\d{1,6})|.*\brr ?= ?(0\.0{0,5}[1-9]\d{0,5}))?"
)


class Outline:
    """Tracks the headings in force while a post is read, since they say what the figures below them are.

    After "## My results" and "express:", figures are the user's own, for the repository express. `base` holds the
    defaults for the whole post, such as its file name.
    """

    def __init__(self, hints: Hints, base: Statement) -> None:
        self.hints, self.base = hints, base
        self._platforms: set[str] = set()
        # For each Statement field that a heading has set: the value, and that heading's level.
        self._open: dict[str, tuple[Any, int]] = {}
        # Whether a caption such as "The README says" is used up: figures followed, or it was an aside.
        self._is_spent = False
        self._measures_by_repo: dict[str, set[str]] = {}

    def scope(self, line: int, *, quoted: bool = False) -> Statement:
        """Returns what the headings above `line` of a user's post imply for a figure on it.

        That is whose figure it is, and its repository and metric, as a Statement without a figure.
        """
        scope = replace(self.base.at(line), **{name: value for name, (value, _) in self._open.items()})
        is_cited = quoted and scope.owner != "own"
        return replace(scope, owner="cited" if is_cited else scope.owner).on(scope.platform)

    def admit(self, statements: list[Statement], scope: Statement) -> list[Statement]:
        """Returns the figures just read from a user's post, and remembers their metrics and platforms for later lines.

        It corrects one case. If a post lists several repositories and then gives a metric a second time under the last,
        that figure is the whole run's total, so its repository is cleared. `scope` is what the headings say.
        """
        seen = self._measures_by_repo.setdefault(scope.repo, set()) if scope.repo else set()
        is_last = sum(map(bool, self._measures_by_repo.values())) > 1 and self._level("repo") == _CAPTION
        is_cited, admitted = self._open.get("owner", [""])[0] == "cited", []
        for statement in statements:
            is_again = (
                statement.measure in seen
                and statement.repo == scope.repo
                and not (statement.query or statement.is_repeat)
            )
            admitted.append(
                replace(statement, repo="") if is_last and is_again and statement.is_reporters else statement
            )
        self._platforms |= {statement.platform for statement in admitted} - {""}
        self._is_spent |= is_cited and any(statement.is_result for statement in admitted)
        seen |= {
            statement.measure for statement in admitted if statement.is_result and statement.is_reporters
        }
        if is_cited and any(statement.owner == "own" for statement in admitted):
            del self._open["owner"]
        return admitted

    def follow(self, text: str, heading_level: int = 0) -> None:
        """Reads a heading or caption of a user's post, such as "My results", to apply it to the figures after it.

        It may give their repository, metric, platform, or whose they are. `text` is a heading or a JSON key at
        `heading_level`, or with level 0 a plain line without figures.
        """
        level, named = heading_level or _CAPTION, defaultdict[str, set[str]](set)
        self._open = {
            name: opened for name, opened in self._open.items() if opened[1] < level or not heading_level
        }
        for token in tokens_in(text, self.base, self.hints):
            named[token.kind] |= {token.value} - {*CONTEXT, "rank"}
        platform = next((name for name in (text, re.split("[ :]", text)[0]) if name in self._platforms), "")
        if platform or (_WHOLE_RUN.fullmatch(words(text)) and (level <= self._level("repo") or " " in text)):
            self._open.pop("repo", None)
        if self._is_spent and not (named["repo"] or named["measure"]) and text.endswith(":"):
            self._open.pop("owner", None)
        if len(named["measure"]) > 1:
            self._open.pop("measure", None)
        owner = "own" if named["repeat"] else owner_in(re.split(r"[.!?] ", text)[-1]) or owner_in(text)
        # "Cannot reproduce the published numbers" is a title; "Published numbers" is a label.
        if owner := owner if owner == "own" or not heading_level or self._is_generic(text) else None:
            self._measures_by_repo = {}
            self._is_spent = owner == "cited" and not heading_level and text.endswith(("?", ".", "!"))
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
        # In the reference, only its own headings can name the repositories.
        if self.hints.is_reference and is_heading and re.fullmatch(r"[\w.-]+", text):
            return "" if self._is_generic(text) else text
        is_free = self._level("repo") == _CAPTION
        if is_heading or words(bare) in words(mentioned) or (is_free and text.endswith(":")):
            return mentioned
        if not is_free or not mentioned:
            return ""
        # Repository names with no figures between them are a progress log. Figures after it are for the whole run.
        is_progress = any(repo != mentioned and not seen for repo, seen in self._measures_by_repo.items())
        self._measures_by_repo.setdefault(mentioned, set())
        self._open.pop("repo", None)
        return "" if is_progress or len(text.split()) > 8 else mentioned

    def _is_generic(self, word: str) -> bool:
        is_known = word in self._platforms or words(word) == words(self.hints.tool) or measure_in(word)
        return bool(is_known) or not _GENERIC.sub("", words(word)).strip()


class MessageReader:
    """Reads the figures, settings and remarks in one post or comment of a user's report, and adds them to `report`.

    Everything read starts as a copy of `base`, which holds what is common to the post, such as its file name.
    """

    def __init__(self, base: Statement, report: Report, hints: Hints) -> None:
        self.source, self.report, self.hints = base.source, report, hints
        self.outline = Outline(hints, base)
        self._prose: list[str] = []
        self._question = ""

    def read(self, text: str, quoted: set[int], values: list[tuple[object, str]]) -> None:
        """Reads the tables, sentences and JSON in `text` into the report, from top to bottom.

        `quoted` holds the numbers of the lines quoted with `>`. Each piece of JSON was replaced in `text` by
        JSON_MARK, and `values` holds those pieces in order, each parsed and as text.
        """
        for piece in split_tables(self._lines(text, quoted), self.source):
            scope = self.outline.scope(piece.number, quoted=piece.quoted)
            if isinstance(piece, PastedTable):
                # samerun's table of what ties could have given holds nothing that was measured.
                if not {"worst", "expected", "best"} <= {*map(words, piece.header)}:
                    self._add(TableReader(piece, scope, self.report, self.hints).read(), scope)
            elif piece.text != JSON_MARK:
                self._read_line(piece)
            elif values:
                self._read_json(*values.pop(0), scope)
        environment.read_prose(self._prose, self.report.stated, self.hints)
        self.report.prose += self._prose

    def _lines(self, text: str, quoted: set[int]) -> list[TextLine]:
        """Splits a user's post into numbered lines, after rewriting its HTML tables as Markdown.

        A line that is too long is left out, and noted in the report as unread. `quoted` holds the numbers of the lines
        quoted with `>`.
        """
        limits.check_report(len(text) - text.count("\n"), "characters outside JSON", self.source)
        rewritten = tables_as_markdown(text := _UNDERLINED.sub(r"## \1\n", text))
        lines: list[TextLine] = []
        numbered = enumerate(rewritten.split("\n"), start=1)
        for number, line in ((number, part) for number, whole in numbered for part in whole.split("\r")):
            if len(line) > limits.MAX_LINE_CHARACTERS:
                unread = replace(self.outline.base.at(number), remark="unread", text=line)
                self.report.statements.append(unread)
            elif line or (lines and lines[-1].text):
                pieces = [*filter(None, re.split(f"({JSON_MARK})", line))] or [""]
                lines += [TextLine(number, piece, number in quoted and rewritten is text) for piece in pieces]
            limits.check_report(len(lines), "lines outside JSON", self.source)
        return lines

    def _add(self, statements: list[Statement], scope: Statement) -> None:
        self.report.statements += self.outline.admit(statements, scope)
        limits.check_report(len(self.report.statements), "figures", self.source)

    def _read_json(self, value: object, text: str, scope: Statement) -> None:
        # The decoder keeps no positions, so a figure gets the next line that holds its number.
        lines_with: defaultdict[float, list[int]] = defaultdict(list)
        for number, line in reversed(list(enumerate(text.split("\n"), start=scope.line))):
            for spelled in _JSON_NUMBER.findall(line):
                lines_with[float(spelled)].append(number)

        def located(said: Statement) -> Statement:
            lines = lines_with.get(float(said.text)) if re.fullmatch(_NUMBER, said.text) else None
            return said.at(lines.pop()) if lines else said

        for keys, table in json_tables(value, scope, self.report.stated, self.hints):
            outline = Outline(self.hints, scope)
            for level, key in enumerate(keys[-6:], start=1):
                outline.follow(key, level)  # The keys that lead to an object are its headings.
            said = TableReader(table, outline.scope(scope.line), self.report, self.hints).read()
            self._add([*map(located, said)], scope)

    def _read_line(self, line: TextLine) -> None:
        outline, heading = self.outline, re.match(r" {0,3}(#{1,6}) ", line.text)
        # What is struck out was taken back.
        text = re.sub(r"~~[^~]{1,300}~~", "", line.text[heading.end() if heading else 0 :])
        text = prose_of(text).strip("| ")
        if not text or text.startswith("$ ") or line.text.lstrip().startswith(("```", "~~~")):
            return
        if re.match(EDIT, text):
            outline.base = replace(outline.base, edition=outline.base.edition + 1)
        if heading:
            outline.follow(text, len(heading[1]))
        scope = outline.scope(line.number, quoted=line.quoted)
        # An issue form puts its question in a heading and the answer below.
        is_a_setting = says(SETTINGS, self._question) and len(text.split()) < 3
        said = _read_miss(text, scope) or ([] if is_a_setting else [*read_sentences(text, scope, self.hints)])
        if line.quoted and scope.owner != "own":
            said = [replace(statement, owner="cited") for statement in said if not statement.remark]
        # The notes in samerun's own summary, which names its suite, are nobody's complaints.
        if self.report.stated.tool and self.report.stated.limit:
            said = [statement for statement in said if statement.remark != "complaint"]
        self._add(said, scope)
        if results := [statement for statement in said if statement.figure and statement.is_result]:
            figures = (f"{title_of(statement.measure)} {statement.text}".strip() for statement in results)
            self.report.understood.append(f"{scope.place}: {', '.join(figures)}")
        elif not heading and not line.quoted:
            outline.follow(text)
        if not line.quoted or self.hints.is_reference:
            self._read_settings(text, scope)
            self._question = text if heading else ""

    def _read_settings(self, text: str, scope: Statement) -> None:
        self._prose.append(text)
        environment.read_run_description(text, self.report.stated)
        if scope.is_reporters or self.hints.is_reference:
            labelled = re.findall(r"^(?:[-*] )?([^:|]{1,40})[:|] ?(.+)", text)
            for label, value in [(self._question, text), *labelled]:
                environment.read_setting(label, value, self.report.stated, self.hints)
        if commit := only(_COMMIT.findall(text.lower())):
            # A commit in a sentence that names no repository is as likely the tool's.
            under_repo = bool(re.match(r"(?i)(?:[-*] )?(?:pinned |upstream )?commit\b", text))
            if repo := only(mentioned_repos(text, self.hints.repos)) or scope.repo * under_repo:
                self.report.statements.append(replace(scope, repo=repo, measure="commit", text=commit))


def _read_miss(text: str, scope: Statement) -> list[Statement]:
    if (miss := _MISS.match(text)) is None:
        return []
    row = replace(scope, repo=miss[1], query=miss[2])
    rank = round(1 / float(miss[5])) if miss[5] else int(miss[4] or 0)
    top_hit = replace(row, measure="top_hit", text=miss[3] or "")
    return [replace(row, measure="rank", figure=Figure(rank), text=f"rank {rank}"), top_hit]
