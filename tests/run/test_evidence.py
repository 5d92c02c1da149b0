"""The searches past the limit, which run together and only where they can tell something."""

import samerun
from tests.explain.experiments import tied_files

QUERIES = [{"id": text, "text": text} for text in ("handle", "request", "one", "two", "nothing")]
FILES = {**tied_files(12), "x.py": "one two", "y.py": "two"}


def rankings(project, before="", after=""):
    """Each query's list past the limit, and the queries for which it was asked."""
    log = str(project.write("deep.log", ""))
    logging = f"import sys\nif sys.argv[2] != '10': open({log!r}, 'a').write(sys.argv[3] + ' ')\n"
    suite = project.suite(project.repository(files=FILES, queries=QUERIES))
    result = samerun.measure(suite, project.tool(before=logging + before, after=after), profile="quick")
    lists = {query.id: (len(query.ranking.hits), query.ranking.exhausted) for _, query in result.rows()}
    return lists, set((project.folder / "deep.log").read_text().split())


WHOLE = {
    "handle": (12, True),
    "request": (12, True),
    "one": (1, True),
    "two": (2, True),
    "nothing": (0, True),
}


def test_of_the_answers_short_of_the_limit_only_the_longest_is_asked_again(project):
    assert rankings(project) == (WHOLE, {"handle", "request", "two"})


def test_a_tool_that_filters_after_limiting_is_asked_for_every_list(project):
    lists, asked = rankings(project, after="answer = {'results': results[: limit // 2]}")
    assert (lists, asked) == (WHOLE, set(WHOLE))


def test_a_tool_that_locks_its_index_is_asked_again_alone(project):
    locking = (
        "import atexit, os, time\n"
        "os.mkdir(os.path.expanduser('~/lock')); atexit.register(os.rmdir, os.path.expanduser('~/lock'))\n"
        "time.sleep(0.2 * (sys.argv[2] != '10'))\n"
    )
    assert rankings(project, before=locking)[0] == WHOLE
