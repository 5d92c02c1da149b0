"""Reads the text of a report: its tables, its settings and, failing those, its sentences."""

import re
from dataclasses import replace

from orchestrator.triage.names import mentioned_repos
from orchestrator.triage.readers import limits
from orchestrator.triage.readers.environment import read_prose, read_run_description, read_setting
from orchestrator.triage.readers.grids import PastedTable, split_tables
from orchestrator.triage.readers.html_tables import tables_as_markdown, without_hidden
from orchestrator.triage.readers.outline import Outline
from orchestrator.triage.readers.plain import TextLine, prose_of
from orchestrator.triage.readers.sentences import read_sentences
from orchestrator.triage.readers.tables import read_table
from orchestrator.triage.readers.unch_summary import read_summary_line
from orchestrator.triage.report import Hints, Report, Statement

_HEADING = re.compile(r" {0,3}(#{1,6}) ")
_SETTING = re.compile(r"(?:[-*] )?([^:|]{1,40})[:|] ?(.+)")
_IMAGE = re.compile(
    r"!\[[^\[\]]*\]\(|<img\b|user-attachments/assets/|\.(?:png|jpe?g|gif|webp)\b", re.IGNORECASE
)
_ATTACHMENT = re.compile(r"\]\([^()\s]{1,300}\.(?:json|csv|tsv|md|txt|log|zip)\)", re.IGNORECASE)
_COMMIT = re.compile(r"(?:\b(?:commit|sha|head|at)\b:? |@ ?)((?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{7,40})\b")


def read_document(text: str, quoted: set[int], source: str, report: Report, hints: Hints) -> None:
    """Adds what `text` holds to `report`. `quoted` numbers the lines that stood in a quotation."""
    document = _Document(source, report, hints)
    before = len(report.rows)
    lines = document.split_lines(text, quoted)
    for piece in split_tables(lines, source):
        if isinstance(piece, PastedTable):
            document.read_grid(piece)
        else:
            document.read_line(piece)
        limits.check_rows(len(report.rows), source)
    own = [text for text, scope in document.prose if scope.side == "own"]
    quoted_only = all(line.quoted or not line.text.strip() for line in lines)
    read_prose(
        [text for text, _ in document.prose] if quoted_only or hints.is_reference else own,
        report.stated,
        hints,
    )
    if not any(row.holds_a_result and row.side != "published" for row in report.rows[before:]):
        document.read_sentences()


class _Document:
    def __init__(self, source: str, report: Report, hints: Hints) -> None:
        self.source, self.report, self.hints = source, report, hints
        self.outline = Outline(hints)
        self.prose: list[tuple[str, Statement]] = []
        self._question = ""

    def split_lines(self, text: str, quoted: set[int]) -> list[TextLine]:
        """The lines of `text` that are within the limits, with HTML rewritten."""
        if len(text) - text.count("\n") > limits.MAX_TEXT_CHARACTERS:
            raise limits.too_large(self.source, f"{limits.MAX_TEXT_CHARACTERS:,} characters outside JSON")
        text = without_hidden(text)
        self.report.screenshots += bool(_IMAGE.search(text))
        if _ATTACHMENT.search(text):
            self.report.passed_over.append(
                f"{self.source}: a link to a file; nothing is fetched, so save it in a folder with the report"
            )
        rewritten = tables_as_markdown(text)
        lines: list[TextLine] = []
        for number, line in enumerate(rewritten.split("\n"), start=1):
            if len(line) > limits.MAX_LINE_CHARACTERS:
                self.report.passed_over.append(
                    f"{self.source}, line {number}: {len(line):,} characters on one line"
                )
            elif line or (lines and lines[-1].text):
                lines.append(TextLine(number, line, quoted=number in quoted and rewritten is text))
            if len(lines) > limits.MAX_TEXT_LINES:
                raise limits.too_large(self.source, f"{limits.MAX_TEXT_LINES:,} lines outside JSON")
        return lines

    def read_grid(self, grid: PastedTable) -> None:
        before = len(self.report.rows)
        read_table(grid, self.outline.scope(grid.place, quoted=grid.quoted), self.report, self.hints)
        self.outline.note_platforms(row.platform for row in self.report.rows[before:])

    def read_line(self, line: TextLine) -> None:
        heading = _HEADING.match(line.text)
        text = prose_of(line.text[heading.end() :] if heading else line.text).strip("| ")
        if not text or line.text.lstrip().startswith(("```", "~~~")):
            return
        self.outline.follow(text, len(heading[1]) if heading else 0)
        scope = self.outline.scope(f"{self.source}, line {line.number}", quoted=line.quoted)
        if row := read_summary_line(text, scope):
            self.report.rows.append(row)
            self.report.understood.append(f"{self.source}: the figures of a console summary")
            return
        # An issue form puts its question in a heading and the answer below.
        setting = _SETTING.fullmatch(text)
        if scope.side != "published" or self.hints.is_reference:
            for label, value in [(self._question, text), *([(setting[1], setting[2])] if setting else [])]:
                read_setting(label, value, self.report.stated, self.hints)
        read_run_description(text, self.report.stated)
        self._question = text if heading else ""
        self._read_commit(text, scope)
        self.prose.append((text, scope))

    def _read_commit(self, text: str, scope: Statement) -> None:
        commits = _COMMIT.findall(text.lower())
        if len(commits) != 1:
            return
        repos = mentioned_repos(text, self.hints.repos)
        # A commit in a sentence that names no repository is as likely the tool's.
        under_repo = re.match(r"(?:[-*] )?(?:pinned |upstream )?commit\b", text.lower())
        repo = repos[0] if len(repos) == 1 else scope.repo if under_repo else ""
        if repo:
            self.report.rows.append(replace(scope, repo=repo, commit=commits[0]))

    def read_sentences(self) -> None:
        for text, scope in self.prose:
            for row in read_sentences(text, scope, self.hints):
                self.report.rows.append(row)
                limits.check_rows(len(self.report.rows), self.source)
                counts = ", ".join(f"{figure.value:,.0f} {name}" for name, figure in row.figures.items())
                whose = "published" if row.side == "published" else "measured"
                self.report.understood.append(f"{row.place}: {counts}, {whose}, in a sentence")
