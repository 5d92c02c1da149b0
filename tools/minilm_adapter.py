"""An embedding retriever: all-MiniLM-L6-v2 over windows of lines, ranked by cosine. Copy it for your own."""

import functools
from pathlib import Path

import numpy
import onnxruntime
from chunks import best_chunks, write_chunks
from tokenizers import Tokenizer

_MODEL_FILES = ("tokenizer.json", "onnx/model.onnx")
_MAX_TOKENS = 256


def _model_folder(cache, options):
    return Path(cache, options["model"], options["revision"])


def warmup(cache, options):
    """Downloads here, so that no timing includes it."""
    folder = _model_folder(cache, options)
    for name in (name for name in _MODEL_FILES if not (folder / name).exists()):
        from huggingface_hub import hf_hub_download

        hf_hub_download(options["model"], name, revision=options["revision"], local_dir=folder)


@functools.cache
def _load(folder):
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    settings = onnxruntime.SessionOptions()
    # Threads can change the order of a sum, and with it a score's last digits.
    settings.intra_op_num_threads = 1
    return tokenizer, onnxruntime.InferenceSession(folder / "onnx/model.onnx", settings)


def _embed(text, folder):
    tokenizer, session = _load(folder)
    encoded = tokenizer.encode(text)
    ids = [token for token, is_text in zip(encoded.ids, encoded.attention_mask) if is_text]
    ids = numpy.array([[*ids[:-1][: _MAX_TOKENS - 1], ids[-1]]], dtype=numpy.int64)
    inputs = {
        "input_ids": ids,
        "attention_mask": numpy.ones_like(ids),
        "token_type_ids": numpy.zeros_like(ids),
    }
    vector = session.run(None, inputs)[0][0].mean(axis=0)
    return vector / numpy.linalg.norm(vector)


def index(root, index, cache, options):
    chunks, facts = write_chunks(root, index, int(options["lines"]))
    vectors = [_embed(chunk["text"], _model_folder(cache, options)) for chunk in chunks]
    numpy.save(Path(index, "vectors.npy"), vectors)
    return facts


def search(index, cache, options, query, limit):
    scores = numpy.load(Path(index, "vectors.npy")) @ _embed(query, _model_folder(cache, options))
    return best_chunks(index, scores, limit)
