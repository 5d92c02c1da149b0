"""SWE-bench's long queries and BEIR's document order, on Windows CPython."""

import os

import pytest

from tests.adapters.support import paths, rows
from tests.suites.test_beir import IDS, write_folder, write_tool
from tests.suites.test_swebench import instance, json_lines
from tests.transports.ssh_support import private_home  # noqa: F401

pytestmark = pytest.mark.lab


@pytest.fixture
def windows(project, lab_windows):
    return project.platform("windows", **lab_windows.platform_keys(), os="windows", ssh_config=os.devnull)


def test_an_issue_longer_than_a_command_line(project, windows):
    repository, text = project.repository(), 'Traceback "é" %PATH%\r\n' * 5000 + "unique_name"
    one = instance(1, repo=repository["url"], base_commit=repository["commit"], problem_statement=text)
    result = project.run("--suite", project.write("dev.jsonl", json_lines([one])), "--platform", windows)
    assert paths(rows(result)[0]) == ["pkg/only.py"]


def test_document_ids_stay_exact_in_another_order(project, windows):
    arguments = ("--suite", write_folder(project.folder / "set"), "--tool", write_tool(project))
    result = project.run(*arguments, "--platform", windows, "--vary", "document-order=reversed")
    assert paths(rows(result)[0]) == IDS[::-1]
