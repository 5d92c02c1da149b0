import re
import unicodedata

from orchestrator.conditions.base import Condition, Observation


class UnicodeNames(Condition):
    """Whether accents in file names are composed (NFC), or decomposed (NFD) as some macOS calls return them."""

    name, noun, rank = "unicode-names", "Unicode form of names", 34
    pattern, accepted, default, sweep = "nfc|nfd", "nfc or nfd", "nfc", ("nfd",)
    hint = "Normalize file names and queries to NFC before comparing or sorting them."
    advice = (
        "Nothing is wrong on your side: the tool takes two Unicode spellings of one file name for two names."
    )

    def observe(self, seen: Observation) -> str | None:
        """The Unicode form of the run's file names, `nfc` or `nfd`, or None if it is unknown.

        On macOS `nfc` counts as unknown, because the call with which the tool lists a folder may return `nfd`.
        """
        found = seen.repository.observed.get(self.name)
        return None if found == "nfc" and seen.result.environment.os == "macos" else found

    def is_worth_sweeping(self, value: str, seen: Observation) -> bool:
        return seen.repository.observed.get(self.name) not in (None, value)

    def without_echo(self, payload: str) -> str:
        unescaped = re.sub(r"\\u([0-9a-fA-F]{4})", lambda found: chr(int(found[1], 16)), payload)
        return unicodedata.normalize("NFC", unescaped)
