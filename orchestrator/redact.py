"""Keeping paths, names and secrets of a machine out of results, which people post in public."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

ROOT = "<root>"

_URL_PASSWORD = re.compile(r"(?<=://)[^/@\s]*:[^/@\s]*@|(?:(?<=https://)|(?<=http://))[^/@\s]+@")


def without_credentials(text: str) -> str:
    """`text` with the passwords and tokens taken out of its URLs."""
    return _URL_PASSWORD.sub("", text)


class Placeholders:
    """Replaces a run's paths, however a tool spells them, with names that are the same on every machine."""

    def __init__(self, places: Mapping[str, str]) -> None:
        self._names: dict[str, str] = {}
        for name, path in places.items():
            if len(path) > 3:
                for spelling in (path, path.replace("\\", "/")):
                    escaped = json.dumps(spelling)[1:-1]
                    for form in (
                        spelling,
                        spelling.replace("\\", "\\\\"),
                        escaped,
                        escaped.replace("/", "\\/"),
                    ):
                        self._names.setdefault(form, name)
        # A bare name, such as a host's, must not match the end of a word. A path may follow an escape like \n.
        forms = [
            re.escape(form) if re.search(r"[/\\]", form) else rf"\b{re.escape(form)}"
            for form in sorted(self._names, key=len, reverse=True)
        ]
        self._pattern = re.compile(f"(?:{'|'.join(forms) or '(?!)'})(?![A-Za-z0-9_])")

    def apply(self, text: str) -> str:
        return self._pattern.sub(lambda found: self._names[found[0]], text)


def public(text: str) -> str:
    """A message or setting from the controller, without its home folder or credentials."""
    return Placeholders({"~": str(Path.home())}).apply(without_credentials(text))


def shown_path(path: Path) -> str:
    """From the current folder if it is inside that or would name the user, because summaries get posted."""
    path = path.absolute()
    # Not `~`, which a shell leaves alone after `recorded:`.
    names_the_user = public(str(path)) != str(path) and path.anchor == Path.cwd().anchor
    return (
        Path(os.path.relpath(path)) if names_the_user or path.is_relative_to(Path.cwd()) else path
    ).as_posix()
