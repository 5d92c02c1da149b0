"""The user's project: where it is, and the defaults in its samerun.toml or pyproject.toml."""

from __future__ import annotations

from pathlib import Path

import msgspec

from orchestrator.documents import read_document


class Config(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Defaults for the command line. Paths are relative to the file that holds them."""

    suite: str = "demo"
    tool: str = "embedded"
    platforms: list[str] = msgspec.field(default_factory=lambda: ["local"])
    profile: str = "default"
    tool_options: dict[str, str | int | float | bool] = {}
    reference: str | None = None
    reference_optional: bool = False
    out: str = "samerun-results"
    fail_on: list[str] = []
    allow: list[str] = []
    min: dict[str, float] | list[str] = {}
    min_each: dict[str, float] | list[str] = {}
    max_drop: dict[str, float] | list[str] = {}
    slower_ratio: float = 1.2
    metrics: list[str] = []
    token_saving: bool = True


class Project(msgspec.Struct, frozen=True):
    root: Path
    config: Config


def config_in(folder: Path) -> Config | None:
    if (own := folder / "samerun.toml").is_file():
        return read_document(own, allow_empty=True).convert(Config)
    shared = folder / "pyproject.toml"
    if shared.is_file() and b"samerun" in shared.read_bytes():
        document = read_document(shared)
        tools = document.data.get("tool", {})
        if not isinstance(tools, dict):
            raise document.error("tool", "is not a table.", "Put samerun's keys under [tool.samerun].")
        if (table := tools.get("samerun")) is not None:
            return document.convert(Config, table, "tool.samerun")
    return None


def find_project() -> Project:
    """The nearest configured folder at or above the current one, without leaving its git repository."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (config := config_in(folder)) is not None:
            return Project(folder, config)
        if (folder / ".git").exists():
            break
    return Project(here, Config())
