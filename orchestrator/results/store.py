"""Reading and writing result files."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Iterable
from pathlib import Path

import msgspec

from orchestrator import limits
from orchestrator.errors import InputError
from orchestrator.files import size_setting, write_atomically
from orchestrator.results.model import FORMAT_VERSION, Result
from orchestrator.results.run_lines import blocks_of, looks_like_run
from orchestrator.results.sharing import SharedRows
from orchestrator.results.trec import parse_run, read_run
from orchestrator.results.unch import read_unch_result
from orchestrator.text import decode, opened, read_rest

# Holds the results that later runs replaced. It is skipped when its parent folder is read.
PREVIOUS_FOLDER = ".samerun-previous"

_PASS_A_RESULT = "Pass a JSON file that `samerun run`, `matrix` or `reference` wrote, unch's, or a TREC run."
_RUN_FORMS = (
    f"{_PASS_A_RESULT} Each line of a run is `QUERY Q0 DOCUMENT RANK SCORE TAG` or `QUERY DOCUMENT RANK`, "
    "with tabs or spaces between the fields."
)
_OUR_MARK = re.compile(rb'"samerun-result"|"samerun_version"|"suite_revision"')
_START_BYTES = 4096
_RUN_SUFFIXES = (".trec", ".run", ".trec.gz", ".run.gz")
_OUR_START = f'{{"format":"samerun-result","format_version":{FORMAT_VERSION},'.encode()


class NotAResultError(InputError):
    """A file is well-formed JSON, but no result."""


class _Header(msgspec.Struct):
    format: object = None
    format_version: object = None
    suite_revision: object = None
    generated_at: object = None


def _by_lines(value: object, indent: bytes = b"\n") -> bytes:
    """Encodes JSON that reads well in a diff: a line for each key, and for each hit, payload or name in a list."""
    inner = indent + b" "
    if isinstance(value, dict) and value:
        lines = (
            inner + msgspec.json.encode(key) + b": " + _by_lines(item, inner) for key, item in value.items()
        )
        return b"{" + b",".join(lines) + indent + b"}"
    if isinstance(value, list) and value and isinstance(value[0], dict | str):
        is_row = isinstance(value[0], dict) and value[0].keys() & {"queries", "hits"}
        lines = (inner + (_by_lines(item, inner) if is_row else msgspec.json.encode(item)) for item in value)
        return b"[" + b",".join(lines) + indent + b"]"
    return msgspec.json.encode(value)


def save_result(result: Result, path: Path) -> None:
    content = msgspec.json.encode(result)
    if result.provenance is not None:  # A reference is committed, and reviewed as a diff.
        rest = msgspec.json.decode(content)
        del rest["format"], rest["format_version"]
        content = _OUR_START + _by_lines(rest)[1:]
    write_atomically(path, content + b"\n")


def _check_rows(result: Result, source: str) -> None:
    seen = set()
    for repository, query in result.rows():
        if (repository.id, query.id) in seen:
            raise InputError(f"{source}: holds {repository.id} `{query.id}` twice.", _PASS_A_RESULT)
        seen.add((repository.id, query.id))


def parse_result(data: bytes, source: str, shared: SharedRows | None = None) -> Result:
    # Decoding to text first would triple the memory that a large, ordinary file needs.
    document = data if data.startswith(b'{"') else decode(data, source)
    if isinstance(document, str) and (source.endswith(_RUN_SUFFIXES) or looks_like_run(document)):
        return parse_run(document, source)
    try:
        # Reading the header takes a pass over the whole file; one of our own says at once what it is.
        is_ours = data.startswith(_OUR_START)
        header = _Header("samerun-result") if is_ours else msgspec.json.decode(document, type=_Header)
    except msgspec.ValidationError:
        header = _Header()
    except (ValueError, RecursionError) as error:
        if isinstance(document, str) and not document.lstrip().startswith(("{", "[")):
            raise InputError(
                f"{source}: is not valid JSON, and does not start like a run.", _RUN_FORMS
            ) from error
        raise InputError(f"{source}: is not valid JSON ({error}).", _PASS_A_RESULT) from error
    is_from_unch = header.format is None and None not in (header.suite_revision, header.generated_at)
    if header.format != "samerun-result" and not is_from_unch:
        raise NotAResultError(f"{source}: is not a samerun result.", _PASS_A_RESULT)
    if isinstance(header.format_version, int) and header.format_version > FORMAT_VERSION:
        raise InputError(
            f"{source}: has format version {header.format_version}; this samerun reads up to {FORMAT_VERSION}.",
            "Upgrade samerun.",
        )
    try:
        if is_from_unch:
            result = read_unch_result(document)
        else:
            result = shared.decode(document) if shared else msgspec.json.decode(document, type=Result)
    except (ValueError, RecursionError) as error:
        is_json = not is_ours or isinstance(error, msgspec.ValidationError)
        problem = "is a damaged result" if is_json else "is not valid JSON"
        raise InputError(f"{source}: {problem} ({error}).", "Use the file as it was written.") from error
    _check_rows(result, source)
    return result


def result_limit() -> int:
    return size_setting("SAMERUN_RESULT_MIB", limits.RESULT_BYTES)


def _read_if_run(file: io.BufferedReader, source: str, packed: bool) -> Result | None:
    """Reads the file as a TREC run, block by block to save memory. None if it does not look like one."""
    start = file.peek()
    encoding = json.detect_encoding(start)
    if not looks_like_run(start.decode(encoding, "replace").replace("\r", "\n")):
        return None
    limit = size_setting("SAMERUN_RESULT_MIB", limits.DATA_FILE_BYTES)
    try:
        with io.TextIOWrapper(file, encoding, "surrogateescape") as text:
            return read_run(blocks_of(text, source, limit), source, packed=packed)
    except UnicodeDecodeError as error:
        raise InputError(f"{source}: is not valid {error.encoding.upper()}.", "Save it as UTF-8.") from error


def load_result(path: Path, *, packed: bool = False, shared: SharedRows | None = None) -> Result:
    """Reads a result or a run file. With `packed`, a run's hits take far less memory, but can only be read.

    `shared` holds the results that were read before, with which this one shares equal hits.
    """
    remedy = "Check that it is the right file. SAMERUN_RESULT_MIB raises the limit."
    with opened(path, unpack=True) as file:
        if run := _read_if_run(file, str(path), packed):
            result = shared.adopt(run) if shared else run
        else:
            result = parse_result(read_rest(file, path, result_limit(), remedy), str(path), shared)
    result.files.append(path.absolute())
    return result


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_START_BYTES)


def load_own_result(path: Path) -> Result | None:
    """Loads the file if it is a valid result that samerun wrote. None for anything else."""
    try:
        return load_result(path) if path.is_file() and _start_of(path).startswith(_OUR_START) else None
    except InputError:
        return None


def _may_be_a_result(path: Path) -> bool:
    """Whether a file that failed to load starts like a result, and so is damaged rather than unrelated JSON."""
    try:
        start = _start_of(path).replace(b"\0", b"").strip()
    except OSError:
        return True
    return _OUR_START.startswith(start) or _OUR_MARK.search(start) is not None


def _results_in(folder: Path, shared: SharedRows, packed: bool) -> list[Result]:
    found = []
    for path in sorted(folder.rglob("*.json")):
        if path.is_file() and PREVIOUS_FOLDER not in path.relative_to(folder).parts:
            try:
                found.append(load_result(path, shared=shared))
            except InputError as error:
                if not isinstance(error, NotAResultError) and _may_be_a_result(path):
                    raise
    # A run that was exported beside its result is not another platform's.
    if not found:
        runs = (path for path in sorted(folder.rglob("*")) if path.name.endswith(_RUN_SUFFIXES))
        found = [load_result(path, packed=packed) for path in runs]
    return sorted(found, key=lambda result: result.platform.position)


def load_results(paths: Iterable[Path], *, packed: bool = False) -> list[Result]:
    """Loads the results in files and folders. Those in a folder come in the order of the matrix that wrote them.

    With `packed`, the hits of a TREC run file take far less memory, but are read-only.
    """
    shared, results = SharedRows(), []
    for path in paths:
        if path.is_dir():
            results += _results_in(path, shared, packed)
        else:
            results.append(load_result(path, packed=packed, shared=shared))
    return results
