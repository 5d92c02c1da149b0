"""Counting in windows gives the count of the whole text."""

import random
from itertools import pairwise

import pytest

from orchestrator.corpus import contents
from orchestrator.parcels import build_parcel
from orchestrator.results.token_counter import TokenCounter
from orchestrator.results.vocabulary import TOKENIZER, token_counter
from orchestrator.run.baselines import count_matching_lines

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


def test_pieces_change_no_count_of_matching_lines():
    chance, queries = random.Random(0), [{"ab"}, {"aab", "b"}, {"zz"}, set()]
    for _ in range(300):
        text = "".join(chance.choices("aAbB \n\x0c", k=40))
        cuts = [0, *sorted(chance.choices(range(40), k=5)), 40]
        lines = text.lower().splitlines()
        expected = [sum(any(term in line for term in terms) for line in lines) for terms in queries]
        assert count_matching_lines([text[a:b] for a, b in pairwise(cuts)], queries) == expected


def test_a_file_is_read_in_blocks_that_split_no_character_or_line_end(monkeypatch):
    monkeypatch.setattr(contents, "_BLOCK_BYTES", 3)
    parcel = build_parcel(
        "corpus", lambda writer: writer.add_bytes("a", "é漢\r\n😀\r".encode() * 5 + b"\xe6")
    )
    assert dict(contents.read_texts(parcel)) == {"a": "é漢\n😀\n" * 5 + "\ufffd"}
    assert contents.texts_found_in(parcel, ["漢\r\n😀", "absent"]) == {"漢\r\n😀"}
