"""No guess is shown as a difference, and a number that stands elsewhere on our side is pointed out."""

import subprocess

import pytest

from tests.triage.published import DATASETS, METHODS, README, RESULT

REFERENCES = pytest.mark.parametrize("reference", [RESULT, README], ids=["result", "README"])
LONG = "I have been running the benchmark for a while now, on queue only, with the defaults.\n\n"


def differing(finding):
    return [(row["repo"], moved["measure"]) for row in finding["rows"] for moved in row["differences"]]


@REFERENCES
@pytest.mark.parametrize(
    "report",
    [
        "`[12:01] eval: top1=0.750 mrr={}` for zeta/queue",
        "在zeta/queue上MRR是{}，正常吗？",
        "queue의 MRR은 {} 입니다",
    ],
)
def test_a_row_that_is_named_beside_a_figure_is_its_row(triage, report, reference):
    assert triage(report.format("0.833"), reference)["outcome"] == "reproduced"
    assert differing(triage(report.format("0.611"), reference)) == [("zeta/queue", "mrr")]


@REFERENCES
def test_a_row_that_is_named_further_off_is_taken_only_if_the_figures_bear_it_out(triage, reference):
    assert [row["repo"] for row in triage(f"{LONG}MRR 0.833", reference)["rows"]] == ["zeta/queue"]
    assert [row["repo"] for row in triage(f"{LONG}MRR 0.629", reference)["rows"]] == [None]
    finding = triage(f"{LONG}MRR 0.511", reference)
    assert (finding["outcome"], differing(finding)) == ("unexplained", [])
    assert "for the whole run (we publish 0.629) or for zeta/queue (we publish 0.833)?" in finding["reply"]
    assert differing(triage(f"{LONG}Overall MRR 0.511", reference)) == [(None, "mrr")]


@REFERENCES
@pytest.mark.parametrize(
    ("report", "question"),
    [
        ("MRR 0.833", "or for zeta/queue"),
        ("router was slow.\nMRR 0.629", "or for the whole run"),
        ("queue: MRR 0.833, nicht erreicht 0.425", "Is it from a run of yours"),
        ("MRR 0.629. I also see 0.690.", "Which metric"),
    ],
)
def test_where_the_row_the_owner_or_the_metric_is_a_guess_the_reply_asks(triage, report, question, reference):
    finding = triage(report, reference)
    assert (finding["outcome"], differing(finding)) == ("not-comparable", [])
    assert question in finding["reply"]


@REFERENCES
def test_a_row_of_our_table_without_its_header_is_not_theirs(triage, reference):
    report = (
        "![mine](https://example.invalid/a.png)\n\nYou report\nzeta/queue | 0.750 | 1.000 | 0.833 | 6,406"
    )
    finding = triage(report, reference)
    assert (finding["outcome"], differing(finding)) == ("not-comparable", [])
    assert "a screenshot cannot be compared" in finding["reply"] and "0.833" not in finding["reply"]


@pytest.mark.parametrize(
    ("report", "reference", "outcome", "sentence"),
    [
        ("queue: MRR 0.425", README, "unexplained", "equals our MRR for acme/router"),
        ("queue: MRR 0.875", RESULT, "unexplained", "equals our nDCG@10 for zeta/queue"),
        (
            "I get MRR 62.9 for finder. The paper says MRR 51.2 for finder.",
            METHODS,
            "reproduced",
            "equals our MRR for BM25",
        ),
        (
            "With finder I get nDCG 23.6 on FiQA.",
            DATASETS,
            "unexplained",
            "equals our nDCG@10 for BM25 on FiQA",
        ),
        (
            "MRR 0.601",
            "| Version | MRR |\n|-|-|\n| 2.1.0 | 0.629 |\n| 2.0.0 | 0.601 |",
            "unexplained",
            "| 2.0.0 |",
        ),
    ],
)
def test_a_number_of_another_row_or_metric_is_pointed_out(triage, report, reference, outcome, sentence):
    finding = triage(report, reference)
    assert finding["outcome"] == outcome and sentence in finding["reply"]


def test_a_rough_number_is_not_called_another_cells(triage):
    assert triage("queue: top-3 50%", README)["lookalikes"] == []


def test_the_figures_of_a_known_release_are_recognised(triage, project):
    older = README.replace("2.1.0", "2.0.0").replace("0.833", "0.611").replace("0.425", "0.401")
    finding = triage("router: MRR 0.401\nqueue: MRR 0.611", README, known=[project.write("old.md", older)])
    assert (
        finding["outcome"] == "unexplained"
        and "2 figures of yours are those of version 2.0.0" in finding["reply"]
    )


@pytest.mark.slow
def test_so_are_those_that_the_reference_had_in_an_earlier_commit(triage, project):
    git = ["git", "-C", project.folder, "-c", "user.name=t", "-c", "user.email=t@example.invalid"]
    subprocess.run([*git, "init", "-q"], check=True)
    for text in ("No figures yet.", README.replace("2.1.0", "2.0.0").replace("0.833", "0.611"), README):
        project.write("reference", text)
        subprocess.run([*git, "add", "reference"], check=True)
        subprocess.run([*git, "commit", "-qm", "Publish"], check=True)
    assert "equals our MRR in version 2.0.0" in triage("queue: MRR 0.611", README)["reply"]
