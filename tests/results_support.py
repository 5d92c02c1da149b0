"""Results built in memory, for tests of what is derived from them."""

from orchestrator.results import model
from orchestrator.results.metrics import derive_figures


def hits(*scored):
    """From ("a", 2.0) pairs, or bare names for hits without scores."""
    pairs = [(each, None) if isinstance(each, str) else each for each in scored]
    return [model.Hit(name, 1, None, score) for name, score in pairs]


def query(ranked, limit=10, depth=250, id="q", **keys):
    """The row of a tool whose whole ranking is `ranked`."""
    deep = model.Ranking(hits(*ranked[:depth]), depth, exhausted=len(ranked) < depth)
    return model.QueryResult(**{"id": id, "text": id, "hits": hits(*ranked[:limit]), "ranking": deep, **keys})


def result(*queries, name="local", limit=10, **keys):
    repository = model.RepositoryResult(
        id="repo", pin="a" * 40, head="a" * 40, indexed=model.Indexed(complete=True), queries=list(queries)
    )
    defaults = {
        "platform": model.PlatformInfo(name),
        "suite": model.SuiteInfo("suite", 1, "r" * 64, limit=limit),
        "tool": model.ToolInfo("tool"),
        "profile": model.Profile("untimed"),
        "repositories": [repository],
    }
    built = model.Result(**{**defaults, **keys})
    derive_figures(built)
    return built
