"""The worker: the part of samerun that runs on each platform. It unpacks a corpus, runs the tool and records it.

It is shipped alone, so it uses only the standard library of Python 3.9 and relative imports.
"""
