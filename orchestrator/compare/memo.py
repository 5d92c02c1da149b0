"""Saves repeating work for each platform of a matrix, since most of them give a query the same answer."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")
# Looking through more would cost more than it saves.
_MOST_FOR_A_QUERY = 16


class Memo(Generic[T]):
    """Remembers what was worked out from each distinct answer to a query.

    Unlike `functools.cache`, it compares inputs and does not hash them, so they may be lists of hits. That is quick,
    because loaded results share the objects of equal answers.
    """

    def __init__(self) -> None:
        self._known: defaultdict[Hashable, list[tuple[object, T]]] = defaultdict(list)

    def get(self, query: Hashable, inputs: object, work_out: Callable[[], T]) -> T:
        """The value of `work_out()`. `inputs` must hold all that it depends on, and must not change later."""
        known = self._known[query]
        for earlier, value in known:
            if earlier == inputs:
                return value
        value = work_out()
        if len(known) < _MOST_FOR_A_QUERY:
            known.append((inputs, value))
        return value

    def clear(self) -> None:
        self._known.clear()
