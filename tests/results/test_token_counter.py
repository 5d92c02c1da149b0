"""Counting in windows gives the count of the whole text."""

import random

import pytest

from orchestrator.results.token_counter import TokenCounter
from orchestrator.results.vocabulary import TOKENIZER, token_counter

PARTS = [
    "a",
    "ab",
    "Word",
    "1",
    "42",
    " ",
    "\t",
    "\n",
    "\r\n",
    "=",
    "'",
    "'s",
    ",",
    "漢",
    "。",
    "é",
    "😀",
    "\udcff",
]


@pytest.fixture(scope="module")
def encoding(vocabulary):
    import tiktoken

    assert token_counter() is not None
    return tiktoken.get_encoding(TOKENIZER)


@pytest.mark.parametrize("seed", range(4))
def test_windows_change_no_count(encoding, seed):
    chance = random.Random(seed)
    for _ in range(25):
        # Few parts and long runs of one, since those leave the tokenizer no place to start afresh.
        parts, longest = chance.sample(PARTS, chance.randint(1, 5)), chance.choice([1, 5, 3000])
        text = ""
        while len(text) < 8000:
            text += chance.choice(parts) * chance.randint(1, longest)
        cut = chance.randrange(len(text))
        counter = TokenCounter(encoding, window=chance.randint(500, 3000))
        assert counter.in_pieces([text[:cut], text[cut:]]) == len(encoding.encode_ordinary(text)), parts


def test_a_run_of_spaces_that_the_tokenizer_cannot_take_at_once(encoding):
    assert TokenCounter(encoding)(" " * (128 * 8000 + 1) + "x") == 8001
