"""Counting the tokens of a text of any size in bounded memory."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tiktoken import Encoding

_WINDOW_CHARACTERS = 1 << 17
# What follows a window can change its last few tokens, so this many are left for the next one.
_OVERLAP_TOKENS = 256


class TokenCounter:
    """Counts a text's tokens piece by piece, to save memory.

    The total is the same as from encoding it all at once, which takes 15 to 50 times the text's size in memory.
    """

    def __init__(self, encoding: Encoding, window: int = _WINDOW_CHARACTERS) -> None:
        # `encode` would raise on source code that holds "<|endoftext|>".
        self._encode, self._decode = encoding.encode_ordinary, encoding.decode
        self._window = window

    def __call__(self, text: str) -> int:
        return self.in_pieces([text])

    def in_pieces(self, pieces: Iterable[str]) -> int:
        total, waiting = 0, ""
        for piece in pieces:
            for start in range(0, len(piece), self._window):
                if len(waiting) >= self._window:
                    counted, waiting = self._count_start(waiting)
                    total += counted
                waiting += piece[start : start + self._window]
        return total + len(self._encode(waiting))

    def _count_start(self, text: str) -> tuple[int, str]:
        """Counts the tokens in most of `text`, a chunk of a longer text. Returns the count and the uncounted tail.

        The tail is left for the next chunk, since what follows may change its tokens. The cut itself changes no token.
        """
        tokens = self._encode(text)
        for count in range(len(tokens) - _OVERLAP_TOKENS, 0, -1):
            rest = self._decode(tokens[count:])
            if self._encode(rest) == tokens[count:]:
                return count, rest
        return 0, text
