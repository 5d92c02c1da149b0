"""The options that several commands share."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from orchestrator.catalog import Section


class Format(str, Enum):
    text = "text"
    markdown = "markdown"
    html = "html"
    json = "json"


def _names_of(section: Section) -> Callable[[str], list[str]]:
    """Completes a name in the shell."""

    def complete(incomplete: str) -> list[str]:
        from orchestrator.catalog import available

        return [name for name in available(section) if name.startswith(incomplete)]

    return complete


FormatOption = Annotated[Format, typer.Option("--format", help="How to show it.", case_sensitive=False)]
SuiteOption = Annotated[
    str | None,
    typer.Option(
        "--suite", autocompletion=_names_of("suites"), metavar="NAME|FILE", help="The suite. [default: demo]"
    ),
]
ToolOption = Annotated[
    str | None,
    typer.Option(
        "--tool",
        autocompletion=_names_of("tools"),
        metavar="NAME|FILE[@VERSION]",
        help="The tool, at a release or git revision if you wish. [default: embedded]",
    ),
]
ToolOptionsOption = Annotated[
    list[str] | None, typer.Option("--tool-option", metavar="K=V", help="Set one of the tool's options.")
]
PlatformOption = Annotated[
    str | None,
    typer.Option(
        "--platform",
        autocompletion=_names_of("platforms"),
        metavar="NAME|FILE",
        help="Where to run. [default: local]",
    ),
]
PlatformsOption = Annotated[
    list[str] | None,
    typer.Option(
        "--platform",
        autocompletion=_names_of("platforms"),
        metavar="NAME|FILE",
        help="Where to run; repeat it for each. [default: local]",
    ),
]
ProfileOption = Annotated[
    str | None,
    typer.Option(
        "--profile",
        metavar="NAME",
        help="Cold indexes/warm indexes/searches: default (1/3/5), ci (1/1/1), quick (1/0/1) or untimed.",
    ),
]
VaryOption = Annotated[
    list[str] | None,
    typer.Option(
        "--vary",
        metavar="K=V",
        help="Imitate a condition, such as walk-order=ntfs, line-endings=crlf, git=absent or hash-seed=7.",
    ),
]
ShardOption = Annotated[
    str | None, typer.Option("--shard", metavar="I/N", help="Run every Nth repository, from the Ith.")
]
LabelOption = Annotated[
    str | None, typer.Option("--label", metavar="NAME", help="Another name for the one platform.")
]
ResumeOption = Annotated[
    bool, typer.Option("--resume", help="Keep what an earlier run of the same plan measured.")
]
ReferenceOption = Annotated[
    Path | None, typer.Option("--reference", metavar="FILE", help="The result to compare against.")
]
FailOnOption = Annotated[
    list[str] | None,
    typer.Option(
        "--fail-on",
        metavar="GATE",
        help="Also exit 1 for this: tie-break, same-hits, missing, not-comparable or tokens; in diff, slower.",
    ),
]
AllowOption = Annotated[
    list[str] | None,
    typer.Option("--allow", metavar="better", help="Pass real changes that lower no metric of their row."),
]
ExpectOption = Annotated[
    list[str] | None,
    typer.Option(
        "--expect", metavar="NAME", help="A platform that must be there; it is named if it is absent."
    ),
]
MetricsOption = Annotated[
    list[str] | None,
    typer.Option(
        "--metric",
        metavar="NAME",
        help="Also report this: ndcg@K, recall@K, precision@K, hit@K, mrr@K or map. Repeat it for each.",
    ),
]
QrelsOption = Annotated[
    Path | None, typer.Option("--qrels", metavar="FILE", help="Labels for TREC run files.")
]
