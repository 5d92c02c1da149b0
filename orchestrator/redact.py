"""Keeping paths, names and secrets of a machine out of results, which people post in public."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from orchestrator.worker.redaction import SECRET
from orchestrator.worker.trace_names import without_tokens

ROOT = "<root>"

# Never change this pattern: a suite's revision is a hash of URLs with its matches removed.
_LOGIN_IN_REVISIONS = re.compile(r"(?<=://)[^/@\s]*:[^/@\s]*@|(?:(?<=https://)|(?<=http://))[^/@\s]+@")

# A URL may stand in JSON or in a Python value, whose quotes and escapes end it.
_URL = re.compile(r"""(?P<web>(?i:https?))?:(?:\\?/){2}(?:\\/|\\u0026|'(?![,:\]})])|[^\s"'<>\\])+""")
_PASSWORD = re.compile(r"(?<=/)[^/\\:?#\[]*:(?:[^/]*@|(?!\d*[\\/?#])[^@]*@)")
_TOKEN_AS_USER = re.compile(r"(?<=/)[^/?#]+@")
_PARAMETER = re.compile(r"(?:[?&#;]|\\u0026)(?P<pair>(?P<name>[\w.-]+)=(?P<value>[^&#;\\]*[^&#;\\.,:)\]`…]))")
_SECRET_PARAMETER = re.compile(
    r"(token|secret|pass|passwd|password|pwd|key|sig|signature|credentials?|auth|jwt)$"
)
# The query parameters of a source URL that are known not to be credentials. The values of all others are hidden.
_PLAIN_PARAMETERS = ("ref", "ref_type", "sha", "at", "path", "format", "raw", "download", "version")
_SSH_SOURCE = re.compile(
    r"(?P<scheme>[a-z+]*ssh[a-z+]*://)[^/]+|[^/\\:]{2,}(?=:(?!//|:))|[^/\\]*@\[[^]]*]", re.I
)
_LABELLED_SECRET = re.compile(
    r"""((?:secret|passw(?:or)?d|credentials?|(?:api|access|auth|private)[_ -]?(?:key|token)|(?<![a-z])token)"""
    r"""["']?\s*[=:]\s*["']?|\bBearer\s+|\bAuthorization:\s*\w+\s+)[^\s"',;]+""",
    re.IGNORECASE,
)
_PUBLIC_LOGINS = ("git@github.com", "git@gitlab.com", "git@bitbucket.org", "git@codeberg.org")


def without_login(url: str) -> str:
    """The URL without `user:password@` or `token@`, the form that goes into a suite's hash.

    It may still hold other secrets.
    """
    return _LOGIN_IN_REVISIONS.sub("", url)


def without_credentials(text: str, is_public: Callable[[str], bool] = lambda _: False) -> str:
    """`text` with the passwords and tokens removed from its URLs, except those that `is_public` accepts."""

    def parameter(found: re.Match[str]) -> str:
        if not _SECRET_PARAMETER.search(found["name"].lower()) or is_public(found["pair"]):
            return found[0]
        return found[0].removesuffix(found["value"]) + SECRET

    def cleaned(found: re.Match[str]) -> str:
        url = found[0]
        start = url.index("/", url.index("/") + 1) + 1
        login = _PASSWORD.match(url, start) or (_TOKEN_AS_USER.match(url, start) if found["web"] else None)
        if login and not is_public(login[0]):
            url = url[:start] + url[login.end() :]
        return _PARAMETER.sub(parameter, url)

    return _URL.sub(cleaned, text) if ":/" in text or ":\\/" in text else text


def without_likely_secrets(text: str) -> str:
    """`text` with likely secrets masked: values after labels such as `password=`, and long tokens.

    It is for a tool's log, which may hold secrets that samerun was never given.
    """
    return without_tokens(_LABELLED_SECRET.sub(lambda found: found[1] + SECRET, text))


def public_source(url: str) -> str:
    """A corpus's URL, safe to publish: without credentials, and without a private SSH host or account."""
    url = without_credentials(without_login(url))
    if (ssh := _SSH_SOURCE.match(url)) and ssh[0].removeprefix(ssh["scheme"] or "") not in _PUBLIC_LOGINS:
        return f"{ssh['scheme'] or ''}<host>{url[ssh.end() :]}"
    address, mark, query = url.partition("?")
    if "://" not in address or not query:
        return url
    pairs = (pair.partition("=") for pair in query.split("&"))
    kept = (
        f"{name}={value if name in _PLAIN_PARAMETERS else SECRET}" if is_pair else SECRET
        for name, is_pair, value in pairs
    )
    return address + mark + "&".join(kept)


class Placeholders:
    """Replaces a machine's paths in text with names that are the same everywhere, such as `<root>`.

    It also finds a path that a tool printed with other slashes, or with JSON's escapes.
    """

    def __init__(self, places: Mapping[str, str]) -> None:
        self._names: dict[str, str] = {}
        for name, path in places.items():
            if len(path) > 3:
                for spelling in (path, path.replace("\\", "/")):
                    escaped = json.dumps(spelling)[1:-1]
                    for form in (
                        spelling,
                        spelling.replace("\\", "\\\\"),
                        escaped,
                        escaped.replace("/", "\\/"),
                    ):
                        self._names.setdefault(form, name)
        # A bare name, such as a host's, must not match the end of a word. A path may follow an escape like \n.
        forms = [
            re.escape(form) if re.search(r"[/\\]", form) else rf"\b{re.escape(form)}"
            for form in sorted(self._names, key=len, reverse=True)
        ]
        self._pattern = re.compile(f"(?:{'|'.join(forms) or '(?!)'})(?![A-Za-z0-9_])")

    def apply(self, text: str) -> str:
        return self._pattern.sub(lambda found: self._names[found[0]], text)


def public(text: str) -> str:
    """`text` made safe to publish: the user's home folder becomes `~`, and credentials are removed from URLs."""
    return Placeholders({"~": str(Path.home())}).apply(without_credentials(text))


def shown_path(path: Path) -> str:
    """A path as a summary shows it.

    It is relative if it is inside the current folder, or if the absolute path would reveal the user's home.
    """
    path = path.absolute()
    # Use a relative path and not `~`, which a shell would not expand in `recorded:~/result.json`.
    names_the_user = public(str(path)) != str(path) and path.anchor == Path.cwd().anchor
    return (
        Path(os.path.relpath(path)) if names_the_user or path.is_relative_to(Path.cwd()) else path
    ).as_posix()
