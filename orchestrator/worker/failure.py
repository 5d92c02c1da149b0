"""The exceptions that end a step, a repository or a whole run early."""

# Appended to the error message when a tool's step fails, except in `samerun try` itself.
TRY_IT = " Try it with `samerun try`."


class Failure(Exception):
    """A step failed. The text names the cause and the remedy, and is recorded in the result."""


class ToolAbsent(Failure):
    """The tool cannot be started, so trying other queries or repositories is pointless."""


class WalkOrderImpossible(Failure):
    """This machine cannot list the corpus in the order that was asked for. The tool is not at fault."""

    def __init__(self, reason: str) -> None:
        super().__init__(
            f"Walk order cannot be set here: there is no tmpfs with room for the corpus, and {reason}. "
            "Run it on a Linux container or host (--platform), or name a tmpfs in SAMERUN_TMPFS."
        )


class RepositoryFailure(Failure):
    """A failure that affects every query of this repository, so the rest are not tried."""


class Cancelled(BaseException):
    """The run must stop: the samerun process that started this worker has gone, or has cancelled the run."""
