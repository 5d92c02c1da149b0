"""The keys that every kind of platform has. See docs/platforms.md."""

from __future__ import annotations

from typing import Annotated, Literal

import msgspec

# A platform's name becomes a file name and the name of a CI artifact.
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._+-]*$"


class Platform(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="kind"):
    name: Annotated[str, msgspec.Meta(pattern=NAME_PATTERN)]
    description: str = ""
    os: Literal["linux", "macos", "windows"] | None = None
    arch: str | None = None
    python: str | None = None
    workdir: str | None = None
    optional: bool = False
    vary: dict[str, str | int] = {}

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)


class LocalPlatform(Platform, frozen=True, kw_only=True, tag="local"):
    pass
