import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from orchestrator.worker.cores import Cores


@pytest.mark.parametrize(
    ("cores", "repositories", "at_once"),
    [(2, 0, 2), (2, 1, 2), (2, 3, 3), (2, 4, 2), (2, 5, 3), (2, 8, 2), (1, 3, 1), (8, 9, 9), (8, 100, 9)],
)
def test_repositories_are_spread_so_that_none_runs_alone_at_the_end(cores, repositories, at_once):
    assert Cores(cores).evenly_at_once(repositories) == at_once


def test_commands_fill_the_cores_and_never_exceed_them():
    cores, running, counts = Cores(2), [], []
    two_at_once = threading.Barrier(2, timeout=30)

    def command(number):
        with cores.one():
            running.append(number)
            two_at_once.wait()
            counts.append(len(running))
            running.remove(number)

    with ThreadPoolExecutor(5) as pool:
        list(pool.map(command, range(40)))
    assert max(counts) == 2
