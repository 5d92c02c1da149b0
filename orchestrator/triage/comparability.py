"""What stands in the way of comparing a report with the reference, and what to keep in mind."""

from collections.abc import Iterator

from orchestrator.compare.comparability import caveats, unknowns
from orchestrator.triage.figures import Key
from orchestrator.triage.pairing import FigurePair
from orchestrator.triage.runs import ReportedRun

PARTIAL = "The report is partial"
_ANOTHER_WORKLOAD = 20  # Times the tokens of the reference's whole run.
_SIDES = ("the reference", "the report")


def find_obstacles(run: ReportedRun, reference: ReportedRun, pairs: list[FigurePair]) -> dict[Key, str]:
    """Why a repository, or under the empty key the whole run, cannot be compared."""
    if obstacle := reference.stated.identity.obstacle(run.stated.identity, _SIDES):
        return {Key(): obstacle.reason}
    if [pair.key for pair in pairs] == [Key()] and "tokens" in pairs[0].measures:
        theirs, ours = (side.figures["tokens"][0].value for side in (pairs[0].theirs, pairs[0].base))
        if max(theirs, ours) > _ANOTHER_WORKLOAD * min(theirs, ours):
            return {Key(): f"{theirs:,.0f} tokens against the reference's {ours:,.0f} is another workload."}
    return {
        Key(repo): f"{repo}: {obstacle.reason}"
        for repo in run.table.repos
        for reported in run.table[Key(repo)].corpora
        for published in reference.table[Key(repo)].corpora
        if (obstacle := published.obstacle(reported, _SIDES))
    }


def find_caveats(run: ReportedRun, reference: ReportedRun, compared: set[Key]) -> list[str]:
    found = [*_about_the_tool(run, reference), *_about_coverage(compared, reference)] if compared else []
    if run.result and reference.result:
        return found + caveats(reference.result, run.result)
    # A table that names no commits has nothing to say of them.
    keys = [key for key in map(Key, run.table.repos) if reference.table[key].facts("commit")]
    found += unknowns({k.repo: (run.table[k].corpora[0], reference.table[k].corpora[0]) for k in keys})
    for key, name in ((Key(repo), name) for repo in run.table.repos for name in ("files", "symbols")):
        theirs, ours = run.table[key].value(name), reference.table[key].value(name)
        if theirs and ours and theirs != ours:
            found.append(f"{key.repo} has {theirs:,.0f} indexed {name} against {ours:,.0f} in the reference.")
    return found


def _about_the_tool(run: ReportedRun, reference: ReportedRun) -> Iterator[str]:
    theirs, ours = run.stated, reference.stated
    if ours.provisional:
        yield "The reference is provisional."
    if theirs.tool and ours.tool and theirs.tool.casefold() != ours.tool.casefold():
        yield f"The tool is {theirs.tool[:80]} in the report and {ours.tool[:80]} in the reference."
    elif len(theirs.versions) > 1:
        yield f"The report names versions {' and '.join(theirs.versions)}, and it is not clear which ran."
    elif bool(run.version) != bool(reference.version):
        yield f"The {'reference' if run.version else 'report'} does not say which version of the tool ran."
    elif run.version != reference.version:
        yield f"The tool version is {run.version} in the report and {reference.version} in the reference."


def _about_coverage(keys: set[Key], reference: ReportedRun) -> Iterator[str]:
    table = reference.table
    # A repository's total covers those of its queries that are also listed.
    widest = [Key()] if Key() in keys else [key for key in keys if not key.query or Key(key.repo) not in keys]
    covered, total, noun = sum(map(table.query_count, widest)), table.query_count(Key()), "queries"
    if sum(bool(key.query) for key in keys) < covered:
        yield "Totals were compared, and in a total the differences of single queries can cancel out."
    if not total and Key() not in keys:
        covered, total, noun = len(keys), len(table.repos), "rows"
    if covered < total:
        yield f"{PARTIAL}, and judged on what it holds: {covered:,} of {total:,} {noun}."
