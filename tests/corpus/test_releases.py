import hashlib
import io
import tarfile
import zipfile

import pytest

from orchestrator import limits
from orchestrator.corpus.contents import read_texts
from orchestrator.corpus.fetch import fetch_corpus
from orchestrator.errors import InputError
from orchestrator.suites.load import load_suite
from tests.support import QUERIES


def pinned(path, **source):
    return {
        "id": "release",
        "sha256": hashlib.sha256(path.read_bytes()).hexdigest(),
        "queries": QUERIES,
        **source,
    }


def fetch(project, repository):
    suite = load_suite(project.suite(repository))
    return fetch_corpus(suite, suite.suite.repositories[0])


def tar(project, *members):
    path = project.folder / "release.tar.gz"
    with tarfile.open(path, "w:gz") as archive:
        for name, kind, content in members:
            info = tarfile.TarInfo(name)
            info.type, info.linkname = kind, content.decode() if kind == tarfile.SYMTYPE else ""
            info.size = len(content) if kind == tarfile.REGTYPE else 0
            archive.addfile(info, io.BytesIO(content))
    return pinned(path, url=str(path))


@pytest.fixture
def wheel(project, monkeypatch):
    path = project.folder / "tiny-1.0-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("tiny.py", "def handle():\r\n    pass\r\n")
        archive.writestr("tiny-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n")
        archive.writestr("tiny-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(project.folder))
    return pinned(path, package="tiny==1.0")


def test_a_package_is_verified_and_its_hash_is_its_head(project, wheel):
    corpus = fetch(project, wheel)
    assert corpus.head == wheel["sha256"]
    assert b"def handle():\n    pass\n" in corpus.parcel.path.read_bytes()


def test_a_wrong_hash_or_release_is_refused(project, wheel):
    with pytest.raises(InputError, match=f"has the SHA-256 {wheel['sha256']}, not the pinned"):
        fetch(project, {**wheel, "sha256": "0" * 64})
    with pytest.raises(InputError, match=r"tiny==2\.0 cannot be downloaded"):
        fetch(project, {**wheel, "package": "tiny==2.0", "sha256": "1" * 64})


def test_an_archive_keeps_its_paths(project):
    corpus = fetch(project, tar(project, ("./src/a.py", tarfile.REGTYPE, b"a\n")))
    assert dict(read_texts(corpus.parcel)) == {"src/a.py": "a\n"}


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ([("../out.py", tarfile.REGTYPE, b"x")], "points outside"),
        ([("/out.py", tarfile.REGTYPE, b"x")], "points outside"),
        ([("door", tarfile.SYMTYPE, b".."), ("door/in/out.py", tarfile.REGTYPE, b"x")], "behind a link"),
        ([("pipe", tarfile.FIFOTYPE, b"")], "device or pipe"),
    ],
)
def test_an_archive_cannot_write_outside_its_folder(project, members, message):
    with pytest.raises(InputError, match=message):
        fetch(project, tar(project, *members))


def test_an_archive_past_the_limit_is_refused_before_it_is_read(project):
    header = tarfile.TarInfo("huge")
    header.size = limits.ARCHIVE_FILE_BYTES + 1
    path = project.write("bomb.tar", header.tobuf() + bytes(1024))
    with pytest.raises(InputError, match="huge is larger than 1,024 MiB"):
        fetch(project, pinned(path, url=str(path)))
