"""Run files as people have them: gzipped, in three columns, and long."""

import gzip
import random
import tracemalloc

import pytest

from orchestrator.errors import InputError
from orchestrator.results import run_lines
from orchestrator.results.opening import open_result
from orchestrator.results.store import load_result, load_results

TREC = "q1 Q0 b 1 2.5 tag\nq1 Q0 a 2 1.5 tag\nq2 Q0 c 1 0.5 tag\n"
MARCO = "q1\ta\t2\nq1\tb\t1\nq2\tc\t1\n"


def saved(folder, content, name="run.tsv"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def documents(result):
    return {query.id: [hit.path for hit in query.hits] for _, query in result.rows()}


@pytest.mark.parametrize(
    "text",
    [
        TREC,
        TREC.replace(" 1 ", " 1.0 "),
        MARCO,
        "qid\tpid\trank\n" + MARCO,
        "# made by x\n\n" + MARCO.strip(),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_run_is_read_however_it_was_saved(tmp_path, text, encoding, pack):
    run = saved(tmp_path, pack(text.replace("\n", "\r\n").encode(encoding)), "bm25.txt.gz")
    qrels = saved(tmp_path, pack(b"q1 0 a 1\nq2 0 c 1\n"), "qrels")
    result = open_result(run, qrels=qrels)
    assert documents(result) == {"q1": ["b", "a"], "q2": ["c"]}
    assert (result.platform.name, result.quality.mrr) == ("bm25", 0.75)


def test_three_columns_have_no_scores_invented_for_them(tmp_path):
    result = load_result(saved(tmp_path, "q a 0\nq b 1\n"))
    assert [(hit.path, hit.score) for _, query in result.rows() for hit in query.hits] == [
        ("a", None),
        ("b", None),
    ]


def test_a_folder_of_gzipped_runs_is_read(tmp_path):
    saved(tmp_path, gzip.compress(TREC.encode()), "a.trec.gz")
    assert [result.platform.name for result in load_results([tmp_path])] == ["a"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("q a 1\nq b 3\n", "line 2: has rank 3 for q where 2 is due"),
        ("q a 1\nq b 1\n", "line 2: has rank 1 for q where 2 is due"),
        ("q a 12.5\nq b 3.25\n", "line 1: `12.5` is not a rank"),
        ("q Q0 a 1.0 2 tag\nq Q0 b nan 1 tag\n", "line 2: `nan 1` is not a rank"),
        ("q,a,1\n", "does not start like a run"),
        ("q a 1\nq b c 2\n", "line 2: has 4 fields"),
        ("q a 1\nr a 1\nq a 2\n", "line 3: ranks a again for q"),
        ("q Q0 a 1 2 tag q\nQ0 b 2 1 tag\n", "line 2: has 5 of"),
        (TREC.encode() + b"q2 Q0 caf\xe9 2 0 tag\n", "line 4: is not valid UTF-8"),
        (gzip.compress(TREC.encode())[:-6], "damaged gzip"),
    ],
)
def test_a_run_that_cannot_be_read_rightly_is_refused(tmp_path, content, words):
    with pytest.raises(InputError, match=words):
        load_result(saved(tmp_path, content))


def test_the_limit_holds_for_the_unpacked_run(tmp_path, monkeypatch):
    monkeypatch.setenv("SAMERUN_RESULT_MIB", "1")
    with pytest.raises(InputError, match="limit of 1 MiB"):
        load_result(saved(tmp_path, gzip.compress(TREC.encode() + b"#" * 99 + (b"\n" + b"#" * 99) * 11_000)))


def test_blocks_of_any_size_read_alike(tmp_path, monkeypatch):
    chance = random.Random(0)
    lines = [f"q{number % 3} Q0 d#{number} 1 {chance.randint(1, 9)} tag\n" for number in range(200)]
    lines[50:50] = ["\n", "#q0 Q0 comment 1 99 tag\n", "q0 Q0 wide 1 5 tag and more\n"]
    path = saved(tmp_path, "".join(lines))
    whole = load_result(path)
    monkeypatch.setattr(run_lines, "_BLOCK_CHARACTERS", 40)
    assert load_result(path) == whole
    assert sum(map(len, documents(whole).values())) == 201
    with pytest.raises(InputError, match="line 204: ranks d#0 again"):
        load_result(saved(tmp_path, "".join(lines) + lines[0]))


def test_reading_a_small_file_takes_little_memory_whatever_the_limit(tmp_path):
    run, qrels = saved(tmp_path, TREC), saved(tmp_path, gzip.compress(b"q1 0 a 1\n"), "qrels")
    tracemalloc.start()
    try:
        open_result(run, qrels=qrels)
        assert tracemalloc.get_traced_memory()[1] < 16_000_000
    finally:
        tracemalloc.stop()
