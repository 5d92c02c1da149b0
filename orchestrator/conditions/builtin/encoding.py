import codecs

from orchestrator.conditions.base import Condition, Observation


class Encoding(Condition):
    """The default text encoding, which a program gets when it names none."""

    name, noun, rank, is_reserved = "encoding", "default encoding", 23, True
    pattern, accepted, sweep = r"[\w.-]+", "the name of an encoding, such as cp1252", ("cp1252",)
    hint = "Name the encoding wherever a file is opened or text is printed."
    advice = "To get the published figures, run with UTF-8 as the default encoding, for Python with `PYTHONUTF8=1`."

    def accepts(self, value: str) -> bool:
        try:
            return super().accepts(value) and bool(codecs.lookup(value))
        except LookupError:
            return False

    def observe(self, seen: Observation) -> str | None:
        return seen.result.environment.encoding
