import time

import samerun
from orchestrator.run import matrix


def test_no_timed_step_begins_while_the_vocabulary_is_loading(project, monkeypatch):
    loaded = project.folder / "loaded"

    def load_slowly():
        time.sleep(1)
        loaded.touch()

    monkeypatch.setattr(matrix, "token_counter", load_slowly)
    tool = project.tool(before=f"import os; assert os.path.exists({str(loaded)!r})")
    result = samerun.measure(project.suite(), tool, profile="quick")
    assert result.is_whole, result.first_error
