"""Builds and sends one timed HTTP request to a tool's server. Values are escaped, so they cannot become syntax."""

from __future__ import annotations

import contextlib
import http.client
import json
import time
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from .placeholders import as_text, fill, fill_arguments

LOOPBACK = "127.0.0.1"
# What may stand in a URL as it is. With `%`, so that a path that is already escaped stays as it was written.
_URL_SYNTAX = "/?&=:@!$'()*+,;%"


class Request(NamedTuple):
    method: str
    target: str
    headers: Mapping[str, bytes] = {}
    body: bytes | None = None


class Response(NamedTuple):
    status: int
    reason: str
    body: bytes
    charset: str
    location: str | None
    ms: float

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300

    @property
    def text(self) -> str:
        try:
            return self.body.decode(self.charset, errors="replace")
        except LookupError:
            return self.body.decode(errors="replace")


def _escaped(value: Any) -> str:
    text = as_text(value)
    # A segment of `.` or `..` would name a folder.
    return text.replace(".", "%2E") if text in (".", "..") else quote(text, safe="")


def fill_path(template: str, values: Mapping[str, Any]) -> str:
    return quote(fill(template, values, _escaped), safe=_URL_SYNTAX)


def build_request(step: Mapping[str, Any], method: str, values: Mapping[str, Any]) -> Request:
    """Builds the HTTP request for a step of the tool's definition, with `values` in its `{name}` placeholders.

    `method` is a key of `step`, such as `get` or `post`, whose value is the URL's path.
    """
    target = fill_path(step[method], values)
    parameters = [
        (name, as_text(item))
        for name, value in fill_arguments(step["params"], values).items()
        for item in (value if isinstance(value, list) else [value])
    ]
    if parameters:
        target += ("&" if "?" in target else "?") + urlencode(parameters, quote_via=quote)
    headers = {name.title(): fill(value, values).encode() for name, value in step["headers"].items()}
    if step["json"] is None:
        return Request(method.upper(), target, headers)
    body = json.dumps(fill_arguments(step["json"], values)).encode()
    return Request(method.upper(), target, {"Content-Type": b"application/json", **headers}, body)


def send(request: Request, port: int, timeout: float, most_bytes: int) -> Response:
    """Sends the request and times it.

    It reads at most one byte past `most_bytes`, uses no proxy and follows no redirect.
    """
    # A new connection each time: on a kept one, delayed acknowledgements add 40 ms to many servers' answers.
    with contextlib.closing(http.client.HTTPConnection(LOOPBACK, port, timeout=timeout)) as connection:
        connection.connect()
        started = time.perf_counter()
        connection.request(request.method, request.target, request.body, request.headers)
        with connection.getresponse() as response:
            body = response.read(most_bytes + 1)
            elapsed = (time.perf_counter() - started) * 1000
            if response.length and len(body) <= most_bytes:
                raise http.client.IncompleteRead(body, response.length)
            charset = response.headers.get_content_charset("utf-8")
            location = response.getheader("Location")
            return Response(response.status, response.reason, body, charset, location, elapsed)
