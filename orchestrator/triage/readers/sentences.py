"""Reads figures from prose or console output. Every number that looks like a metric becomes a `Statement`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from orchestrator.triage.measures import (
    CONTEXT,
    COUNTS,
    METRIC,
    OTHER_METRICS,
    measure_in,
    metric_in,
)
from orchestrator.triage.names import words
from orchestrator.triage.readers.headers import SETTINGS, read_header
from orchestrator.triage.readers.numbers import looks_like_a_metric, measure_by_unit, read_number
from orchestrator.triage.readers.wording import FAILS_TO, OWN, PUBLISHED, REPEAT, complains, says
from orchestrator.triage.report import Hints, Statement

_TOKENS = {
    # Addresses, places, versions, dates, progress bars, and numbers with a unit.
    "noise": r"\w+://\S+|\w\.[a-z]\w*:\d+|(?<![\w.])v?\d+(?:\.\d+){2,}(?<!\.\d{3}\.\d{3})\S*|\d+[-/]\d\d[-/]\d\S*"
    r"|\d+:\d\d\S*|\d+% ?\|.*|[\[(] ?\d+(?:/\d+|%)[\])]|(?:±|\+/-) ?[\d.,]+%?|grep.top.\d|(?<![\w.])(?:[\d.,]*\d ?"
    r"(?:[mµun]?s|secs?|seconds|min(?:ute)?s?|h|hours?|[kmgt]i?b|[gm]hz|it/s|qps|% done|% complete)|\d[\d,]*(?<=\d) "
    r"(?:bytes|cores?|threads|quer\w+|repos\w*|datasets|rows|runs|times|hits|results|doc\w+|chunks|lines))(?![\w@])",
    "delta": r"(?:\b(?:by|within)(?: up to| about)? |(?<![^\s(])[-+−])[\d.,]*\d(?: to \d+)?%?"
    r"|(?<![\w.])[\d.,]*\d%? (?:\w+ )?(?:more(?! \(\S+x)|less|lower|higher|worse|better|off|below|above|points?|pp)\b",
    "repeat": rf"\b(?:{REPEAT})\b",
    "measure": rf"{METRIC}|(?<![a-z])(?:(?:stable|search|fetch|average|avg|mean)[ _])?tokens?(?![a-z]| reduc| saving)"
    r"|\b(?:quality|rank|files|symbols|ratio|reduction|savings?)\b",
    "versus": rf"\b(?:vs|versus|against|instead of|rather than|compared (?:to|with)|{FAILS_TO})\b"
    r"|\b(?:not|from|than)(?=(?: the)? \.?\d)",
    "arrow": "->|→|=>",
    "turn": r"\b(?:but|except|however|while|whereas|yet|although)\b",
    "published": rf"\b(?:{PUBLISHED})\b",
    "own": rf"\b(?:{OWN})\b",
    "whole": r"\b(?:overall|whole|aggregate|all (?=repo|data|\W*\d))",
    "number": r"(?<![a-z\d.#$€@])(?<![a-z]-)(?<!_(?!\d*\.\d))(?:\d{1,3}(?:[,.'’ ]\d{3})+(?![\d.]\d)|\d*\.\d+(?:e-?\d+)?"
    r"|\d+(?:,\d+)?)(?: ?%|[x×k]|(?:/| of | out of | / (?=\d+\W+[\d.]+%))\d+(?![.,]?\d))?(?![a-z\d_])",
}
_NAMES = ("measure", "repo", "query", "method")
_BEFORE_AN_OWNER = r" \(?(is |comes )?((in|on|for|as|that|what|per|from) )?(the )?|,? according to( the)? "
# What may stand between a number and a word after it that belongs to it: "1,702 tokens for mux in your README".
_TRAILING = {
    "measure": " (fewer |total |for |on |as )?",
    **dict.fromkeys(("repo", "query", "method", "whole"), r" \(?| (for|on|in|with|over|across)( the)? "),
    **dict.fromkeys(("own", "published"), _BEFORE_AN_OWNER),
}
_LABELS = r" ?[:=](?! [\d.,]+% (fewer|more))"
_LINKS = r"is|was|are|of|at|to|only|just|about|around|an?|the|and|then|all|total|mean|average|avg|comes|out"
_ANNOUNCING = (
    r"gets?|getting|gives?|gave|sees?|shows?|says?|prints?|has|have|obtains?|results?|value|reach\w*"
)


class Token(NamedTuple):
    """A number, a name or a keyword in a sentence. `gap` is the text since the last token, and `rest` what follows."""

    kind: str
    value: str
    gap: str
    rest: str


def read_sentences(text: str, scope: Statement, hints: Hints) -> Iterator[Statement]:
    """Yields the figures in one line of a user's prose, and complaints such as "I cannot reproduce this".

    `scope` holds the defaults that earlier lines set: whose figures these are, and for which repository and metric.
    """
    if re.search(r"\w\.[a-z]\w*:\d", text) and not metric_in(text) and not says("tokens", text):
        return  # The line is a search hit, so its number is a score and not a metric.
    for sentence in re.split(r"(?<=[.!?;]) (?<!vs\. )", text):
        tokens = tokens_in(sentence, scope, hints)
        said = _read_figures(tokens, scope, hints)
        if says("read.all", sentence) and not says("grep", sentence):
            said = [
                replace(statement, measure=statement.measure.replace("grep", "read_all"))
                for statement in said
            ]
        yield from said
        named = {token.kind: token.value for token in tokens}
        measure, repo = named.get("measure", ""), named.get("repo", "")
        if not any(statement.is_result and statement.is_reporters for statement in said) and complains(
            sentence
        ):
            yield replace(scope, remark="complaint", text=sentence)
        scope = replace(scope, measure=measure or scope.measure, repo=repo or scope.repo)


def _read_figures(tokens: list[Token], scope: Statement, hints: Hints) -> list[Statement]:
    """Returns the figures in one sentence, each with its metric, its repository, and whether it is the user's own.

    A name applies to the next number, and a list of names to as many numbers, as in "MRR and MAP are 0.7 and 0.6". What
    the sentence does not say comes from `scope`, set by earlier lines, or from `hints`, such as --measure.
    """
    said: list[Statement] = []
    waiting: dict[str, list[str]] = {}
    marker, owner, taken = "", scope.owner, 0
    for at, (kind, value, gap, _) in enumerate(tokens):
        before = tokens[at - 1].kind if at else ""
        if at < taken or (value == "score" and waiting.get("measure")):
            continue
        if kind in _NAMES:
            is_listed = before == kind and re.fullmatch(r"[ ,/&|]*(and )?", gap)
            waiting[kind] = [*waiting.get(kind, []), value] if is_listed else [value]
        elif kind in ("whole", "repeat"):
            whole = replace(scope, repo="", query="", is_total=True)
            scope = whole if kind == "whole" else replace(scope, is_repeat=True)
        elif kind in ("own", "published", "versus", "arrow", "turn"):
            marker, scope = kind, replace(scope, owner=owner) if kind == "turn" else scope
        elif kind == "number":
            is_a_setting = re.search(r"\b[a-z]=$", gap)  # As in "k=10 MRR 0.7".
            after = {} if is_a_setting else dict(_trailing(tokens[at + 1 : at + 6], waiting))
            names = {name: values[0] for name, values in waiting.items() if values} | after
            if (measure := _measure(tokens[at], before, names.get("measure", ""), scope, hints)) is None:
                continue
            if said and not said[-1].measure and "measure" in after:
                said[-1] = replace(said[-1], measure=measure)
            repo = names.get("repo", "" if "whole" in after else scope.repo)
            query = names.get("query", scope.query * (repo == scope.repo))
            row = replace(scope, repo=repo, query=query, method=names.get("method", scope.method))
            figure = read_number("-" * tokens[at].rest.startswith(" more") + value, measure)
            this = replace(row, measure=measure, figure=figure, text=value, remark="" if figure else "unread")
            is_named = "measure" in names or hints.measure or measure not in ("", "tokens", scope.measure)
            is_total = not repo and (scope.is_total or "whole" in after)
            this = replace(this, is_total=is_total, guess="" if is_named else "measure")
            marker = "published" if "published" in after else "own" if "own" in after else marker
            is_second = _add(this, said, marker or {"(": "versus", "|": "cell"}.get(gap.strip(), ""))
            measure = names.get("measure", scope.measure)
            scope = replace(row, measure=measure, owner=scope.owner if is_second else said[-1].owner)
            waiting = {name: values[1:] for name, values in waiting.items()}
            marker, taken = "", at + 1 + len(after)
    return [statement for statement in said if statement.figure or statement.measure not in CONTEXT]


def _trailing(tokens: list[Token], waiting: dict[str, list[str]]) -> Iterator[tuple[str, str]]:
    for kind, value, gap, rest in tokens:
        leads_on = len(gap) < 3 and re.match(_LABELS if kind == "measure" else r"[ :=]*(\w+ )?\.?\d", rest)
        if waiting.get(kind) or leads_on or not re.fullmatch(_TRAILING.get(kind, "(?!)"), gap.lower()):
            return
        yield kind, value


def _add(this: Statement, said: list[Statement], marker: str) -> bool:
    """Appends the figure `this` to `said`, deciding from `marker` whether it is the user's own or a quotation.

    `marker` is the kind of word beside it, such as `own` for "mine" or `versus` for "vs". Returns whether the figure
    before it is for the same row and metric, as in "0.7 vs 0.6".
    """
    last = said[-1] if said and said[-1].row == this.row else None
    if last and last.owner == "presumed" and marker in ("own", "arrow"):
        said[-1] = replace(last, owner="cited")
    if marker == "own":
        this = replace(this, owner="own")
    elif last and marker not in ("published", "cell") and not said[-1].is_reporters:
        this = replace(this, owner="presumed")
    elif marker == "published" or (marker == "versus" and (last or not said)):
        this = replace(this, owner="cited")
    said.append(this)
    return last is not None


def _measure(number: Token, before: str, named: str, scope: Statement, hints: Hints) -> str | None:
    """The metric or count that a number in a sentence is a value of, or "" if nothing names one.

    Returns None if the number is no benchmark figure, such as a version. `before` is the kind of the token before it,
    and `named` is the metric that the sentence names for it, if any.
    """
    value, is_metric = number.value.lower(), looks_like_a_metric(number.value)
    label = re.sub(rf"(^| )({_LINKS})\b", "", words(re.sub("['’]s", " is", number.gap))).rpartition(" ")[2]
    is_announced = says(_ANNOUNCING, label) or (not label and before not in ("", "noise", "delta"))
    is_named = bool(named) and ((before == "measure" and not label) or bool(measure_in(number.rest[:14])))
    measure = named or hints.measure or scope.measure
    if not is_named and says(SETTINGS, label) and not (measure and re.match(r"0\.\d\d|.*%", value)):
        return None
    if label and not named and not is_announced:
        if read_header(label).role in ("other", "method", "setting"):
            return None
        if says(OTHER_METRICS, label) or (re.search("[:=] ?$", number.gap) and not measure):
            return label if is_metric else None
    if measure == "score" and re.match(r"0?\.", value):
        measure = hints.measure or scope.measure
    if value[-1] in "x×" or re.match(" (fewer|saved|more)", number.rest):
        return measure_by_unit(value, "tokens") if measure and not metric_in(measure) else None
    if is_named and (is_metric or measure not in CONTEXT or value[-1].isdigit()):
        return measure_by_unit(value, measure)
    if is_metric:
        is_figure = re.match(r"0?[.,]", value) or is_announced or (measure and "%" not in value) or named
        measure = measure_by_unit(value, measure) if measure not in COUNTS or "%" in value else ""
        return measure if is_figure else None
    if re.fullmatch(r"\d{3,}|[\d,.'’ ]{5,}|[\d.]+k", value):
        is_count = (is_announced and (before != "number" or measure)) or not (label or number.rest)
        is_count = is_count or (named.endswith("tokens") and label != "in")
        return (measure if measure in COUNTS and measure not in CONTEXT else "tokens") if is_count else None
    is_score = is_announced and measure and measure not in COUNTS and not number.rest[1:2].isalpha()
    return measure if is_score else None


def tokens_in(text: str, scope: Statement, hints: Hints) -> list[Token]:
    pattern, names = _scanner(hints)
    tokens: list[Token] = []
    position = 0
    for found in pattern.finditer(text):
        kind, value, rest = found.lastgroup or "", found[0], text[found.end() : found.end() + 60]
        if kind == "name":
            kind, value = names.get(words(value), ("noise", ""))
        elif kind == "measure":
            # An everyday word such as "map" or "score" names a metric only if a number follows it.
            is_common = re.fullmatch(r"map|ap|rr|[Tt]op \d+|[Rr]ank|[Qq]uality|[Ss]core", value)
            is_beside = re.match(r"(?: accuracy)?[\s:=|]*(?:is |of |was |\S+ (?=\d\.\d))?\.?\d", rest)
            is_part = is_common and text[: found.start()].endswith("-")
            value = measure_in(value) if (is_beside or not is_common) and not is_part else ""
        # A one-word query may appear by chance, so it counts only in a line that looks like a query's result.
        is_about_a_row = scope.repo or len(text.split()) < 5 or any(token.kind == "repo" for token in tokens)
        if value and (kind != "query" or is_about_a_row or " " in words(value) or says("query", text)):
            tokens.append(Token(kind, value, text[position : found.start()], rest))
            position = found.end()
    return tokens


@lru_cache(maxsize=4)
def _scanner(hints: Hints) -> tuple[re.Pattern[str], dict[str, tuple[str, str]]]:
    """Builds the pattern that finds numbers, keywords and the reference's names in a sentence.

    Also returns what each name stands for, such as `"express": ("repo", "expressjs/express")`.
    """
    names = {words(query): ("query", query) for query in hints.queries}
    names |= {words(name): ("measure", name) for name in hints.measures if not measure_in(name)}
    names |= {words(method): ("method", method) for method in hints.methods}
    names |= {words(name): ("repo", repo) for repo in hints.repos for name in (repo.split("/")[-1], repo)}
    longest_first = sorted((name for name in names if name and not name.isdecimal()), key=len, reverse=True)
    spelled = "|".join(name.replace(" ", r"[\W_]{1,3}") for name in longest_first) or "(?!)"
    kinds = {"noise": "", "name": rf"(?<![\w-])(?:{spelled})(?!\w|[-.]\w)", **_TOKENS}
    return re.compile(
        "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in kinds.items()), re.IGNORECASE
    ), names
