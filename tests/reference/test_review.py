"""Reviewing a new reference."""

import difflib

import pytest

from orchestrator.results.store import load_own_result, save_result
from tests.results_support import query, result

RANKED = [(f"f{n}", 20.5 - n) for n in range(12)]


def measured(ranked):
    return result(query(ranked, id="moves", expected_hits=["f1"]), query(RANKED, id='stays "é"\n'))


def test_a_reference_reads_back_whole_and_differs_by_the_lines_of_its_hits(tmp_path):
    texts = []
    for ranked in (RANKED, [*RANKED[:4], ("new", 16.5), *RANKED[5:]]):
        reference = measured(ranked)
        reference.provenance = {"commit": None, "packages": []}
        save_result(reference, path := tmp_path / "reference.json")
        reference.files.append(path)
        assert load_own_result(path) == reference
        texts.append(path.read_text(encoding="utf-8").splitlines())
    added = [line.strip("+ ") for line in difflib.ndiff(*texts) if line.startswith("+")]
    assert added == ['{"path":"new","line":1,"score":16.5},'] * 2


@pytest.mark.parametrize("format", ["text", "json"])
def test_the_command_says_what_changed_from_the_old_reference(project, format):
    save_result(measured(RANKED), project.folder / "old.json")
    save_result(measured([("f1", 30.5), RANKED[0], *RANKED[2:]]), project.folder / "new.json")
    assert "old reference" not in project.samerun("reference", "old.json").stdout
    said = project.samerun("reference", "new.json", "--format", format).stdout
    assert "Against the old reference, of 2 rows: 1 real-change; MRR is better" in said
    assert "old reference" not in (project.folder / "reference.md").read_text(encoding="utf-8")
