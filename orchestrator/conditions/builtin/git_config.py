from orchestrator.conditions.base import Condition, Observation
from orchestrator.worker.surroundings import GIT_SETTINGS


class GitConfig(Condition):
    """The git settings that change what git prints, such as `core.quotepath`.

    Only those in GIT_SETTINGS are accepted. Others could name a program to run, and the value may come from an
    untrusted result.
    """

    name, noun, rank, masks = "git-config", "git settings", 35, ("git",)
    accepted = f"KEY=VALUE, or several with commas, for {', '.join(GIT_SETTINGS)}"
    default, guesses = "default", ("core.quotepath=false",)
    sweep = ("core.quotepath=false,diff.renames=false,status.showuntrackedfiles=no",)
    hint = "Ask git for output that no setting changes: `-z`, `--porcelain`, or `-c KEY=VALUE`."
    advice = "To get the published figures, run with git's default settings: `GIT_CONFIG_GLOBAL=/dev/null`."

    def accepts(self, value: str) -> bool:
        settings = (setting.partition("=") for setting in value.lower().split(","))
        return value == self.default or all(
            key in GIT_SETTINGS and word.isalnum() for key, _, word in settings
        )

    def is_worth_sweeping(self, value: str, seen: Observation) -> bool:
        return seen.result.environment.git is not False and super().is_worth_sweeping(value, seen)
