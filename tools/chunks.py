"""A repository as windows of lines, or a BEIR corpus as its documents, for the `bm25s` and `minilm` adapters."""

import json
from pathlib import Path

_MAX_FILE_BYTES = 1_000_000


def _write_documents(corpus, index):
    """A document is one chunk, named by its id. They keep the order of the file."""
    with corpus.open(encoding="utf-8", newline="\n") as file:
        chunks = [
            {
                "path": str(record["_id"]),
                "text": f"{record.get('title') or ''} {record.get('text') or ''}".strip(),
            }
            for record in map(json.loads, file)
        ]
    # Without the texts, which every search would have to load again.
    names = [{"path": chunk["path"]} for chunk in chunks]
    Path(index, "chunks.json").write_text(json.dumps(names), encoding="utf-8")
    return chunks, {"files": 1, "chunks": len(chunks), "complete": True, "skipped": {}}


def write_chunks(root, index, lines):
    """Stores the chunks of every text file, and returns them with what [indexed] reads."""
    if [file.name for file in Path(root).iterdir()] == ["corpus.jsonl"]:
        return _write_documents(Path(root, "corpus.jsonl"), index)
    chunks, files, too_large = [], [], []
    # Sorted by the path as text, so that neither walk order nor the platform decides a tie.
    for name, file in sorted((file.relative_to(root).as_posix(), file) for file in Path(root).rglob("*")):
        if any(part.startswith(".") for part in name.split("/")) or file.is_symlink() or not file.is_file():
            continue
        content = file.read_bytes()
        if b"\0" in content:
            continue
        if len(content) > _MAX_FILE_BYTES:
            too_large.append(name)
            continue
        files.append(name)
        text = content.decode("utf-8", "replace").replace("\r\n", "\n").removesuffix("\n").split("\n")
        for start in range(0, len(text), lines):
            window = text[start : start + lines]
            if any(map(str.strip, window)):
                place = {"path": name, "line": start + 1, "end_line": start + len(window)}
                chunks.append({**place, "text": "\n".join(window)})
    Path(index, "chunks.json").write_text(json.dumps(chunks), encoding="utf-8")
    skipped = {"too_large": too_large} if too_large else {}
    return chunks, {"files": files, "chunks": len(chunks), "complete": not too_large, "skipped": skipped}


def best_chunks(index, scores, limit):
    """The stored chunks with the highest positive scores. The sort is stable, so ties stay in the stored order."""
    chunks = json.loads(Path(index, "chunks.json").read_text(encoding="utf-8"))
    ranked = sorted(range(len(chunks)), key=lambda number: -scores[number])[:limit]
    return [{**chunks[number], "score": float(scores[number])} for number in ranked if scores[number] > 0]
