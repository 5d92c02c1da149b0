"""How much of a stranger's report is read. Each limit is far above any real report."""

from orchestrator.errors import InputError
from orchestrator.limits import MIB

MAX_BYTES = 64 * MIB
MAX_TEXT_CHARACTERS = 2_000_000
MAX_LINES = 2_000_000
MAX_TEXT_LINES = 20_000
MAX_FILES = 200
MAX_FOLDER_DEPTH = 8
MAX_JSON_DEPTH = 64
MAX_JSON_VALUES = 4_000_000
MAX_ROWS = 20_000
MAX_COLUMNS = 64
MAX_PLATFORMS = 64
MAX_LINE_CHARACTERS = 4_000
MAX_NAME_CHARACTERS = 300


def too_large(place: str, limit: str) -> InputError:
    return InputError(
        f"{place}: is beyond the limit of {limit}.",
        "No real report comes near it. Give only the result file or the table.",
    )


def check_rows(count: int, place: str) -> None:
    if count > MAX_ROWS:
        raise too_large(place, f"{MAX_ROWS:,} rows")
