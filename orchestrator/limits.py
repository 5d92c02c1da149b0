"""Sizes past which input is refused instead of filling the memory or the disk. See docs/limits.md."""

MIB = 1024 * 1024

DOCUMENT_BYTES = 32 * MIB
DATA_FILE_BYTES = 512 * MIB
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


def in_mib(size: int) -> str:
    return f"{size // MIB:,} MiB"
