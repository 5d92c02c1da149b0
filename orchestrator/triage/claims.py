"""Whose figure each statement is, of which metric and for which of the reference's rows.

What a report leaves open is settled by the names in it and by which published figures its numbers equal, which
works in any language. What stays open is marked as a `guess`, to be asked about.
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


def last_word(statements: list[Statement]) -> Iterator[Statement]:
    """Without what was corrected later."""
    figures = [each for each in statements if each.is_result and each.is_reporters]
    latest = {each.row: each.edition for each in sorted(figures, key=lambda each: each.edition)}
    last = max(latest.values(), default=0)
    for each in statements:
        stands = each.edition >= (last if each.remark or each.owner == "cited" else latest.get(each.row, 0))
        if stands or each.remark in ("screenshot", "attachment", "copy"):
            yield each


def _in_terms_of(reference: ReportedRun, said: list[Statement], repos: Sequence[str]) -> Iterator[Statement]:
    """With the measure and the row that each can only mean."""
    table, tool, methods = reference.table, reference.stated.tool, reference.table.named("method")
    method = next(filter(None, (find_repo(name, methods) for name in (*repos, tool))), only(methods))
    names_rows = any(each.query or each.repo for each in said if each.is_result and each.is_reporters)
    repo = "" if names_rows else only(name for name in repos if not find_repo(name, methods))
    ours = {each.method for each in said if words(tool) in words(each.method).split()}
    metric = only(name for name in table.measures if name not in (*COUNTS, *FROM_TOKENS))
    cited = {_measure_of(each, table) for each in said if not (each.measure or each.is_reporters)} - {""}
    for each in said:
        if each.is_result:
            name = each.measure if reference.result else _as_published(each.measure, table.measures)
            each = replace(each, measure=name or only(cited) or metric, repo=each.repo or repo)
        if each.method and not methods:
            # Where the reference has one tool, the others in a table are no reproduction of it.
            owner = each.owner if each.method in ours or not ours else "cited"
            each = replace(each, method="", platform=each.platform or each.method, owner=owner)
        yield replace(each, method=each.method or method)


def _measure_of(cited: Statement, reference: RunFigures) -> str:
    """In "the README says 0.712, I get 0.55", the measure is the one that the reference has at 0.712."""
    figures = reference.completed(Key(find_repo(cited.repo, reference.repos))).figures
    return only(name for name in figures if cited.figure and not cited.figure.distance(figures[name][0]))


def _as_published(name: str, published: Sequence[str]) -> str:
    """A bare "nDCG" is the table's "nDCG@10", if that is its only one."""
    if name in published or (metric := metric_spelled(name)) is None:
        return name
    kin = [m for m in map(metric_spelled, published) if m and m.measure.credit is metric.measure.credit]
    return only(other.key for other in kin if None in (metric.depth, other.depth) or name == MRR.key) or name


def read_figures(report: Report, reference: ReportedRun, repos: Sequence[str]) -> list[Statement]:
    """The report's statements under the reference's names. `repos` is what --repo gave."""
    said = list(_in_terms_of(reference, report.statements, repos))
    ours = Published(reference.with_measures(said))
    said, copied = _settled(said, report, ours, has_rows=bool(repos)), ours.copy_in(report)
    said = [replace(one, owner="published") if (one.source, one.line) in copied else one for one in said]
    has_own = any(one.is_result and one.is_reporters and one.measure and not one.guess for one in said)
    return [*said, Statement(*min(copied), remark="copy")] if copied and not has_own else said


def _settled(said: list[Statement], report: Report, ours: Published, *, has_rows: bool) -> list[Statement]:
    measures, prose = ours.reference.table.measures, " ".join(report.prose)
    spelled = {*_MEASURE.findall(prose)} - {"map", "score"}
    named = {*map(measure_in, spelled)} & {*measures}
    spare = only(named - {one.measure for one in said if one.is_reporters and one.figure})
    said = [replace(one, measure=spare) if one.figure and not one.measure else one for one in said]
    said = said if has_rows else _with_rows(said, report, ours)
    named |= {one.measure for one in said if one.guess and ours.agrees(one)}
    for at, one in ((at, one) for at, one in enumerate(said) if one.guess == "measure"):
        has_rivals = any(name != one.measure and metric_spelled(name) for name in measures)
        is_placed = one.owner == "own" or one.repo or one.query
        is_bare = one.measure not in named and (has_rivals or not is_placed)
        is_open = is_bare or ((cell := ours.lookalike(one)) and cell.measure != one.measure)
        said[at] = one if is_open else replace(one, guess="")
        if is_open and not one.is_reporters and any(ours.agrees(replace(one, measure=m)) for m in measures):
            said[at] = replace(one, owner="published")  # A row of our table, quoted without its header.
    return [*_with_owners(said, ours)]


def _with_owners(said: list[Statement], ours: Published) -> Iterator[Statement]:
    """An unlabelled figure beside the reporter's own, or beside one that equals ours, may be a quotation."""
    figures = [one for one in said if one.figure and not (one.guess or one.is_repeat)]
    labelled = {(one.row, one.edition) for one in figures if one.owner == "own"}
    agreeing = {(one.place, one.row) for one in figures if ours.agrees(one)}
    for one in said:
        if one.is_result and one.owner == "presumed" and not one.guess:
            if (one.row, one.edition) in labelled:
                one = replace(one, owner="cited") if ours.agrees(one) else replace(one, guess="owner")
            elif (one.place, one.row) in agreeing and (cell := ours.lookalike(one)):
                one = replace(one, guess="owner" if cell.measure == one.measure else "")
        yield one


def _with_rows(said: list[Statement], report: Report, ours: Published) -> list[Statement]:
    """Figures that were given together are placed together."""
    figures = [at for at, one in enumerate(said) if one.is_result and one.figure]
    repos, groups = ours.reference.hints().repos, defaultdict[tuple[str, tuple[object, ...]], list[int]](list)
    with_figures = {said[at].repo for at in figures if said[at].is_reporters} - {""}
    spare = [repo for repo in mentioned_repos(" ".join(report.prose), repos) if repo not in with_figures]
    # After a figure or a mention for every row, a figure without one is their total.
    spare = [] if len(with_figures) > 1 or len(spare) == len(repos) else spare
    for at, one in ((at, said[at]) for at in figures if repos and not (said[at].query or said[at].is_total)):
        clauses = re.split(r"[.,;!?] ", prose_of(report.line_of(one)))
        near = mentioned_repos(next((clause for clause in clauses if one.text in clause), ""), repos)
        if not (one.repo and near):
            groups[only(near), (one.source, one.edition, one.owner, one.repo)].append(at)
    placed: dict[int, Statement] = {}
    for (named, _), group in groups.items():
        together = _placed([said[at] for at in group], named, spare, ours)
        placed.update(zip(group, together, strict=True))
    return [placed.get(at, one) for at, one in enumerate(said)]


def _placed(group: list[Statement], near: str, spare: list[str], ours: Published) -> list[Statement]:
    """`near` is the row that their own clause names, and `spare` are rows that are named without a figure."""

    def agreeing(repo: str) -> int:
        return sum(ours.agrees(replace(one, repo=repo)) for one in group)

    def asked(rows: list[str]) -> list[Statement]:
        return [replace(one, guess="row", other_rows=tuple(rows)) for one in group] if rows else group

    if read := group[0].repo:  # A heading or an earlier sentence gave it, which may not reach this far.
        return asked([""] * (not agreeing(read) and agreeing("") == len(group)))
    named = [near] if near else spare
    if agreeing(best := max(["", *named], key=agreeing)):
        return [replace(one, repo=best) for one in group]
    has_total = any((cell := ours.cell_of(one)) and cell.figure.source != "mean" for one in group)
    if near or (len(named) == 1 and not has_total):
        return [replace(one, repo=named[0]) for one in group]
    others = (repo for repo in ours.reference.hints().repos if agreeing(repo) == len(group))
    return asked(named or [*others] * (len(group) > 1 or bool(ours.lookalike(group[0]))))
