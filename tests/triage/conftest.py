import json
from dataclasses import replace

import pytest

from orchestrator.render.triage import render_finding
from orchestrator.triage.judge import judge_report
from orchestrator.triage.readers import read_report
from orchestrator.triage.reference import open_reference
from tests.triage.reports import harness_json


@pytest.fixture
def triage(project):
    """Judges a report, given as text, bytes or a path, without starting a process. Returns the JSON finding."""

    def judge(report, reference=None, repos=(), their_version="", **hints):
        base = open_reference(project.write("reference", reference or harness_json()))
        path = project.write("report", report) if isinstance(report, (str, bytes)) else report
        finding = judge_report(read_report(path, replace(base.hints(), **hints)), base, repos, their_version)
        return json.loads(render_finding(finding, "samerun run", "json"))

    return judge
