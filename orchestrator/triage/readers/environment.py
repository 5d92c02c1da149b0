"""What a report says about the machine, the tool's version and the benchmark's settings."""

import re

from orchestrator.triage.names import only, words
from orchestrator.triage.report import Hints, Stated

_SYSTEMS = {
    "windows": r"windows|win ?(7|8|10|11|32|64)|powershell",
    "macos": r"mac ?os|os ?x|darwin|mac ?(book|mini|studio)?|imac",
    "linux": r"linux|ubuntu|debian|fedora|alpine|centos|rhel|nixos",
}
NOT_STATED = r"|n a|na|none|null|unknown"
_ARCHITECTURES = {"arm64": r"arm64|aarch64|apple silicon|m[1-9]", "x86_64": r"x86 64|amd64|x64"}
# Deliberately strict, so that a version from a report can never be a URL, a path or a command-line option.
VERSION = r"\d{1,9}(?:\.\d{1,9}){1,4}(?:(?:a|b|rc|\.?post|\.?dev|-(?:alpha|beta|rc)\.?)\d{1,9})?"
# What `git describe` adds. Such a build is no release.
_BUILD = r"(?:-\d{1,6}-g[0-9a-f]{4,40})?(?:-dirty)?"
ANY_VERSION = VERSION + _BUILD
_BARE_VERSION = re.compile(rf"(?<![\w.,])v?({ANY_VERSION})(?![\w%]|[.,]\d)")
_MEASURED_WITH = re.compile(
    r"\b(?:measured|benchmarked|run|results?|produced) (?:with|using|for|of|at) "
    rf"(?:version |release |(?!python|node)([a-z][\w.-]*?)(?:-mcp|-cli)? )?v?({ANY_VERSION})"
)
_ABOUT_THE_PUBLISHED = re.compile(r"\b(published|readme|reference|your|you)\b")
_CLAUSES = re.compile(r"[;!?•\n]|[.,] | but | while | whereas ")


def read_setting(label: str, value: str, stated: Stated, hints: Hints) -> None:
    """Stores one `label: value` of a user's report in `stated`, if it is a known setting such as `OS: Windows`."""
    name, tool, lower = words(label), re.escape(words(hints.tool) or "tool"), value.lower()
    if re.fullmatch(rf"((tool|{tool}( mcp)?) )?(version|release)|tool|{tool}( mcp)?", name):
        add_version("".join(_BARE_VERSION.findall(value)[:1]), stated)
    elif name in ("os", "operating system", "environment", "platform", "system", "machine", "arch"):
        stated.os = _operating_system(words(value)) or stated.os
        stated.arch = _only_match(_ARCHITECTURES, words(value)) or stated.arch
    elif re.fullmatch("(upstream |git )?(commit|head|sha)", name):
        stated.lacks_commit |= bool(re.fullmatch(rf"({NOT_STATED})( .+)?", words(value)))
    elif name == "line endings":
        stated.line_endings = _only_match({"crlf": "crlf", "lf": "lf"}, words(value)) or stated.line_endings
    elif name == "tokenizer" and (tokenizer := re.search(r"\b[a-z]+\d+k_[a-z]+|\bgpt2\b", lower)):
        stated.tokenizer = tokenizer[0]
    elif name == "suite revision" and (revision := re.fullmatch(r"(?:sha256:)?([0-9a-f]{8,64})", lower)):
        stated.suite_revisions = [revision[1]]
    elif name == "suite" and (suite := re.search(r"(?i)([\w.-]+) v(\d{1,9})\b", value)):
        stated.suite_id, stated.suite_version = suite.groups()
    elif name == "suite id" or (name == "suite version" and value.isdecimal()):
        setattr(stated, name.replace(" ", "_"), value)
    elif name in ("run profile", "limit") and (top := re.search(r"top ([1-9]\d*) hits|^([1-9]\d*)$", lower)):
        stated.limit = top[1] or top[2]


def read_run_description(text: str, stated: Stated) -> None:
    """Stores the suite, limit, tool and version in `stated`, if `text` is the line of samerun's output that has them.

    That line reads like "Suite demo v1: 1 repository, 3 queries, limit 10. Tool mytool 1.2".
    """
    if run := re.match(r"(?i)suite (\S+) v(\d+): .*, limit (\d+)\. tool ([^\s,]+)(.*)", text):
        stated.suite_id, stated.suite_version, stated.limit, stated.tool, releases = run.groups()
        for version in _BARE_VERSION.findall(releases):
            add_version(version, stated)


def read_prose(lines: list[str], stated: Stated, hints: Hints) -> None:
    """Looks in the sentences of a user's report for their system, tool version, line endings and whether git is there.

    It stores them in `stated`, but keeps a system, version or line ending that a `label: value` line gave already.
    """
    prose = "\n".join(lines)
    stated.provisional |= "provisional, not fit to publish" in prose.lower()
    clauses = _CLAUSES.split(prose.lower())
    if not hints.is_reference:
        clauses = [c for c in clauses if not _ABOUT_THE_PUBLISHED.search(c) or re.search(r"\b(i|my)\b", c)]
    elif named := _MEASURED_WITH.search(prose.lower()):
        stated.tool, stated.versions = stated.tool or named[1] or "", stated.versions or [named[2]]
    text = words(" ".join(clauses))
    stated.os = stated.os or _operating_system(text)
    stated.arch = stated.arch or _only_match(_ARCHITECTURES, text)
    if re.search(r"\bautocrlf (is )?(false|input|off)\b|\b(no|not|without) crlf\b|\blf checkout", text):
        stated.line_endings = stated.line_endings or "lf"
    elif re.search(r"\bcrlf\b|\bautocrlf (is )?(true|on)\b", text):
        stated.line_endings = stated.line_endings or "crlf"
    if re.search(r"\b(no|without) git\b|\bgit (is not|isn t|not) (installed|on|available)", text):
        stated.git = "absent"
    for match in [] if stated.versions else [found for c in clauses for found in _BARE_VERSION.finditer(c)]:
        if _is_the_tools(match[1], words(match.string[max(0, match.start() - 60) : match.start()]), hints):
            add_version(match[1], stated)


def add_version(version: str, stated: Stated) -> None:
    if re.fullmatch(ANY_VERSION, version) and version not in stated.versions and len(stated.versions) < 4:
        stated.versions.append(version)


def _is_the_tools(version: str, before: str, hints: Hints) -> bool:
    """Whether a version number in a sentence is the tool's and not, say, Python's, judging by the words `before` it."""
    named = rf"\b{re.escape(words(hints.tool) or 'tool')}( mcp| cli)?( version| release)?( is)?$"
    if re.search(rf"{named}|(^|\b(with|on|using|running|ran|used|at|is) )(version|release)( is)?$", before):
        return True
    if re.search(r"\b(python|node|go|git|pip|uv|tiktoken|samerun|macos|ubuntu|windows)( version)?$", before):
        return False
    if not hints.version:
        return version.count(".") >= 2 and bool(re.search(r"(^|\b(on|with|using|running|ran))$", before))
    return version.count(".") >= 2 and version.split(".")[:2] == hints.version.split(".")[:2]


def _operating_system(text: str) -> str:
    # WSL is Linux, whichever Windows it runs under.
    in_wsl = re.search(r"(?<!no )(?<!not )(?<!without )\bwsl ?\d?\b", text)
    return "linux" if in_wsl else _only_match(_SYSTEMS, text)


def _only_match(patterns: dict[str, str], text: str) -> str:
    return only(name for name, pattern in patterns.items() if re.search(rf"\b({pattern})\b", text))
