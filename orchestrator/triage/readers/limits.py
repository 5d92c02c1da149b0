"""How much of a stranger's report is read. Each limit is far above any real report."""

from orchestrator.errors import InputError

MAX_COLUMNS = 64
MAX_LINE_CHARACTERS = 4_000
MAX_NAME_CHARACTERS = 300
MOST = {
    "MiB for a report": 64,
    "files": 200,
    "levels of folders": 8,
    "lines": 2_000_000,
    "lines outside JSON": 20_000,
    "characters outside JSON": 2_000_000,
    "values": 4_000_000,
    "levels of nesting": 64,
    "pieces of JSON": 5_000,
    "damaged pieces of JSON": 50,
    "rows": 20_000,
    "figures": 320_000,
    "platforms": 64,
}


def check(count: float, what: str, place: str) -> None:
    if count > MOST[what]:
        remedy = "No real report comes near it. Give only the result file or the table."
        raise InputError(f"{place}: is beyond the limit of {MOST[what]:,} {what}.", remedy)
