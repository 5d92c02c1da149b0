from orchestrator.conditions.base import Condition


class FileTimes(Condition):
    """The modification times of the corpus's files. samerun gives them all one time; a git clone gives each its own."""

    name, noun, rank = "mtime", "file times", 33
    pattern, accepted = "pinned|ascending|descending|today", "pinned, ascending, descending or today"
    default, sweep, guesses = "pinned", ("ascending", "descending"), ("ascending", "descending", "today")
    hint = "Keep file times out of ranks and caps: they tell when a clone wrote a file. Ask git for its age."
    advice = "Nothing is wrong on your side: the tool's answers depend on when each file was checked out."
