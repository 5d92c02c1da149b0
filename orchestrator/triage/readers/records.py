"""JSON that amounts to tables: jcodemunch's harness output and reference file, or a list of records."""

from collections.abc import Iterator
from typing import Any

from orchestrator.triage.readers.environment import add_version, read_setting
from orchestrator.triage.readers.grids import PastedTable
from orchestrator.triage.readers.limits import MAX_COLUMNS, check_rows
from orchestrator.triage.readers.plain import one_line
from orchestrator.triage.report import Hints, Stated

JsonRecord = dict[str, Any]
_LISTS_OF_ROWS = ("results", "rows", "runs")


def json_tables(value: object, place: str, stated: Stated, hints: Hints) -> list[PastedTable]:
    """The tables in a JSON value. What it says about the run goes to `stated`."""
    if isinstance(value, dict):
        document = _lower_keys(value)
        if isinstance(document.get("repos"), dict):
            return _reference_file(document, place, stated, hints)
        if platforms := _records(document.get("platforms")):
            return _samerun_summary(platforms, document, place)
        value = next(
            (document[key] for key in _LISTS_OF_ROWS if isinstance(document.get(key), list)), [document]
        )
    records = _records(value)
    if any("jmunch_tokens" in task for record in records for task in _records(record.get("tasks"))):
        stated.tool = "jcodemunch"
    if any("tasks" in record for record in records):
        return _harness_output(records, place)
    return [_grid(records, place)]


def _samerun_summary(platforms: list[JsonRecord], document: JsonRecord, place: str) -> list[PastedTable]:
    """What `report` and `compare` print. The latter's first platform is its base, and may share a name."""
    totals = [{"platform": platform.pop("name", ""), **platform} for platform in platforms]
    if document.get("rows"):
        totals[0]["platform"] = f"{_cell(totals[0]['platform'])} [base]"
    repos = [
        {"platform": total["platform"], "repo": repo.pop("id", ""), **repo}
        for total in totals
        for repo in _records(total.get("repositories"))
    ]
    queries = [
        {**{key: row.get(key) for key in ("platform", "repo", "query")}, **measured}
        for row in _records(document.get("rows"))
        for measured in _records([row.get("other")])
    ]
    return [_grid(records, place) for records in (totals, repos, queries) if records]


def _harness_output(repos: list[JsonRecord], place: str) -> list[PastedTable]:
    tasks = [{**task, "repo": repo.get("repo")} for repo in repos for task in _records(repo.get("tasks"))]
    return [_grid([_with_corpus(repo) for repo in repos], place), _grid(tasks, place)]


def _reference_file(document: JsonRecord, place: str, stated: Stated, hints: Hints) -> list[PastedTable]:
    if "jcodemunch_version" in document:
        stated.tool = "jcodemunch"
        add_version(_cell(document["jcodemunch_version"]), stated)
    read_setting("tokenizer", _cell(document.get("tokenizer")), stated, hints)
    stated.provisional = document.get("provisional") is True
    repos = [
        {**_with_corpus(record), "repo": name}
        for name, repo in document["repos"].items()
        for record in _records([repo])
    ]
    return [_grid(repos, place), _grid(_records([document.get("grand")]), place)]


def _with_corpus(repo: JsonRecord) -> JsonRecord:
    """A repository's record with its corpus state inline. `pinned_sha` is what was wanted, not what ran."""
    corpus = next(iter(_records([repo.get("corpus")])), {})
    return {**repo, "git_head": corpus.get("git_head"), "complete": corpus.get("complete")}


def _records(value: object) -> list[JsonRecord]:
    return [_lower_keys(item) for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _lower_keys(record: JsonRecord) -> JsonRecord:
    return {key.strip().lower(): value for key, value in record.items()}


def _grid(records: list[JsonRecord], place: str) -> PastedTable:
    check_rows(len(records), place)
    keys = sorted(set(_scalar_keys(records)))[:MAX_COLUMNS]
    rows = [
        (f"{place}, record {number}", [_cell(record.get(key)) for key in keys])
        for number, record in enumerate(records, start=1)
    ]
    return PastedTable(place, [one_line(key) for key in keys], rows)


def _scalar_keys(records: list[JsonRecord]) -> Iterator[str]:
    for record in records:
        yield from (key for key, value in record.items() if not isinstance(value, dict | list))


def _cell(value: object) -> str:
    if isinstance(value, float):
        # More than three decimals, so that 1.072 cannot be taken for a grouped 1072.
        return f"{value:.4f}" if round(value, 3) == value != round(value, 2) else repr(value)
    return "" if value is None or isinstance(value, dict | list) else one_line(str(value))
