"""Which of a report's statements are the reporter's last word, and under which of the reference's names."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from orchestrator.results.metric_table import MRR, metric_spelled
from orchestrator.triage.figures import Key, RunFigures
from orchestrator.triage.measures import COUNTS, FROM_TOKENS
from orchestrator.triage.names import find_repo, only, words
from orchestrator.triage.report import Report, Statement
from orchestrator.triage.runs import ReportedRun


def keep_lines(report: Report, spans: Sequence[range]) -> None:
    """On the maintainer's word that these lines hold the reporter's figures, and all of them."""
    chosen = [s for s in report.statements if s.is_result and any(s.line in span for span in spans)]
    # Beside a figure of the reporter's, one that its own line gives to the README is still the README's.
    mixed = {each.place for each in chosen if each.is_reporters}
    own = [s for s in chosen if s.is_reporters or (s.owner == "cited" and s.place not in mixed)]
    facts = [each for each in report.statements if not (each.is_result or each.remark)]
    report.statements = facts + [replace(each, owner="own") for each in own]


def last_word(statements: list[Statement]) -> Iterator[Statement]:
    """Without what was corrected later. An unlabelled figure beside one that is labelled "mine" is not theirs."""
    figures = [each for each in statements if each.is_result and each.is_reporters]
    latest = {each.row: each.edition for each in sorted(figures, key=lambda each: each.edition)}
    last = max(latest.values(), default=0)
    labelled = {(each.row, each.edition) for each in figures if each.owner == "own" and not each.is_repeat}
    for each in statements:
        stands = each.edition >= (last if each.remark or each.owner == "cited" else latest.get(each.row, 0))
        stands |= each.remark in ("screenshot", "attachment")
        if each.remark == "exception":
            stands = not is_about(each, (figure for figure in figures if figure.edition > each.edition))
        if stands:
            is_others = each.owner == "presumed" and each.is_result and (each.row, each.edition) in labelled
            yield replace(each, owner="cited") if is_others else each


def is_about(remark: Statement, figures: Iterable[Statement]) -> bool:
    """Whether the measure and the repository that a remark names, if any, are among `figures`."""
    return any(
        remark.measure in ("", each.measure) and remark.row[1] in ("", each.row[1]) for each in figures
    )


def in_terms_of(reference: ReportedRun, said: list[Statement], repos: Sequence[str]) -> Iterator[Statement]:
    """With the measure and the row that each can only mean. `repos` is what --repo gave."""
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
