import json

import pytest

import samerun
from tests.triage.reports import harness_json


@pytest.fixture
def triage(project, monkeypatch):
    """Judges a report, given as text, bytes or a path, without starting a process. Returns the JSON finding."""
    # Finding the reference's suite loads every suite, which would be most of each test's time.
    monkeypatch.setattr("orchestrator.commands.triage.run_command", lambda *_: "samerun run")

    def judge(report, reference=None, **flags):
        path = project.write("report", report) if isinstance(report, (str, bytes)) else report
        finding = samerun.triage(path, project.write("reference", reference or harness_json()), **flags)
        return json.loads(samerun.render(finding, "json"))

    return judge
