from orchestrator.conditions.base import Condition, Observation


class LineEndings(Condition):
    """Whether the corpus's text files end their lines in LF or CRLF. samerun sets that when it checks them out."""

    name, noun, rank, is_reserved = "line-endings", "line endings", 20, True
    pattern, accepted, default, sweep = "lf|crlf", "lf or crlf", "lf", ("crlf",)
    hint = "Read files with universal newlines, and count lines or characters rather than bytes."
    advice = "To get the published figures, clone with LF line ends: `git clone -c core.autocrlf=false`."

    def observe(self, seen: Observation) -> str | None:
        return seen.result.environment.line_endings
