"""A real worker never misbehaves in these ways, so the bytes are made by hand."""

import pytest

from orchestrator import limits
from orchestrator.errors import PlatformError
from orchestrator.run.events import EventReader, Heartbeat, Progress


def test_events_survive_any_chunking_and_a_login_banner():
    seen = []
    reader = EventReader(seen.append)
    for byte in b'Welcome!\r\n$ {"event": "heartbeat"}\r\n{"event": "progress", "text": "\xc3\xa9"}\n':
        reader.receive(bytes([byte]))
    assert seen == [Heartbeat(), Progress("é")]


@pytest.mark.parametrize(
    "line", [b'{"event": "repository", "id": 7}', b'{"event": "shell"}', b'{"event": "\xff']
)
def test_a_malformed_record_fails_the_platform(line):
    with pytest.raises(PlatformError, match="malformed record"):
        EventReader(print).receive(line + b"\n")


def test_an_endless_line_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "WORKER_MESSAGE_BYTES", 1000)
    with pytest.raises(PlatformError, match="sent more than"):
        EventReader(print).receive(bytes(1001))
