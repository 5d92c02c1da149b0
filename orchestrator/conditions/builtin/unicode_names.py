import re
import unicodedata

from orchestrator.conditions.base import Condition, Observation


class UnicodeNames(Condition):
    """Whether accents in file names are composed, or decomposed as parts of macOS hand them over."""

    name, noun, rank = "unicode-names", "Unicode form of names", 34
    pattern, accepted, default, sweep = "nfc|nfd", "nfc or nfd", "nfc", ("nfd",)
    hint = "Normalize file names and queries to NFC before comparing or sorting them."
    advice = (
        "Nothing is wrong on your side: the tool takes two Unicode spellings of one file name for two names."
    )

    def observe(self, seen: Observation) -> str | None:
        """The recorded form. On macOS `nfc` counts as unknown, because the tool's listing call may give the other."""
        found = seen.repository.observed.get(self.name)
        return None if found == "nfc" and seen.result.environment.os == "macos" else found

    def is_worth_sweeping(self, value: str, seen: Observation) -> bool:
        return seen.repository.observed.get(self.name) not in (None, value)

    def without_echo(self, payload: str) -> str:
        unescaped = re.sub(r"\\u([0-9a-fA-F]{4})", lambda found: chr(int(found[1], 16)), payload)
        return unicodedata.normalize("NFC", unescaped)
