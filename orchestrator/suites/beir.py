"""A BEIR or CoIR folder as a suite: `corpus.jsonl`, `queries.jsonl` and `qrels/SPLIT.tsv`."""

from __future__ import annotations

import dataclasses
import gzip
import hashlib
import zlib
from collections.abc import Iterator
from pathlib import Path

from orchestrator import limits
from orchestrator.errors import InputError, suggest
from orchestrator.suites.data_files import read_data_file
from orchestrator.suites.model import Query, Relevant, Repository
from orchestrator.suites.qrels import parse_grades
from orchestrator.suites.records import Record, records_in, shown
from orchestrator.text import decode, read_unpacked
from orchestrator.worker.document_order import CORPUS_FILE

BEIR_METRICS = ["ndcg@10", "recall@10", "mrr"]
_USUAL_SPLIT = "test"
_BLOCK_BYTES = 1 << 20


class DocumentSet(Repository, frozen=True, kw_only=True):
    """A corpus of documents in the format of the BEIR benchmark, which takes a repository's place in a suite.

    Its labels and hits are document ids, which are never parsed as paths. `sha256` is that of `file` once unpacked.
    Moving the file does not change the suite's content hash.
    """

    file: Path


def _plain_or_gzipped(path: Path) -> Path:
    gzipped = path.with_name(f"{path.name}.gz")
    return gzipped if gzipped.is_file() and not path.exists() else path


def _splits(folder: Path) -> dict[str, Path]:
    paths = sorted([*folder.glob("qrels/*.tsv"), *folder.glob("qrels/*.tsv.gz")], reverse=True)
    return {path.name.removesuffix(".gz").removesuffix(".tsv"): path for path in paths}


def beir_folder_and_split(path: Path) -> tuple[Path, str | None] | None:
    """Returns the folder of the BEIR data set that `path` names, and its split; None if `path` is no such data set.

    `path` is the folder itself, for which the split is None, or a file of labels in it, such as `qrels/test.tsv`.
    """
    if path.is_dir():
        is_beir = (path / "qrels").is_dir() or _plain_or_gzipped(path / CORPUS_FILE).is_file()
        return (path, None) if is_beir else None
    folder = path.absolute().parent.parent
    is_beside_corpus = _plain_or_gzipped(folder / CORPUS_FILE).is_file()
    split = next((name for name, file in _splits(folder).items() if file == path.absolute()), None)
    return (folder, split) if split and is_beside_corpus else None


def chosen_split(folder: Path, split: str | None) -> str:
    """The name of the BEIR labels file, `qrels/NAME.tsv`, to use: `split`, or else the only one, or else `test`."""
    splits = _splits(folder)
    if not splits:
        raise InputError(f"{folder}: has no qrels/SPLIT.tsv.", "Name the folder that holds `qrels`.")
    split = split or (next(iter(splits)) if len(splits) == 1 else _USUAL_SPLIT)
    if split not in splits:
        remedy = (
            f"{suggest(split, splits)} Choose one by naming its file, as in {folder / 'qrels' / 'NAME.tsv'}."
        )
        raise InputError(f"{folder}: has no split `{split}`.", remedy)
    return split


def corpus_blocks(file: Path) -> Iterator[bytes]:
    """Reads a corpus file in blocks, unpacking it if it is gzipped, since it may be too large to hold at once."""
    size = 0
    try:
        with gzip.open(file) if file.suffix == ".gz" else file.open("rb") as content:
            while block := content.read(_BLOCK_BYTES):
                if (size := size + len(block)) > limits.ARCHIVE_FILE_BYTES:
                    problem = (
                        f"{file}: is larger than the limit of {limits.in_mib(limits.ARCHIVE_FILE_BYTES)}."
                    )
                    raise InputError(problem, "Use a smaller corpus.")
                yield block
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{file}: cannot be read ({reason}).", "Check that the folder is whole.") from error


def _corpus_digest(file: Path) -> str:
    digest = hashlib.sha256()
    for block in corpus_blocks(file):
        digest.update(block)
    return digest.hexdigest()


def _queries(file: Path, qrels: Path) -> list[Query]:
    """The queries that the qrels file labels, with those labels, in the order of the queries file."""
    grades = parse_grades(decode(read_unpacked(qrels, limits.DATA_FILE_BYTES), str(qrels)), str(qrels))
    records: dict[str, Record] = {}
    for record in records_in(read_data_file(file)) or ():
        if (query_id := record.required_text("_id")) in records:
            problem = f"the id {shown(query_id)} is also used in {records[query_id].place}."
            raise record.error("_id", problem, "Give each query its own id.")
        if query_id in grades:
            records[query_id] = dataclasses.replace(record, name=query_id)
    if unknown := [query_id for query_id in grades if query_id not in records]:
        problem = f"{qrels}: labels the query {shown(unknown[0])}, which is not in {file}."
        raise InputError(problem, "Use files of the same data set.")
    queries = []
    for query_id, record in records.items():
        if not (text := record.required_text("text")).strip() or "\0" in text:
            raise record.error("text", "is blank or holds a NUL.", "Write the text to search for.")
        # A negative grade marks a document as not relevant, as 0 does.
        labels: list[str | Relevant] = [
            Relevant(name, max(grade, 0)) for name, grade in grades[query_id].items()
        ]
        queries.append(Query(id=query_id, text=text, relevant=labels))
    return queries


def read_beir(folder: Path, split: str) -> tuple[DocumentSet, tuple[Path, ...]]:
    """Reads a BEIR folder: its corpus with the split's queries, and the paths of the files that were read."""
    corpus, queries = (_plain_or_gzipped(folder / name) for name in (CORPUS_FILE, "queries.jsonl"))
    qrels = _splits(folder)[split]
    documents = DocumentSet(
        id="corpus",
        url=CORPUS_FILE,
        sha256=_corpus_digest(corpus),
        file=corpus,
        queries=_queries(queries, qrels),
    )
    return documents, (corpus, queries, qrels)
