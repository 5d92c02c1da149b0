"""Whether a report measured what the reference did. What differs blocks; what is unknown is a caveat."""

from orchestrator.compare.comparability import caveats as result_caveats
from orchestrator.text import count_of
from orchestrator.triage.report import Measure
from orchestrator.triage.runs import Run
from orchestrator.triage.sheet import Entry, Key

_CORPUS_WORDS: dict[Measure, str] = {"files": "indexed files", "symbols": "symbols"}


def find_obstacles(run: Run, reference: Run) -> dict[Key, str]:
    """Why a repository, or under the empty key the whole run, cannot be compared."""
    obstacles = {}
    theirs, ours = run.stated, reference.stated
    for name, reported, published in (
        ("suite", theirs.suite_id, ours.suite_id),
        ("suite version", theirs.suite_version, ours.suite_version),
        ("limit", theirs.limit, ours.limit),
        ("tokenizer", theirs.tokenizer, ours.tokenizer),
    ):
        if reported and published and reported.casefold() != published.casefold():
            return {Key(): _differs(f"The {name}", reported, published)}
    revisions = [(a, b) for a in theirs.suite_revisions for b in ours.suite_revisions]
    if revisions and not any(_same_digest(*pair) for pair in revisions):
        return {Key(): _differs("The suite revision", *(digest[:12] for digest in revisions[-1]))}
    for repo in run.sheet.repos:
        entry, base = _entry(run, repo), _entry(reference, repo)
        other = [
            (a, b) for a in sorted(entry.commits) for b in sorted(base.commits) if not _same_digest(a, b)
        ]
        if other:
            obstacles[Key(repo)] = _differs(f"The commit of {repo}", *(commit[:12] for commit in other[0]))
        elif entry.complete is False or base.complete is False:
            where = "report" if entry.complete is False else "reference"
            obstacles[Key(repo)] = f"The tool did not index all of {repo} in the {where}."
    return obstacles


def find_caveats(run: Run, reference: Run) -> list[str]:
    caveats = _about_the_tool(run, reference)
    if run.sheet.foreign:
        caveats.append(f"The reference lacks {count_of(len(run.sheet.foreign), 'line')} of the report.")
    if reference.stated.provisional:
        caveats.append("The reference is provisional.")
    if run.result and reference.result:
        return caveats + result_caveats(reference.result, run.result)
    return caveats + _about_the_corpus(run, reference)


def _about_the_corpus(run: Run, reference: Run) -> list[str]:
    caveats = []
    repos = run.sheet.repos or reference.sheet.repos
    entries = [(repo, _entry(side, repo)) for repo in repos for side in (run, reference)]
    for what, lacking in (
        ("The commit", [repo for repo, entry in entries if not entry.commits]),
        ("Completeness", [repo for repo, entry in entries if entry.complete is None]),
    ):
        unknown = list(dict.fromkeys(lacking))
        if unknown:
            caveats.append(
                f"{what} is unknown for {'every repository' if unknown == repos else ', '.join(unknown)}."
            )
    for repo in run.sheet.repos:
        entry, base = _entry(run, repo), _entry(reference, repo)
        moved = [
            f"{theirs.value:,.0f} {noun} against {ours.value:,.0f}"
            for name, noun in _CORPUS_WORDS.items()
            if (theirs := entry.first(name)) and (ours := base.first(name)) and theirs.distance(ours)
        ]
        if moved:
            caveats.append(f"{repo} has {', '.join(moved)} in the reference.")
    return caveats


def _about_the_tool(run: Run, reference: Run) -> list[str]:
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


def _entry(run: Run, repo: str) -> Entry:
    return run.sheet.entries.get(Key(repo), Entry())


def _same_digest(first: str, second: str) -> bool:
    first, second = (digest.lower().removeprefix("sha256:") for digest in (first, second))
    return first.startswith(second) or second.startswith(first)


def _differs(what: str, reported: str, published: str) -> str:
    return f"{what} is {reported[:80]} in the report and {published[:80]} in the reference."
