import dataclasses

from orchestrator.tools.checkouts import Revision
from orchestrator.tools.load import load_tool
from orchestrator.tools.revisions import revision_notes


def test_a_few_commits_are_named_and_many_are_counted(tmp_path):
    tool = dataclasses.replace(load_tool("embedded"), notes=("ran with today's run.py",))
    files = [dataclasses.replace(tool, revision=Revision(tmp_path, digit * 40)) for digit in "12344"]
    assert revision_notes(files[:2]) == ["1111111111, 2222222222 ran with today's run.py."]
    assert revision_notes(files) == ["Each of 4 commits ran with today's run.py."]
