from orchestrator.conditions.base import Condition
from orchestrator.worker.surroundings import TELLING_FOLDERS


class RootFolders(Condition):
    """The names of the folders above the repository, such as `tests`.

    A tool may mistake one for part of the repository, or mishandle a name such as one with a space.
    """

    name, cause, noun, rank = "root-folders", "paths", "folders above the root", 26
    accepted = f"some of these, joined by slashes: {', '.join(TELLING_FOLDERS)}"
    default, sweep = "none", (".hidden/build/node_modules/tests/vendor/with space",)
    guesses = ("tests", ".hidden/build/node_modules/vendor/with space")
    hint = "Match patterns against the path from the root, not the absolute one, and quote the root."
    advice = (
        "To get the published figures, clone under a plain path, without folders such as `tests` or `build`."
    )

    def accepts(self, value: str) -> bool:
        return value == self.default or set(value.split("/")) <= set(TELLING_FOLDERS)
