"""A command imports only what it uses, since imports are most of the time of a short one."""

import pytest

FOR_RUNNING_TOOLS = {
    "docker",
    "jmespath",
    "packaging.requirements",
    "paramiko",
    "tarfile",
    "tiktoken",
    "orchestrator.corpus",
    "orchestrator.explain",
    "orchestrator.run.plan",
    "orchestrator.tools.load",
    "orchestrator.transports",
    "orchestrator.worker.sandbox",
}
FOR_OTHER_FORMATS = {"markdown_it", "rich.console", "xml.etree", "yaml", "orchestrator.render.page"}
FOR_ANY_COMMAND = {"jinja2", "msgspec", "pydantic", "rich", "orchestrator.commands"}


def imported_by(project, *arguments):
    return set(project.samerun(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr.split())


def test_help_imports_nothing_of_any_command(project):
    imported = imported_by(project, "--help")
    assert "typer" in imported
    assert imported & (FOR_RUNNING_TOOLS | FOR_OTHER_FORMATS | FOR_ANY_COMMAND) == set()


@pytest.mark.parametrize("command", ["report a.trec", "compare a.trec a.trec"])
def test_reading_results_imports_nothing_that_runs_a_tool_or_writes_another_format(project, command):
    (project.folder / "a.trec").write_text("q Q0 first 1 2.0 run\nq Q0 second 2 1.0 run\n")
    (project.folder / "qrels.txt").write_text("q 0 second 1\n")
    imported = imported_by(project, *command.split(), "--qrels", "qrels.txt")
    assert "jinja2" in imported
    assert imported & (FOR_RUNNING_TOOLS | FOR_OTHER_FORMATS) == set()
