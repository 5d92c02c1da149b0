"""What stands in the way of comparing a report with the reference, and what to keep in mind."""

from orchestrator.compare.comparability import caveats as result_caveats
from orchestrator.compare.comparability import unknowns
from orchestrator.text import count_of
from orchestrator.triage.figures import Key, RowFigures
from orchestrator.triage.report import Measure
from orchestrator.triage.runs import ReportedRun

_SIDES = ("the reference", "the report")
_CORPUS_WORDS: dict[Measure, str] = {"files": "indexed files", "symbols": "symbols"}


def find_obstacles(run: ReportedRun, reference: ReportedRun) -> dict[Key, str]:
    """Why a repository, or under the empty key the whole run, cannot be compared."""
    if obstacle := reference.stated.identity.obstacle(run.stated.identity, _SIDES):
        return {Key(): obstacle.reason}
    return {
        Key(repo): f"{repo}: {obstacle.reason}"
        for repo in run.table.repos
        for theirs in _entry(run, repo).corpora
        for ours in _entry(reference, repo).corpora
        if (obstacle := ours.obstacle(theirs, _SIDES))
    }


def find_caveats(run: ReportedRun, reference: ReportedRun) -> list[str]:
    caveats = _about_the_tool(run, reference)
    if run.table.foreign:
        caveats.append(f"The reference lacks {count_of(len(run.table.foreign), 'line')} of the report.")
    if reference.stated.provisional:
        caveats.append("The reference is provisional.")
    if run.result and reference.result:
        return caveats + result_caveats(reference.result, run.result)
    return caveats + _about_the_corpus(run, reference)


def _about_the_corpus(run: ReportedRun, reference: ReportedRun) -> list[str]:
    repos = run.table.repos or reference.table.repos
    caveats = unknowns(
        {repo: (_entry(run, repo).corpora[0], _entry(reference, repo).corpora[0]) for repo in repos}
    )
    for repo in run.table.repos:
        entry, base = _entry(run, repo), _entry(reference, repo)
        moved = [
            f"{theirs.value:,.0f} {noun} against {ours.value:,.0f}"
            for name, noun in _CORPUS_WORDS.items()
            if (theirs := entry.first(name)) and (ours := base.first(name)) and theirs.distance(ours)
        ]
        if moved:
            caveats.append(f"{repo} has {', '.join(moved)} in the reference.")
    return caveats


def _about_the_tool(run: ReportedRun, reference: ReportedRun) -> list[str]:
    theirs, ours = run.stated, reference.stated
    if theirs.tool and ours.tool and theirs.tool.casefold() != ours.tool.casefold():
        return [_differs("The tool", theirs.tool, ours.tool)]
    if len(theirs.versions) > 1:
        return [
            f"The report names versions {' and '.join(theirs.versions)}; `--their-version` says which ran."
        ]
    if not theirs.versions:
        return ["The report does not say which version of the tool ran."]
    if not reference.version:
        return ["The reference does not say which version of the tool ran."]
    return (
        [_differs("The tool version", run.version, reference.version)]
        if run.version != reference.version
        else []
    )


def _entry(run: ReportedRun, repo: str) -> RowFigures:
    return run.table.entries.get(Key(repo), RowFigures())


def _differs(what: str, reported: str, published: str) -> str:
    return f"{what} is {reported[:80]} in the report and {published[:80]} in the reference."
