"""Reads one message of a report from top to bottom: its JSON, its tables, its settings and its sentences."""

import re
from dataclasses import replace

from orchestrator.triage.names import mentioned_repos, only, words
from orchestrator.triage.readers import environment, limits
from orchestrator.triage.readers.grids import PastedTable, split_tables
from orchestrator.triage.readers.headers import SETTINGS
from orchestrator.triage.readers.html_tables import tables_as_markdown
from orchestrator.triage.readers.outline import Outline
from orchestrator.triage.readers.plain import TextLine, prose_of
from orchestrator.triage.readers.records import json_tables
from orchestrator.triage.readers.sentences import read_sentences
from orchestrator.triage.readers.tables import TableReader
from orchestrator.triage.readers.wording import owner_in, says
from orchestrator.triage.report import Figure, Hints, Report, Statement

JSON_MARK = "\ue000"  # Stands where a JSON value was taken out.
_COMMIT = re.compile(r"(?:\b(?:commit|sha|head|at)\b:? |@ ?)((?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{7,40})\b")
_ABOUT_THE_ABOVE = (
    r"(?:above|these|those|that|this|copied|taken|source|^\W*from)(?: \w+){0,3} (?:is|are|from|the|your)"
)
_UNDERLINED = re.compile(r"(?m)^([A-Za-z](?: ?[^\s|,]){0,60})\n={3,61}$")
# unch's console gives a miss's rank, and its Markdown summary the reciprocal.
_MISS = re.compile(
    r"(?i)(?:[-*] )?(\S+) / (\S+?)(?: \([^()]*\))?: expected .*?, got (?:no hits|(\S+:\d+))"
    r"(?:.*rank (\d{1,6})|.*\brr ?= ?(0\.0{0,5}[1-9]\d{0,5}))?"
)


class MessageReader:
    """Adds statements to `report`. `base` is what holds for all of them."""

    def __init__(self, base: Statement, report: Report, hints: Hints) -> None:
        self.source, self.report, self.hints = base.source, report, hints
        self.outline = Outline(hints, base)
        self._prose: list[str] = []
        self._question, self._block = "", len(report.statements)

    def read(self, text: str, quoted: set[int], values: list[object]) -> None:
        """`quoted` numbers the lines that stood in a quotation, and `values` are those of the JSON marks."""
        for piece in split_tables(self._lines(text, quoted), self.source):
            scope = self.outline.scope(piece.number, quoted=piece.quoted)
            if isinstance(piece, PastedTable):
                # samerun's table of what ties could have given holds nothing that was measured.
                if not {"worst", "expected", "best"} <= {*map(words, piece.header)}:
                    self._add(TableReader(piece, scope, self.report, self.hints).read(), scope)
            elif piece.text != JSON_MARK:
                self._read_line(piece)
            elif values:
                self._read_json(values.pop(0), scope)
        environment.read_prose(self._prose, self.report.stated, self.hints)

    def _lines(self, text: str, quoted: set[int]) -> list[TextLine]:
        """The lines of `text` that are within the limits, with HTML rewritten."""
        limits.check(len(text) - text.count("\n"), "characters outside JSON", self.source)
        rewritten = tables_as_markdown(text := _UNDERLINED.sub(r"## \1\n", text))
        lines: list[TextLine] = []
        for number, line in enumerate(rewritten.split("\n"), start=1):
            if len(line) > limits.MAX_LINE_CHARACTERS:
                unread = replace(self.outline.base.at(number), remark="unread", text=line)
                self.report.statements.append(unread)
            elif line or (lines and lines[-1].text):
                pieces = [*filter(None, re.split(f"({JSON_MARK})", line))] or [""]
                lines += [TextLine(number, piece, number in quoted and rewritten is text) for piece in pieces]
            limits.check(len(lines), "lines outside JSON", self.source)
        return lines

    def _add(self, statements: list[Statement], scope: Statement) -> None:
        self.report.statements += self.outline.admit(statements, scope)
        limits.check(len(self.report.statements), "figures", self.source)

    def _read_json(self, value: object, scope: Statement) -> None:
        for keys, table in json_tables(value, scope, self.report.stated, self.hints):
            outline = Outline(self.hints, scope)
            for level, key in enumerate(keys[-6:], start=1):
                outline.follow(key, level)  # The keys that lead to an object are its headings.
            self._add(TableReader(table, outline.scope(scope.line), self.report, self.hints).read(), scope)

    def _read_line(self, line: TextLine) -> None:
        outline, heading = self.outline, re.match(r" {0,3}(#{1,6}) ", line.text)
        # What is struck out was taken back.
        text = re.sub(r"~~[^~]{1,300}~~", "", line.text[heading.end() if heading else 0 :])
        text = prose_of(text).strip("| ")
        if not text or text.startswith("$ ") or line.text.lstrip().startswith(("```", "~~~")):
            return
        if re.match(r"(?i)\W*(edit|update|correction)( \d)?\b ?[:(,-]", text):
            outline.base = replace(outline.base, edition=outline.base.edition + 1)
        if heading:
            outline.follow(text, len(heading[1]))
        scope = outline.scope(line.number, quoted=line.quoted)
        # An issue form puts its question in a heading and the answer below.
        is_a_setting = says(SETTINGS, self._question) and len(text.split()) < 3
        said = _read_miss(text, scope) or ([] if is_a_setting else [*read_sentences(text, scope, self.hints)])
        if line.quoted and scope.owner != "own":
            said = [replace(each, owner="cited") for each in said if not each.remark]
        # The notes in samerun's own summary, which names its suite, are nobody's complaints.
        if self.report.stated.tool and self.report.stated.limit and not says("i|my|me|mine|we|ours?", text):
            said = [each for each in said if each.remark != "complaint"]
        self._add(said, scope)
        if figures := [each.text for each in said if each.figure and each.is_result]:
            self.report.understood.append(f"{scope.place}: {', '.join(figures)}")
        elif not heading and not line.quoted:
            is_about_the_above = not text.endswith(":") and says(_ABOUT_THE_ABOVE, text)
            if is_about_the_above and (owner_in(text) == "cited" or says("where|how", text)):
                above = self.report.statements[self._block :]
                cited = [replace(each, owner="cited") if each.owner == "presumed" else each for each in above]
                self.report.statements[self._block :] = cited
            self._block = len(self.report.statements)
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
