"""`samerun triage` on real runs of a small tool, whose answers quote a file and whose releases differ."""

import re
import shlex

import pytest

from orchestrator.compare.rows import compare
from orchestrator.render.summary import render_report, render_summary
from orchestrator.results.store import load_result
from tests.support import Project, corpus
from tests.triage.reports import causes, changed, delimited, harness_json, table

# In one process of xdist, so that `measured` is set up once and the replays share their runs.
pytestmark = pytest.mark.xdist_group("replays")

FILES = {
    "a.py": "def handle(request):\n    if request:\n        return 1\n    else:\n        return 2\n",
    "b.py": "def handle_other():\n    pass\n",
    "c.py": "def unique_name():\n    return 1\n",
    "d.py": "CONSTANT = 1\n",
}
QUERIES = [{"id": name, "text": name, "expected_hits": ["a.py:1"]} for name in ("handle", "unique", "absent")]
# 1.2.4 breaks ties by name and 1.2.3 the other way round; 1.0.0 ranks by something else.
ANSWER = """
release = sys.argv[4]
results.sort(key=lambda hit: hit["file"], reverse=release == "1.2.3")
if release == "1.0.0" and query == "unique":
    results.insert(0, {"file": "d.py", "line": 1, "score": 9})
answer = {"results": results[:limit]}
if results:
    with open(os.path.join(root, results[0]["file"]), newline="") as file:
        answer["source"] = file.read()
"""
RUN = ("--suite", "tiny", "--tool", "counter")


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("measured"))
    project.suite(corpus(files=FILES, queries=QUERIES), suite_id="not-its-name")
    search = ["{python}", "{tool_dir}/counter.py", "{root}", "{limit}", "{query}", "{release}"]
    project.tool(after=ANSWER, search=search, release="1.2.4")
    project.run(*RUN, out="reference.json")
    project.run(*RUN, "--vary", "line-endings=crlf", out="crlf.json")
    for release in ("1.2.3", "1.0.0"):
        project.run("--suite", "tiny", "--tool", f"counter@{release}", out=f"{release}.json")
    return project


@pytest.fixture
def no_remembered_experiments():
    """Replaces the fixture that empties the cache of runs, because these tests replay the same few dozen."""


def as_table(project, name, altered=0):
    queries = project.read_json(name)["repositories"][0]["queries"]
    rows = [
        (query["text"], query["usage"]["tokens"] + altered * (query["id"] == "unique")) for query in queries
    ]
    return table(["Query", "Tokens"], rows)


def run_triage(project, report, *flags, code=0, reference="reference.json"):
    return project.json("triage", "-", "--reference", reference, *flags, input=report, code=code)


def test_a_table_is_unexplained_until_a_replay_confirms_its_cause(measured):
    report = as_table(measured, "crlf.json")
    assert causes(run_triage(measured, report, code=1), "confirmed") == set()
    finding = run_triage(measured, report, "--replay")
    assert (finding["outcome"], causes(finding, "confirmed")) == ("explained", {"line-endings"})
    assert "core.autocrlf=false" in finding["reply"]
    assert "gives our figures, and crlf the reported ones" in finding["reply"]
    assert str(measured.folder) not in finding["reply"]


def test_a_windows_report_is_explained_by_a_neighbouring_release_and_not_by_walk_order(measured):
    finding = run_triage(measured, "On win11:\n\n" + as_table(measured, "1.2.3.json"), "--replay")
    assert (causes(finding, "confirmed"), causes(finding, "ruled-out")) == ({"tool-version"}, {"walk-order"})
    assert (finding["rows"][0]["verdict"], finding["rows"][0]["inferred"]) == ("tie-break", True)


def test_a_distant_release_must_be_stated(measured):
    report = as_table(measured, "1.0.0.json")
    assert run_triage(measured, report, "--replay", code=1)["outcome"] == "unexplained"
    finding = run_triage(measured, f"Tool version: 1.0.0\n\n{report}", "--replay")
    assert (finding["outcome"], causes(finding, "confirmed")) == ("explained", {"tool-version"})
    assert finding["rows"][1]["verdict"] == "real-change"
    again = run_triage(measured, f"Tool version: 1.0.0\n\n{report}", "--replay", "--no-cache")
    assert "took 10 runs" in again["experiments"][-1]


def test_an_altered_row_stays_unexplained_beside_a_confirmed_cause(measured):
    finding = run_triage(measured, as_table(measured, "crlf.json", altered=7), "--replay", code=1)
    assert [row["outcome"] for row in finding["rows"]] == ["explained", "unexplained", "reproduced"]


def test_a_total_is_replayed_against_a_reference_that_is_a_table(measured):
    measured.write("published.md", "## corpus\n\n" + as_table(measured, "reference.json"))
    total = measured.read_json("1.0.0.json")["usage"]["tokens"]
    report = table(["Metric", "Value"], [("Tokens", total)])
    flags = ("--tool", "counter@1.2.4", "--their-version", "1.0.0", "--replay")
    finding = run_triage(measured, report, *flags, reference="published.md")
    assert (finding["outcome"], causes(finding, "confirmed")) == ("explained", {"tool-version"})


def test_no_cause_is_claimed_when_this_machine_does_not_give_the_reference(measured):
    measured.write("elsewhere.md", "## corpus\n\n" + as_table(measured, "reference.json", altered=50))
    flags = (*RUN, "--their-version", "1.0.0", "--replay")
    finding = run_triage(measured, as_table(measured, "1.0.0.json"), *flags, reference="elsewhere.md", code=1)
    assert not causes(finding, "confirmed")
    assert any("does not give the reference's figures" in note for note in finding["experiments"])
    assert not any(row["stale"] for row in finding["rows"])


def test_a_mistyped_reference_leads_the_finding(measured):
    measured.write("mistyped.md", "## corpus\n\n" + as_table(measured, "reference.json", altered=50))
    report = as_table(measured, "reference.json")
    finding = run_triage(measured, report, *RUN, "--replay", reference="mistyped.md", code=1)
    assert finding["finding"].startswith("Our own run") and "?" not in finding["reply"]
    assert [row["stale"] for row in finding["rows"]] == [False, True, False]


def test_so_does_a_stale_result(measured):
    stale = measured.read_json("1.0.0.json") | {"tool": measured.read_json("reference.json")["tool"]}
    measured.write("stale.json", stale)
    finding = measured.json("triage", "reference.json", "--reference", "stale.json", "--replay", code=1)
    assert finding["outcome"] == "unexplained" and any(row["stale"] for row in finding["rows"])
    assert finding["finding"].startswith("Our own run")


def test_what_the_report_shows_decides_between_rival_causes(project):
    project.suite(corpus(files=FILES, queries=QUERIES))
    asking_git = """
        import subprocess
        try:
            subprocess.run(["git", "--version"], capture_output=True, timeout=2)
            answer["note"] = "git answered, and so this answer has some more words"
        except (OSError, subprocess.TimeoutExpired):
            pass
    """
    project.tool(after=asking_git)
    project.run(*RUN, out="reference.json")
    project.run(*RUN, "--vary", "git=absent", out="theirs.json")
    report = as_table(project, "theirs.json")
    decided = run_triage(project, f"Commit: unknown\n\n{report}", "--replay")
    assert (causes(decided, "confirmed"), causes(decided)) == ({"git"}, {"timeout"})
    open_ = run_triage(project, report, "--replay")
    assert (open_["outcome"], causes(open_, "confirmed"), causes(open_)) == (
        "explained",
        set(),
        {"git", "timeout"},
    )


def test_a_full_result_shows_a_tie_by_itself_and_other_causes_by_replay(measured):
    tied = measured.json("triage", "1.2.3.json", "--reference", "reference.json")
    assert (tied["outcome"], tied["rows"][0]["verdict"]) == ("explained", "tie-break")
    pasted = f"Here it is:\n\n```json\n{(measured.folder / 'crlf.json').read_text('utf-8')}\n```\n"
    assert run_triage(measured, pasted, code=1)["outcome"] == "unexplained"
    assert causes(run_triage(measured, pasted, "--replay"), "confirmed") == {"line-endings"}


@pytest.mark.parametrize(
    "wrapping", ["{}", "Mine:\u200b\n\n> ```json\n> \ufeff{}> ```\n"], ids=["file", "pasted"]
)
def test_invisible_characters_in_a_results_payloads_are_kept(project, wrapping):
    files = {**FILES, "a.py": f"\ufeff# \u200b\n{FILES['a.py']}"}
    project.suite(corpus(files=files, queries=QUERIES))
    quoting = """
        with open(os.path.join(root, "a.py"), encoding="utf-8", newline="") as file:
            answer["source"] = file.read()
        sys.exit(sys.stdout.buffer.write(json.dumps(answer, ensure_ascii=False).encode()) and 0)
    """
    project.tool(after=quoting)
    project.run(*RUN, out="reference.json")
    project.run(*RUN, "--vary", "line-endings=crlf", out="crlf.json")
    same, crlf = (
        wrapping.format((project.folder / name).read_text("utf-8"))
        for name in ("reference.json", "crlf.json")
    )
    assert {row["verdict"] for row in run_triage(project, same, "--lines", "all")["rows"]} == {"same"}
    assert causes(run_triage(project, crlf, "--replay"), "confirmed") == {"line-endings"}


def test_the_command_in_the_reply_reproduces_the_reference_with_its_suite_and_options(project):
    repository = corpus(files=FILES, queries=QUERIES)
    project.suite(repository)
    # This hides the built-in suite of that name, which is all that the reporter's samerun has.
    suite = next(project.folder.glob("suites/tiny.*"))
    suite = suite.rename(suite.with_stem("demo"))
    project.run("--suite", "demo", "--tool", "embedded", "--tool-option", "k1=0.3", out="reference.json")
    reply = run_triage(project, "![screenshot](shot.png)", code=3)["reply"]
    command = shlex.split(re.search("`(samerun run .*)`", reply)[1])
    assert (
        f"suites/demo{suite.suffix}" in command
        and {"k1=0.3", "--trace"} <= {*command}
        and "in a checkout" in reply
    )
    project.samerun(*command[1:])
    assert project.json("triage", "result.json", "--reference", "reference.json")["outcome"] == "reproduced"


def test_an_edited_result_is_unexplained(measured):
    result = measured.read_json("reference.json")
    result["repositories"][0]["queries"][0]["usage"]["tokens"] += 9
    measured.write("edited.json", result)
    finding = measured.json("triage", "edited.json", "--reference", "reference.json", code=1)
    assert "do not follow" in finding["rows"][0]["reason"]


@pytest.mark.parametrize("format", ["text", "markdown", "html", "json", "csv"])
def test_sameruns_own_summaries_are_read(measured, triage, format):
    reference, other = (load_result(measured.folder / name) for name in ("reference.json", "1.0.0.json"))
    stored = (measured.folder / "reference.json").read_bytes()
    same = render_report([reference], format)
    assert triage(same, stored)["outcome"] == triage(stored, same)["outcome"] == "reproduced"
    summary = render_summary(compare(reference, [other], against_reference=True), format)
    assert triage(summary, stored)["outcome"] == "unexplained"


def test_the_reply_can_be_overridden_and_the_finding_logged(project):
    project.write("reference.json", harness_json())
    project.write("templates/reply.j2", '{{ paragraph("Ahoy: " ~ outcome) }}')
    project.write("same.csv", delimited())
    project.write("other.csv", delimited(changed(1, by=90)) + "\nOn Windows 11\n")
    shared = ("--reference", "reference.json", "--log", "log.jsonl")
    shown = project.samerun("triage", "same.csv", *shared, "--source", "first", "--reply", "reply.md").stdout
    assert shown.startswith("These figures match: 6 of 6 rows") and "Understood" in shown
    assert (project.folder / "reply.md").read_text("utf-8") == "Ahoy: reproduced\n"
    project.samerun("triage", "other.csv", *shared, "--source", "<b>second</b>", code=1)
    log = project.samerun("triage", "--log", "log.jsonl", "--format", "markdown").stdout.splitlines()
    assert "| first | - | - | - | figures match | 6 of 6 |" in log[2]
    assert "| &lt;b&gt;second&lt;/b&gt; | windows | - | - | unexplained | 5 of 6 |" in log[3]


def test_bad_usage_names_the_remedy_and_harms_no_file(project):
    project.write("reference.json", harness_json())
    project.write("report.csv", delimited())
    for arguments, remedy in {
        ("report.csv",): "--reference FILE",
        ("nothing.md", "--reference", "reference.json"): "nothing.md: cannot be read",
        ("report.csv", "--reference", "reference.json", "--their-version", "../x"): "Write it like 1.2.3",
        ("report.csv", "--reference", "reference.json", "--log", "report.csv"): "another --log",
    }.items():
        assert remedy in project.samerun("triage", *arguments, code=2).stderr
    assert (project.folder / "report.csv").read_text("utf-8") == delimited()
