"""Sizes past which input is refused instead of filling the memory or the disk. See docs/limits.md."""

from orchestrator.errors import InputError

MIB = 1024 * 1024

DOCUMENT_BYTES = 32 * MIB
DATA_FILE_BYTES = 256 * MIB
YAML_BYTES = 32 * MIB
YAML_VALUES = 1_000_000
YAML_DEPTH = 100
RESULT_BYTES = 256 * MIB
TOOL_OUTPUT_BYTES = 32 * MIB
BATCH_RUN_BYTES = 96 * MIB
WORKER_MESSAGE_BYTES = 256 * MIB
WORKER_TOTAL_BYTES = 1024 * MIB
ARCHIVE_BYTES = 8192 * MIB
ARCHIVE_FILES = 1_000_000
ARCHIVE_FILE_BYTES = 1024 * MIB
CACHE_BYTES = 10_240 * MIB
# These three limit the trace of one repository.
TRACE_ENTRIES = 10_000
TRACE_NAME_CHARACTERS = 1000
TRACE_CODE_CHARACTERS = 4_000_000

# How much of an outsider's report is read. Each is far above any real report.
MAX_COLUMNS = 64
MAX_LINE_CHARACTERS = 4_000
MAX_NAME_CHARACTERS = 300
IN_A_REPORT = {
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


def in_mib(size: int) -> str:
    return f"{size // MIB:,} MiB"


def check_report(count: float, what: str, place: str) -> None:
    if count > IN_A_REPORT[what]:
        remedy = "No real report comes near it. Give only the result file or the table."
        raise InputError(f"{place}: is beyond the limit of {IN_A_REPORT[what]:,} {what}.", remedy)
