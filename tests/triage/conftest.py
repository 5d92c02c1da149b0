import json

import pytest

import samerun
from tests.triage.reports import harness_json


@pytest.fixture
def triage(project):
    """Judges a report, given as text, bytes or a path, without starting a process. Returns the JSON finding."""

    def judge(report, reference=None, **flags):
        path = project.write("report", report) if isinstance(report, (str, bytes)) else report
        finding = samerun.triage(path, project.write("reference", reference or harness_json()), **flags)
        return json.loads(samerun.render(finding, "json"))

    return judge
