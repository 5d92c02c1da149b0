"""Recognises the names of measures in a report: metrics, token counts, and the ratios derived from those."""

import re
from functools import lru_cache

from orchestrator.results.metric_table import MEASURES, metric_spelled
from orchestrator.triage.names import words

TOKEN_COUNTS = ("tokens", "stable_tokens", "search_tokens", "fetch_tokens")
BASELINES = ("grep_tokens", "read_all_tokens")
RATIOS = ("grep_ratio", "read_all_ratio")
REDUCTIONS = ("grep_reduction", "read_all_reduction")
FROM_TOKENS = ("mean_tokens", *RATIOS, *REDUCTIONS)
# Facts about the benchmark's setup, as opposed to its results.
CONTEXT = ("files", "symbols", "queries", "fetched", "commit", "complete")
COUNTS = (*TOKEN_COUNTS, *BASELINES, *CONTEXT, "mean_tokens", "rank")

_SPELLINGS = "|".join(measure.spellings for measure in MEASURES)
# What else trec_eval prints by default. samerun cannot work these out.
_TREC_ONLY = r"gm_map|rprec|bpref|iprec_at_recall_[01]\.\d+"
METRIC = (
    rf"{_TREC_ONLY}|(?<![a-z0-9])(?:{_SPELLINGS})"
    r"(?:(?: ?@ ?|[ _]at[ _]|_cut[_.]|[_.-]?|(?<=top) )\d+(?![.,]?\d|%))?(?![a-z0-9])"
)
OTHER_METRICS = r"f\d|acc\w*|bleu|em|auc|rate"
# The first pattern that matches wins, so specific patterns come before general ones.
_OTHER_MEASURES = {
    "read_all_reduction": r"(reduction|sav(ed|ings?)|fewer).* read all|read all reduction",
    "grep_reduction": r"reduction|sav(ed|ings?)|fewer",
    "read_all_ratio": r"(ratio|vs) .*read all|read all ratio",
    "grep_ratio": r"vs .*grep|\bratio\b",
    "grep_tokens": r"\b(?<!rip )grep",
    "read_all_tokens": r"read all|baseline tokens|^baseline a\b",
    "stable_tokens": r"\bstable",
    "search_tokens": r"search ?tok|^search$",
    "fetch_tokens": r"fetch ?tok|^fetch$",
    "fetched": r"fetched",
    "mean_tokens": r"\b(avg|average|mean)\b.*token|token.*\b(avg|average|mean|query)\b",
    "tokens": r"token(s|\b)|\btok\b|munch|^total$",
    "score": r"\bscore\b|\bquality\b",
    "rank": r"\brank\b",
    "files": r"\bfiles?\b",
    "symbols": r"\bsymbols?\b",
    "queries": r"^queries$|^task runs$",
}


def metric_in(text: str) -> str:
    """The key of the first retrieval metric that `text` names, such as `ndcg@10`, or "" if it names none.

    `score` is too common a word to count.
    """
    if trec_only := re.fullmatch(_TREC_ONLY, text.lower()):
        return trec_only[0]
    text = re.sub(r"(?i)grep.top.?\d+", "grep", text)
    metrics = (metric_spelled(found[0]) for found in re.finditer(METRIC, text, re.IGNORECASE))
    return next((metric.key for metric in metrics if metric and metric.key != "score"), "")


@lru_cache(maxsize=1024)
def measure_in(text: str) -> str:
    """The key of the metric or count that a column header or label names, such as `mrr` or `tokens`; "" if unknown."""
    name = words(re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", text))
    others = (measure for measure, pattern in _OTHER_MEASURES.items() if re.search(pattern, name))
    return metric_in(text) or next(others, "")


def is_known(measure: str) -> bool:
    return measure in (*_OTHER_MEASURES, "top_hit") or bool(
        metric_in(measure) or re.fullmatch(OTHER_METRICS, measure)
    )


def title_of(measure: str) -> str:
    """A measure's name as sentences and tables show it, such as "MRR" or "ratio against grep"."""
    if metric := metric_spelled(measure):
        return metric.title
    if measure in (*RATIOS, *REDUCTIONS):
        baseline, _, kind = measure.rpartition("_")
        return f"{kind} against {baseline.replace('_', '-')}"
    return measure.replace("_", " ")
