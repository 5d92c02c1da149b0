"""The kinds of progress event. Each is its own text, so a caller's `progress(name, text)` can just print it.

Text of neither kind is a line for the user to read, such as a warning.
"""


class Activity(str):
    """What a platform is doing now. Its next activity replaces it."""


class Finished(Activity):
    """A platform's last activity."""
