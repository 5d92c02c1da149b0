import pytest

from orchestrator.results.definition_hints import definition_hints
from orchestrator.results.model import Hit, Payload, QueryResult
from tests.results_support import result


def hints(*answers, **keys):
    """Each answer is to a query that expects lib/a.py:20."""
    rows = [
        QueryResult(id=str(n), expected_hits=["lib/a.py:20"], hits=hits, **keys)
        for n, hits in enumerate(answers)
    ]
    return definition_hints(result(*rows))


def at(line, **keys):
    return Hit("lib/a.py", line, **keys)


@pytest.mark.parametrize(
    ("answers", "key"),
    [
        ([[at(1), at(41)]] * 7 + [[at(20)], [at(19)]], "set `end_line`"),
        ([[at(19)], [at(3), at(19)], [at(50)]], "off by one in 2. If the tool counts lines from 0"),
        ([[at(0, end_line=39)]], "`first_line = 0`"),
        ([[at(21)]], "Remove `first_line = 0`"),
        ([[at(None)]], "Set `line`"),
        ([[Hit("a.py", 20)]], "`path`"),
        ([[at(20, score=1.0), at(2, score=3.0), at(3, score=2.0)]], "`sort`"),
    ],
)
def test_the_key_to_set_is_named(answers, key):
    (hint,) = hints(*answers)
    assert key in hint


@pytest.mark.parametrize(
    "answers",
    [
        [[at(20)], [at(19)], [at(5)]],
        [[at(1, end_line=10)]],
        [[Hit("b.py", 20)], []],
        [[at(20, score=1.0), at(2, score=2.0), at(3, score=2.0)]],
    ],
)
def test_a_tool_that_is_only_wrong_gets_no_hint(answers):
    assert hints(*answers) == []


def test_an_end_line_in_the_answer_is_pointed_out():
    (hint,) = hints([at(1)], entries=[Payload("entry", '{"startLine":1,"endLine":40}')])
    assert "the answer has `endLine`" in hint
