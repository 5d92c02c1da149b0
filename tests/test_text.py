import pytest

from orchestrator.text import decode

TEXT = "| größe | 37\xa0875 | 26.5× – µs |\n"


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_unicode_is_read_with_or_without_its_mark(encoding, mark):
    assert decode((mark + TEXT.replace("\n", "\r\n")).encode(encoding), "file") == TEXT


def test_a_report_may_be_in_cp1252_or_mix_it_with_utf_8():
    assert decode(TEXT.encode("cp1252") + TEXT.encode(), "file", "cp1252") == TEXT * 2
