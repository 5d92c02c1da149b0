"""Numbers as people spell them: `37,875`, `37.875`, `37 875`, `1.31x`, `62.7%`, `.627`, `140K`."""

import re
import unicodedata

from orchestrator.triage.measures import COUNTS, RATIOS
from orchestrator.triage.report import Figure

_SCALES = {"k": 1e3, "m": 1e6}
_NUMBER = re.compile(
    r"(?:[~≈]|about |approx\.? |ca\.? )? ?(?P<sign>[-+])?"
    r"(?P<digits>\d{1,3}(?:[ '’_]\d{3})+(?:[.,]\d+)?|[\d.,]*\d)(?:e(?P<exponent>[-+]?\d{1,2}))?"
    r" ?(?P<unit>k|m|%|x|×|ms|s|(?:/| of| out of) ?(?P<whole>[1-9]\d{0,5}))?"
    r"(?: ?(?:tokens?|tok|files?|symbols?|avg|fewer|less|saved|(?:±|\+/?-) ?[\d.,]+%?)){0,2}"
    # A remark may follow, as in `1,082 (+10)`.
    r"(?: ?\([^()]*\))?[ *!.✓✔✅]*"
)


def read_number(text: str, measure: str) -> Figure | None:
    """Parses a number as a user wrote it, with its precision. None if it is no value for the metric or count `measure`.

    The measure settles ambiguous spellings: as a count of tokens, `37.875` is 37875.
    """
    spelled = _spelling(text)
    if not spelled or spelled["unit"] in ("ms", "s") or (spelled["sign"] == "-" and "reduct" not in measure):
        return None
    unit, exponent = spelled["unit"] or "", int(spelled["exponent"] or 0)
    plain = _plain_digits(spelled["digits"], whole=measure in COUNTS and not (unit in _SCALES or exponent))
    scale = 10.0**exponent * _SCALES.get(unit, 1)
    if plain is None or (value := float(plain) * scale) > 1e15:
        return None
    slack = 0.5 * 10.0 ** -min(len(plain.partition(".")[2]), 6) * scale  # Further digits are noise.
    if measure in (*RATIOS, "mean_tokens") or (measure in COUNTS and unit in _SCALES):
        return Figure(value, slack) if unit != "%" else None
    if measure in COUNTS:
        return Figure(round(value)) if abs(value - round(value)) < 1e-6 and not unit else None
    if measure == "score":
        return Figure(value, slack * (slack < 0.5)) if spelled["whole"] in (None, "100") else None
    if unit not in ("", "%"):
        return Figure(value / int(spelled["whole"])) if spelled["whole"] else None
    # A metric is a fraction, so one above 1 is a percentage. A reduction may be negative, by any amount.
    if (value := -value if spelled["sign"] == "-" else value) > 1 or unit:
        return Figure(value / 100, slack / 100, is_percent=True)
    # A spreadsheet drops the zeros of 1.000 and 0.500; that does not make them vaguer.
    return Figure(value, min(slack, 0.005))


def measure_by_unit(text: str, measure: str) -> str:
    """Returns what a number said to be `tokens` really measures, by its unit. Any other `measure` is kept.

    `95.7% fewer` is a reduction, `23x` a ratio, and `1,082 avg` a mean.
    """
    spelled = _spelling(text)
    if spelled is None or measure != "tokens":
        return measure
    by_unit = {"%": "grep_reduction", "x": "grep_ratio", "×": "grep_ratio"}
    return by_unit.get(spelled["unit"], "mean_tokens" if text.endswith("avg") else measure)


def looks_numeric(text: str) -> bool:
    return _spelling(text) is not None


def looks_like_a_count(text: str) -> bool:
    spelled = _spelling(text)
    return spelled is not None and not spelled["sign"] and read_number(text, "tokens") is not None


def looks_like_a_metric(text: str) -> bool:
    """Whether `text` starts with a fraction or a percentage, as a metric's value would."""
    shape = re.match(r"(0?[.,]\d+|\d\d?[.,]\d+|[\d.,]+ ?%)(?! ?[a-z]{1,2}\b|[.,]?\d)", text)
    return bool(shape) and not re.match(r"[1-9]\d?[.,]\d{3}(?![\d%])", text)


def _spelling(text: str) -> re.Match[str] | None:
    if len(text) > 60:
        return None
    return _NUMBER.fullmatch(unicodedata.normalize("NFKC", text).replace("−", "-").casefold().strip())


def _plain_digits(digits: str, *, whole: bool) -> str | None:
    """Rewrites a number with a decimal point and no thousands separators, or returns None if it is not valid.

    `whole` says that a whole number is expected, so that `37.875` means 37875.
    """
    digits = re.sub(r"[ '’_]", "", digits)
    if len(digits) > 24:
        return None
    grouped = re.fullmatch(r"([1-9]\d{0,2}([.,])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?", digits)
    if grouped and (whole or grouped[3] or digits.count(grouped[2]) > 1):
        return grouped[1].replace(grouped[2], "") + (f".{grouped[3]}" if grouped[3] else "")
    return digits.replace(",", ".") if re.fullmatch(r"\d*[.,]?\d+", digits) else None
