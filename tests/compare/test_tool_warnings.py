"""What a tool said on only one side of a row."""

import json

import pytest

from orchestrator.compare.rows import compare
from orchestrator.results.model import Payload
from orchestrator.results.stderr import Messages, Stderr
from orchestrator.worker.last_words import Transcript
from orchestrator.worker.messages import MOST_LINES, MessageLog
from orchestrator.worker.redaction import Redactor
from tests.results_support import query, result

WARNING = "warning: no scoring service; counting words"


def logged(*lines):
    transcript, log = Transcript(), MessageLog(Redactor())
    transcript.add("\n".join(lines).encode())
    log.add(transcript)
    return Stderr(queries={"q": Messages(**log.as_record())})


def warnings(stderr=(None, None), answers=None):
    sides = [result(query([(path, 1.0)]), name=path) for path in "ab"]
    for number, side in enumerate(sides):
        side.repositories[0].stderr = stderr[number]
        if answers:
            answer = answers[number]
            text = answer if isinstance(answer, str) else json.dumps(answer)
            side.repositories[0].queries[0].payloads = [Payload("search", text)]
    (row,) = compare(sides[0], sides[1:]).rows
    return [(warning.side, warning.text) for warning in row.warnings]


def test_a_line_of_one_side_is_shown_and_a_warning_comes_first():
    found = warnings(
        (logged("ready", "using vectors"), logged("ready", "hello", f"\x1b[33m{WARNING}\x1b[0m"))
    )
    assert found == [("other", WARNING), ("other", "hello"), ("base", "using vectors")]


@pytest.mark.parametrize(
    ("one", "another"),
    [
        ("2026-01-31T09:15:02.113Z WARN slow", "2026-02-01T23:01:59.9Z WARN slow"),
        ("Mon Jan  5 09:15:02 2026 ready", "Tue Feb 10 11:00:00 2026 ready"),
        ("indexed in 12ms (40 files/s)", "indexed in 1.5s (7 files/s)"),
        ("wrote /tmp/tmpab3_x9k/part", r"wrote C:\Users\x\Temp\q8zz\other"),
        ("/usr/lib/python3.9/a.py:12: UserWarning: old", r"C:\Python312\Lib\a.py:14: UserWarning: old"),
        ("(node:812) Warning: old", "(node:*) Warning: old"),
        ("pid 12 listens on 127.0.0.1:40001", "pid 977 listens on 127.0.0.1:51234"),
        ("run 3f2a9c1b7e at 0x7f12", "run 99aa01bc4d at 0x55e0"),
    ],
)
def test_what_differs_between_any_two_runs_is_no_difference(one, another):
    assert warnings((logged(one), logged(another))) == []


def test_a_count_is_a_difference():
    assert len(warnings((logged("skipped 0 files"), logged("skipped 12 files")))) == 2


def test_a_result_that_recorded_nothing_is_not_said_to_have_been_silent():
    assert warnings((None, logged(WARNING))) == []
    assert warnings((Stderr(), logged(WARNING))) == [("other", WARNING)]


def test_lines_that_the_other_side_had_no_room_for_are_not_one_sided():
    names = [f"{word}{letter}" for word in ("ab", "cd") for letter in "ghijklmnopqrstuvwxyz"]
    progress = [f"reading {name}" for name in names]
    chatty = logged(*reversed(progress), WARNING)
    assert len(chatty.queries["q"].lines) == MOST_LINES
    assert warnings((logged(*progress), chatty)) == [("other", WARNING)]
    complaints = [f"cannot read {name}" for name in names]
    assert warnings((logged(*complaints), logged(*reversed(complaints)))) == []
    flood = ["working"] * 10_000
    assert warnings((logged(*flood, WARNING, *flood), logged("working", WARNING))) == []


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ({"results": [], "warnings": ["no index"]}, "warnings: no index"),
        ({"_meta": {"degraded": True}}, "degraded: true"),
        ({"mode": "falling back to grep"}, "mode: falling back to grep"),
        ("a.py:1\nWarning: no index\n", "Warning: no index"),
        ({"results": [{"message": "raise an error", "file": "a.py"}], "error": None}, None),
        ({"errors.py": 2.0, "text": "a.py\n  raise an error"}, None),
        ("a.py:1:error = None\n", None),
    ],
)
def test_a_warning_in_the_answer_is_found_and_the_text_of_hits_is_not(answer, said):
    assert warnings(answers=({"results": []}, answer)) == [("other", said)] * bool(said)
    assert warnings(answers=(answer, answer)) == []
