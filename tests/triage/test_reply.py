"""The reply, as its recipient reads it."""

import re

import msgspec
import pytest

import samerun
from tests.results_support import query
from tests.triage.published import METHODS, README, RESULT, json_thread, measured, thread
from tests.triage.reports import unch_console

pytestmark = pytest.mark.quick

REPORT = """finder 2.0.3 on Windows 11:

| Repo | Top-1 | MRR | Recall@10 | Tokens | Index time |
|--|--|--|--|--|--|
| router | 25% | 40.0% | 75% | 4,206 | 2 s |
| queue | 75% | 41.0% | 100% | 6,406 | 3 s |
"""


def test_it_says_what_was_compared_with_the_worst_difference_first(triage):
    reply = triage(REPORT, README)["reply"].replace("\u200b", "")
    assert "on Windows; we ran version 2.1.0 on Linux" in reply
    assert "We compared top1, MRR and tokens for acme/router and zeta/queue." in reply
    assert "There is no difference in top1 and tokens." in reply
    assert reply.index("| zeta/queue | MRR | 83.3% | 41.0% | -42.3 |") < reply.index("| acme/router | MRR |")
    assert "did not compare recall@10" in reply and "Timings depend on the machine" in reply
    assert not re.search(r"\| - \||undetermined|tool-version|report, line", reply)


def test_it_takes_up_the_version_that_was_stated_against_a_table(triage):
    reference = README.replace("v2.1.0", "finder-mcp 2.1.0")
    reply = triage("finder-mcp 2.0.3, MRR 0.5", reference)["reply"]
    assert "You ran finder 2.0.3; we ran finder 2.1.0" in reply and "try version 2.1.0" in reply


def test_a_version_may_be_spelled_as_git_describes_it(triage):
    finding = triage(unch_console(rank=3).replace("v0.4.1", "v0.4.1-3-g4b826ed-dirty"), unch_console())
    assert finding["reported"][0]["versions"] == ["0.4.1-3-g4b826ed-dirty"]


def test_progress_lines_do_not_claim_the_overall_score(triage):
    progress = (
        "[bench] Checkout [1/2] zeta/queue@3f2a9c4\n[bench] [#-] 2/4 acme/router search handler-map 1/1\n"
    )
    console = (
        unch_console().replace("Quality: 84", "Quality: 90")
        + "\n- zeta/queue [Go] • 4 queries\n  quality: 96/100"
    )
    assert triage(progress + console.replace("2.10s", "3.4s"), console)["outcome"] == "reproduced"


def test_a_sum_is_not_shown_as_reported(triage):
    rows = "".join(f"{repo.id},{query.id},2000\n" for repo, query in measured().rows())
    reply = triage(f"repo,query,tokens\n{rows}", README)["reply"]
    assert "| tokens (your rows, added up) | 4,206 | 8,000 |" in reply


def test_two_tables_are_not_called_flaky_nor_another_workload_a_tie(triage):
    two = triage("Linux: MRR 0.629\n\nWindows: MRR 0.511", RESULT)
    assert (two["outcome"], two["causes"]) == ("unexplained", [])
    other = triage("Total tokens: 3,200,000", RESULT)
    assert (other["outcome"], other["causes"]) == ("not-comparable", [])


@pytest.mark.parametrize(("tied", "causes"), [("wanted.py", ["walk-order"]), ("other.py", [])])
def test_a_tie_is_suspected_of_moving_a_metric_only_if_it_holds_a_labelled_hit(triage, tied, causes):
    reference = measured()
    row = reference.repositories[1].queries[2]
    ranked = {"wanted.py": 18.0, "other.py": 5.0, "a.py": 20.0, "b.py": 19.0}
    hits = sorted([*ranked.items(), ("c.py", ranked[tied])], key=lambda hit: -hit[1])
    reference.repositories[1].queries[2] = query(
        hits, id=row.id, expected_hits=["wanted.py"], usage=row.usage
    )
    finding = triage("MRR for queue: 0.812", msgspec.json.encode(reference))
    assert (finding["outcome"], [cause["name"] for cause in finding["causes"]]) == ("unexplained", causes)


def test_without_the_references_suite_the_reply_names_no_command(project):
    finding = samerun.triage(project.write("issue.md", "MRR 0.5"), project.write("README.md", README))
    assert finding.command == "" and "samerun run" not in samerun.render(finding)
    page = samerun.render(finding, "html")
    assert re.search("<title>.*Unexplained", page) and "<h1" in page and "The reply has no command" in page


def test_the_readers_notes_go_to_the_maintainer_only(triage):
    finding = triage("queue: MRR 0.611\n\n![run](https://example.invalid/a.png)\nloss: 0.25", README)
    assert len(finding["doubts"]) > 0 and any("partial" in caveat for caveat in finding["caveats"])
    assert not re.search("partial|screenshot|image|loss|line \\d|--", finding["reply"].replace("| --", ""))


def test_it_asks_only_for_what_the_report_lacks(triage):
    bare = triage("MRR 0.5", README)["reply"]
    assert all(
        what in bare for what in ("which version", "suite or split", "your command", "operating system")
    )
    full = triage("Version: 2.1.0\nOS: Ubuntu\n\n$ finder bench --suite ci\nMRR 0.5", README)["reply"]
    assert "tell us" not in full and "`samerun run`" in full


@pytest.mark.parametrize(
    ("report", "flags"),
    [
        (thread("MRR 0.5", ("lead", "Which split?"), ("pat", "The wrong one. That was it, thanks!")), {}),
        (thread("MRR 0.5", ("lead", "Try the dev split."), ("pat", "Merci !")).replace("OPEN", "CLOSED"), {}),
        ("MRR 0.5\n\nEDIT: solved, my index was stale.", {}),
        ("MRR 0.5\n\n已经解决了", {"solved": True}),
    ],
)
def test_it_asks_for_nothing_once_the_reporter_has_solved_it(triage, report, flags):
    finding = triage(report, README, **flags)
    assert finding["solved"] and "?" not in finding["reply"] and "samerun run" not in finding["reply"]


@pytest.mark.parametrize("answer", ["Not solved.", "I fixed the path, but it is still low.", "Is it fixed?"])
def test_an_answer_that_leaves_it_open_is_not_taken_for_a_solution(triage, answer):
    finding = triage(thread("MRR 0.5", ("lead", "Try the dev split."), ("pat", answer)), README)
    assert not finding["solved"] and "Could you" in finding["reply"]


def test_after_an_answer_without_figures_the_request_is_conditional(triage):
    report = json_thread("MRR 0.5", ("lead", "Did you use the dev split?"), ("pat", "Ah, good point."))
    assert (
        "If it still differs, could you"
        in triage(report, METHODS.replace("BM25", "b"), repos=["finder"])["reply"]
    )
