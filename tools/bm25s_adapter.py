"""BM25 over windows of lines, with bm25s."""

import bm25s
from chunks import best_chunks, write_chunks


def _words(texts):
    return bm25s.tokenize(texts, return_ids=False, show_progress=False)


def index(root, index, options):
    chunks, facts = write_chunks(root, index, int(options["lines"]))
    ranker = bm25s.BM25()
    ranker.index(_words([chunk["text"] for chunk in chunks]), show_progress=False)
    ranker.save(index)
    return facts


def search(index, query, limit):
    (words,) = _words([query])
    return best_chunks(index, bm25s.BM25.load(index).get_scores(words), limit) if words else []
