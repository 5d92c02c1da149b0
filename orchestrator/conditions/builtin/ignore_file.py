from orchestrator.conditions.base import Condition, Observation
from orchestrator.worker.surroundings import IGNORE_FILES, IGNORE_PATTERN

_FILE = f"({'|'.join(IGNORE_FILES).replace('.', '[.]')}):{IGNORE_PATTERN}(,{IGNORE_PATTERN})*"


class IgnoreFile(Condition):
    """The condition for a `.gitignore` or similar file in a folder above the repository, which a tool may obey.

    Its value lists the patterns that match files of the corpus, such as `.ignore:*.md`.
    """

    name, noun, rank = "ignore-file", "ignore files above the root", 36
    pattern, accepted = f"none|{_FILE}(;{_FILE})*", "FILE:PATTERN,PATTERN such as .ignore:*.md"
    # There are no guesses, because some ignore pattern would seem to explain any missing file.
    default, sweep, guesses = "none", (".gitignore:[a-m]*.*;.ignore:[a-m]*.*",), ()
    hint = "Obey no ignore file outside the repository (ripgrep: `--no-ignore-parent`)."
    advice = "To get the published figures, clone where no folder above holds a `.ignore` or `.gitignore`."

    def without_effect(self, value: str, seen: Observation) -> str | None:
        """Why a run did not get the ignore file that it asked for, or None if it did.

        Only `none` can fail: samerun can write an ignore file, but cannot remove one that exists.
        """
        return super().without_effect(value, seen) if value == self.default else None
