"""A report is a stranger's: it has limits, it cannot crash the readers, and its text stays text."""

import random
import re

import pytest
from markdown_it import MarkdownIt

from orchestrator.errors import InputError
from tests.support import posix_only
from tests.triage.reports import (
    changed,
    delimited,
    harness_json,
    harness_markdown,
    harness_reference,
    table,
    unch_console,
)

SEEDS = [
    harness_json(),
    harness_markdown(),
    harness_reference(),
    delimited(),
    unch_console(),
    "I get 9,900 tokens.",
]
PIECES = [
    *'|,;"`*<>[]{}\\\t\n\r\x00#:-\ufeff\u202e٣²',
    *(
        "NaN",
        "1e999",
        "9" * 400,
        "-1",
        "0",
        "0x",
        "null",
        "[]",
        "{}",
        "\\ud800",
        "&#99999999999;",
        "<table><tr><td>",
    ),
    *(
        "\n| Repo | Mine | Published |\n",
        "\n## Total\n",
        "\n> ",
        "<!--",
        '{"format":"samerun-result"}',
        "Average",
    ),
]


def mutated(chance):
    text = chance.choice(SEEDS)
    for _ in range(chance.randint(1, 6)):
        start = chance.randrange(len(text) + 1)
        end = start + chance.choice([0, 1, 3, 20, 300])
        words = list(re.finditer(r'"[^"\n]*"|[\w.,]+', text))
        if words and chance.random() < 0.5:
            start, end = chance.choice(words).span()
        text = (
            text[:start]
            + chance.choice([*PIECES, "", text[start:end] * 2, chance.choice(SEEDS)[:200]])
            + text[end:]
        )
    data = text.encode(chance.choice(["utf-8", "utf-8", "utf-16"]))
    return data[: chance.randrange(len(data) + 1)] if chance.random() < 0.1 else data


@pytest.mark.parametrize("seed", range(4))
def test_a_mutated_report_or_reference_gives_a_finding_or_a_remedy(triage, seed):
    chance = random.Random(seed)
    for _ in range(40):
        report, reference = chance.sample([mutated(chance), chance.choice(SEEDS)], 2)
        try:
            finding = triage(report, reference)
        except InputError as error:
            assert error.remedy
        else:
            assert finding["reply"].startswith("Thank you")


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda: "[" * 100_000, "64 levels of nesting"),
        (lambda: '{"a":' * 70 + "1" + "}" * 70, "64 levels of nesting"),
        (lambda: '{"a":[' + "0," * 4_000_000 + "0]}", "4,000,000 values"),
        (lambda: "word " * 500_000, "2,000,000 characters"),
        (lambda: "a\n" * 30_000, "20,000 lines"),
        (lambda: "[" + '{"tokens":1},' * 30_000 + "{}]", "20,000 rows"),
        (lambda: 'x {"a" y\n' * 100, "50 damaged pieces"),
    ],
)
def test_a_report_beyond_a_limit_is_refused(triage, make, limit):
    with pytest.raises(InputError, match=limit):
        triage(make())


def test_too_many_bytes_or_files_are_refused(triage, project):
    with project.write("large", "").open("wb") as file:
        file.truncate((64 << 20) + 1)
    with pytest.raises(InputError, match="64 MiB"):
        triage(project.folder / "large")
    for number in range(201):
        project.write(f"many/{number}", "")
    with pytest.raises(InputError, match="200 files"):
        triage(project.folder / "many")


@posix_only
def test_a_link_among_the_attachments_is_not_followed(triage, project):
    project.write("sent/issue.md", "See the file.")
    (project.folder / "sent/mine.csv").symlink_to(project.write("private.csv", delimited()))
    finding = triage(project.folder / "sent")
    assert finding["rows"] == []
    assert "mine.csv: a link or a special file" in finding["passed_over"]


def test_the_reports_text_stays_text_in_the_reply(triage):
    text = r"@octocat #1 www.example.invalid \[a\](//example.invalid) &lt;img src=x&gt; \`"
    rows = [(name, c.repo, c.query, c.tokens) for name in (text, "b") for c in changed(0, 500)]
    report = table(["Platform", "Repo", "Query", "Tokens"], [*rows, ("b", "acme/router", "parse url", text)])
    reply = triage(report)["reply"]
    assert "octocat" in reply
    tokens = [
        child
        for block in MarkdownIt("js-default", {"html": True}).parse(reply)
        for child in block.children or []
    ]
    assert {token.type for token in tokens} <= {"text", "code_inline", "strong_open", "strong_close"}
    assert not re.search(
        r"@\w|#\d|www\.", " ".join(token.content for token in tokens if token.type == "text")
    )
