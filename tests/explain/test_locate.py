import inspect
import re

from orchestrator.retriever import indexing
from tests.explain.experiments import REVERSED, SORTED, explain, measure_both, one_query_suite, row_of

FILES = {
    "src/deep/a.py": "def handle(request):\n    return request\n",
    "src/deep/b.py": "def handle(request):\n    return request\n",
    "src/other.py": "def other():\n    return 1\n",
    "docs/x.py": "def x():\n    return 1\n",
    "docs/y.py": "def y():\n    return 1\n",
}


def located(project, tool):
    measure_both(project, ("--suite", one_query_suite(project, FILES), "--tool", tool), SORTED, REVERSED)
    (cause,) = row_of(explain(project, "--locate"))["causes"]
    return cause


def test_the_embedded_retrievers_listing_call_and_the_one_folder_that_matters_are_named(project):
    cause = located(project, "embedded")
    line = next(
        n for n, text in enumerate(inspect.getsource(indexing).splitlines(), 1) if "os.scandir(" in text
    )
    assert (cause["where"], cause["folders"]) == (
        [{"file": "retriever/indexing.py", "line": line}],
        ["src/deep"],
    )
    page = project.samerun("compare", "base.json", "other.json", "--format", "html").stdout
    assert f"retriever/indexing.py:{line}" in re.sub("<[^>]*>", "", page)


def test_a_call_whose_order_does_not_reach_the_ranking_is_not_named(project):
    tool = project.tool(
        before="import pathlib, sys; count = len(list(pathlib.Path(sys.argv[1]).rglob('*.py')))"
    )
    source = (project.folder / "tools/counter.py").read_text().splitlines()
    line = next(n for n, text in enumerate(source, 1) if "os.walk(" in text)
    assert located(project, tool)["where"] == [{"file": "counter.py", "line": line}]
