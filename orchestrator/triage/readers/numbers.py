"""Numbers as people spell them: `37,875`, `37.875`, `37 875`, `1.31x`, `62.7%`, `.627`, `140K`."""

import re
import unicodedata

from orchestrator.triage.report import Figure, Measure

_FRACTIONS = {"top1", "top3", "mrr"}
_RATIOS = {"grep_ratio", "read_all_ratio"}
_SCALES = {"k": 1e3, "m": 1e6}
_NUMBER = re.compile(
    r"(?:[~≈]|about |approx\.? |ca\.? )? ?(?P<sign>[-+])?"
    r"(?P<digits>\d{1,3}(?:[ '’_]\d{3})+(?:[.,]\d+)?|[\d.,]*\d)(?:e(?P<exponent>[-+]?\d{1,2}))?"
    r" ?(?P<unit>k|m|%|x|×|ms|s|/ ?100)?(?: ?(?:tokens?|tok|files?|symbols?|avg))?"
    # A remark may follow, as in `1,082 (+10)`.
    r"(?: ?\([^()]*\))?[ *!.✓✔✅❌⚠\ufe0f]*"
)


def read_number(text: str, measure: Measure) -> Figure | None:
    """The figure in `text`, or None. A count is whole, which settles that `37.875` is 37875."""
    spelled = _spelling(text)
    if spelled is None or spelled["unit"] in ("ms", "s") or spelled["sign"] == "-":
        return None
    unit, exponent = spelled["unit"] or "", int(spelled["exponent"] or 0)
    is_count = measure not in _FRACTIONS and measure not in _RATIOS
    plain = _plain_digits(
        spelled["digits"], whole=is_count and unit not in _SCALES and not spelled["exponent"]
    )
    if plain is None:
        return None
    scale = 10.0**exponent * _SCALES.get(unit, 0.01 if unit == "%" else 1)
    value = float(plain) * scale
    slack = 0.5 * 10.0 ** -len(plain.partition(".")[2]) * scale
    if value > 1e15:
        return None
    if measure in _FRACTIONS:
        # A spreadsheet drops the zeros of 1.000 and 0.500; that does not make them vaguer.
        return Figure(value, min(slack, 0.005)) if value <= 1 else None
    if measure in _RATIOS:
        return Figure(value, slack) if value > slack and unit != "%" else None
    if measure == "mean_tokens" or unit in _SCALES:
        return Figure(value, slack)
    return (
        Figure(round(value)) if abs(value - round(value)) < 1e-6 and unit in ("", "/100", "/ 100") else None
    )


def looks_numeric(text: str) -> bool:
    return _spelling(text) is not None


def looks_like_a_count(text: str) -> bool:
    spelled = _spelling(text)
    return spelled is not None and not spelled["sign"] and read_number(text, "tokens") is not None


def _spelling(text: str) -> re.Match[str] | None:
    if len(text) > 60:
        return None
    return _NUMBER.fullmatch(unicodedata.normalize("NFKC", text).replace("−", "-").casefold().strip())


def _plain_digits(digits: str, *, whole: bool) -> str | None:
    """`digits` with a decimal point and without grouping."""
    digits = re.sub(r"[ '’_]", "", digits)
    if len(digits) > 24:
        return None
    grouped = re.fullmatch(r"([1-9]\d{0,2}([.,])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?", digits)
    if grouped and (whole or grouped[3] or digits.count(grouped[2]) > 1):
        return grouped[1].replace(grouped[2], "") + (f".{grouped[3]}" if grouped[3] else "")
    return digits.replace(",", ".") if re.fullmatch(r"\d*[.,]?\d+", digits) else None
