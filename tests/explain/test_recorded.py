"""What a stranger's result can and cannot make an experiment do."""

import pytest

from orchestrator.conditions.base import Observation
from orchestrator.conditions.differences import differences
from orchestrator.results import model
from orchestrator.tools.load import load_tool
from tests.results_support import result


@pytest.fixture
def taken_from(project):
    tool = project.tool(
        name="tool",
        install=["package"],
        options={"program": "rg", "k1": 1.2, "ties": "walk", "api_key": "mine"},
        choices={"ties": ["walk", "id"]},
        conditions={
            "cap": {"env": {"CAP": "{value}"}, "values": [5]},
            "shell": {"env": {"SHELL": "{value}"}, "values": ["sh"]},
        },
    )

    def take(walk=None, **keys):
        stranger = result(**keys)
        stranger.repositories[0].walk = walk
        seen = Observation(stranger, stranger.repositories[0])
        return {change.key: change.value for change in differences(seen, seen, load_tool(tool)).control}

    return take


def test_releases_numbers_and_listed_words_are_taken(taken_from):
    tool = model.ToolInfo("tool", release="1.2", options={"k1": "2.5", "ties": "id", "api_key": "<secret>"})
    assert taken_from(tool=tool, conditions={"cap": "7", "shell": "sh"}) == {
        "tool-version": "1.2",
        "option:k1": "2.5",
        "option:ties": "id",
        "cap": "7",
        "shell": "sh",
    }


@pytest.mark.parametrize(
    "keys",
    [
        {
            "tool": model.ToolInfo(
                "tool", options={"program": "python", "k1": "--flag", "ties": "7", "new": "1"}
            )
        },
        {"tool": model.ToolInfo("tool", release="1 @ file:///elsewhere")},
        {"tool": model.ToolInfo("another", release="1.2")},
        {
            "conditions": {
                "cap": "5; true",
                "shell": "python",
                "undeclared": "1",
                "walk-order": "recorded:file",
            }
        },
        {"conditions": {"root-path": "../out"}},
        {"conditions": {"root-path": "a --flag b"}},
        {"environment": model.Environment(encoding="a\0b", line_endings="cr", hash_seed=-1)},
        {"walk": model.Walk("recorded:file", "digest")},
        {"walk": model.Walk("other", "digest")},
    ],
)
def test_anything_else_is_left(taken_from, keys):
    assert taken_from(**keys) == {}
