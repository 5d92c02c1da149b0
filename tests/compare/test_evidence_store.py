"""Stored evidence holds for the rows that it was made of, in every later release, and for no others."""

import shutil
from pathlib import Path

import pytest

from orchestrator.compare.rows import compare
from tests.results_support import query, result

STORED = Path(__file__).parents[1] / "formats/evidence-v1.jsonl"


def scoreless_tie(folder):
    sides = result(query(["a", "b"]), name="base"), result(query(["b", "a"]), name="other")
    for side in sides:
        side.files.append(folder / f"{side.platform.name}.json")
    return sides


def verdict_beside_the_evidence(folder, edit):
    shutil.copy(STORED, folder / "evidence.jsonl")
    base, other = scoreless_tie(folder)
    edit(other)
    (row,) = compare(base, [other]).rows
    return row.verdict, row.is_confirmed_as("walk-order")


def test_evidence_of_format_1_still_holds_and_outlasts_new_timings(tmp_path):
    timed = verdict_beside_the_evidence(tmp_path, lambda each: each.repositories[0].cold_index_ms.append(1.0))
    assert timed == ("tie-break", True)


@pytest.mark.parametrize(
    "edit",
    [
        lambda each: each.conditions.update(git="absent"),
        lambda each: each.tool.options.update(ties="id"),
        lambda each: setattr(each.tool, "files_sha256", "0" * 64),
        lambda each: setattr(each.repositories[0].queries[0].ranking, "exhausted", False),
    ],
)
def test_it_says_nothing_of_another_run(tmp_path, edit):
    assert verdict_beside_the_evidence(tmp_path, edit) == ("undetermined", False)
