"""What a column's header, or a row's label, means."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from orchestrator.errors import InputError, suggest
from orchestrator.triage.names import words
from orchestrator.triage.report import RESULT_FIGURES, Measure

Role = Literal[
    "repo",
    "query",
    "query_id",
    "platform",
    "label",
    "commit",
    "complete",
    "top_hit",
    "setting",
    "error",
    "status",
    "figure",
    "other",
    "unknown",
]
KEYS: frozenset[Role] = frozenset({"repo", "query", "query_id", "platform", "label"})

_ROLES: dict[Role, str] = {
    "repo": r"(repo|repos|repository|project|corpus|codebase)( name| id)?",
    "query_id": r"(query |task )?id",
    "query": r"(repo |repository )?(search )?(query|task|question)( text| name)?|text|search term",
    "platform": r"platform( name)?|machine|runner",
    "label": r"metric|measure|figure|item|field",
    "commit": r"(upstream |pinned )?(commit|sha|head)|git head",
    "complete": r"(corpus )?complete(ness)?",
    "top_hit": r"(top|first) hit",
    "setting": r"(tool |suite )?(version|release)|suite( id)?|os|operating system|arch(itecture)?|tokenizer",
    "error": r"errors?|failed queries",
    "status": r"status",
    "other": r"(.* )?(ms|s|sec|seconds|time|latency|δ|delta|diff|difference|change|pct|percent|reduction"
    r"|saved|savings|bytes|notes?|date|verdict|cpu|language|modes?|cold|warm|spread|max|limit|budget"
    r"|expected hits?)( .*)?"
    r"|n|no|nr|rows?|run|repeat|index|ratio|moved|from ties|real|unknown|(tie|real) tokens"
    r"|grep (grep|read|files|match) .*|stable (search|fetch).*|files accepted",
}
# The first that fits decides, so the particular stands before the general.
_MEASURES: dict[Measure, str] = {
    "grep_ratio": r"(ratio|vs) .*grep|grep.* ratio",
    "read_all_ratio": r"(ratio|vs) .*read all|read all ratio",
    "grep_tokens": r"grep",
    "read_all_tokens": r"read all|baseline tokens|^baseline a\b",
    "stable_tokens": r"\bstable",
    "search_tokens": r"search ?tok|^search$",
    "fetch_tokens": r"fetch ?tok|^fetch$",
    "fetched": r"fetched",
    "mean_tokens": r"\b(avg|average|mean)\b.*token|token.*\b(avg|average|mean)\b",
    "tokens": r"token(s|\b)|\btok\b|munch|^total$",
    "top1": r"\btop ?1\b",
    "top3": r"\btop ?3\b",
    "mrr": r"\bmrr\b",
    "score": r"\bscore\b|\bquality\b",
    "rank": r"\brank\b",
    "files": r"\bfiles?\b",
    "symbols": r"\bsymbols?\b",
    "queries": r"^queries$|^task runs$",
}
PUBLISHED = r"published|reference|ref|expected|readme|official|upstream|yours?|docs|claimed|documented|theirs"
OWN = r"mine|my|me|i|we|ours?|actual|observed|measured|local|locally|got|reproduced|repro|rerun|here"
_REPEAT = re.compile(r"\b(run|repeat|try|attempt|pass|trial) ?\d+\b|\b\d(st|nd|rd|th) (run|try)\b")


@dataclass(frozen=True)
class Header:
    text: str
    role: Role
    measure: Measure | None = None
    side: Literal["", "own", "published"] = ""
    is_repeat: bool = False


@lru_cache(maxsize=1024)
def read_header(text: str) -> Header:
    name = words(re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", text))
    if not name:
        return Header(text, "other" if text else "unknown")
    is_repeat = bool(_REPEAT.search(name))
    for role, pattern in _ROLES.items():
        if re.fullmatch(pattern, name) or (role == "other" and "%" in text and "top" not in name):
            return Header(text, role)
    measure = next((measure for measure, pattern in _MEASURES.items() if re.search(pattern, name)), None)
    published, own = (re.search(rf"\b({side})\b", name) for side in (f"{PUBLISHED}|base", OWN))
    side: Literal["", "own", "published"] = (
        "" if bool(published) == bool(own) else "own" if own else "published"
    )
    known = measure or side or is_repeat or name in ("value", "result")
    return Header(text, "figure" if known else "unknown", measure, side, is_repeat)


def measure_named(name: str) -> Measure | None:
    """What --measure gave."""
    found = next((measure for measure in RESULT_FIGURES if measure == name.lower().replace("-", "_")), None)
    if name and not found:
        raise InputError(f"--measure {name}: is not a measure.", suggest(name, RESULT_FIGURES))
    return found
