"""The retriever's command line: `index` and `search`, each printing one line of JSON."""

from __future__ import annotations

import argparse
import json
import sys
import time

from . import VERSION
from .ranking import Ranking, search
from .store import UnusableIndexError, read_index


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="retriever", description="BM25 search over source symbols.")
    parser.add_argument("--version", action="version", version=VERSION)
    commands = parser.add_subparsers(dest="command", required=True)

    index = commands.add_parser("index", help="build or refresh an index")
    index.add_argument("--index", required=True, metavar="FILE")
    index.add_argument("--max-files", type=count, default=0, help="stop after this many files; 0 is no cap")
    index.add_argument("root")

    find = commands.add_parser("search", help="rank the indexed symbols")
    find.add_argument("--index", required=True, metavar="FILE")
    find.add_argument("--limit", type=count, default=10)
    find.add_argument("--mode", default="auto", help="auto, semantic or lexical; any other acts as auto")
    find.add_argument("--ties", choices=["walk", "id"], default="walk", help="the order of equal scores")
    find.add_argument("--k1", type=saturation, default=1.2, help="term saturation, 0 to 1000")
    find.add_argument("--b", type=fraction, default=0.75, help="length normalisation, 0 to 1")
    find.add_argument("--from-file", action="store_true", help="QUERY names a UTF-8 file that holds it")
    find.add_argument("query", metavar="QUERY")
    return parser


def count(text: str) -> int:
    return int(within(int(text), 0, sys.maxsize))


def saturation(text: str) -> float:
    return within(float(text), 0, 1000)


def fraction(text: str) -> float:
    return within(float(text), 0, 1)


def within(value: float, low: int, high: int) -> float:
    if not low <= value <= high:
        raise argparse.ArgumentTypeError(f"{value} is not between {low} and {high}")
    return value


def query_of(options: argparse.Namespace) -> str:
    if not options.from_file:
        # argparse before Python 3.13 turns the query "--" into an empty list.
        return options.query or ""
    with open(options.query, encoding="utf-8", errors="replace") as file:
        return file.read()


def answer(options: argparse.Namespace) -> object:
    if options.command == "index":
        # Searches are timed with their start-up, so they do not pay for compiling the scanners.
        from .indexing import build_index

        return build_index(options.root, options.index, options.max_files)
    started = time.perf_counter()
    ranking = Ranking(options.mode, options.ties, options.k1, options.b)
    results = search(read_index(options.index), query_of(options), ranking, options.limit)
    return {"results": results, "timing_ms": round((time.perf_counter() - started) * 1000, 1)}


def main() -> int:
    options = build_parser().parse_args()
    try:
        document = answer(options)
    except (OSError, UnusableIndexError) as error:
        print(f"retriever: {error}", file=sys.stderr)
        return 1
    # Bytes, because Windows would write CRLF in the console's code page. A file name that is not
    # UTF-8 holds lone surrogates, and their backslash form is a JSON escape.
    line = json.dumps(document, ensure_ascii=False, separators=(",", ":")) + "\n"
    sys.stdout.buffer.write(line.encode("utf-8", "backslashreplace"))
    return 0


if __name__ == "__main__":
    sys.exit(main())
