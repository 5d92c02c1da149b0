"""Finding suites, tools, platforms and templates by name. The project's own shadow the built-in ones."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

from orchestrator.config import find_project
from orchestrator.errors import InputError, suggest

Section = Literal["suites", "tools", "platforms", "templates"]

PACKAGE = Path(__file__).parent
_SUFFIXES = (".toml", ".json")


def builtin_folder(relative: str) -> Path:
    # A checkout keeps these files beside the package; the wheel carries them inside it.
    inside = PACKAGE / "builtin"
    return (inside if inside.is_dir() else PACKAGE.parent) / relative


def search_path(section: Section) -> list[Path]:
    return [find_project().root / section, builtin_folder(section)]


def available(section: Section) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for folder in search_path(section):
        for suffix in _SUFFIXES:
            for path in sorted(folder.glob(f"*{suffix}")):
                if not path.name.startswith(".") and not path.stem.endswith(".lock"):
                    found.setdefault(path.stem, path)
    return dict(sorted(found.items()))


def defined_in_project(section: Section) -> list[str]:
    return [name for name, path in available(section).items() if path.parent == search_path(section)[0]]


def locate(section: Section, name_or_path: str) -> Path:
    known = available(section)
    if name_or_path in known:
        return known[name_or_path]
    for path in (Path(name_or_path), find_project().root / name_or_path):
        # A suite may be a BEIR folder.
        if path.is_file() or (section == "suites" and name_or_path and path.is_dir()):
            return path
    noun = section.removesuffix("s")
    if Path(name_or_path).suffix.lower() in _SUFFIXES or Path(name_or_path).name != name_or_path:
        raise InputError(f"{name_or_path}: there is no such {noun} file.", "Check the path.")
    raise InputError(f"There is no {noun} named `{name_or_path}`.", suggest(name_or_path, known))
