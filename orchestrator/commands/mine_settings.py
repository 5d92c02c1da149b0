from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from orchestrator.commands.options import Argument, Flag, PathName, Settings


@dataclass(frozen=True, kw_only=True)
class SuiteMineSettings(Settings):
    repositories: Annotated[
        Sequence[str],
        Argument("REPOSITORY...", "A folder, a git URL or OWNER/NAME on GitHub. Add @REVISION to end there."),
    ]
    queries: Annotated[int, Flag("N", "How many queries from each repository. [default: 100]", minimum=1)] = (
        100
    )
    out: Annotated[
        PathName | None, Flag("FILE", "The suite to write, TOML or JSON. [default: suites/NAME-mined.toml]")
    ] = None
