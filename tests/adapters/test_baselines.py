import pytest
import tiktoken

from tests.adapters.support import adapter_tool, rows

FILES = {
    "most.py": "Alpha\nalpha alpha\nBETA\n",
    "a_tied.py": "alpha\r\nbeta\r\n",
    "b_tied.py": "beta one\nbeta two\n# <|endoftext|>\n",
    "c_tied.py": "alpha\nalpha\n" + "padding\n" * 50,
    "none.py": "gamma\n",
    "notes.txt": "alpha\n" * 9,
    "image.png": b"\x89PNG\0alpha\n",
}
QUERIES = [{"id": "both", "text": "ALPHA beta"}, {"id": "absent", "text": "zeta"}]
SOURCES = ["most.py", "a_tied.py", "b_tied.py", "c_tied.py"]


def tokens(text):
    return len(tiktoken.get_encoding("cl100k_base").encode_ordinary(text))


def read(*names):
    return sum(tokens(FILES[name].replace("\r\n", "\n")) for name in names)


@pytest.mark.parametrize(
    ("source", "indexed", "ranked"),
    [("indexed", {"files": "files"}, SOURCES), ("staged", {}, ["notes.txt", *SOURCES])],
)
def test_both_baselines_follow_their_definitions(project, source, indexed, ranked):
    suite = project.suite(project.repository(files=FILES, queries=QUERIES))
    result = project.run("--suite", suite, "--tool", adapter_tool(project, indexed=indexed))
    both, absent = (row["usage"] for row in rows(result))
    assert result["repositories"][0]["baseline_files"] == source
    assert both["grep_tokens"] == tokens("".join(f"{name}\n" for name in ranked)) + read(*ranked[:3])
    assert absent["grep_tokens"] == 0
    assert both["read_all_tokens"] == absent["read_all_tokens"] == read(*ranked, "none.py")
    assert result["usage"]["read_all_tokens"] == 2 * both["read_all_tokens"]
    assert "returned nothing" in project.samerun("report", "result.json").stdout
