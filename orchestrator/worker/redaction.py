"""Taking the values of `pass_env` out of what a tool printed, however it spelled them."""

from __future__ import annotations

import base64
import json
import os
import re
from collections.abc import Iterable
from typing import Any

SECRET = "<secret>"
# Shorter values, such as "1", are settings rather than secrets, and would match all over a payload.
_SHORTEST_SECRET = 8


def _any_spelling(character: str) -> str:
    """A regular expression for the character, plain or escaped for a URL (once or twice), JSON or HTML."""
    if character.isascii() and character.isalnum():
        return character
    import html  # Here, because its table of entities would slow the start of every worker.

    plain = [character, html.escape(character), json.dumps(character)[1:-1], *"+" * (character == " ")]
    code = ord(character)
    coded = ["".join(f"%(?:25)?{byte:02x}" for byte in os.fsencode(character)), rf"\\+u{code:04x}"]
    coded += [f"&#0*{code};", f"&#x0*{code:x};", rf"\\+{re.escape(character)}"]
    return f"(?:(?i:{'|'.join(coded)})|{'|'.join(map(re.escape, sorted(set(plain), key=len, reverse=True)))})"


def _in_base64(secret: str) -> list[str]:
    """Regular expressions for the secret inside base64 text, one for each of its three possible alignments."""
    data, forms = os.fsencode(secret), []
    for shift in range(3):
        digits = base64.b64encode(bytes(shift) + data).decode()[
            (shift * 8 + 5) // 6 : (shift + len(data)) * 8 // 6
        ]
        forms.append(digits.replace("+", "[+-]").replace("/", "[/_]"))
    return forms


class Redactor:
    def __init__(self, values: Iterable[str] = ()) -> None:
        parts = {part for value in values for part in (value, *map(str.strip, value.splitlines()))}
        secrets = sorted((part for part in parts if len(part) >= _SHORTEST_SECRET), key=len, reverse=True)
        forms = ["".join(map(_any_spelling, secret)) for secret in secrets]
        forms += [form for secret in secrets for form in _in_base64(secret)]
        self._pattern = re.compile("|".join(forms)) if forms else None

    def text(self, text: str) -> str:
        return self._pattern.sub(SECRET, text) if self._pattern else text

    def value(self, value: Any) -> Any:
        if self._pattern and isinstance(value, dict):
            return {key: self.value(item) for key, item in value.items()}
        if self._pattern and isinstance(value, list):
            return [self.value(item) for item in value]
        return self.text(value) if isinstance(value, str) else value
