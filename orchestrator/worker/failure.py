"""The ways in which a run stops short."""


class Failure(Exception):
    """A step failed. The text names the cause and the remedy, and is recorded in the result."""


class ToolAbsent(Failure):
    """The tool cannot be started, so trying other queries or repositories is pointless."""


class Cancelled(BaseException):
    """The controller has gone or has given up."""
