"""Works out what a pasted table's column header or row label names: a key, a measure, a setting or an owner."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from orchestrator.triage.measures import measure_in, metric_in
from orchestrator.triage.names import words
from orchestrator.triage.readers.wording import REPEAT, says, side_in

Role = Literal[
    "repo", "query", "query_id", "method", "platform", "label", "commit", "complete", "top_hit", "setting", "error",
    "status", "delta", "figure", "other", "unknown",
]  # fmt: skip
KEYS: frozenset[Role] = frozenset({"repo", "query", "query_id", "method", "platform", "label"})
# Names whose number is a setting or a version, however much it looks like a metric.
SETTINGS = (
    r"k1?|b|alpha|beta|lambda|temperature|threshold|tolerance|lr|weights?|overlap|seed|batch|size|dims?|port|jobs|loss"
    r"|threads|workers|version|release|v|build|python|node|go|rust|java|git|pip|uv|npm|cuda|driver|(?:py)?torch|numpy"
    r"|transformers|tiktoken|samerun|glibc|kernel|mac ?os|os|ubuntu|debian|fedora|alpine|windows|linux|wsl|docker|gcc"
)

_ROLES: dict[Role, str] = {
    "repo": r"(repo|repos|repository|project|corpus|codebase|data ?sets?|benchmark|collection)( name| id)?",
    "query_id": r"(query |task |q)?id",
    "query": r"(repo |repository )?(search )?(query|task|question)( text| name)?|text|search term",
    "method": r"(method|model|system|retriever|tool|approach|engine|variant|config(uration)?)( name)?",
    "platform": r"platform( name)?|machine|runner",
    "label": r"metrics?|measure|figure|item|field|run|repeat|source|who",
    "commit": r"(upstream |pinned )?(commit|head)|(upstream )?sha|git head",
    "complete": r"(corpus )?complete(ness)?",
    "top_hit": r"(top|first) hit",
    "setting": r"(.* )?version|(tool )?release|suite( id)?|os|operating system|arch(itecture)?|tokenizer",
    "error": r"errors?|failed queries",
    "status": r"status",
    "delta": r"(.* )?(δ|delta|diff|difference|change|gap|deviation)( .*)?",
    "other": r"(.* )?(std(ev|dev)?|sd|spread|interval)( .*)?|p( value)?|ci( \d+)?",
}
UNITS = (
    r"ms|s|secs?|seconds|time|duration|elapsed|latency|p\d\d|qps|bytes|[kmg]i?b|memory|cost|usd|std\w*|p|ci"
)
_NO_RESULT = (
    rf"(.* )?({UNITS}|notes?|date|verdict|cpu|language|modes?|cold|warm|max|limit|budget|expected hits?)( .*)?"
    r"|n|no|nr|rows?|index|moved|from ties|real|unknown|(tie|real) tokens|wins|losses"
    rf"|grep (grep|read|files|match) .*|stable (search|fetch).*|files accepted|{SETTINGS}"
)


@dataclass(frozen=True)
class Header:
    text: str
    role: Role
    measure: str = ""
    side: Literal["", "own", "published"] = ""
    is_repeat: bool = False

    @property
    def name(self) -> str:
        """The header's words without case or punctuation.

        A metric that samerun does not know is compared by this name.
        """
        return words(self.text)


@lru_cache(maxsize=1024)
def read_header(text: str) -> Header:
    name = words(re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", text))
    if not name:
        return Header(text, "delta" if text in ("%", "±", "+/-") else "other" if text else "unknown")
    for role, pattern in _ROLES.items():
        if re.fullmatch(pattern, name):
            return Header(text, role)
    if re.fullmatch(_NO_RESULT, name) and not (metric_in(text) or says("windows|linux|mac ?os|ubuntu", name)):
        return Header(text, "other")
    measure, is_repeat = measure_in(text), says(REPEAT, name)
    side = side_in(name) or ("own" if is_repeat else "")
    known = measure or side or is_repeat or name in ("value", "result")
    return Header(text, "figure" if known else "unknown", measure, side, is_repeat)
