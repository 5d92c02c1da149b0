"""Results get posted, so they keep no password, token or private address."""

import base64
import html
import json
import urllib.parse

import pytest

from orchestrator.cache import digest_of
from orchestrator.redact import public_source, without_credentials
from orchestrator.suites.model import Query, Repository, Suite
from orchestrator.worker.redaction import Redactor
from tests.support import TIED_FILES

VALUE = 'sk/9f+Q w="é&=Zr7'


@pytest.mark.parametrize(
    "spell",
    [
        str,
        urllib.parse.quote,
        urllib.parse.quote_plus,
        lambda value: urllib.parse.quote(urllib.parse.quote(value, safe="")),
        lambda value: urllib.parse.quote(value).replace("%C3", "%c3"),
        lambda value: json.dumps(value)[1:-1].replace("/", "\\/").replace("&", "\\u0026"),
        lambda value: json.dumps(json.dumps(value))[3:-3],
        html.escape,
    ],
)
def test_a_passed_value_is_hidden_however_it_is_spelled(spell):
    assert Redactor([VALUE, "1"]).text(f"1 {spell(VALUE)} 1") == "1 <secret> 1"


@pytest.mark.parametrize("user", ["", "a:", "ab:", "abc:"])
def test_a_passed_value_is_hidden_in_a_basic_header(user):
    header = base64.b64encode(f"{user}{VALUE}".encode()).decode()
    before, _, after = Redactor([VALUE]).text(header).partition("<secret>")
    assert len(before) <= 6 and len(after) <= 4


@pytest.mark.parametrize(
    ("printed", "kept"),
    [
        ("postgres://me:hunter2@db/x", "postgres://db/x"),
        ("redis://:p@ss@db:6379", "redis://db:6379"),
        ("https://me:ab/c+d@host/x", "https://host/x"),
        ("https://ghp_abc@host/x", "https://host/x"),
        (
            r'{"u":"https:\/\/me:pw@host\/x?a=1\u0026api_key=k1"}',
            r'{"u":"https:\/\/host\/x?a=1\u0026api_key=<secret>"}',
        ),
        ("see https://h/x?author=me&private_token=abc.", "see https://h/x?author=me&private_token=<secret>."),
        ('{"a":"http://host","b":"me@home"}', None),
        ("{'a':'http://host','b':'me@home'}", None),
        ("http://host:8080/@scope/name ssh://git@host/x http://[::1]:80/a@b", None),
    ],
)
def test_credentials_leave_urls_and_all_else_stays(printed, kept):
    assert without_credentials(printed) == (kept or printed)


@pytest.mark.parametrize(
    ("url", "source", "in_revision"),
    [
        (
            "https://me:pw@h/a.zip?sha=1&private_token=t&x",
            "https://h/a.zip?sha=1&private_token=<secret>&<secret>",
            "https://h/a.zip?sha=1&private_token=t&x",
        ),
        ("https://h/a.zip?odd=t", "https://h/a.zip?odd=<secret>", None),
        ("ssh://me@build.corp:2222/team/x.git", "ssh://<host>/team/x.git", None),
        ("git+ssh://build/x", "git+ssh://<host>/x", None),
        ("me@build.corp:team/x.git", "<host>:team/x.git", None),
        ("build:x.git", "<host>:x.git", None),
        *((url, url, None) for url in ("git@github.com:a/b.git", "https://github.com/a/b", "C:/a", "../a:b")),
    ],
)
def test_a_source_is_fit_to_post_and_keeps_its_released_revision(url, source, in_revision):
    repository = Repository(id="r", url=url, commit="0" * 40, queries=[Query(id="q", text="t")])
    released = {"source": in_revision or url, "pin": "0" * 40, "queries": [["q", "t", "auto", []]]}
    assert repository.source == source == public_source(source)
    assert Suite(suite_id="s", suite_version=1, repositories=[repository]).revision == digest_of(
        {"limit": 10, "repositories": {"r": released}}
    )


def test_a_whole_result_keeps_none_but_the_corpus_own_examples(project):
    entry = project.repository(files={**TIED_FILES, "README": "https://user:example@host/"})
    private = "ssh://alice@build.invalid/corpus"
    talkative = """
        import urllib.parse
        answer["said"] = [
            "https://bob:hunter2@proxy/?access_token=t0ps3cret",
            urllib.parse.quote(os.environ["API_KEY"]),
            *(open(os.path.join(root, name)).read() for name in ("README", ".git/config")),
        ]
        if query == "unique_name":
            sys.exit("x" * 200 + os.environ["API_KEY"] + "y" * 495)
    """
    # git fetches from the folder instead, so no host is asked.
    env = {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"url.{entry['url']}.insteadOf",
        "GIT_CONFIG_VALUE_0": private,
    }
    suite, tool = (
        project.suite({**entry, "url": private}),
        project.tool(after=talkative, pass_env=["API_KEY"]),
    )

    posted = json.dumps(project.run("--suite", suite, "--tool", tool, env={**env, "API_KEY": VALUE}, code=3))

    assert "https://user:example@host/" in posted and "ssh://<host>/corpus" in posted
    assert not [word for word in ("hunter2", "t0ps3cret", "Zr7", "alice", "build.invalid") if word in posted]
