import pytest

from orchestrator.triage.readers.numbers import read_number


@pytest.mark.parametrize(
    "text",
    [
        "37875",
        "37,875",
        "37.875",
        "37 875",
        "37\u202f875",
        "37'875",
        "37875.0",
        "37.875,00",
        "3.7875E+04",
        "３７８７５",
    ],
)
def test_spellings_of_a_count(text):
    figure = read_number(text, "tokens")
    assert (figure.value, figure.slack) == (37875, 0)


@pytest.mark.parametrize(
    ("text", "measure", "value", "slack"),
    [
        ("140K", "tokens", 140_000, 500),
        ("25,1k", "tokens", 25_100, 50),
        ("~1,082 tokens (+10)", "tokens", 1082, 0),
        ("1,23,456", "tokens", None, None),
        ("1.44", "tokens", None, None),
        ("−5.7%", "tokens", None, None),
        ("316.68ms", "tokens", None, None),
        ("1e99", "tokens", None, None),
        ("1,072 → 1,082", "tokens", None, None),
        ("1.31x", "grep_ratio", 1.31, 0.005),
        ("1.310", "grep_ratio", 1.31, 0.0005),
        (".627", "mrr", 0.627, 0.0005),
        ("0,627", "mrr", 0.627, 0.0005),
        ("62.7%", "top1", 0.627, 0.0005),
        ("1", "top1", 1, 0.005),
        ("1.000", "top3", 1, 0.0005),
        ("95/100", "score", 95, 0),
    ],
)
def test_a_figure_is_as_exact_as_it_was_printed_or_is_refused(text, measure, value, slack):
    figure = read_number(text, measure)
    assert (figure and (figure.value, figure.slack)) == (value and pytest.approx((value, slack)))
