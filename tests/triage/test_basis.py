"""What a finding rests on: hits, a reading that the maintainer confirmed, or figures alone."""

import json
import os
import random
import re
import shlex
import subprocess
import sys

import msgspec
import pytest

import samerun
from orchestrator.errors import InputError
from orchestrator.render.triage import render_log
from orchestrator.results.reproduction_log import read_log
from tests.support import posix_only
from tests.triage.published import DATASETS, METHODS, README, RESULT, json_thread, measured

SENTENCES = [
    "Which command produces this table?",
    "I plan to run this next week.",
    "My results:",
    "This is what I got on Windows 11 with Python 3.12:",
    "I ran it 3 times, and it took 2.5 hours.",
    "Run 1",
    "## acme/router",
    "Only queue matters to me.",
    "The MRR looks odd, as does nDCG@10.",
    "EDIT: see above",
    "No consigo estos números, los míos son mucho peores.",
    "Ich komme auf ganz andere Werte, etwa 0,5 weniger.",
    "Je n'obtiens pas ces chiffres depuis 2024.",
    "У меня получаются другие числа.",
    "这个结果是怎么得到的？在router上我跑不出来。",
    "この表を再現できません",
    "2025",
    "0.3",
    "👍",
    "```",
]
LATER = msgspec.json.encode(msgspec.structs.replace(measured(), created_at="2026-03-01T12:00:00Z"))


def wrapped(table, chance):
    def text():
        return "".join(
            line + "\n" * chance.randint(1, 2) for line in chance.sample(SENTENCES, chance.randint(0, 3))
        )

    return f"{text()}\n{re.sub('(?m)^', '> ', table) if chance.random() < 0.2 else table}\n{text()}"


@pytest.mark.parametrize(
    ("published", "reference"),
    [(README, README), (DATASETS, DATASETS), (METHODS, METHODS), (README, RESULT)],
    ids=["repositories", "datasets", "methods", "result"],
)
def test_our_own_table_in_any_text_is_never_reproduced_and_shows_no_difference(
    project, monkeypatch, published, reference
):
    monkeypatch.setattr("orchestrator.commands.triage.run_command", lambda *_: "samerun run")
    chance, table = random.Random(0), published[published.index("|") :]
    base, log = project.write("reference", reference), project.folder / "log.jsonl"
    for _ in range(25):
        report = wrapped(table, chance)
        finding = samerun.triage(project.write("report", report), base, log=log)
        data = json.loads(samerun.render(finding, "json"))
        assert finding.outcome != "unexplained" and not any(row["differences"] for row in data["rows"]), (
            report
        )
        pages = [samerun.render(finding, format) for format in ("text", "html", "csv")]
        # Programs still get the released name of the outcome, unless the table is a copy of the reference's.
        pages += [json.dumps(data)] if published == reference else [data["finding"], data["reply"]]
        assert not any("reproduced" in page.lower() for page in pages), report
    assert "reproduced" not in render_log(read_log(log), "text")


def test_a_copy_of_the_reference_is_called_one(triage):
    for reference in (RESULT, README):
        finding = triage(reference, reference)
        assert (finding["outcome"], finding["rows"]) == ("not-comparable", [])
        assert "a copy of what we published" in finding["reply"]
    assert triage(README, README, lines="all")["finding"].startswith("Reproduced")
    worse = triage(f"{README}\nOn my laptop, queue has MRR 0.611.", README)
    assert [(row["repo"], row["outcome"]) for row in worse["rows"]] == [("zeta/queue", "unexplained")]


@pytest.mark.parametrize(
    ("report", "flags", "basis", "passes"),
    [
        (LATER, {}, "hits", ["hits", "confirmed"]),
        ("MRR 0.629", {"lines": "1"}, "confirmed", ["confirmed"]),
        ("MRR 0.629", {}, "figures", []),
    ],
    ids=["hits", "confirmed", "figures"],
)
def test_the_basis_and_what_require_lets_through(triage, report, flags, basis, passes):
    finding = triage(report, RESULT, **flags)
    assert (finding["outcome"], finding["basis"]) == ("reproduced", basis)
    assert finding["finding"].startswith("Reproduced") == (basis != "figures")
    for required in ("hits", "confirmed"):
        outcome = triage(report, RESULT, require=required, **flags)["outcome"]
        assert outcome == ("reproduced" if required in passes else "not-comparable")


def test_require_hits_does_not_fail_on_figures_that_differ_or_pass_a_copy(triage):
    for report in ("MRR 0.5", RESULT):
        assert triage(report, RESULT, require="hits")["outcome"] == "not-comparable"


@pytest.mark.parametrize(
    ("report", "lines"),
    [
        ("The README should say:\nMRR {}\nbut never mind.", "2"),
        ("> MRR {}\n\nWhy?", "1"),
        ("| Metric | Reported |\n|--|--|\n| MRR | {} |", "3"),
        ("My MRR is {} lower bound, I think.", "1"),
        ("~~MRR {}~~", "1"),
        ('{{\n  "top1": 0.1,\n  "mrr": {}\n}}', "3"),
        (
            "<table>\n<tr>\n<td>Metric</td><td>Value</td>\n</tr>\n<tr><td>MRR</td><td>{}</td></tr>\n</table>",
            "5",
        ),
    ],
)
def test_confirmed_lines_are_read_whatever_words_surround_them(triage, report, lines):
    for figure, outcome in (("0.629", "reproduced"), ("0.511", "unexplained")):
        finding = triage(report.format(figure), README, lines=lines)
        assert (finding["outcome"], finding["basis"]) == (outcome, "confirmed")


def test_a_line_of_one_comment_can_be_named(triage):
    report = json_thread("MRR 0.511", ("pat", "MRR 0.629"))
    assert triage(report, README, reporter="pat", lines="2:1")["outcome"] == "reproduced"
    assert triage(report, README, reporter="pat", lines="1:1")["outcome"] == "unexplained"


@pytest.mark.parametrize(
    ("report", "read"),
    [
        ("MRR 0.833", ["1=queue"]),
        ("queue: MRR 0.629", ["1=total"]),
        ("MRR 0.690", ["1=ndcg@10"]),
        ("MRR: 0.511 / 0.629", ["1.1=ours"]),
        ("I get MRR 0.511 (README: 0.629)", ["1.1=skip", "1.2=theirs"]),
        ("I get 6.406", ["1=tokens", "1=zeta/queue"]),
    ],
)
def test_a_correction_changes_the_owner_the_row_or_the_metric(triage, report, read):
    assert triage(report, README, lines="1", read=read)["outcome"] == "reproduced"


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        ({"read": ["9=ours"]}, "no figure was read there"),
        ({"read": ["1=rooter"]}, "no owner, row or metric"),
        ({"read": ["ours"]}, "is not a correction"),
        ({"lines": "1-"}, "is not a list of lines"),
        ({"require": "proof"}, "is not a basis"),
    ],
)
def test_a_bad_answer_is_named(triage, flags, problem):
    with pytest.raises(InputError, match=problem):
        triage("MRR 0.629", README, **flags)


def on_a_terminal(project, typed, *flags):
    """Runs triage with a terminal for all three streams. Returns the exit code and what it showed."""
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "samerun", "triage", "issue.md", "--reference", "README.md", *flags]
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, cwd=project.folder)
    os.close(theirs)
    os.write(ours, typed.encode())
    shown = b""
    with open(ours, "rb", buffering=0) as terminal:
        try:
            while piece := terminal.read(4096):
                shown += piece
        except OSError:  # Linux ends a terminal's output with EIO.
            pass
    return process.wait(), shown.decode()


@posix_only
@pytest.mark.slow
def test_on_a_terminal_the_maintainer_corrects_and_accepts_and_gets_the_flags(project):
    project.write("README.md", README)
    project.write("issue.md", "Hola\nMRR 0.511\nMRR 0.875 para queue\n")
    code, shown = on_a_terminal(project, "2 o\n3 nonsense\n3 nDCG@10\n\n")
    assert re.search(r"3\.1 +0\.875 +theirs +zeta/queue +MRR", shown) and "no owner, row or metric" in shown
    assert code == 0 and "Reproduced" in shown
    flags = shlex.split(re.search("add: (.*)", shown)[1])
    again = project.json("triage", "issue.md", "--reference", "README.md", *flags)
    assert (again["outcome"], again["basis"]) == ("reproduced", "confirmed")
    code, shown = on_a_terminal(project, "n\n")
    assert code == 1 and "Not confirmed" in shown
    assert "[Y]es" not in on_a_terminal(project, "", "--no-confirm")[1]
    piped = project.samerun("triage", "issue.md", "--reference", "README.md", input="y\n", code=1)
    assert "[Y]es" not in piped.stdout + piped.stderr


@pytest.mark.parametrize("reference", [RESULT, README], ids=["result", "README"])
def test_a_result_is_as_grave_as_its_gravest_timed_round(triage, reference):
    theirs = msgspec.structs.replace(measured(), created_at="2026-03-01T12:00:00Z")
    assert triage(msgspec.json.encode(theirs), reference)["outcome"] == "reproduced"
    query = theirs.repositories[0].queries[0]
    query.other_round = query.hits[1:]
    assert triage(msgspec.json.encode(theirs), reference)["outcome"] == "unexplained"
