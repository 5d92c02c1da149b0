import gzip
import json

import pytest

from orchestrator import limits
from orchestrator.errors import InputError
from orchestrator.suites.data_files import read_data_file
from orchestrator.text import read_unpacked


def content_of(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return read_data_file(tmp_path / name).content


@pytest.mark.parametrize(
    "spelled",
    [
        "no",
        "on",
        "1.10",
        "010",
        "0x1f",
        "12:30",
        "1_000",
        "1e3",
        "2024-01-02",
        ".nan",
        "0" + "1" * 39,
        "7" * 40,
    ],
)
def test_yaml_keeps_a_value_that_another_type_would_spell_differently(tmp_path, spelled):
    assert content_of(tmp_path, "a.yaml", f"{spelled}: {spelled}") == {spelled: spelled}


def test_yaml_has_numbers_switches_merges_and_several_documents(tmp_path):
    text = "base: &base {a: 8192, b: 1.5}\n2048: {<<: *base, b: false, c: ~}\n---\n- x\n---\n"
    first = {"base": {"a": 8192, "b": 1.5}, "2048": {"a": 8192, "b": False, "c": None}}
    assert content_of(tmp_path, "a.yml", text) == [first, ["x"]]


def alias_bomb(first, copies):
    lines = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, copies)]
    return "\n".join([f"a0: &a0 {first}", *lines])


BAD_FILES = {
    "bomb.yaml": (alias_bomb("[]", 12), "passes the limit of 1,000,000 values"),
    "wide.yaml": (alias_bomb("x" * 100_000, 5), "32 MiB"),
    "loop.yaml": ("&a [*a]", "contains itself"),
    "deep.yaml": ("- " * 101 + "x", "nested more than 100 levels"),
    "code.yaml": ("a: 1\nb: !!python/name:os.getcwd", "line 2: is not valid YAML"),
    "tag.yaml": ("a: !!int x", "is not valid YAML"),
    "twice.yaml": ("a: 1\nb: 2\na: 3", "line 3: is not valid YAML: the key `a` stands twice"),
    "twice.jsonl": ('{}\n{"a": 1, "a": 2}', "line 2: is not valid JSON: the key `a` stands twice"),
    "cut.jsonl": ('{"a": 1}\n\n{"a": ', "line 3: is not valid JSON"),
    "deep.json": ("[" * 100_000, "nested too deeply"),
    "long.csv": ("id,text\n1,a\n2,b, or c", "line 3: has 3 cells"),
    "open.csv": ('id,text\n1,"a\n2,b', "line 2: is not valid CSV"),
    "twice.csv": ("id,id\n1,2", "two columns are named `id`"),
    "joined.csv": ("id,text\n1,a\nid,text\n2,b", "line 3: repeats the names"),
    "cut.json.gz": (gzip.compress(b"[1, 2, 3]")[:-9], "damaged gzip"),
    "empty.toml": (" \n", "is empty"),
    "labels.txt": ("[]", "format cannot be told"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_named_with_its_fault(tmp_path, name):
    text, fault = BAD_FILES[name]
    with pytest.raises(InputError) as caught:
        content_of(tmp_path, name, text)
    assert name in caught.value.problem and fault in caught.value.problem and caught.value.remedy


def test_the_limit_holds_for_the_unpacked_size(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(bytes(limits.MIB + 1)))
    with pytest.raises(InputError, match="unpacks to more than the limit of 1 MiB"):
        read_unpacked(tmp_path / "a.gz", limits.MIB)


@pytest.mark.parametrize("delimiter", ",;\t")
def test_csv_as_spreadsheets_save_it(tmp_path, delimiter):
    text = 'sep=|\r\nid| text\r\n007|"a, b; ""c""\r\nd"\r\n|\r\n8|\r\n'.replace("|", delimiter)
    rows = [{"id": "007", "text": 'a, b; "c"\nd'}, {"id": "8", "text": None}]
    assert content_of(tmp_path, "a.CSV", text.encode("utf-8-sig")) == rows


def test_json_lines_may_be_named_json_and_hold_line_separators(tmp_path):
    rows = [{"text": "a\u2028b"}, {"text": "c"}]
    assert (
        content_of(tmp_path, "a.json", "\n".join(json.dumps(row, ensure_ascii=False) for row in rows)) == rows
    )
