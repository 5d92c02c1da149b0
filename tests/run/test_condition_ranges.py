"""Each condition takes the values that real machines have, and refuses those that nothing could use."""

import os
from types import SimpleNamespace

import pytest

from orchestrator.conditions.registry import checked
from orchestrator.errors import InputError
from orchestrator.tools.load import load_tool
from orchestrator.worker.levers import LEVERS

REAL = {
    "threads": ["1", "130", "192", "1920"],
    "hash-seed": ["1", "4000000000", "4294967295"],
    "locale": ["en_US.UTF-8", "en_US.utf8", "fil_PH.UTF-8"],
    "encoding": ["cp1252", "cp932", "ANSI_X3.4-1968", "mac_roman"],
    "python-version": ["3.9", "3.15"],
    "root-path": ["260", "My Projects"],
    "date": ["1970-01-01", "2038-01-20", "-3650"],
}
UNUSABLE = {"threads": ["0", "-1", "1.5", "10000"], "hash-seed": ["4294967296", "-1", "random", "\u0663"]}


def pairs(table):
    return [(name, value) for name, values in table.items() for value in values]


@pytest.mark.parametrize(("name", "value"), pairs(REAL))
def test_a_real_machines_value_is_accepted(name, value):
    assert checked({name: value}, load_tool("embedded"), "--vary") == {name: value}


@pytest.mark.parametrize(("name", "value"), pairs(UNUSABLE))
def test_an_unusable_value_is_refused(name, value):
    with pytest.raises(InputError, match=name):
        checked({name: value}, load_tool("embedded"), "--vary")


@pytest.mark.parametrize(
    ("cores", "asked", "given"), [(2, "192", "192"), (2, "9999", "256"), (896, "896", "896")]
)
def test_a_small_machine_is_not_told_to_start_thousands_of_threads(monkeypatch, cores, asked, given):
    monkeypatch.setattr(os, "cpu_count", lambda: cores)
    monkeypatch.setattr(os, "sched_setaffinity", lambda *_: None, raising=False)
    sandbox = SimpleNamespace(env={})
    LEVERS["threads"].set(sandbox, asked)
    assert sandbox.env["OMP_NUM_THREADS"] == given
