"""`samerun report`: loads stored results to show, or updates their table in a Markdown file."""

from __future__ import annotations

import difflib
import stat
from dataclasses import dataclass
from pathlib import Path

from orchestrator.checkout import place_in_history
from orchestrator.commands.settings import ReportSettings
from orchestrator.compare.assessment import Assessment, assess_checks, assess_results
from orchestrator.compare.checks import Check
from orchestrator.errors import EXIT_OK, InputError, RefusalError
from orchestrator.files import write_atomically
from orchestrator.results.grouping import absent_from
from orchestrator.results.model import Result
from orchestrator.results.opening import open_results


@dataclass(frozen=True)
class StoredResults:
    """The results that `samerun report` loaded. `absent` names the expected platforms that have none."""

    results: list[Result]
    absent: list[str]

    @property
    def assessment(self) -> Assessment:
        """The exit code and finding of `samerun report`, which fails only if an expected platform has no result.

        A result that records a failed run does not make the report fail.
        """
        return assess_results([], self.absent) if self.absent else Assessment(EXIT_OK, "Nothing is absent.")


@dataclass(frozen=True)
class TableUpdate:
    """The outcome of `report --update`. `outdated_lines` is the difference that --check found, as a unified diff."""

    assessment: Assessment
    outdated_lines: tuple[str, ...] = ()


def report(settings: ReportSettings) -> StoredResults:
    for flag, given in (
        ("--check", settings.check),
        ("--timings", settings.timings),
        ("--marker", settings.marker),
    ):
        if given and settings.update is None:
            raise InputError(f"{flag}: needs the file that holds the table.", "Add `--update README.md`.")
    results = open_results(
        list(map(Path, settings.results)) or [settings.results_folder],
        allow_none=bool(settings.expect),
        metrics=settings.metrics,
        qrels=Path(settings.qrels) if settings.qrels else None,
        packed=True,
    )
    # Older results, and those from a shallow clone, do not record where their commit stands.
    for tool in (result.tool for result in results if result.tool.commit_depth is None):
        committed_at, tool.commit_depth = place_in_history(Path.cwd(), tool.commit)
        tool.committed_at = tool.committed_at or committed_at
    return StoredResults(results, absent_from(results, settings.expect))


def update_table(settings: ReportSettings, path: Path) -> TableUpdate:
    """Writes the overview table into a Markdown file or, with --check, tells whether it is out of date."""
    # Only --update needs a Markdown parser.
    from orchestrator.render.readme import overview_block, read_markdown, with_block

    stored = report(settings)
    if stored.absent:
        raise RefusalError(
            f"No result arrived from {', '.join(stored.absent)}, so {path} stays as it is.", "Measure again."
        )
    block, before = overview_block(stored.results, with_timings=settings.timings), read_markdown(path)
    after = with_block(before, block, settings.marker or "samerun", path)
    if after == before:
        return TableUpdate(Assessment(EXIT_OK, f"{path} is up to date."))
    if settings.check:
        lines = difflib.unified_diff(
            before.splitlines(), after.splitlines(), str(path), "results", n=0, lineterm=""
        )
        text = f"{path} is out of date. Run the same command without --check"
        return TableUpdate(assess_checks([Check("out-of-date", "failed", text, "out of date")]), tuple(lines))
    mode = stat.S_IMODE(path.stat().st_mode)
    write_atomically(path, after)
    path.chmod(mode)
    return TableUpdate(Assessment(EXIT_OK, f"Updated {path}"))
