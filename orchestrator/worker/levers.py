"""The target's part of each condition: how it is imitated for the tool, and how it is observed.

Those that shape the staged corpus or PATH take effect where these are made.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .sandbox import Sandbox


def _set_hash_seed(sandbox: Sandbox, seed: str) -> None:
    sandbox.env["PYTHONHASHSEED"] = seed


def _set_encoding(sandbox: Sandbox, encoding: str) -> None:
    sandbox.env.update(SAMERUN_ENCODING=encoding, PYTHONIOENCODING=encoding, PYTHONUTF8="0")


# By the condition's name. The definition's own `env` comes later, and so wins.
LEVERS: dict[str, Callable[[Sandbox, str], None]] = {"hash-seed": _set_hash_seed, "encoding": _set_encoding}
# What the tool meets, whether or not it was asked for; None where that cannot be told.
OBSERVERS: dict[str, Callable[[Sandbox], str | None]] = {
    "hash-seed": lambda sandbox: sandbox.env.get("PYTHONHASHSEED"),
}


def observe(sandbox: Sandbox) -> dict[str, str]:
    return {name: value for name, observer in OBSERVERS.items() if (value := observer(sandbox)) is not None}
