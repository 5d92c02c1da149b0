"""The part of samerun that runs on the target: it stages a corpus, runs the tool, and records what happened.

It is shipped alone, so it uses only the standard library of Python 3.9 and relative imports.
"""
