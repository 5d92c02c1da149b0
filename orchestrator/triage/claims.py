"""Works out, for each figure in a report, whose it is, and which metric and row of the reference it is for.

What the report does not say is inferred from the names in it, and from which published figures its numbers equal,
which works in any language. What stays open is marked as a `guess`, to be asked about.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from orchestrator.results.metric_table import MRR, metric_spelled
from orchestrator.triage.figures import Key, RunFigures
from orchestrator.triage.measures import COUNTS, FROM_TOKENS, METRIC, measure_in
from orchestrator.triage.names import find_repo, mentioned_repos, only, words
from orchestrator.triage.published import Published
from orchestrator.triage.readers.plain import prose_of
from orchestrator.triage.report import Report, Statement
from orchestrator.triage.runs import ReportedRun

_MEASURE = re.compile(f"{METRIC}|token", re.IGNORECASE)


def without_corrected(statements: list[Statement]) -> Iterator[Statement]:
    """Yields what a user's report says, without the figures and remarks that a later correction replaced."""
    figures = [statement for statement in statements if statement.is_result and statement.is_reporters]
    latest = {
        statement.row: statement.edition
        for statement in sorted(figures, key=lambda statement: statement.edition)
    }
    last = max(latest.values(), default=0)
    for statement in statements:
        stands = statement.edition >= (
            last if statement.remark or statement.owner == "cited" else latest.get(statement.row, 0)
        )
        if stands or statement.remark in ("screenshot", "attachment", "copy"):
            yield statement


def _with_reference_names(
    reference: ReportedRun, said: list[Statement], repos: Sequence[str]
) -> Iterator[Statement]:
    """Fills in the metric, repository and method that a user's figures leave unnamed, where only one can be meant.

    A method is one of several tools or variants that a published table compares.
    """
    table, tool, methods = reference.table, reference.stated.tool, reference.table.named("method")
    method = next(filter(None, (find_repo(name, methods) for name in (*repos, tool))), only(methods))
    names_rows = any(
        statement.query or statement.repo
        for statement in said
        if statement.is_result and statement.is_reporters
    )
    repo = "" if names_rows else only(name for name in repos if not find_repo(name, methods))
    ours = {statement.method for statement in said if words(tool) in words(statement.method).split()}
    metric = only(name for name in table.measures if name not in (*COUNTS, *FROM_TOKENS))
    cited = {
        _measure_of(statement, table)
        for statement in said
        if not (statement.measure or statement.is_reporters)
    } - {""}
    for statement in said:
        if statement.is_result:
            name = statement.measure if reference.result else _as_published(statement.measure, table.measures)
            statement = replace(statement, measure=name or only(cited) or metric, repo=statement.repo or repo)
        if statement.method and not methods:
            # Where the reference has one tool, the others in a table are no reproduction of it.
            owner = statement.owner if statement.method in ours or not ours else "cited"
            statement = replace(
                statement, method="", platform=statement.platform or statement.method, owner=owner
            )
        yield replace(statement, method=statement.method or method)


def _measure_of(cited: Statement, reference: RunFigures) -> str:
    """Finds which metric a user quotes without naming it, by looking for the number in the reference.

    In "the README says 0.712, I get 0.55", that is the metric published as 0.712. Returns "" unless exactly one fits.
    """
    figures = reference.completed(Key(find_repo(cited.repo, reference.repos))).figures
    return only(name for name in figures if cited.figure and not cited.figure.distance(figures[name][0]))


def _as_published(name: str, published: Sequence[str]) -> str:
    """The reference's name for a metric: a bare "nDCG" means its "nDCG@10", if that is the only nDCG there."""
    if name in published or (metric := metric_spelled(name)) is None:
        return name
    kin = [m for m in map(metric_spelled, published) if m and m.measure.credit is metric.measure.credit]
    return only(other.key for other in kin if None in (metric.depth, other.depth) or name == MRR.key) or name


def read_figures(report: Report, reference: ReportedRun, repos: Sequence[str]) -> list[Statement]:
    """Returns what a user's report says, with each figure's owner, metric and row worked out from the reference.

    The owner says whether a figure is the user's or a quotation. `repos` are the names given with --repo.
    """
    said = list(_with_reference_names(reference, report.statements, repos))
    ours = Published(reference.with_measures(said))
    said, copied = _with_gaps_filled(said, report, ours, has_rows=bool(repos)), ours.copy_in(report)
    said = [
        replace(statement, owner="published") if (statement.source, statement.line) in copied else statement
        for statement in said
    ]
    has_own = any(
        statement.is_result and statement.is_reporters and statement.measure and not statement.guess
        for statement in said
    )
    return [*said, Statement(*min(copied), remark="copy")] if copied and not has_own else said


def _with_gaps_filled(
    said: list[Statement], report: Report, ours: Published, *, has_rows: bool
) -> list[Statement]:
    """Infers each reported figure's metric, repository and owner (the user, or someone quoted), where not given.

    What cannot be inferred is marked as a `guess`. `has_rows` says that --repo already named the repositories.
    """
    measures, prose = ours.reference.table.measures, " ".join(report.prose)
    spelled = {*_MEASURE.findall(prose)} - {"map", "score"}
    named = {*map(measure_in, spelled)} & {*measures}
    spare = only(
        named - {statement.measure for statement in said if statement.is_reporters and statement.figure}
    )
    said = [
        replace(statement, measure=spare) if statement.figure and not statement.measure else statement
        for statement in said
    ]
    said = said if has_rows else _with_rows(said, report, ours)
    named |= {statement.measure for statement in said if statement.guess and ours.agrees(statement)}
    for at, statement in (
        (at, statement) for at, statement in enumerate(said) if statement.guess == "measure"
    ):
        has_rivals = any(name != statement.measure and metric_spelled(name) for name in measures)
        is_placed = statement.owner == "own" or statement.repo or statement.query
        is_bare = statement.measure not in named and (has_rivals or not is_placed)
        is_open = is_bare or ((cell := ours.lookalike(statement)) and cell.measure != statement.measure)
        said[at] = statement if is_open else replace(statement, guess="")
        if (
            is_open
            and not statement.is_reporters
            and any(ours.agrees(replace(statement, measure=m)) for m in measures)
        ):
            said[at] = replace(statement, owner="published")  # A row of our table, quoted without its header.
    return [*_with_owners(said, ours)]


def _with_owners(said: list[Statement], ours: Published) -> Iterator[Statement]:
    """Yields a report's figures (`said`), marking those that the user may have copied from the reference (`ours`).

    Only a figure that does not say whose it is gets marked, in two cases. In "MRR 0.71, but I get 0.55", 0.71 is marked
    because the other figure is called the user's. And if a line gives two values for one row and metric, of which one
    equals the reference's, the other is marked if it is published elsewhere, as for another release.
    """
    figures = [
        statement for statement in said if statement.figure and not (statement.guess or statement.is_repeat)
    ]
    labelled = {(statement.row, statement.edition) for statement in figures if statement.owner == "own"}
    agreeing = {(statement.place, statement.row) for statement in figures if ours.agrees(statement)}
    for statement in said:
        if statement.is_result and statement.owner == "presumed" and not statement.guess:
            if (statement.row, statement.edition) in labelled:
                statement = (
                    replace(statement, owner="cited")
                    if ours.agrees(statement)
                    else replace(statement, guess="owner")
                )
            elif (statement.place, statement.row) in agreeing and (cell := ours.lookalike(statement)):
                statement = replace(statement, guess="owner" if cell.measure == statement.measure else "")
        yield statement


def _with_rows(said: list[Statement], report: Report, ours: Published) -> list[Statement]:
    """Returns a report's figures (`said`), with a repository inferred for those whose own clause names none.

    Figures that the user gave together get the same repository. `ours` looks up the published figures.
    """
    figures = [at for at, statement in enumerate(said) if statement.is_result and statement.figure]
    repos, groups = ours.reference.hints().repos, defaultdict[tuple[str, tuple[object, ...]], list[int]](list)
    with_figures = {said[at].repo for at in figures if said[at].is_reporters} - {""}
    spare = [repo for repo in mentioned_repos(" ".join(report.prose), repos) if repo not in with_figures]
    # After a figure or a mention for every row, a figure without one is their total.
    spare = [] if len(with_figures) > 1 or len(spare) == len(repos) else spare
    for at, statement in (
        (at, said[at]) for at in figures if repos and not (said[at].query or said[at].is_total)
    ):
        clauses = re.split(r"[.,;!?] ", prose_of(report.line_of(statement)))
        near = mentioned_repos(next((clause for clause in clauses if statement.text in clause), ""), repos)
        if not (statement.repo and near):
            groups[only(near), (statement.source, statement.edition, statement.owner, statement.repo)].append(
                at
            )
    placed: dict[int, Statement] = {}
    for (named, _), group in groups.items():
        together = _placed([said[at] for at in group], named, spare, ours)
        placed.update(zip(group, together, strict=True))
    return [placed.get(at, statement) for at, statement in enumerate(said)]


def _placed(group: list[Statement], near: str, spare: list[str], ours: Published) -> list[Statement]:
    """Decides which repository a `group` of figures in a user's report is about, and returns them with it set.

    The candidates are `near`, named in the same clause, or else `spare`, which the report names without a figure. One
    whose published figures (`ours`) equal the group's is preferred. If that leaves it unclear, the figures are marked
    as a guess.
    """

    def agreeing(repo: str) -> int:
        return sum(ours.agrees(replace(statement, repo=repo)) for statement in group)

    def asked(rows: list[str]) -> list[Statement]:
        return (
            [replace(statement, guess="row", other_rows=tuple(rows)) for statement in group]
            if rows
            else group
        )

    if read := group[0].repo:  # A heading or an earlier sentence gave it, which may not reach this far.
        return asked([""] * (not agreeing(read) and agreeing("") == len(group)))
    named = [near] if near else spare
    if agreeing(best := max(["", *named], key=agreeing)):
        return [replace(statement, repo=best) for statement in group]
    has_total = any((cell := ours.cell_of(statement)) and cell.figure.source != "mean" for statement in group)
    if near or (len(named) == 1 and not has_total):
        return [replace(statement, repo=named[0]) for statement in group]
    others = (repo for repo in ours.reference.hints().repos if agreeing(repo) == len(group))
    return asked(named or [*others] * (len(group) > 1 or bool(ours.lookalike(group[0]))))
