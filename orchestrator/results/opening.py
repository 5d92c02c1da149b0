"""Opening stored results for use: shards merged, tokens counted, runs labelled and metrics chosen."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from packaging.utils import canonicalize_name

from orchestrator.config import find_project
from orchestrator.errors import InputError
from orchestrator.results.metric_table import checked_metrics, chosen_metrics, is_within
from orchestrator.results.model import Result, ToolInfo
from orchestrator.results.shards import merge_shards
from orchestrator.results.store import load_results
from orchestrator.results.tokens import count_tokens
from orchestrator.results.trec import is_run_file, label_run, read_qrels


def metric_names(
    given: Sequence[str] | None, own: Sequence[str], limit: int, *, is_labelled: bool
) -> list[str]:
    """The names of the metrics to report: those `given` by --metric, or else the configured ones, or else `own`.

    `own` are the suite's. The configured ones apply only if the queries have expected hits (`is_labelled`). Raises
    InputError for a given or configured metric that needs more hits than `limit`.
    """
    if given:
        names, place = [name.strip() for joined in given for name in joined.split(",")], "--metric"
    elif is_labelled and (configured := find_project().config.metrics):
        names, place = configured, "The project's configuration, at metrics"
    else:
        return list(own)
    return [metric.name for metric in checked_metrics(names, limit, place)]


def share_metrics(results: Sequence[Result]) -> None:
    """Gives each result the metrics that any of them chose, as far as its limit allows, so their tables match."""
    wanted = [metric for result in results for metric in chosen_metrics(result)]
    for suite in (result.suite for result in results):
        suite.metrics = list(
            dict.fromkeys(metric.name for metric in wanted if is_within(metric, suite.limit))
        )


def _label(results: Sequence[Result], qrels: Path) -> None:
    labels = read_qrels(qrels)
    runs = list(filter(is_run_file, results))
    if results and not runs:
        raise InputError("--qrels: labels TREC run files, and other results hold their own.", "Leave it out.")
    for run in runs:
        label_run(run, labels, str(qrels))


def _correct_version(tool: ToolInfo) -> None:
    """Fixes, in place, the tool's version in a result stored by an older samerun.

    That took the version of the first required package, even if it was only a dependency of the tool.
    """
    versions = {package.name: package.version for package in tool.packages}
    own = versions.get(canonicalize_name(tool.name))
    if own is not None and tool.release in versions.values():
        tool.version, tool.release = own if tool.version == tool.release else tool.version, own


def _forget_baselines(result: Result) -> None:
    """Removes the token counts of the grep and read-all baselines, in memory only, so no output shows a saving."""
    usages = [result.usage, *(query.usage for _, query in result.rows())]
    for repository in result.repositories:
        repository.baseline_files = None
        usages.append(repository.usage)
    for usage in usages:
        usage.grep_tokens = usage.read_all_tokens = None


def open_results(
    paths: Sequence[Path],
    *,
    allow_none: bool = False,
    metrics: Sequence[str] | None = None,
    qrels: Path | None = None,
    packed: bool = False,
) -> list[Result]:
    """Loads the results in files and folders, merging shards and counting tokens that were not counted before.

    Finding none raises InputError, unless `allow_none`. `metrics`, from --metric, are the metrics to report. `qrels` is
    a file of relevance labels for TREC run files. `packed` is for commands that only show results: the hits of TREC run
    files are then compact and read-only.
    """
    results = load_results(paths, packed=packed)
    if not results and not allow_none:
        raise InputError(f"{', '.join(map(str, paths))}: holds no result.", "Run `samerun matrix` first.")
    if qrels is not None:
        _label(results, qrels)
    for result in results:
        count_tokens(result)
        _correct_version(result.tool)
        if result.tokenizer is not None and not find_project().config.token_saving:
            _forget_baselines(result)
        suite, is_labelled = result.suite, any(query.is_labelled for _, query in result.rows())
        if metrics and is_run_file(result) and not is_labelled:
            raise InputError(
                f"--metric: the TREC run {result.platform.name} has no labels.", "Add --qrels FILE."
            )
        suite.metrics = metric_names(metrics, suite.metrics, suite.limit, is_labelled=is_labelled)
    share_metrics(results)
    return merge_shards(results)


def open_result(
    path: Path, *, metrics: Sequence[str] | None = None, qrels: Path | None = None, packed: bool = False
) -> Result:
    results = open_results([path], metrics=metrics, qrels=qrels, packed=packed)
    if len(results) > 1:
        raise InputError(f"{path}: holds {len(results)} results where one is needed.", "Name one file.")
    return results[0]
