"""What docs/api.md says, and that the configuration reaches every command and function alike."""

import csv
import inspect
import io
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
import typer

import samerun
from orchestrator.cli.main import app
from orchestrator.results.store import save_result
from tests.history.support import SWAPPED, History
from tests.results_support import query, result

PAGE = (Path(__file__).parents[1] / "docs/api.md").read_text("utf-8")
FORMATS = ("text", "markdown", "html", "json", "csv", "junit", "badge")
FIRST, SECOND = [("a", 2.0), ("b", 1.0)], [("b", 2.0), ("a", 1.0)]
TIED, TIED_OTHERWISE = [("a", 1.0), ("b", 1.0)], [("b", 1.0), ("a", 1.0)]
# For each command's function: the command, then the positional parameters and keywords of the first release.
RELEASED = {
    "measure": (
        "run",
        "suite tool",
        "tool_options platform profile vary out shard label resume metrics progress",
    ),
    "matrix": (
        "matrix",
        "suite tool",
        "tool_options platforms profile vary reference out shard label resume fail_on allow experiment "
        "experiment_platform budget use_cache metrics progress",
    ),
    "summarize": (
        "summarize",
        "folder",
        "suite tool tool_options expect reference fail_on allow metrics experiment experiment_platform budget "
        "use_cache progress",
    ),
    "explain": (
        "explain",
        "base other",
        "suite tool tool_options platform other_platform budget use_cache dry_run locate fail_on allow metrics "
        "progress",
    ),
    "diff": (
        "diff",
        "base other",
        "suite tool tool_options platform profile metrics rounds slower_ratio fail_on allow out progress",
    ),
    "bisect": (
        "bisect",
        "good bad",
        "suite tool tool_options platform between budget use_cache dry_run progress",
    ),
    "verify": ("verify", "suite tool", "tool_options platform repeats sweep fail_on metrics progress"),
    "triage": (
        "triage",
        "report reference",
        "their_version column reference_column measure reporter lines qrels repos suite tool tool_options replay "
        "platform budget use_cache progress",
    ),
    "lock_tool": ("tool lock", "tool", "tool_options upgrade out"),
}


def parsed_command(words):
    command = typer.main.get_command(app)
    for word in words.split():
        command = command.commands[word]
    return command.make_context(words, [], resilient_parsing=True).command


@pytest.mark.parametrize("name", RELEASED)
def test_a_function_keeps_its_parameters_and_takes_every_flag_of_its_command(name):
    words, positional, keywords = RELEASED[name]
    parameters = inspect.signature(getattr(samerun, name)).parameters
    assert [
        key for key, value in parameters.items() if value.kind != value.KEYWORD_ONLY
    ] == positional.split()
    assert set(keywords.split()) <= set(parameters)
    flags = {option.name: option.opts[0] for option in parsed_command(words).params}
    assert set(flags) - {"format", "full", "no_confirm"} == set(parameters) - {"progress"}
    for keyword, flag in flags.items():
        if flag.startswith("--") and flag[2:].replace("-", "_") != keyword:
            assert f"`{flag}`" in PAGE and f"`{keyword}" in PAGE


def test_the_page_names_everything_that_is_exported():
    assert [name for name in samerun.__all__ if name != "__version__" and f"`{name}" not in PAGE] == []


def test_the_pages_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    save_result(result(query(FIRST), name="linux"), Path("linux.json"))
    save_result(result(query(SECOND), name="windows"), Path("windows.json"))
    with pytest.raises(SystemExit) as ending:
        exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], {})
    assert ending.value.code == 1
    assert capsys.readouterr().out.startswith("windows repo q real-change")


def test_an_error_has_its_problem_remedy_and_exit_code():
    with pytest.raises(samerun.SamerunError) as raised:
        samerun.render(result(query(FIRST)), "juni")
    error = raised.value
    assert (error.problem, error.remedy, error.exit_code) == (
        "There is no format `juni`.",
        "Did you mean `junit`?",
        2,
    )


def test_the_configured_gates_reach_every_function_that_assesses(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    comparison = samerun.compare(result(query(TIED)), result(query(TIED_OTHERWISE), name="other"))
    assert samerun.exit_code(comparison) == 0
    Path("samerun.toml").write_text('fail_on = ["tie-break"]')
    assert samerun.exit_code(comparison) == samerun.assess(comparison).exit_code == 1
    assert [reason.name for reason in samerun.assess(comparison).reasons] == ["tie-break"]
    assert "(--fail-on tie-break)" in json.loads(samerun.render(comparison, "json"))["finding"]
    assert samerun.exit_code(comparison, fail_on=iter(["missing"])) == 0


def test_a_failed_base_hides_no_change_between_the_others(project):
    results = [
        result(name="broken", error="It crashed."),
        result(query(FIRST), name="a"),
        result(query(SECOND), name="b"),
    ]
    for measured in results:
        save_result(measured, project.folder / f"results/{measured.platform.name}.json")
    named = project.json("compare", "results/broken.json", "results/a.json", "results/b.json", code=1)
    assert named["finding"] == project.json("compare", "results", code=1)["finding"]
    assert ("b", "real-change") in [(row.platform, row.verdict) for row in samerun.compare(*results).rows]
    project.samerun("compare", "results/broken.json", "results/a.json", code=3)


def assert_every_format_agrees(subject, exit_code):
    pages = {format: samerun.render(subject, format) for format in FORMATS}
    assert pages["html"].lower().startswith("<!doctype html>")
    if isinstance(subject, samerun.Finding):
        assert json.loads(pages["json"])["outcome"] == subject.outcome
    else:
        assert json.loads(pages["json"])["exit_code"] == exit_code
    assert ElementTree.fromstring(pages["badge"]).tag.endswith("svg")
    assert (ElementTree.fromstring(pages["junit"]).get("failures") != "0") == (exit_code == 1)
    lines = list(csv.DictReader(io.StringIO(pages["csv"])))
    assert lines and any(line["fails"] for line in lines) == (exit_code == 1)
    return pages


def test_allow_better_in_the_configuration_reaches_diff_bisect_and_exit_code(project):
    history, said = History(project), []
    base = samerun.measure(profile="untimed", out="base.json", progress=lambda *words: said.append(words))
    assert said and all(isinstance(name, str) and isinstance(text, str) for name, text in said)
    culprit = history.commit(one=SWAPPED)
    comparison = samerun.compare(base, samerun.measure(profile="untimed", out="other.json"))
    bisection = samerun.bisect("HEAD~1", "HEAD")
    assert samerun.exit_code(comparison) == bisection.assessment.exit_code == 1
    pages = assert_every_format_agrees(bisection, 1)
    assert culprit[:7] in pages["csv"]
    assert culprit[:7] in ElementTree.fromstring(pages["junit"]).find(".//failure").get("message")

    project.write("samerun.toml", 'suite = "tiny"\ntool = "mine"\nallow = ["better"]\n')
    assert samerun.exit_code(comparison) == 0
    assert_every_format_agrees(comparison, 0)
    project.samerun("diff", "HEAD~1", "--profile", "untimed")
    project.samerun("bisect", "HEAD~1", "HEAD")
    history.commit(one=FIRST)
    project.samerun("bisect", "HEAD~1", "HEAD", code=1)


def test_a_verification_renders_in_every_format(project):
    verification = samerun.verify(project.suite(), project.tool(), repeats=2, sweep=False)
    assert verification.sensitivities == []
    assert_every_format_agrees(verification, 0)
    assert json.loads(samerun.render(verification, "json", fail_on=["unchecked"]))["exit_code"] == 1
    project.write("samerun.toml", 'fail_on = ["unchecked"]')
    project.samerun("verify", "--suite", "tiny", "--tool", "counter", "--repeats", "2", "--no-sweep", code=1)


def test_triage_writes_the_reply_and_the_log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_result(result(query(FIRST)), Path("ours.json"))
    save_result(result(query(SECOND), name="theirs"), Path("theirs.json"))
    finding = samerun.triage(
        "theirs.json", "ours.json", reply="reply.md", log=Path("log.jsonl"), source="mail"
    )
    assert (finding.outcome, finding.exit_code) == ("unexplained", 1)
    assert Path("reply.md").read_text("utf-8") == samerun.render(finding)
    assert json.loads(Path("log.jsonl").read_bytes())["source"] == "mail"
    assert_every_format_agrees(finding, 1)
    with pytest.raises(samerun.SamerunError, match="would be overwritten"):
        samerun.triage("theirs.json", "ours.json", reply="ours.json")
