"""The ways in which a run stops short."""

# Ends a message about a tool's step. `samerun try` itself leaves it out.
TRY_IT = " Try it with `samerun try`."


class Failure(Exception):
    """A step failed. The text names the cause and the remedy, and is recorded in the result."""


class ToolAbsent(Failure):
    """The tool cannot be started, so trying other queries or repositories is pointless."""


class Cancelled(BaseException):
    """The controller has gone or has given up."""
