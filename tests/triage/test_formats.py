"""Every form of one report, however it was saved, gives one finding."""

import json
import re

import pytest

from orchestrator.errors import InputError
from tests.triage.reports import (
    COMMITS,
    PUBLISHED,
    changed,
    delimited,
    harness_json,
    harness_markdown,
    harness_reference,
    moved,
    of,
    table,
    unch_console,
)

THEIRS = changed(4, by=57)
EXPECTED = {("zeta/queue", "parse-url"): [2891]}
ROWS = [(count.repo, count.query, f"{count.tokens:,}") for count in THEIRS]
BOTH = [
    (c.repo, c.query, f"{old.tokens:,}", f"{c.tokens:,}") for old, c in zip(PUBLISHED, THEIRS, strict=True)
]


def per_repository(caption):
    return "\n".join(
        f"{caption(repo)}\n\n" + table(["Query", "Tokens"], [(c.query, c.tokens) for c in of(repo, THEIRS)])
        for repo in COMMITS
    )


FORMS = {
    "harness JSON": harness_json(THEIRS),
    "harness Markdown": harness_markdown(THEIRS),
    "CSV": delimited(THEIRS),
    "TSV": delimited(THEIRS, "\t", "{:,}".format),
    "CSV from a German spreadsheet": "sep=;\nExport;heute\n\n"
    + delimited(THEIRS, ";", lambda n: f"{n:,}".replace(",", "."))
    + ";;\n",
    "CSV with quotes and a total": delimited(THEIRS, spell='"{:,}"'.format)
    + f"Total,,{sum(c.tokens for c in THEIRS)}\n",
    "rows and columns reversed": table(["Tokens", "Query", "Repo"], [row[::-1] for row in ROWS[::-1]]),
    "table with blank rows": table(["Repo", "Query", "Tokens"], ROWS).replace("\n", "\n\n"),
    "table without its rule or outer bars": "repo | query | tokens\n" + "\n".join(map(" | ".join, ROWS)),
    "repository named once": table(
        ["Repo", "Query", "Tokens"], [(r * (i % 3 == 0), q, n) for i, (r, q, n) in enumerate(ROWS)]
    ),
    "repository and query in a cell": table(["Query", "Tokens"], [(f"{r[5:]} / {q}", n) for r, q, n in ROWS]),
    "a column for each repository": table(
        ["Query", "router", "queue"], [(a[1], a[2], b[2]) for a, b in zip(ROWS, ROWS[3:], strict=False)]
    ),
    "short names in headings": per_repository(lambda repo: f"### {repo[5:].title()}"),
    "captions": per_repository(lambda repo: f"Here is **{repo}**:"),
    "published, then mine": table(["Repo", "Query", "Published", "Mine"], BOTH),
    "mine, then published": table(
        ["Repo", "Query", "My tokens", "README tokens"], [(r, q, b, a) for r, q, a, b in BOTH]
    ),
    "published beside a system": table(["Repo", "Query", "Published tokens", "Windows 11"], BOTH),
    "issue form": f"### Expected behavior\n\n{delimited()}\n### Actual behavior\n\n```csv\n{delimited(THEIRS)}```\n",
    "the published table quoted": re.sub("(?m)^", "> ", harness_markdown())
    + "\n\nNot for me.\n\n"
    + harness_markdown(THEIRS),
    "a title about the published numbers": "# Cannot reproduce the published numbers\n\n" + delimited(THEIRS),
    "fenced JSON among prose": f"Hi, thanks [for] this {{tool}}!\n\n```json\n{harness_json(THEIRS)}\n```\nCheers",
    "beside a configuration": '{"name": "x", "port": 80, "jobs": 4, "max_tokens": 900}\n\n'
    + delimited(THEIRS),
    "bare JSON in a sentence": f"I got {json.dumps(json.loads(harness_json(THEIRS)))} today.",
    "JSON lines": "\n".join(json.dumps({"repo": r, "query": q, "tokens": n}) for r, q, n in ROWS),
    "aligned columns": "$ bench\nrepo          query          tokens\n"
    + "\n".join(f"{r:14}{q:15}{n:>6}" for r, q, n in ROWS),
    "a box in colour": "┏━━┓\n┃ Repo ┃ Query ┃ Tokens ┃\n┡━━┩\n"
    + "".join(f"│ {r} │ {q} │ \x1b[32m{n}\x1b[0m │\n" for r, q, n in ROWS),
    "HTML from a spreadsheet": "<table>\n"
    + "".join(
        "<tr>\n" + "".join(f"<td>{c}</td>\n" for c in row) + "</tr>\n"
        for row in [("Repo", "Query", "Tokens"), *ROWS]
    )
    + "</table>",
    "example figures in a comment": f"<!--\n{delimited(changed(0, by=99))}-->\n{delimited(THEIRS)}",
}
SAVINGS = {
    "as it is": str.encode,
    "by PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "with a mark and old line ends": lambda text: text.replace("\n", "\r").encode("utf-8-sig"),
    "in a quoted reply": lambda text: re.sub("(?m)^", "> ", text).encode(),
    "in capitals": lambda text: re.sub(
        r"TRUE|&NBSP;|\[\d+M", lambda found: found[0].lower(), text.upper()
    ).encode(),
}


@pytest.mark.parametrize(
    ("form", "saving"),
    [(form, saving) for form in FORMS for saving in SAVINGS if not ("quoted" in form and "quoted" in saving)],
)
def test_every_form_gives_the_same_finding(triage, form, saving):
    finding = triage(SAVINGS[saving](FORMS[form]))
    assert (finding["outcome"], len(finding["rows"]), moved(finding)) == ("unexplained", 6, EXPECTED)


def test_a_windows_code_page_is_read(triage):
    assert moved(triage(harness_markdown(THEIRS).encode("cp1252"))) == EXPECTED


@pytest.mark.parametrize(
    "reference", [harness_markdown(), delimited(), table(["Repo", "Query", "Published", "Mine"], BOTH)]
)
def test_the_reference_may_be_in_any_form(triage, reference):
    assert moved(triage(harness_json(THEIRS), reference)) == EXPECTED


def test_a_reference_must_tell_its_repositories_apart(triage):
    assert list(moved(triage(harness_json(), per_repository(lambda repo: f"### {repo[5:]}")))) == [
        ("queue", "parse-url")
    ]
    with pytest.raises(InputError, match="cannot tell which repository"):
        triage(harness_json(), per_repository(lambda _: "Next"))
    one_table = table(["Query", "Tokens"], [row[1:] for row in ROWS[:3]])
    assert triage(delimited(THEIRS[:3]), one_table)["outcome"] == "reproduced"
    with pytest.raises(InputError, match="the reference names none"):
        triage(delimited(THEIRS), one_table)


def test_rows_are_summed_against_a_reference_of_totals(triage):
    finding = triage(harness_markdown(THEIRS), harness_reference())
    assert moved(finding) == {("zeta/queue", None): [5406]}
    assert any("totals were compared" in caveat for caveat in finding["caveats"])
    assert triage(harness_reference())["outcome"] == "reproduced"


def test_a_folder_of_attachments(triage, project):
    project.write("sent/issue.md", "On win11 with jcodemunch 2.4.6, see the files.")
    project.write("sent/runs/router.csv", delimited(THEIRS[:3]))
    project.write("sent/runs/queue.tsv", delimited(THEIRS[3:], "\t"))
    project.write("sent/shot.png", b"\x89PNG\r\n")
    project.write("sent/more.zip", b"PK\x03\x04")
    finding = triage(project.folder / "sent")
    assert (len(finding["rows"]), moved(finding)) == (6, EXPECTED)
    assert (finding["reported"][0]["os"], finding["reported"][0]["versions"]) == ("windows", ["2.4.6"])
    assert "shot.png: an image" in finding["passed_over"]
    assert any(remark.startswith("more.zip: an archive") for remark in finding["passed_over"])


def test_an_unclear_column_is_not_guessed(triage):
    report = table(["Repo", "Query", "Linux", "Windows"], BOTH)
    with pytest.raises(InputError, match=r'"Linux" \(column 3\) and "Windows".*--column'):
        triage(report)
    assert moved(triage(report, column="windows")) == EXPECTED
    assert triage(report, column="3")["outcome"] == "reproduced"


def test_a_column_that_is_not_there_is_an_error(triage):
    with pytest.raises(InputError, match="--column windows"):
        triage(delimited(), column="windows")


def test_a_column_may_hold_another_measure(triage):
    report = table(["Repo", "Query", "Mine"], [(c.repo, c.query, c.stable) for c in PUBLISHED])
    assert triage(report, measure="stable_tokens")["outcome"] == "reproduced"


def test_an_unclear_repository_is_not_guessed(triage):
    report = per_repository(lambda _: "Next")
    with pytest.raises(InputError, match=r"line 5: cannot tell which repository.*--repo"):
        triage(report)
    assert moved(triage(report, repos=["router", "zeta/queue"])) == EXPECTED


@pytest.mark.parametrize(
    ("report", "reason"),
    [
        (delimited(spell="{:,}".format), "line 2: 4 cells under 3 headers"),
        (delimited().replace("1215", "12l5"), 'line 2: "12l5" is no value for tokens'),
    ],
)
def test_a_row_that_cannot_be_read_is_never_reproduced(triage, report, reason):
    finding = triage(report)
    assert finding["outcome"] == "unexplained"
    assert reason in finding["rows"][0]["reason"]


def test_json_that_is_cut_off_is_named_and_never_a_match(triage):
    with pytest.raises(InputError, match="cut off"):
        triage(harness_json()[:900])
    with pytest.raises(InputError, match="damaged"):
        triage("9,900 tokens", '{"tokens": 9900, "mrr": 0.')
    assert triage('{"tokens": 9900, "mrr": 0.')["outcome"] == "unexplained"
    assert triage(f'{{"tokens": {sum(c.tokens for c in PUBLISHED)}, "mrr": 0.')["outcome"] == "not-comparable"


@pytest.mark.parametrize(
    "text",
    [
        '{\n  "tokens": 9900,\n}',
        '{"test": {"tokens": 9900, ...}}',
        '{\n  "tokens": 9900, // all queries\n  ...\n}',
        "INFO:bench:results: {'tokens': 9900,}",
        "Do you have figures for this?\nINFO:bench:Results:\n{'tokens': 9900}",
    ],
)
def test_json_as_people_shorten_or_log_it(triage, text):
    finding = triage(text)
    assert (moved(finding), finding["doubts"]) == ({(None, None): [9900]}, [])


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("I get 9,900 tokens in total instead of 8,803.", {(None, None): [9900]}),
        ("The README says 8 803 tokens but I got 9 900, higher by 1097.", {(None, None): [9900]}),
        ("Total: 9.900 tokens, not the 8.803 you published", {(None, None): [9900]}),
        ("For queue, `parse url` gives 2,891 tokens here.", EXPECTED),
        ("Some words first. " * 30 + "I get **9,900** tokens.", {(None, None): [9900]}),
        ("I see about 8.8K tokens in total.", {}),
    ],
)
def test_a_count_in_a_sentence(triage, sentence, expected):
    finding = triage(sentence)
    assert (len(finding["rows"]), moved(finding)) == (1, expected)


def test_a_ratio_stands_in_for_a_count(triage):
    report = table(
        ["Repo", "Query", "vs grep"], [(c.repo, c.query, f"**{20_000 / c.tokens:.2f}x**") for c in THEIRS]
    )
    (row,) = [row for row in triage(report)["rows"] if row["differences"]]
    assert (row["repo"], row["query"], row["differences"][0]["measure"]) == (
        "zeta/queue",
        "parse-url",
        "grep_ratio",
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("win11, Python 3.12.1", {"os": "windows", "versions": []}),
        ("darwin/arm64", {"os": "macos", "arch": "arm64"}),
        ("Mac mini M4, macOS version 15.1", {"os": "macos", "arch": "arm64", "versions": []}),
        ("Windows 11 with Ubuntu under WSL2", {"os": "linux"}),
        (
            "You published on Linux with 2.4.7; I ran 2.4.1 on Windows",
            {"os": "windows", "versions": ["2.4.1"]},
        ),
        ("pip shows jcodemunch-mcp==3.0", {"versions": ["3.0"]}),
        (
            "### Tool version\n\nv2.4.6\n\n### Line endings\n\nCRLF",
            {"versions": ["2.4.6"], "line_endings": "crlf"},
        ),
        ("core.autocrlf=false and no git on the PATH", {"line_endings": "lf", "git": "absent"}),
        ("Tool version: ../../x @ file:///etc --index-url=x", {"versions": []}),
    ],
)
def test_the_stated_environment(triage, text, expected):
    (stated,) = triage(f"{text}\n\n{harness_markdown()}", harness_reference())["reported"]
    assert {key: stated[key] for key in expected} == expected


def test_unchs_markdown_summary_gives_a_rank_as_its_reciprocal(triage):
    summary = (
        "- Run profile: `0 cold / 0 warm / 0 search repeats` • top `0` hits\n\n### Ranking Misses\n\n"
        "- `acme/router` / `parse-url`: expected `url.go:12`, got `route.go:80` (mode=`auto` rr=`0.500`)\n"
    )
    assert triage(summary, unch_console())["outcome"] == "reproduced"
    assert triage(summary.replace("0.500", "0.333"), unch_console())["outcome"] == "unexplained"


def test_unch_console_summaries(triage):
    same = triage(
        "```\n" + unch_console().replace("•", "ÔÇó").replace("2.10s", "3.4s") + "```", unch_console()
    )
    assert (same["outcome"], len(same["rows"])) == ("reproduced", 3)
    assert (same["reported"][0]["os"], same["reported"][0]["versions"]) == ("macos", ["0.4.1"])
    worse = triage(unch_console(mrr="0.833", score=82, rank=3), unch_console())
    assert worse["outcome"] == "unexplained"
    assert worse["rows"][0]["differences"] == [{"measure": "rank", "reference": 2, "reported": [3]}]
    other_suite = triage(unch_console(rank=3, revision="cd34" * 16), unch_console())
    assert other_suite["outcome"] == "not-comparable"
    assert "suite file" in other_suite["obstacles"][0]
