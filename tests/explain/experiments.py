"""Tools with planted faults, and ways to read what `explain` says of them."""

from tests.support import QUERIES, corpus

SORTED, REVERSED = ("--vary", "walk-order=sorted"), ("--vary", "walk-order=reversed")
NO_SCORES = {"list": "results", "path": "file", "line": "line"}
SORT_BY_PATH = 'answer = {"results": sorted(results, key=lambda hit: (-hit["score"], hit["file"]))[:limit]}\n'
SHUFFLE = 'import random; random.shuffle(results); answer = {"results": results[:limit]}\n'


def tied_files(count):
    return {f"f{n:03}.py": "def handle(request):\n    return request\n" for n in range(count)}


def one_query_suite(project, files=None, **keys):
    return project.suite(corpus(files=files or tied_files(5), queries=QUERIES[:1]), **keys)


def first_files_only(count):
    """For `before`: the tool keeps the first files that it walks, and does not say so."""
    return f"import os\nwalk = os.walk\nos.walk = lambda root: [(root, [], next(walk(root))[2][:{count}])]\n"


def logging_runs(project):
    """Code for `before`, and a function that returns the repository of each run since it was last called."""
    log = project.write("runs.log", "")
    code = (
        "import os, sys\n"
        "if sys.argv[2:] == ['10', 'handle']:\n"
        f"    with open({str(log)!r}, 'a') as log: log.write(os.path.basename(sys.argv[1]) + ' ')\n"
    )

    def runs():
        names = log.read_text().split()
        log.write_text("")
        return names

    return code, runs


def measure_both(project, common, base=(), other=()):
    project.run(*common, *base, out="base.json")
    project.run(*common, *other, out="other.json")


def explain(project, *arguments, **options):
    return project.json("explain", "base.json", "other.json", *arguments, **options)


def row_of(data, query="handle", repo=None):
    return next(row for row in data["rows"] if row["query"] == query and repo in (None, row["repo"]))


def proofs(row):
    return {cause["name"]: cause["proof"] for cause in row["causes"]}


def confirmed(row):
    return {name for name, proof in proofs(row).items() if proof == "confirmed"}
