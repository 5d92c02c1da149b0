from orchestrator.results.model import Payload
from orchestrator.results.store import load_results, save_result
from tests.results_support import query, result

RANKINGS = [
    [("a", 2.0), ("b", 2.0), ("c", 1.0)],
    [("a", 2.0), ("b", 2.0), ("c", 1.0)],
    [("b", 2.0), ("a", 2.0), ("c", 1.0)],
    [("a", 2.0000001), ("b", 2.0), ("d", 1.0)],
]


def test_results_loaded_together_share_only_what_is_equal(tmp_path):
    saved = []
    for number, ranked in enumerate(RANKINGS):
        entries = [Payload("entry", f"about {name}", place) for place, (name, _) in enumerate(ranked)]
        saved.append(result(query(ranked, limit=2, entries=entries), name=str(number)))
        save_result(saved[-1], tmp_path / f"{number}.json")
    loaded = load_results([tmp_path])
    assert loaded == saved
    first, same, swapped, _ = (each.repositories[0].queries[0] for each in loaded)
    assert same.entries is first.entries
    assert swapped.hits[1] is first.hits[0]
    assert swapped.entries[1].text is first.entries[0].text
