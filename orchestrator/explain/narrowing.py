"""Narrowing a set of changes that reproduces a row to one in which every change is needed."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def _without_needless(kept: tuple[T, ...], reproduces: Callable[[tuple[T, ...]], bool]) -> tuple[T, ...]:
    size = len(kept) // 2
    while len(kept) > 1:
        smaller = (kept[:start] + kept[start + size :] for start in range(0, len(kept), size))
        if found := next((each for each in smaller if each and reproduces(each)), None):
            kept, size = found, min(size, max(1, len(found) // 2))
        elif size == 1:
            break
        else:
            size //= 2
    return kept


def narrow(changes: tuple[T, ...], reproduces: Callable[[tuple[T, ...]], bool]) -> tuple[T, ...]:
    """A subset that was seen to reproduce, and was seen not to without any one of its members.

    `changes` reproduces and the empty set does not. Most rows have one cause, so a half that fails is taken
    to convict the other without a test: one cause among 2**n takes at most n + 1 tests.
    """
    suspects = known = changes
    while len(suspects) > 1:
        middle = len(suspects) // 2
        if reproduces(suspects[:middle]):
            suspects = known = suspects[:middle]
        else:
            suspects = suspects[middle:]
    return suspects if reproduces(suspects) else _without_needless(known, reproduces)
