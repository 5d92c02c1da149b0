"""What a report says about the machine, the tool's version and the benchmark's settings."""

import re

from orchestrator.triage.names import words
from orchestrator.triage.report import Hints, Stated

_SYSTEMS = {
    "windows": r"windows|win ?(7|8|10|11|32|64)|powershell",
    "macos": r"mac ?os|os ?x|darwin|mac ?(book|mini|studio)?|imac",
    "linux": r"linux|ubuntu|debian|fedora|alpine|centos|rhel|nixos",
}
_ARCHITECTURES = {"arm64": r"arm64|aarch64|apple silicon|m[1-9]", "x86_64": r"x86 64|amd64|x64"}
# Digits first and a short alphabet: such a string can name a release, and no URL, path or option.
VERSION = r"\d{1,9}(?:\.\d{1,9}){1,4}(?:(?:a|b|rc|\.?post|\.?dev|-(?:alpha|beta|rc)\.?)\d{1,9})?"
_BARE_VERSION = re.compile(rf"(?<![\w.,])v?({VERSION})(?![\w%]|[.,]\d)")
_MAX_VERSIONS = 4
_ABOUT_THE_PUBLISHED = re.compile(r"\b(published|readme|reference|your|you)\b")
_CLAUSES = re.compile(r"[;!?•]|[.,] | but | while | whereas ")


def read_setting(label: str, value: str, stated: Stated, hints: Hints) -> None:
    """Reads one `label: value`, as in an issue form or the head of a summary."""
    name, tool = words(label), re.escape(words(hints.tool) or "tool")
    if re.fullmatch(rf"((tool|{tool}( mcp)?) )?(version|release)|tool|{tool}( mcp)?", name):
        for version in _BARE_VERSION.findall(value)[:1]:
            add_version(version, stated)
    elif name in ("os", "operating system", "environment", "platform", "system", "machine", "arch"):
        stated.os = _operating_system(words(value)) or stated.os
        stated.arch = _only_match(_ARCHITECTURES, words(value)) or stated.arch
    elif name == "line endings":
        endings = _only_match({"crlf": "crlf", "lf": "lf"}, words(value))
        stated.line_endings = "crlf" if endings == "crlf" else "lf" if endings else stated.line_endings
    else:
        _read_benchmark_setting(name, value, stated)


def _read_benchmark_setting(name: str, value: str, stated: Stated) -> None:
    if name == "tokenizer" and (tokenizer := re.search(r"\b[a-z]+\d+k_[a-z]+|\bgpt2\b", value.lower())):
        stated.tokenizer = tokenizer[0]
    elif name == "suite revision" and (
        revision := re.fullmatch(r"(?:sha256:)?([0-9a-f]{8,64})", value.lower())
    ):
        stated.suite_revisions = [revision[1]]
    elif name == "suite" and (suite := re.search(r"([\w.-]+) v(\d{1,9})\b", value, re.IGNORECASE)):
        stated.suite_id, stated.suite_version = suite.groups()
    elif name == "suite id":
        stated.suite_id = value
    elif name == "suite version" and value.isdecimal():
        stated.suite_version = value
    elif name in ("run profile", "limit") and (
        limit := re.search(r"top ([1-9]\d*) hits|^([1-9]\d*)$", value.lower())
    ):
        stated.limit = limit[1] or limit[2]


def read_run_description(text: str, stated: Stated) -> None:
    """The sentences with which samerun's own summaries describe a run."""
    if run := re.match(r"suite (\S+) v(\d+): .*, limit (\d+)\. tool ([^\s,]+)(.*)", text, re.IGNORECASE):
        stated.suite_id, stated.suite_version, stated.limit, stated.tool, releases = run.groups()
        for version in _BARE_VERSION.findall(releases):
            add_version(version, stated)
    stated.provisional |= "provisional, not fit to publish" in text.lower()


def read_prose(lines: list[str], stated: Stated, hints: Hints) -> None:
    """Fills in, from the reporter's sentences, what no labelled setting gave."""
    clauses = [clause for line in lines for clause in _CLAUSES.split(line.lower())]
    if not hints.is_reference:
        clauses = [c for c in clauses if not _ABOUT_THE_PUBLISHED.search(c) or re.search(r"\b(i|my)\b", c)]
    text = words(" ".join(clauses))
    stated.os = stated.os or _operating_system(text)
    stated.arch = stated.arch or _only_match(_ARCHITECTURES, text)
    if not stated.line_endings and re.search(
        r"\bautocrlf (is )?(false|input|off)\b|\b(no|not|without) crlf\b", text
    ):
        stated.line_endings = "lf"
    elif not stated.line_endings and re.search(r"\bcrlf\b|\bautocrlf (is )?(true|on)\b", text):
        stated.line_endings = "crlf"
    if re.search(r"\b(no|without) git\b|\bgit (is not|isn t|not) (installed|on|available)", text):
        stated.git = "absent"
    if not stated.versions:
        for clause in clauses:
            for match in _BARE_VERSION.finditer(clause):
                if _is_the_tools(match[1], words(clause[max(0, match.start() - 60) : match.start()]), hints):
                    add_version(match[1], stated)


def add_version(version: str, stated: Stated) -> None:
    if (
        re.fullmatch(VERSION, version)
        and version not in stated.versions
        and len(stated.versions) < _MAX_VERSIONS
    ):
        stated.versions.append(version)


def _is_the_tools(version: str, before: str, hints: Hints) -> bool:
    """Whether a version is the tool's, and not that of Python or the system."""
    if hints.tool and re.search(
        rf"\b{re.escape(words(hints.tool))}( mcp| cli)?( version| release)?( is)?$", before
    ):
        return True
    if re.search(r"(^|\b(tool|with|on|using|running|ran|used|at|is) )(version|release)( is)?$", before):
        return True
    if re.search(r"\b(python|node|go|git|pip|uv|tiktoken|samerun|macos|ubuntu|windows)( version)?$", before):
        return False
    return version.count(".") >= 2 and version.split(".")[:2] == hints.version.split(".")[:2]


def _operating_system(text: str) -> str:
    # WSL is Linux, whichever Windows it runs under.
    in_wsl = re.search(r"(?<!no )(?<!not )(?<!without )\bwsl ?\d?\b", text)
    return "linux" if in_wsl else _only_match(_SYSTEMS, text)


def _only_match(patterns: dict[str, str], text: str) -> str:
    found = [name for name, pattern in patterns.items() if re.search(rf"\b({pattern})\b", text)]
    return found[0] if len(found) == 1 else ""
